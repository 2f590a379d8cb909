//! Merkle Tree Certificates, raw keys, known intermediates, compression and 0-RTT.

use crate::peers::{self, OPENSSL, Running};
use crate::sandbox::{NO_CPU, Output, Sandbox, column, in_one_line, skip};

const CELL: &str = "--groups X25519MLKEM768 --sigs mldsa44 --rtt 100ms --samples 3 --recordings 2";

fn check_engine(sandbox: &Sandbox, engine: &str) {
    let rows = sandbox.rows(&format!(
        "run --engine {engine} {CELL} --chain web,mtc,mtc-landmark,raw --known-intermediates off,on"
    ));
    assert_eq!(column(&rows, "chain"), ["web", "web", "mtc", "mtc-landmark", "raw"]);
    assert_eq!(column(&rows, "round_trips"), ["2", "1", "1", "1", "1"]);
    assert_eq!(column(&rows, "failures"), ["0"; 5]);

    let rows = sandbox.rows(&format!("run --engine {engine} {CELL} --handshake resumed,early"));
    assert_eq!(column(&rows, "response_bytes"), ["0"; 2]);
    let [resumed, early] = [0, 1].map(|index| rows[index].number("first_byte_ms_min"));
    // A live handshake can only be late.
    assert!(resumed >= 300.0 && early >= 200.0, "{resumed} {early}");
    assert!(engine == "kernel" || (resumed - early - 100.0).abs() < 20.0, "{resumed} {early}");
    assert!(rows[1].number("server_done_ms_min") >= 250.0 && rows[1].number("tap_ms_min") >= 100.0);
}

#[test]
fn smaller_credentials_and_early_data_save_a_round_trip_on_sim() {
    check_engine(&Sandbox::new(), "sim");
}

#[test]
fn smaller_credentials_and_early_data_save_a_round_trip_on_ns3() {
    check_engine(&Sandbox::new(), "ns3");
}

#[test]
fn smaller_credentials_save_a_round_trip_on_the_kernel_and_early_data_is_accepted() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    check_engine(&sandbox, "kernel");
    let flags = "--transport quic --chain mtc-landmark,raw --compress zstd --handshake mutual";
    assert_eq!(
        column(&sandbox.rows(&format!("run --engine kernel {CELL} {flags}")), "failures"),
        ["0"; 2]
    );
}

#[test]
fn tshark_finds_the_early_request_before_any_answer() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!(
        "run {CELL} {NO_CPU} --transport tcp,quic --quic quinn --handshake resumed,early --pcap --out r"
    ));
    assert_eq!(column(&rows, "first_byte_ms_p50"), ["300", "200", "200", "100"]);
    for (cell, filter) in [(2, "http.request"), (3, "quic.long.packet_type==1&&quic.stream_data")] {
        let name = format!("r/captures/{cell:05}");
        let arguments = format!("-n -r {name}.pcapng -o tls.keylog_file:{name}.keylog -Y {filter}");
        let output: Output = sandbox.program("tshark", &arguments).output().unwrap().into();
        assert_eq!(output.stdout.lines().count(), 3, "{output:?}");
    }
    let seen = sandbox.rows("analyze r/captures/00002.pcapng --summary");
    assert_eq!(seen[0].text("tap_ms_p50"), rows[2].text("tap_ms_p50"));
    let explained = sandbox.succeed("explain r --cell 3").stdout;
    assert!(explained.contains("early request"), "{explained}");
}

#[test]
fn an_axis_acts_only_on_the_chains_that_have_it() {
    let sandbox = Sandbox::new();
    let axes = "--chain web,mtc,raw --cosigners 1,3 --cosigner-sig sig --ocsp --compress zlib";
    let rows =
        sandbox.rows(&format!("run --sigs ed25519 {axes} --samples 3 --recordings 2 --out r"));
    let names = ["chain", "scts", "ocsp", "compress", "cosigners", "cosigner_sig", "subtree"];
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| names.map(|name| row.text(name)).join(","))),
        [
            "web,2,true,zlib,,,",
            "mtc,0,false,zlib,1,ed25519,2500",
            "mtc,0,false,zlib,3,ed25519,2500",
            "raw,0,false,none,,,"
        ]
    );
    assert!(rows[0].number("compress_saved_bytes") > 0.0 && rows[0].number("compress_ms") > 0.0);
    let versions = &sandbox.json("r/manifest.json")["environment"]["versions"];
    assert!(versions["zlib"].is_string() && versions["zstd"].is_null(), "{versions}");
    let report = in_one_line(&sandbox.read("r/report.html"));
    assert!(
        report.contains("not yet a standard (draft-ietf-plants-merkle-tree-certs-07)"),
        "{report}"
    );

    for (flags, mentions) in [
        ("--cosigners 3", &["--cosigners", "add mtc"][..]),
        ("--chain mtc --cosigners 0", &["from 1 to 20"]),
        ("--chain mtc --cosigner-sig mldsa45", &["--cosigner-sig", "mldsa44"]),
        ("--chain mtc --scts 2", &["--scts", "have none"]),
        ("--chain leaf --known-intermediates", &["no intermediates"]),
        ("--chain raw --compress zlib", &["raw key"]),
        ("--compress gzip", &["zlib"]),
        ("--handshake early+retry", &["rejects early data"]),
        ("--handshake early --response none", &["--response"]),
        ("--handshake early --transport quic --engine kernel", &["no 0-RTT"]),
        ("--chain mtc --engine kernel --server nginx", &["drop --server nginx"]),
    ] {
        sandbox.refuses(&format!("run {flags}"), mentions);
    }
}

#[test]
fn a_twin_as_a_merkle_tree_certificate_keeps_its_names() {
    let sandbox = Sandbox::new();
    let names = Vec::from_iter((0..50).map(|number| format!("host-{number:02}.example.org")));
    sandbox.succeed(&format!("certs --sigs rsa:2048 --name {} --out own", names.join(",")));
    let bytes = |more: &str| {
        let rows = sandbox.rows(&format!("run {CELL} --chain mtc-landmark {more}"));
        rows[0].number("server_flight_bytes")
    };
    // Each name takes 21 bytes, in place of two that take 30.
    assert!((1015.0..1045.0).contains(&(bytes("--cert own/chain.pem") - bytes(""))));
}

#[test]
fn written_merkle_tree_certificates_are_served_and_probed() {
    let sandbox = Sandbox::new();
    for folder in ["c", "other"] {
        sandbox.succeed(&format!("certs --sigs falcon512 --chain mtc-landmark --out {folder}"));
    }
    let server =
        Running::serve(&sandbox, "--cert c/chain.pem --key c/key.pem --transport tcp,quic");
    for transport in ["tcp", "quic"] {
        let flags = format!("--cafile c/root.pem --transport {transport} --samples 2");
        let rows = sandbox.rows(&format!("probe {} {flags}", server.address));
        assert_eq!(
            (column(&rows, "verified"), column(&rows, "sig")),
            (vec!["true"; 2], vec!["falcon512"; 2])
        );
    }
    let output =
        sandbox.run(&format!("probe {} --cafile other/root.pem --per-host", server.address));
    assert!(output.stdout.contains("untrusted-root"), "{output:?}");

    sandbox.refuses("serve --listen 0 --cert c/chain.pem --key other/key.pem", &["key"]);
    sandbox.refuses("run --cert c/chain.pem", &["Merkle Tree Certificate", "--chain mtc"]);
    let chain = sandbox.read("c/chain.pem");
    sandbox
        .write("landmark.pem", &chain[..chain.rfind("-----BEGIN CERTIFICATE PROPERTIES").unwrap()]);
    sandbox.refuses(
        "serve --listen 0 --cert landmark.pem --key c/key.pem",
        &["add the standalone one"],
    );
}

#[test]
fn stock_s_client_is_served_a_raw_key_and_a_leaf_without_its_intermediate() {
    let (sandbox, Some(openssl)) = (Sandbox::new(), peers::installed(OPENSSL)) else { return };
    let said = |server: &Running, options: &str| {
        peers::succeed(
            sandbox.program(&openssl, &format!("s_client -connect {} {options}", server.address)),
        )
    };
    sandbox.succeed("certs --sigs mldsa44 --chain raw --out raw");
    let server = Running::serve(&sandbox, "--cert raw/chain.pem --key raw/key.pem");
    assert!(said(&server, "-enable_server_rpk").contains("Server raw public key"));

    let server = Running::serve(&sandbox, "--sigs mldsa44 --known-intermediates --root root.pem");
    let text = said(&server, "-CAfile root.pem -verify_return_error");
    assert!(text.contains(" 0 s:") && !text.contains(" 1 s:"), "{text}");
}

#[test]
fn chromium_decompresses_our_certificates() {
    let sandbox = Sandbox::new();
    if !sandbox
        .program("chromium", "--version")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return skip("`make test` installs Chromium").unwrap_or(());
    }
    for (method, is_compressed) in [("brotli", true), ("none", false)] {
        let server = Running::serve(&sandbox, &format!("--compress {method}"));
        let flags = format!(
            "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run --no-proxy-server \
             '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir={method} \
             --ignore-certificate-errors --log-net-log={method}.json --dump-dom https://{}/",
            server.address
        );
        let page = peers::succeed(sandbox.program("chromium", &flags));
        assert!(page.contains("X25519MLKEM768"), "{page}");
        let log = sandbox.json(&format!("{method}.json"));
        let received = &log["constants"]["logEventTypes"]["SSL_HANDSHAKE_MESSAGE_RECEIVED"];
        let mut events =
            log["events"].as_array().unwrap().iter().filter(|event| event["type"] == *received);
        assert_eq!(events.any(|event| event["params"]["type"] == 25), is_compressed);
    }
}
