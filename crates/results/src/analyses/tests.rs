//! Every expected number here can be worked out on paper.

use pqshake_model::{Cell, Flush, Loss, Network, Percent, Sides, TlsSetup};

use super::*;
use crate::{AlgorithmInfo, Experiment, Manifest, Medians, Summary};

fn estimate(value: f64, margin: f64) -> Estimate {
    Estimate { value: Some(value), low: Some(value - margin), high: Some(value + margin) }
}

fn cell(group: &str, sig: &str) -> Cell {
    Cell::new(TlsSetup::new(group, sig), Network::ideal())
}

/// Each cell with its median, whose margin is 1. Its p95 is twice that. Each side's bytes and CPU
/// time are 100 times the median, and a tenth of it.
fn results(cells: Vec<(Cell, f64)>) -> Results {
    let mut manifest: Manifest =
        serde_json::from_str(include_str!("../../../../tests/data/format-1/manifest.json"))
            .unwrap();
    manifest.plan.experiments = vec![Experiment { name: "1".into(), metric: Metric::Total }];
    let planned = |(id, (cell, _)): (usize, &(Cell, f64))| PlannedCell {
        baseline: Some(0),
        ..PlannedCell::new(id, cell.clone(), 9)
    };
    manifest.plan.cells = cells.iter().enumerate().map(planned).collect();
    let result = |(_, median): &(Cell, f64)| {
        let (p50, p95) = (estimate(*median, 1.0), estimate(2.0 * median, 1.0));
        let statistics = Statistics { p50, p95, ..Statistics::default() };
        let (bytes, cpu_ms) = (Some(100.0 * median), Some(median / 10.0));
        let medians = Sides::from_fn(|_| Medians { bytes, cpu_ms, ..Medians::default() });
        let (metrics, disturbance_ms) = ([(Metric::Total, statistics)].into(), [].into());
        let summary = Summary { samples: 9, failures: 0, metrics, medians, disturbance_ms };
        Some(CellResult::new(summary, Vec::new()))
    };
    Results { cells: cells.iter().map(result).collect(), ..Results::begun("".into(), manifest) }
}

fn columns<const N: usize>(rows: &[Row], names: [&str; N]) -> Vec<String> {
    rows.iter().map(|row| names.map(|name| row.text(name)).join(" ")).collect()
}

#[test]
fn a_pair_is_expected_to_take_its_parts_less_the_baseline() {
    let mut elsewhere = cell("k", "s");
    elsewhere.network.mtu = 9000;
    let results = results(vec![
        (cell("x", "r"), 10.0),
        (cell("k", "r"), 14.0),
        (cell("x", "s"), 25.0),
        (cell("k", "s"), 26.0),
        (elsewhere, 1.0),
    ]);
    let rows = Analyses { results: &results }.independence();
    // 14 + 25 - 10 = 29, and four margins of 1 make one of 2.
    assert_eq!(
        columns(&rows, ["expected_ms", "deviation_ms", "deviation_ms_low", "deviation_ms_high"]),
        ["29 3 1 5"]
    );
}

#[test]
fn a_flush_policy_gains_what_it_takes_off_openssls_own() {
    let with = |flush| Cell::new(TlsSetup { flush, ..TlsSetup::new("x", "r") }, Network::ideal());
    let results = results(vec![
        (with(Flush::Push), 7.0),
        (with(Flush::Openssl), 10.0),
        (with(Flush::Flight), 11.0),
    ]);
    let rows = Analyses { results: &results }.flush();
    assert_eq!(
        columns(&rows, ["against", "gain_ms", "gain_ms_low"]),
        ["openssl 3 1.585786", "openssl -1 -2.414214"]
    );
    assert_eq!([rows[0].is_detectable("gain_ms"), rows[1].is_detectable("gain_ms")], [true, false]);
}

#[test]
fn ranks_are_even_in_the_logarithm() {
    let results = results(vec![
        (cell("a", "r"), 2.0),
        (cell("b", "r"), 2048.0),
        (cell("c", "r"), 16.0),
        (cell("a", "s"), 4.0),
    ]);
    let rows = Analyses { results: &results }.ranking();
    assert_eq!(
        columns(&rows, ["role", "algorithm", "latency_rank", "bytes_rank", "cpu_rank"]),
        [
            "group a 0 0 0",
            "group c 3 3 3",
            "group b 10 10 10",
            "signature r 0 0 0",
            "signature s 10 10 10"
        ]
    );
    // The upper bound of 3 is 0.58 doublings above the best.
    assert_eq!(rows[0].text("latency_rank_high"), "1");
}

#[test]
fn rivals_that_hardly_differ_share_a_rank() {
    let ranks = |cells: &[(&str, f64)]| {
        let results = results(cells.iter().map(|(group, ms)| (cell(group, "r"), *ms)).collect());
        columns(&Analyses { results: &results }.ranking(), ["latency_rank", "bytes_rank"])
    };
    assert_eq!(ranks(&[("a", 101.1), ("b", 101.3)]), ["0 0", "0 0"]);
    // A margin of 1 on each cannot tell 3 from 2. The square root of 2 is half of the least span.
    assert_eq!(ranks(&[("a", 2.0), ("b", 3.0)]), ["0 0", "0 6"]);
    assert_eq!(ranks(&[("a", 100.0), ("b", 141.0)]), ["0 0", "5 5"]);
}

#[test]
fn a_square_of_pairs_is_one_case_whichever_corner_is_the_baseline() {
    let pairs = [("x", "r"), ("k", "r"), ("x", "s"), ("k", "s")];
    let mut results = results(pairs.map(|(group, sig)| (cell(group, sig), 10.0)).into());
    results.manifest.plan.cells[2..].iter_mut().for_each(|planned| planned.baseline = Some(2));
    assert_eq!(Analyses { results: &results }.independence().len(), 1);
}

#[test]
fn a_hybrid_is_set_against_each_of_its_parts() {
    let mut results =
        results(vec![(cell("x", "r"), 10.0), (cell("k", "r"), 12.0), (cell("x_k", "r"), 15.0)]);
    let template = results.manifest.algorithms[0].clone();
    let info = |name: &str, parts: &[&str]| AlgorithmInfo {
        name: name.into(),
        role: "group".into(),
        parts: parts.iter().map(|part| part.to_string()).collect(),
        ..template.clone()
    };
    results.manifest.algorithms = vec![info("x", &[]), info("k", &[]), info("x_k", &["x", "k"])];
    let rows = Analyses { results: &results }.hybrid();
    let names = ["part", "overhead_ms", "overhead_percent", "overhead_bytes", "overhead_cpu_ms"];
    assert_eq!(columns(&rows, names), ["x 5 50 1000 1", "k 3 25 600 0.6"]);
}

#[test]
fn loss_is_measured_from_the_least() {
    let at = |percent| {
        let network = Network { loss: Loss::Random(Percent(percent)), ..Network::ideal() };
        Cell::new(TlsSetup::new("x", "r"), network)
    };
    let results = results(vec![(at(5.0), 30.0), (at(1.0), 10.0)]);
    let rows = Analyses { results: &results }.loss();
    assert_eq!(
        columns(&rows, ["from_loss_percent", "p50_added_ms", "p95_added_ms", "p95_ms_per_percent"]),
        ["1 20 40 10"]
    );
}

#[test]
fn amplification_counts_a_small_hello_as_quic_would_pad_it() {
    let mut results = results(vec![(cell("x", "r"), 10.0)]);
    let medians = &mut results.cells[0].as_mut().unwrap().summary.medians;
    (medians.server.bytes, medians.client.flight_bytes, medians.server.flight_bytes) =
        (Some(5000.0), Some(300.0), Some(4200.0));
    let server_cpu = Estimate { value: Some(6.0), low: Some(3.0), high: Some(12.0) };
    let entry = results.finished().next().unwrap();
    let row = amplification::amplification(entry, estimate(2.0, 0.0), server_cpu);
    let rows = [row];
    assert_eq!(columns(&rows, ["bytes_ratio", "quic_ratio", "over_quic_limit"]), ["5 3.5 true"]);
    assert_eq!(columns(&rows, ["cpu_ratio", "cpu_ratio_low", "cpu_ratio_high"]), ["3 1.5 6"]);
}
