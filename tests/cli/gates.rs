//! `compare --fail-above` passes only on evidence.

use std::fs;

use crate::peers::Running;
use crate::sandbox::{NO_CPU, Sandbox, column, parse_csv};

const PAIRS: &str = "--groups x25519,mlkem768 --recordings 10";

#[track_caller]
fn assert_stopped(sandbox: &Sandbox, arguments: &str, mention: &str) {
    let output = sandbox.run(&format!("compare {arguments} --fail-above 5%"));
    let error = output.stderr.lines().last().unwrap_or_default();
    assert!(output.status == Some(3) && error.contains(mention), "{arguments}: {output:?}");
    assert_eq!(error.contains("B is slower"), mention.contains("B is slower"), "{error}");
}

#[test]
fn what_is_missing_unfinished_or_failed_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run {PAIRS} --rtt 50ms --samples 200 --out a"));
    for (flags, out) in [
        ("", "same"),
        ("", "cut"),
        ("", "failed"),
        ("--shard 1/2", "shard"),
        ("--groups x25519 --rtt 50ms --samples 200", "fewer"),
    ] {
        sandbox.succeed(&format!("run --replay a {flags} --out {out}"));
    }
    for file in ["cut/cells/00001.json", "failed/cells/00001.json", "failed/SHA256SUMS"] {
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    let mut manifest = sandbox.json("failed/manifest.json");
    manifest["errors"] = serde_json::json!([{ "cell": 1, "message": "it could not run" }]);
    sandbox.write("failed/manifest.json", manifest.to_string());

    sandbox.succeed("compare a same --fail-above 5%");
    assert_stopped(&sandbox, "a fewer", "B lacks 1 row (mlkem768");
    assert_stopped(&sandbox, "fewer a", "A lacks 1 row (mlkem768");
    for (folder, reason) in
        [("cut", "unfinished"), ("shard", "shard 1/2"), ("failed", "could not run")]
    {
        assert_stopped(&sandbox, &format!("a {folder}"), reason);
        assert_stopped(&sandbox, &format!("{folder} {folder}"), reason);
    }
}

#[test]
fn more_timeouts_do_not_pass_even_if_the_median_stays() {
    let sandbox = Sandbox::new();
    let run =
        format!("run --groups x25519 --rtt 50ms --loss 5% --samples 1000 --recordings 2 {NO_CPU}");
    sandbox.succeed(&format!("{run} --out a"));
    sandbox.succeed(&format!("{run} --timeout 300ms --out b"));
    assert_stopped(&sandbox, "a b", "more of B's handshakes fail in 1 row");
    let row = sandbox.rows("compare a b").remove(0);
    assert!(row.number("change_ms") == 0.0 && row.number("a_failures_percent") == 0.0);
    assert!((15.0..30.0).contains(&row.number("b_failures_percent")), "{row:?}");
    sandbox.succeed("compare b a --fail-above 5%");
    sandbox.succeed(&format!("{run} --timeout 300ms --seed 2 --out c"));
    sandbox.succeed("compare b c --fail-above 5%");
}

#[test]
fn a_server_that_lost_its_hybrid_does_not_pass() {
    let (sandbox, mut listen) = (Sandbox::new(), "0".to_string());
    for (groups, out) in [("x25519,X25519MLKEM768", "before"), ("x25519", "after")] {
        let server = Running::serve(&sandbox, &format!("--listen {listen} --groups {groups}"));
        sandbox.run(&format!("probe {} --insecure --out {out}", server.address));
        listen = server.address.clone();
    }
    let output = sandbox.run("compare before after --fail-above 1000000% --format csv");
    let lost = parse_csv(&output.stdout).pop().unwrap();
    assert_eq!(output.status, Some(3));
    assert_eq!(
        ["group", "verdict", "gate"].map(|name| lost.text(name)),
        ["X25519MLKEM768", "slower", "more-failures"]
    );
    assert_stopped(&sandbox, "after after", "no handshake finished in either run");
}

#[test]
fn the_same_samples_pass_and_no_interval_is_cannot_tell() {
    let sandbox = Sandbox::with_fixture("format-1", "old");
    let rows = sandbox.rows("compare old old --fail-above 0");
    // Its timings are in the table too, beside its cells.
    assert_eq!(column(&rows, "operation"), ["", "", "keygen", "encaps", "decaps"]);
    assert_eq!(column(&rows, "gate"), ["pass"; 5]);

    for seed in [1, 2] {
        sandbox.succeed(&format!("run --groups x25519 --rtt 50ms --loss 10% --samples 200 --recordings 2 {NO_CPU} --seed {seed} --out {seed}"));
    }
    for order in ["1 2", "2 1"] {
        assert_stopped(&sandbox, &format!("{order} --statistic p99"), "cannot tell");
        let text = sandbox.succeed(&format!("compare {order} --statistic p99")).stdout;
        assert!(text.contains("Cannot tell in 1 row") && !text.contains("No detectable"), "{text}");
    }
}

#[test]
fn a_relative_gate_passes_a_slower_machine_and_stops_a_slower_row() {
    let sandbox = Sandbox::new();
    let run = format!("run {PAIRS} {NO_CPU} --samples 50");
    // Twice the RTT slows every row alike, as drift would. A small window slows only the large hello.
    sandbox.succeed(&format!("{run} --rtt 50ms --mtu 1280 --out a"));
    sandbox.succeed(&format!("{run} --rtt 100ms --mtu 1280 --out drifted"));
    sandbox.succeed(&format!("{run} --rtt 100ms --mtu 1280 --client-initcwnd 1 --out worse"));
    let ignore = "--ignore rtt,client-initcwnd";
    assert_stopped(
        &sandbox,
        &format!("a drifted {ignore}"),
        "B is slower by more than 5% in 2 rows",
    );
    let rows = sandbox.rows(&format!("compare a drifted {ignore} --relative --fail-above 5%"));
    assert_eq!(
        (column(&rows, "change_percent"), column(&rows, "relative_percent")),
        (vec!["100"; 2], vec!["", "0"])
    );
    assert_stopped(
        &sandbox,
        &format!("a worse {ignore} --relative"),
        "B is slower by more than 5% in 1 row (mlkem768",
    );
    assert!(
        sandbox.rows(&format!("compare a worse {ignore} --relative"))[1].number("relative_percent")
            >= 50.0
    );

    sandbox.succeed("run --groups mlkem768 --samples 5 --recordings 2 --out alone");
    sandbox.refuses("compare alone alone --relative", &["baseline"]);
}

#[test]
fn the_recordings_error_is_shared_only_as_far_as_the_cpu_scales_agree() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --groups x25519 --sigs mldsa65 --recordings 30 --out a");
    sandbox.succeed("run --replay a --seed 2 --out same");
    sandbox.succeed("run --replay a --client-cpu-scale 8 --server-cpu-scale 8 --out slow");
    let width = |row: &crate::sandbox::Row, name: &str| {
        row.number(&format!("{name}_high")) - row.number(&format!("{name}_low"))
    };
    let change = |other: &str| {
        let flags = "--ignore client-cpu-scale,server-cpu-scale --statistic mean";
        width(&sandbox.rows(&format!("compare a {other} {flags}"))[0], "change_ms")
    };
    // The change is seven times A's mean, and so is its error.
    let own = width(&sandbox.rows("report a")[0], "total_ms_mean");
    assert!((6.9..7.2).contains(&(change("slow") / own)) && change("same") < own / 5.0);
}
