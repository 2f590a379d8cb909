//! `analyze`, on the engines' own captures. `crates/capture/tests` has the hard cases.

use std::io::Write;
use std::process::Stdio;

use crate::sandbox::{Output, Sandbox, column, parse_csv};

const CAPTURE: &str = "r/captures/00000.pcapng";

fn with_capture(sandbox: Sandbox, options: &str) -> Sandbox {
    sandbox.succeed(&format!(
        "run --groups mlkem1024 --sigs mldsa44 --rtt 20ms --recordings 2 --pcap --out r {options}"
    ));
    sandbox
}

/// Clients' addresses count up with their samples.
fn assert_taps_match(sandbox: &Sandbox) {
    let (samples, mut rows) =
        (sandbox.rows("export r"), sandbox.rows(&format!("analyze {CAPTURE}")));
    rows.sort_by_key(|row| row.text("client").parse::<std::net::SocketAddr>().unwrap());
    assert_eq!(rows.len(), samples.len());
    for (row, sample) in rows.iter().zip(&samples) {
        assert_eq!(
            ["outcome", "group", "group_id", "server_name"].map(|name| row.text(name)),
            ["complete", "mlkem1024", "0x0202", "www.example.com"]
        );
        for name in ["tap_a_ms", "tap_b_ms", "tap_ms", "client_flight_bytes", "server_flight_bytes"]
        {
            assert_eq!(row.text(name), sample.text(name), "{name}");
        }
    }
}

#[test]
fn it_gives_the_simulators_own_tap_times_under_loss() {
    assert_taps_match(&with_capture(Sandbox::new(), "--loss 8% --samples 300"));
}

#[test]
fn it_gives_the_kernel_engines_own_tap_times_under_loss() {
    if let Some(sandbox) = Sandbox::with_kernel() {
        assert_taps_match(&with_capture(
            sandbox,
            "--engine kernel --drop client:3,server:3,server:9 --samples 10",
        ));
    }
}

#[test]
fn a_summary_is_saved_as_results() {
    let sandbox = with_capture(Sandbox::new(), "--samples 50");
    let summary = sandbox.rows(&format!("analyze {CAPTURE} {CAPTURE} --summary --out a"));
    assert_eq!(
        ["engine", "samples", "handshake", "vantage", "total_ms_p50"]
            .map(|name| summary[0].text(name)),
        ["capture", "100", "full", "between", ""]
    );
    assert_eq!(
        summary[0].text("tap_ms_p50"),
        parse_csv(&sandbox.read("r/summary.csv"))[0].text("tap_ms_p50")
    );
    assert_eq!(
        (sandbox.rows("export a").len(), parse_csv(&sandbox.read("a/connections.csv")).len()),
        (100, 100)
    );
}

#[test]
fn a_cut_off_capture_from_standard_input_gives_what_it_holds() {
    let sandbox = with_capture(Sandbox::new(), "--samples 3");
    let bytes = std::fs::read(sandbox.path(CAPTURE)).unwrap();
    let mut command = sandbox.command("analyze - --format csv");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&bytes[..bytes.len() - 5001]).unwrap();
    let output: Output = child.wait_with_output().unwrap().into();
    assert_eq!(
        (output.status, column(&parse_csv(&output.stdout), "outcome")),
        (Some(0), vec!["complete", "complete", "partial"])
    );
    assert!(
        output.stderr.contains("cut off") && output.stderr.contains("2 complete, 1 partial"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_name_from_the_wire_stays_text() {
    let sandbox = with_capture(Sandbox::new(), "--samples 1");
    let mut bytes = std::fs::read(sandbox.path(CAPTURE)).unwrap();
    let at = bytes.windows(15).position(|window| window == b"www.example.com").unwrap();
    bytes[at..at + 15].copy_from_slice(b"=1,\x1b[2J\n\"<b>\xffab");
    sandbox.write("rude", bytes);
    assert_eq!(sandbox.rows("analyze rude")[0].text("server_name"), r#"'=1,\x1b[2J\n\"<b>\xffab"#);
    assert!(!sandbox.succeed("analyze rude").stdout.contains('\x1b'));
}

#[test]
fn a_file_that_is_no_capture_is_refused_before_any_row() {
    let sandbox = with_capture(Sandbox::new(), "--samples 1");
    sandbox.write("empty", "");
    sandbox.refuses(&format!("analyze {CAPTURE} r/summary.csv"), &["r/summary.csv", "no pcap"]);
    sandbox.refuses("analyze empty", &["empty"]);
    sandbox.refuses("analyze r", &["directory"]);
    assert!(!sandbox.path("pqshake-results").exists());
}
