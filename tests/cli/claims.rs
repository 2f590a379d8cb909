//! Every built-in claim can fail. Each is judged on made-up figures, given as published tables.

use itertools::Itertools;
use pqshake_results::{Results, Table};
use pqshake_study::Study;

use crate::sandbox::{Row, parse_csv};

/// These say that two things are alike, so equal or swapped figures rightly bear them out.
const OF_LIKENESS: [&str; 12] = [
    "At level 1, Kyber, Saber and NTRU are never more than 2.5% slower",
    "At a long RTT the distance decides",
    "At level 1, Kyber and HQC rival",
    "At level 1, a hybrid adds almost nothing",
    "At levels 3 and 5, the classical half is a hybrid's bottleneck",
    "The time to the ServerHello does not depend",
    "Over Wi-Fi, the distance makes next to no difference",
    "Post-quantum and hybrid groups do about as well",
    "Under loss, the 95th percentiles of all groups are comparable",
    "Up to 12% loss, no post-quantum group's mean is much worse",
    "On real networks, ML-KEM and its hybrids add under 5%",
    "Under loss, a hybrid group's 95th percentile is comparable",
];
const FAILS: &str = "does not hold";

pub fn assert_each_can_fail(results: &Results) {
    let text = Results::plan_text(&results.folder).unwrap().unwrap();
    let mut study = text.parse::<toml::Table>().unwrap()["study"].as_table().unwrap().clone();
    study.retain(|key, _| !["view", "agreement"].contains(&key));
    let claims = study["conclusion"].as_array().unwrap().clone();

    let on = |figure: &dyn Fn(usize) -> f64| {
        let mut study = study.clone();
        let tables = claims.iter().map(|claim| made_up_table(results, claim, figure)).unique();
        study.insert("published".into(), tables.collect_vec().into());
        judge(results, study)
    };
    // Powers of ten in no order. Their inverses swap the larger and the smaller of every pair.
    let scattered = |row: usize| 10f64.powi((row * row % 101 % 7) as i32 - 3);
    let (small, large) = (on(&|_| 0.001), on(&|_| 1e6));
    let (mixed, inverted) = (on(&scattered), on(&|row| 1.0 / scattered(row)));

    let mut swapped = study.clone();
    for claim in swapped["conclusion"].as_array_mut().unwrap() {
        let claim = claim.as_table_mut().unwrap();
        if let Some(against) = claim.remove("against") {
            let of = claim.insert("of".into(), against).unwrap_or("".into());
            claim.insert("against".into(), of);
        }
    }
    let (written, swapped) = (judge(results, study), judge(results, swapped));

    for (index, claim) in claims.iter().enumerate() {
        let text = written[index].text("claim");
        let fails = |rows: &[Row]| rows[index].text("published_verdict") == FAILS;
        if claim.get("against").is_none() {
            assert!(fails(&small) || fails(&large), "no figure refutes: {text}");
        } else if OF_LIKENESS.iter().any(|start| text.starts_with(start)) {
            assert!(!fails(&small), "it is not of likeness: {text}");
            assert!(fails(&mixed) || fails(&inverted), "no difference refutes: {text}");
        } else {
            assert!(fails(&small) && fails(&large), "a tie does not refute: {text}");
            for figures in ["verdict", "published_verdict"] {
                let holds = |rows: &[Row]| rows[index].text(figures) == "holds";
                assert!(!holds(&written) || !holds(&swapped), "it holds both ways: {text}");
            }
        }
    }
}

/// A figure for the claim's column in each row of the table that it is about.
fn made_up_table(results: &Results, claim: &toml::Value, figure: &dyn Fn(usize) -> f64) -> String {
    let (table, keys): (Table, &[&str]) = match claim.get("from").and_then(toml::Value::as_str) {
        Some("speed") => (results.speed_table(), &["experiment", "algorithm", "operation"]),
        Some("profile") => (results.profile_table(), &["experiment", "group", "sig", "side"]),
        _ => (results.summary_table(), &["cell"]),
    };
    let places = keys.iter().map(|key| table.columns.iter().position(|it| it == key).unwrap());
    let places = places.collect_vec();
    let rows = table.rows.iter().enumerate().map(|(index, row)| {
        format!("{},{}", places.iter().map(|place| &row[*place]).join(","), figure(index))
    });
    let value = claim["value"].as_str().unwrap();
    format!("{},{value}\n{}", keys.join(","), rows.format("\n"))
}

fn judge(results: &Results, study: toml::Table) -> Vec<Row> {
    let plan = toml::Table::from_iter([("study".into(), study.into())]).to_string();
    let outcome = Study::in_plan(&plan).unwrap().unwrap().outcome(results).unwrap();
    let (_, table) = outcome.tables.iter().find(|(name, _)| *name == "conclusions.csv").unwrap();
    let mut csv = Vec::new();
    table.write_csv(&mut csv).unwrap();
    parse_csv(&String::from_utf8(csv).unwrap())
}
