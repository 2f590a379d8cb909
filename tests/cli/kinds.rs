//! Chains, kinds of handshake and responses, on every engine.

use crate::peers::{self, NGINX};
use crate::sandbox::{NO_CPU, Row, Sandbox, column};

const FEW: &str = "--samples 3 --recordings 2";

fn numbers(rows: &[Row], name: &str) -> Vec<f64> {
    rows.iter().map(|row| row.number(name)).collect()
}

fn check_kinds(sandbox: &Sandbox, engine: &str) {
    let kinds = "--handshake full,resumed,retry,mutual,retry+mutual,retry+resumed --response 40KiB";
    let rows = sandbox.rows(&format!("run --engine {engine} --groups mlkem768 --sigs ed25519 --rtt 100ms {kinds} {FEW} --pcap --out r"));
    assert_eq!(
        (column(&rows, "round_trips"), column(&rows, "failures")),
        (vec!["1", "1", "2", "1", "2", "2"], vec!["0"; 6])
    );
    for row in &rows {
        let [done, first, last] = ["server_done_ms_min", "first_byte_ms_min", "last_byte_ms_min"]
            .map(|name| row.number(name));
        assert!(
            done >= 150.0 + 100.0 * row.number("round_trips")
                && first >= done + 49.0
                && last >= first + 99.0,
            "{done} {first} {last}"
        );
        assert_eq!(row.text("metric"), "last_byte_ms");
    }
    let (hello, flight) =
        (numbers(&rows, "client_flight_bytes"), numbers(&rows, "server_flight_bytes"));
    assert!(
        hello[1] > hello[0] + 100.0
            && hello[2] < 300.0
            && flight[1] < 1300.0
            && flight[3] > flight[0]
    );
    if engine != "ns3" {
        let mut seen =
            sandbox.rows("analyze r/captures/00001.pcapng r/captures/00004.pcapng --summary");
        // Files are read in order of their first packets, which live timing decides.
        seen.sort_by(|a, b| a.text("handshake").cmp(b.text("handshake")));
        assert_eq!(column(&seen, "handshake"), ["resumed", "retry"]);
        assert_eq!(
            ["tap_ms_p50", "server_flight_bytes"].map(|name| seen[1].text(name)),
            ["tap_ms_p50", "server_flight_bytes"].map(|name| rows[4].text(name))
        );
    }
}

#[test]
fn every_kind_of_handshake_runs_on_sim() {
    check_kinds(&Sandbox::new(), "sim");
}

#[test]
fn every_kind_of_handshake_runs_on_ns3() {
    check_kinds(&Sandbox::new(), "ns3");
}

#[test]
fn every_kind_of_handshake_runs_on_the_kernel() {
    if let Some(sandbox) = Sandbox::with_kernel() {
        check_kinds(&sandbox, "kernel");
    }
}

#[test]
fn nginx_retries_staples_and_checks_clients() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let cell = "--groups mlkem768 --sigs mldsa44 --chain 'falcon512>ecdsa-p256>sig' --ocsp --handshake retry+mutual --metric tap";
    assert_eq!(
        sandbox.rows(&format!("run --engine kernel --server nginx {cell} {FEW}"))[0]
            .text("failures"),
        "0"
    );
}

#[test]
fn each_level_sct_staple_and_share_costs_its_bytes() {
    let sandbox = Sandbox::new();
    let growth = |axis: &str, name: &str| {
        let sizes = numbers(
            &sandbox.rows(&format!("run --groups X25519MLKEM768 --sigs mldsa44 {axis} {FEW}")),
            name,
        );
        sizes[1] - sizes[0]
    };
    let flight = "server_flight_bytes";
    // FIPS 204: ML-DSA-44 has 1,312 and 2,420 bytes, and ML-DSA-65 has 1,952 and 3,309.
    assert_eq!(growth("--chain 'web,sig>sig>sig'", flight), 0.0);
    assert_eq!(growth("--chain 'web,ML-DSA-65>sig>sig'", flight), 3309.0 - 2420.0);
    assert_eq!(
        growth("--chain 'sig>sig>sig>sig,sig>mldsa65>sig>sig'", flight),
        3309.0 - 2420.0 + 1952.0 - 1312.0
    );
    assert_eq!(
        growth("--scts 0,1 --chain leaf", flight) + 2420.0 + 49.0,
        growth("--scts 0,2 --chain leaf", flight)
    );
    assert!((2420.0..2720.0).contains(&growth("--ocsp off,on", flight)));
    assert_eq!(growth("--key-shares none,x25519+secp256r1", "client_flight_bytes"), 38.0 + 71.0);
}

#[test]
fn a_clients_certificate_shows_in_the_metric_that_is_then_the_default() {
    let rows = Sandbox::new().rows(&format!(
        "run --sigs mldsa87 --initcwnd 40 --rtt 100ms --handshake full,mutual {FEW} {NO_CPU}"
    ));
    assert_eq!(
        (column(&rows, "metric"), column(&rows, "server_done_ms_p50")),
        (vec!["server_done_ms"; 2], vec!["250", "350"])
    );
}

#[test]
fn what_makes_no_sense_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.refuses("run --chain 'mldsa65>>sig'", &["stray >"]);
    sandbox.refuses("run --chain 'mldsa56>sig'", &["mldsa65"]);
    sandbox.refuses("run --chain 'mldsa65>mldsa44' --sigs falcon512", &["write sig"]);
    sandbox.refuses("run --handshake resumed+mutual", &["no certificates"]);
    sandbox.refuses("run --response 16", &["unit"]);
    sandbox.refuses("run --response 1GiB", &["16MiB"]);
    sandbox.refuses("run --metric last_byte", &["--response"]);
    sandbox.refuses("run --sigs same", &["--cert"]);
}
