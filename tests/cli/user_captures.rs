//! `analyze`, on captures as people really take them.

use std::collections::HashMap;

use crate::sandbox::{NO_CPU, Output, Row, Sandbox, column, parse_csv};
use crate::user_files::with_cases;

fn analyze(files: &str) -> (Vec<Row>, String) {
    let Output { stdout, stderr, .. } =
        with_cases().succeed(&format!("analyze {files} --format csv"));
    (parse_csv(&stdout), stderr)
}

fn only_row(files: &str) -> HashMap<String, String> {
    let (mut rows, stderr) = analyze(files);
    assert_eq!(rows.len(), 1, "{files}: {stderr}");
    let mut row = rows.remove(0).0;
    row.remove("file");
    row
}

#[test]
fn tunnels_fragments_and_rotated_files_give_the_plain_captures_row() {
    let plain = only_row("plain.pcap");
    assert_eq!(
        ["outcome", "group", "tap_a_ms", "tap_ms", "version"].map(|name| &plain[name]),
        ["complete", "X25519MLKEM768", "10.591", "27.383", "1.3"]
    );
    for wrapping in ["gre", "erspan2", "geneve", "ipip", "pppoe", "frag"] {
        assert_eq!(only_row(&format!("wrapped-{wrapping}.pcap")), plain, "{wrapping}");
    }
    assert_eq!(only_row("rotated-1.pcap rotated-2.pcap"), plain);
    assert_eq!(only_row("rotated-2.pcap rotated-1.pcap"), plain);
}

#[test]
fn each_capture_is_called_what_it_is() {
    for (file, outcomes, told) in [
        ("early-data-then-close", &["complete"][..], "1 complete"),
        ("server-side-only", &["partial"], "only one direction"),
        ("tls12-one-way", &[], "1 TLS 1.2 or older"),
        ("framed", &[], "1 TCP without TLS"),
        ("draft-version", &["complete"], "a draft of TLS 1.3 (0xfb1a)"),
        ("client-certificate-refused", &["alert"], "1 alert"),
    ] {
        let (rows, stderr) = analyze(&format!("{file}.pcap"));
        assert_eq!(column(&rows, "outcome"), outcomes, "{file}");
        assert!(stderr.contains(told), "{file}: {stderr}");
    }
    assert_eq!(only_row("draft-version.pcap")["version"], "1.3 draft 0xfb1a");
}

#[test]
fn finished_is_found_behind_a_certificate_in_small_records() {
    assert_eq!(
        column(&analyze("small-records.pcap").0, "tap_ms"),
        ["463.515", "510.997", "457.75"]
    );
}

#[test]
fn pcapng_gives_its_true_times_or_none() {
    let offset = only_row("big-endian-offset.pcapng");
    assert_eq!((&*offset["tap_ms"], &offset["time"][..10]), ("3.744", "2026-12-26"));

    let simple = only_row("simple-packet-blocks.pcapng");
    assert_eq!(
        ["outcome", "tap_a_ms", "tap_ms", "rtt_ms", "time"].map(|name| &simple[name]),
        ["complete", "", "", "", ""]
    );
    let (summary, stderr) =
        analyze("simple-packet-blocks.pcapng big-endian-offset.pcapng --summary");
    assert_eq!(["samples", "tap_ms_p50"].map(|name| summary[0].text(name)), ["1", "3.744"]);
    assert!(stderr.contains("Simple Packet Blocks"), "{stderr}");
}

#[test]
fn what_cannot_be_read_is_counted_and_named_and_saved() {
    let sandbox = with_cases();
    let mut bytes = std::fs::read(sandbox.path("plain.pcap")).unwrap();
    // The link type.
    bytes[20] = 147;
    sandbox.write("odd.pcap", bytes);
    let stderr = sandbox.succeed("analyze odd.pcap --out a").stderr;
    let manifest = sandbox.json("a/manifest.json");
    assert!(stderr.contains("24 packets skipped: link type 147 (24)"), "{stderr}");
    assert_eq!(manifest["skipped_packets"], serde_json::json!({ "link type 147": 24 }));
    assert!(manifest["warnings"][0].as_str().unwrap().starts_with("24 packets could not be read"));
}

#[test]
fn ns3s_wifi_captures_give_the_times_that_tshark_sees() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!(
        "run --engine ns3 --groups X25519MLKEM768 --sigs mldsa44 --wifi b,n,ax --samples 1 --recordings 2 \
         {NO_CPU} --pcap --out r"
    ));
    for (cell, side) in (0..3).flat_map(|cell| [(cell, "client"), (cell, "server")]) {
        let capture = format!("r/captures/0000{cell}/0-{side}.pcap");
        let arguments = format!(
            "-n -r {capture} -o tls.keylog_file:r/captures/0000{cell}.keylog -T fields -e frame.time_epoch \
             -Y 'tls.handshake.type == 1 || tls.handshake.type == 20'"
        );
        let tshark: Output = sandbox.program("tshark", &arguments).output().unwrap().into();
        let times: Vec<f64> = tshark.stdout.lines().map(|line| line.parse().unwrap()).collect();
        let row = &sandbox.rows(&format!("analyze {capture}"))[0];
        assert_eq!((row.text("outcome"), times.len()), ("complete", 3), "{capture}");
        assert!((row.number("tap_ms") - (times[2] - times[0]) * 1e3).abs() < 1e-6, "{capture}");
    }
}

#[test]
fn servers_are_kept_apart_with_all_their_samples() {
    let sandbox = with_cases();
    let files = "plain.pcap small-records.pcap client-certificate-refused.pcap";
    let mut rows = sandbox.rows(&format!("analyze {files} --per-server --out a"));
    let mut samples = sandbox.rows("export a");
    for table in [&mut rows, &mut samples] {
        table.sort_by_key(|row| row.text("client_bytes").to_string());
    }
    assert_eq!(parse_csv(&sandbox.read("a/summary.csv")).len(), 3);
    let names = "server outcome tap_a_ms tap_b_ms client_bytes server_bytes client_packets server_packets \
                 client_flight_bytes server_flight_bytes";
    for name in names.split(' ') {
        assert_eq!(column(&samples, name), column(&rows, name), "{name}");
    }
}

#[test]
fn adoption_is_of_all_connections_with_tls_12_too() {
    let shares = |file: &str| {
        let columns = ["server_name", "connections", "offered_percent", "negotiated_percent"];
        let rows = analyze(&format!("--adoption {file}.pcap")).0;
        Vec::from_iter(rows.iter().map(|row| columns.map(|name| row.text(name)).join(",")))
    };
    // 4 hybrid, 4 classical and 14 TLS 1.2; then a classical server, and two clients with the hybrid.
    assert_eq!(shares("adoption"), ["shop.example,22,18.181818,18.181818", "old.example,2,100,0"]);
    assert!(shares("tls12-one-way")[0].ends_with(",0"));
    assert_eq!(shares("server-side-only"), [",1,100,100"]);
    assert!(shares("framed").is_empty());
}
