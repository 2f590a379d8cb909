//! rustls as the client, as the server, and in `speed`.

use crate::sandbox::{Sandbox, column};

const PAIRINGS: &str =
    "run --client pqshake,rustls --server pqshake,rustls --samples 3 --recordings 3";

#[test]
fn every_pairing_finishes_on_every_engine() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let has_ns3 = sandbox
        .rows("doctor")
        .iter()
        .any(|row| (row.text("check"), row.text("status")) == ("ns3", "ok"));
    let engines = if has_ns3 { "sim,kernel,ns3" } else { "sim,kernel" };
    let rows = sandbox.rows(&format!(
        "{PAIRINGS} --groups X25519MLKEM768 --sigs mldsa65 --engine {engines} --out run"
    ));
    for rows in rows.chunks(4) {
        assert_eq!(column(rows, "client"), ["pqshake", "rustls", "pqshake", "rustls"]);
        assert_eq!(column(rows, "server"), ["pqshake", "pqshake", "rustls", "rustls"]);
        assert_eq!(
            column(rows, "group_implementation"),
            ["openssl", "aws-lc/openssl", "openssl/aws-lc", "aws-lc"]
        );
        assert_eq!(
            (column(rows, "failures"), column(rows, "round_trips")),
            (vec!["0"; 4], vec!["2"; 4])
        );
        // Each stack frames its messages in its own way.
        assert_ne!(rows[0].text("client_flight_bytes"), rows[1].text("client_flight_bytes"));
        assert!(rows[2].number("server_flight_bytes") < rows[0].number("server_flight_bytes"));
    }
    assert!(sandbox.json("run/manifest.json")["environment"]["versions"]["rustls"].is_string());
}

#[test]
fn every_algorithm_that_is_not_skipped_works() {
    let sandbox = Sandbox::new();
    let both = "run --client rustls --server rustls --samples 2 --recordings 2";
    let groups = sandbox.rows(&format!("{both} --groups all"));
    let sigs = sandbox.rows(&format!("{both} --sigs all --chain leaf"));
    for (rows, role, some) in [
        (&groups, "group", &["x25519", "secp384r1", "mlkem1024", "SecP256r1MLKEM768"]),
        (&sigs, "sig", &["rsa:2048", "ecdsa-p384", "ed25519", "mldsa87"]),
    ] {
        assert!(
            some.iter().all(|name| column(rows, role).contains(name)),
            "{:?}",
            column(rows, role)
        );
    }
}

#[test]
fn what_it_lacks_is_skipped_by_name_and_baselines_follow() {
    let sandbox = Sandbox::new();
    let run =
        "run --server pqshake,rustls --groups mlkem512,x25519,mlkem768 --samples 2 --recordings 2";
    assert!(sandbox.succeed(run).stderr.contains("rustls lacks mlkem512"));
    let rows = sandbox.rows(run);
    assert_eq!(column(&rows, "group"), ["mlkem512", "x25519", "mlkem768", "x25519", "mlkem768"]);
    assert_eq!(column(&rows, "baseline_cell"), ["1", "1", "1", "3", "3"]);
    sandbox.refuses("run --client rustls --sigs ed448", &["--client", "rustls lacks ed448"]);
    sandbox.refuses("run --server rustls --handshake resumed", &["resumed", "--server rustls"]);
}

#[test]
fn retries_client_certificates_and_responses_work_in_every_pairing() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let rows = sandbox.rows(&format!("{PAIRINGS} --groups X25519MLKEM768 --handshake retry+mutual --response 100KiB --engine sim,kernel"));
    assert_eq!(column(&rows, "round_trips"), ["2"; 8]);
    assert!(
        rows.iter().all(
            |row| row.number("server_bytes") > 102_400.0 && row.number("client_bytes") > 3000.0
        )
    );
}

#[test]
fn speed_times_its_primitives_beside_openssls() {
    let rows = Sandbox::new()
        .rows("speed --stack pqshake,rustls --groups mlkem768 --sigs mldsa44 --samples 5");
    let own = Vec::from_iter(rows.iter().filter(|row| row.text("stack") == "rustls"));
    assert_eq!(
        Vec::from_iter(own.iter().map(|row| row.text("operation"))),
        ["keygen", "encaps", "decaps", "sign", "verify"]
    );
    assert!(
        own.iter().all(|row| row.text("implementation") == "aws-lc" && row.number("us_p50") > 0.0)
    );
    assert_eq!(rows.len(), 11);
}

#[test]
fn compare_says_that_the_stacks_differ() {
    let sandbox = Sandbox::new();
    for server in ["pqshake", "rustls"] {
        sandbox.succeed(&format!(
            "run --groups x25519 --server {server} --samples 20 --recordings 5 --out {server}"
        ));
    }
    assert!(
        sandbox
            .succeed("compare pqshake rustls")
            .stdout
            .contains("server: pqshake in A, rustls in B.")
    );
}
