//! What a release stored, and the names that scripts use, must keep working in every later one.

use crate::sandbox::{Row, Sandbox, parse_csv};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1");

/// Later releases may add columns, but not drop or change any.
#[track_caller]
fn assert_holds(now: &[Row], then: &[Row]) {
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(then) {
        then.0.iter().for_each(|(name, value)| assert_eq!(now.text(name), value, "{name}"));
    }
}

#[test]
fn format_1_opens_whole() {
    let sandbox = Sandbox::new();
    assert_holds(
        &sandbox.rows(&format!("export '{FORMAT_1}'")),
        &parse_csv(include_str!("../data/format-1.csv")),
    );
    assert_holds(
        &sandbox.rows(&format!("export '{FORMAT_1}' --speed")),
        &parse_csv(include_str!("../data/format-1-speed.csv")),
    );
}

#[test]
fn format_1s_plan_and_transcripts_replay_with_all_their_columns() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run --replay '{FORMAT_1}' --out again"));
    for file in ["summary.csv", "speed.csv"] {
        let then = parse_csv(&std::fs::read_to_string(format!("{FORMAT_1}/{file}")).unwrap());
        let now = parse_csv(&sandbox.read(&format!("again/{file}")));
        assert_eq!(now.len(), then.len());
        assert!(then[0].0.keys().all(|name| now[0].0.contains_key(name)), "{file} lost a column");
    }
}
