use std::process::Stdio;

use crate::sandbox::{NO_CPU, Output, QUICK, Sandbox, column, in_one_line, parse_csv};

#[test]
fn a_bare_run_fits_100_columns_and_names_the_overflowing_flight() {
    let output = Sandbox::new().succeed(&format!("run {QUICK}"));
    let widest = output.stdout.lines().map(|line| line.chars().count()).max();
    assert!(widest <= Some(100), "{}", output.stdout);
    let prose = in_one_line(&output.stdout);
    for words in [
        "simulated",
        "baseline",
        "takes 13 segments, 3 over the initial window of 10",
        "mldsa44 web",
        "mldsa44 mtc",
        "saves 1 round trip",
        "not yet a standard",
    ] {
        assert!(prose.contains(words), "{}", output.stdout);
    }
    assert!(output.stderr.contains("pqshake-results/"));
}

#[test]
fn the_suggested_initial_window_is_the_least_that_saves_the_round_trip() {
    let arguments = format!(
        "run --groups X25519MLKEM768 --sigs mldsa44 --initcwnd 12,13 --rtt 100ms {QUICK} {NO_CPU}"
    );
    let rows = Sandbox::new().rows(&arguments);
    assert_eq!(column(&rows, "server_flight_segments"), ["13", "13"]);
    assert_eq!(column(&rows, "round_trips"), ["2", "1"]);
    assert_eq!(column(&rows, "total_ms_p50"), ["300", "200"]);
}

#[test]
fn a_users_run_has_exactly_the_cells_named() {
    let rows = Sandbox::new()
        .rows(&format!("run --groups ML-KEM-768,p256,prime256v1 --sigs ed25519 {QUICK}"));
    assert_eq!(column(&rows, "group"), ["mlkem768", "secp256r1"]);
    assert_eq!(column(&rows, "network"), ["ideal", "ideal"]);
    assert_eq!(column(&rows, "baseline_cell"), ["1", "1"]);
}

#[test]
fn flags_amend_a_preset_and_netem_speaks_of_one_direction() {
    let sandbox = Sandbox::new();
    let amended = sandbox
        .rows(&format!("run --groups x25519 --network lte-m --delay 5ms --rate unlimited {QUICK}"));
    let network = ["rtt_ms", "loss_percent", "rate_mbit"].map(|name| amended[0].text(name));
    assert_eq!(network, ["10", "10", ""]);
    let netem = sandbox
        .rows(&format!("run --groups x25519 --netem 'delay 100ms loss gemodel 1% 19%' {QUICK}"));
    assert_eq!(["rtt_ms", "loss_percent"].map(|name| netem[0].text(name)), ["200", "5"]);
}

#[test]
fn changes_are_measured_from_the_named_baseline() {
    let arguments = format!(
        "run --sigs ecdsa-p256,mldsa65 --baseline mldsa65 --metric tap --rtt 100ms {QUICK} {NO_CPU}"
    );
    let rows = Sandbox::new().rows(&arguments);
    assert_eq!(column(&rows, "metric"), ["tap_ms", "tap_ms"]);
    assert_eq!(column(&rows, "change_ms"), ["-100", ""]);
    assert_eq!(column(&rows, "change_percent"), ["-50", ""]);
}

#[test]
fn too_few_samples_are_not_called_no_difference() {
    let output = Sandbox::new().succeed(&format!(
        "run --sigs ed25519,mldsa44 --rtt 500ms --samples 5 --recordings 5 {NO_CPU}"
    ));
    assert!(
        output.stdout.contains("+500.0?") && !output.stdout.contains("makes no"),
        "{}",
        output.stdout
    );
}

#[test]
fn a_stall_by_nagles_algorithm_is_named() {
    let output = Sandbox::new()
        .succeed(&format!("run --sigs mldsa44 --rtt 50ms --initcwnd 20 --nagle {QUICK}"));
    assert!(
        output.stdout.contains("Nagle's algorithm in the server holds back"),
        "{}",
        output.stdout
    );
}

#[test]
fn timeouts_are_results_and_empty_the_statistics_that_depend_on_them() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!(
        "run --groups x25519 --rtt 10ms --loss 5%,100% --timeout 500ms --out r {QUICK}"
    ));
    let (some, all) = (&rows[0], &rows[1]);
    assert!(some.number("failures") > 10.0 && some.number("total_ms_p50") >= 20.0);
    assert_eq!(
        ["total_ms_p95", "total_ms_mean", "total_ms_max"].map(|name| some.text(name)),
        [""; 3]
    );
    assert_eq!((all.text("failures"), all.text("total_ms_min")), ("200", ""));
    assert!(some.text("warnings").contains("--timeout"));
    assert!(sandbox.read("r/manifest.json").contains("did not finish"));
    let samples = sandbox.rows("export r");
    let timeouts = samples
        .iter()
        .filter(|row| row.text("outcome") == "timeout" && row.text("total_ms").is_empty());
    assert_eq!(timeouts.count() as f64, some.number("failures") + 200.0);
}

#[test]
fn extreme_networks_give_results_and_no_panic() {
    let sandbox = Sandbox::new();
    for network in [
        "--rate 1bit",
        "--rtt 1h --timeout 24h",
        "--mtu 576 --queue 1 --rate 1mbit",
        "--jitter 168h",
    ] {
        assert_eq!(sandbox.rows(&format!("run --sigs mldsa44 {network} {QUICK}")).len(), 1);
    }
}

#[test]
fn a_cell_that_cannot_run_is_reported_and_the_rest_go_on() {
    let output =
        Sandbox::new().run(&format!("run --sigs slh-dsa-sha2-192f,ed25519 --format csv {QUICK}"));
    assert_eq!(output.status, Some(1));
    assert_eq!(column(&parse_csv(&output.stdout), "sig"), ["ed25519"]);
    assert!(output.stderr.contains("slh-dsa-sha2-192f") && output.stderr.contains("--chain leaf"));
}

#[test]
fn the_hosts_openssl_configuration_is_ignored() {
    let sandbox = Sandbox::new();
    let configuration = "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nMaxProtocol = TLSv1.2\n";
    sandbox.write("openssl.cnf", configuration);
    let mut command = sandbox.command(&format!("run --groups mlkem768 {QUICK}"));
    let output: Output = command.env("OPENSSL_CONF", "openssl.cnf").output().unwrap().into();
    assert_eq!(output.status, Some(0), "{}", output.stderr);
}

#[test]
fn json_and_csv_hold_the_same_columns() {
    let sandbox = Sandbox::new();
    let json =
        sandbox.succeed(&format!("run --groups x25519 --out r --format json {QUICK}")).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let saved = &parse_csv(&sandbox.read("r/summary.csv"))[0];
    assert_eq!(json[0].as_object().unwrap().len(), saved.0.len());
    assert_eq!(json[0]["total_ms_p95"].as_f64(), Some(saved.number("total_ms_p95")));
    assert!(json[0]["rate_mbit"].is_null());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --groups x25519 --recordings 10 --out r");
    for format in ["csv", "json", "markdown"] {
        let mut command = sandbox.command(&format!("export r --format {format}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output: Output = child.wait_with_output().unwrap().into();
        assert_eq!((output.status, &*output.stderr), (Some(0), ""));
    }
}

#[test]
fn lists_give_sizes_and_sources() {
    let sandbox = Sandbox::new();
    let groups = sandbox.rows("list groups");
    let hybrid = groups.iter().find(|row| row.text("name") == "X25519MLKEM768").unwrap();
    assert_eq!(
        ["level", "public_key_bytes", "ciphertext_bytes"].map(|name| hybrid.text(name)),
        ["3", "1216", "1120"]
    );
    assert!(
        column(&sandbox.rows("list networks"), "source").iter().all(|source| !source.is_empty())
    );
}
