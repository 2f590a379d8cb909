//! The whole public Rust interface, as programs written against a release use it. It may only grow.

use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pqshake::{Error, Results, Row};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-kinds/sim");

fn is_plain<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
fn is_error<T: std::error::Error + Display>() {}

#[test]
fn every_item_keeps_its_signature_and_its_meaning() {
    let _: fn() -> ExitCode = pqshake::command_line;
    let run: fn(&str, PathBuf) -> Result<Results, Error> = pqshake::run;
    let open: fn(&'static Path) -> Result<Results, Error> = Results::open;
    let summary: fn(&Results) -> Vec<Row> = Results::summary;
    let warnings: fn(&Results) -> &[String] = Results::warnings;
    let columns: fn(&Row) -> &[String] = Row::columns;
    let number: fn(&Row, &str) -> Option<f64> = Row::number;
    let text: fn(&Row, &str) -> Option<String> = Row::text;
    is_plain::<(Results, Row, Error)>();
    is_error::<Error>();

    let results = open(FIXTURE.as_ref()).unwrap();
    let row: Row = summary(&results)[1].clone();
    assert_eq!(columns(&row)[0], "cell");
    assert_eq!(
        (text(&row, "group"), number(&row, "rtt_ms")),
        (Some("X25519MLKEM768".into()), Some(50.0))
    );
    assert_eq!(
        (text(&row, "samples"), number(&row, "group"), text(&row, "wifi")),
        (Some("8".into()), None, None)
    );
    assert!(warnings(&results).iter().any(|warning| warning.contains("--samples")));
    let mut indices = Vec::new();
    let visited: Result<(), Error> =
        results.for_each_sample(|sample: &Row| indices.extend(sample.number("sample")));
    assert!(visited.is_ok() && indices.iter().sum::<f64>() == 2.0 * 28.0);

    let scratch = tempfile::tempdir().unwrap();
    let plan = "groups = 'x25519'\nsamples = 3\nrecordings = 2";
    assert_eq!(
        number(&summary(&run(plan, scratch.path().join("r")).unwrap())[0], "samples"),
        Some(3.0)
    );
    assert!(Results::open(String::from("nowhere")).unwrap_err().to_string().contains("nowhere"));
}

/// The test above finds what was taken away, and this one what was added, which then has to stay.
#[test]
fn nothing_else_is_public() {
    let sources = [include_str!("../src/lib.rs"), include_str!("../src/library.rs")];
    let lines = sources.iter().flat_map(|source| source.lines()).map(str::trim);
    let public = lines.filter_map(|line| line.strip_prefix("pub "));
    let names: Vec<&str> =
        public.map(|item| item.split(['(', ';']).next().unwrap().trim_end_matches(" {")).collect();
    assert_eq!(
        names,
        [
            "use library::{Error, Results, Row, run}",
            "fn command_line",
            "fn run",
            "struct Results",
            "fn open",
            "fn summary",
            "fn for_each_sample",
            "fn warnings",
            "struct Row",
            "fn columns",
            "fn number",
            "fn text",
            "struct Error",
        ]
    );
}
