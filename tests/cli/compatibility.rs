//! What a release stored, and the names that scripts use, must keep working in every later one.

use crate::sandbox::{Row, Sandbox, column, parse_csv};

/// Each has a folder of every kind, written by the release that brought its format.
const RELEASES: [&str; 2] = ["format-1-kinds", "format-2-kinds"];
const WITH_SAMPLES: [&str; 8] =
    ["sim", "kernel", "nginx", "ns3", "probe", "analyze", "speed", "study"];

/// Later releases may add columns, but not drop or change any.
#[track_caller]
fn assert_holds(now: &[Row], then: &[Row]) {
    assert!(now.len() == then.len() && !then.is_empty());
    for (now, then) in now.iter().zip(then) {
        then.0.iter().for_each(|(name, value)| assert_eq!(now.text(name), value, "{name}"));
    }
}

fn stored(sandbox: &Sandbox, file: &str) -> Vec<Row> {
    parse_csv(&sandbox.read(file))
}

/// Without the columns that say where and when a row was made.
fn without_host(mut rows: Vec<Row>) -> Vec<Row> {
    rows.iter_mut().for_each(|row| drop(row.0.remove("host")));
    rows
}

#[test]
fn format_1_opens_whole() {
    let sandbox = Sandbox::with_fixture("format-1", "old");
    assert_holds(&sandbox.rows("export old"), &parse_csv(include_str!("../data/format-1.csv")));
    assert_holds(
        &sandbox.rows("export old --speed"),
        &parse_csv(include_str!("../data/format-1-speed.csv")),
    );
    assert_holds(&sandbox.rows("report old"), &stored(&sandbox, "old/summary.csv"));
}

#[test]
fn format_1s_plan_and_transcripts_replay_with_all_their_columns() {
    let sandbox = Sandbox::with_fixture("format-1", "old");
    sandbox.succeed("run --replay old --out again");
    for file in ["summary.csv", "speed.csv"] {
        let [then, now] = ["old", "again"].map(|run| stored(&sandbox, &format!("{run}/{file}")));
        assert_eq!(now.len(), then.len());
        assert!(then[0].0.keys().all(|name| now[0].0.contains_key(name)), "{file} lost a column");
    }
    assert_holds(&sandbox.rows("export again"), &parse_csv(include_str!("../data/format-1.csv")));
}

#[test]
fn a_column_that_an_older_folder_lacks_has_its_default() {
    let sandbox = Sandbox::with_fixture("format-1", "old");
    let (samples, summary) = (sandbox.rows("export old"), sandbox.rows("report old"));
    for (name, default) in [("server", "pqshake"), ("handshake", "full"), ("hello", "minimal")] {
        assert_eq!(column(&samples, name), [default; 8]);
    }
    assert_eq!(column(&samples, "host"), [summary[0].text("host"); 8]);
    assert_eq!(sandbox.rows("export old --speed")[0].text("host"), summary[0].text("host"));
    let wider = sandbox.rows("report old --confidence 99%");
    assert_eq!(column(&wider, "total_ms_p50"), column(&summary, "total_ms_p50"));
    assert_eq!(column(&wider, "last_byte_ms_p50"), ["", ""]);
}

#[test]
fn intervals_that_format_1_stored_get_a_warning_and_can_be_worked_out_anew() {
    let sandbox = Sandbox::with_fixture("format-1-kinds/sim", "old");
    let report = |flags: &str| sandbox.succeed(&format!("report old --format csv {flags}"));
    let (kept, anew) = (report(""), report("--confidence 95%"));
    assert!(kept.stderr.contains("--confidence 95%") && !anew.stderr.contains("earlier release"));
    let [kept, anew] = [kept, anew].map(|output| parse_csv(&output.stdout).remove(0));
    assert_eq!(kept.text("total_ms_mean"), anew.text("total_ms_mean"));
    // Eight samples at 10% loss are too few for the mean.
    assert!(
        !kept.text("total_ms_mean_high").is_empty() && anew.text("total_ms_mean_high").is_empty()
    );
}

#[test]
fn every_kind_exports_and_reports_the_values_that_its_release_did() {
    for release in RELEASES {
        let sandbox = Sandbox::with_fixture(release, "");
        for kind in WITH_SAMPLES {
            assert_holds(
                &sandbox.rows(&format!("export {kind}")),
                &stored(&sandbox, &format!("{kind}.csv")),
            );
        }
        assert_holds(&sandbox.rows("export profile"), &stored(&sandbox, "profile/profile.csv"));
        for kind in WITH_SAMPLES.into_iter().chain(["profile"]) {
            assert_holds(
                &sandbox.rows(&format!("report {kind}")),
                &stored(&sandbox, &format!("{kind}/summary.csv")),
            );
            let output = sandbox.succeed(&format!("report {kind}"));
            assert!(!output.stderr.contains("warning"), "{kind}: {}", output.stderr);
            assert!(sandbox.read(&format!("{kind}/report.html")).contains("x25519"), "{kind}");
        }
        let evidence = stored(&sandbox, "study/conclusions.csv").remove(0);
        assert!(sandbox.read("study/report.html").contains(evidence.text("evidence")));
    }
}

#[test]
fn every_kind_compares_by_its_stored_values_and_passes_against_itself() {
    for release in RELEASES {
        let sandbox = Sandbox::with_fixture(release, "");
        for kind in WITH_SAMPLES.into_iter().chain(["profile"]) {
            let rows = sandbox.rows(&format!("compare {kind} {kind} --fail-above 0"));
            let summary = stored(&sandbox, &format!("{kind}/summary.csv"));
            let (ours, theirs) = match kind {
                "speed" => ("b_us", "us_p50".into()),
                "profile" => ("b_ms", "cpu_ms_p50".into()),
                _ => ("b_ms", format!("{}_p50", summary[0].text("metric"))),
            };
            assert_eq!(column(&rows, ours), column(&summary, &theirs), "{kind}");
            assert_eq!(column(&rows, "verdict"), vec!["same"; summary.len()], "{kind}");
        }
    }
}

#[test]
fn simulated_kinds_replay_to_the_samples_that_their_release_gave() {
    for release in RELEASES {
        let sandbox = Sandbox::with_fixture(release, "");
        for kind in ["sim", "ns3", "study"] {
            sandbox.succeed(&format!("run --replay {kind} --out {kind}-again"));
            assert_holds(
                &sandbox.rows(&format!("export {kind}-again")),
                &without_host(stored(&sandbox, &format!("{kind}.csv"))),
            );
        }
        assert_holds(
            &stored(&sandbox, "study-again/conclusions.csv"),
            &stored(&sandbox, "study/conclusions.csv"),
        );
    }
}

#[test]
fn a_live_runs_transcripts_replay_on_sim() {
    for release in RELEASES {
        let sandbox = Sandbox::with_fixture(release, "");
        let rows = sandbox.rows("run --replay kernel --engine sim --rtt 10ms --samples 8");
        let live = stored(&sandbox, "kernel/summary.csv");
        for name in ["group", "client_flight_bytes", "server_flight_bytes", "round_trips"] {
            assert_eq!(column(&rows, name), column(&live, name));
        }
    }
}

#[test]
fn verdicts_and_advice_open_as_their_release_stored_them() {
    let sandbox = Sandbox::with_fixture("format-2-verdicts", "");
    for (arguments, file) in [
        ("hosts", "hosts/summary.csv"),
        ("hosts --section hosts", "hosts/hosts.csv"),
        ("hosts --section tally", "hosts/tally.csv"),
        ("advice", "advice/summary.csv"),
    ] {
        assert_holds(&sandbox.rows(&format!("report {arguments}")), &stored(&sandbox, file));
    }
    assert!(
        sandbox.succeed("report advice").stdout.contains("Recommended: turn on X25519MLKEM768")
    );
}

/// Since then, the presets have gained their uplinks, and `--netem` its offload and limit.
#[test]
fn presets_and_netem_keep_the_meaning_that_they_ran_with() {
    let sandbox = Sandbox::with_fixture("format-2-networks", "");
    for kind in ["presets", "netem"] {
        let then = stored(&sandbox, &format!("{kind}.csv"));
        let rows = sandbox.rows(&format!("export {kind}"));
        assert_holds(&rows, &then);
        assert_eq!(column(&rows, "up_rate_mbit"), column(&then, "rate_mbit"));
        assert!(column(&rows, "offload").iter().all(|offload| *offload == "none"));
        sandbox.succeed(&format!("run --replay {kind} --out {kind}-again"));
        assert_holds(&sandbox.rows(&format!("export {kind}-again")), &without_host(then));
    }
}

#[test]
fn quic_opens_and_replays_as_its_release_stored_it() {
    let sandbox = Sandbox::with_fixture("format-2-quic", "");
    for kind in ["quic-sim", "quic-kernel", "quic-probe", "quic-analyze"] {
        for (command, file) in [("export", ".csv"), ("report", "/summary.csv")] {
            let then = stored(&sandbox, &format!("{kind}{file}"));
            assert_holds(&sandbox.rows(&format!("{command} {kind}")), &then);
        }
    }
    // The findings come from the stored diagnosis.
    assert!(sandbox.succeed("report quic-sim").stdout.contains("--validation token"));
    sandbox.succeed("run --replay quic-sim --out again");
    assert_holds(&sandbox.rows("export again"), &without_host(stored(&sandbox, "quic-sim.csv")));
}

#[test]
fn handshakes_have_the_bytes_that_they_had_before_openssl_could_compress() {
    let sandbox = Sandbox::with_fixture("format-2-quic", "");
    for kind in ["quic-sim", "quic-kernel"] {
        let then = stored(&sandbox, &format!("{kind}/summary.csv"));
        let now = sandbox.rows(&format!("run {kind}/plan.toml --engine sim --out {kind}-anew"));
        for name in ["client_flight_bytes", "server_flight_bytes"] {
            assert_eq!(column(&now, name), column(&then, name), "{kind}");
        }
    }
}

#[test]
fn smaller_credentials_and_early_data_open_and_replay_as_their_release_stored_them() {
    let sandbox = Sandbox::with_fixture("format-2-credentials", "");
    for kind in ["credentials", "early"] {
        let then = stored(&sandbox, &format!("{kind}.csv"));
        assert_holds(&sandbox.rows(&format!("export {kind}")), &then);
        assert_holds(
            &sandbox.rows(&format!("report {kind}")),
            &stored(&sandbox, &format!("{kind}/summary.csv")),
        );
        sandbox.succeed(&format!("run --replay {kind} --out {kind}-again"));
        assert_holds(&sandbox.rows(&format!("export {kind}-again")), &without_host(then));
    }
}

#[test]
fn other_peers_open_and_replay_as_their_release_stored_them() {
    let sandbox = Sandbox::with_fixture("format-2-peers", "");
    for kind in ["peers", "stacks"] {
        assert_holds(
            &sandbox.rows(&format!("export {kind}")),
            &stored(&sandbox, &format!("{kind}.csv")),
        );
        assert_holds(
            &sandbox.rows(&format!("report {kind}")),
            &stored(&sandbox, &format!("{kind}/summary.csv")),
        );
    }
    sandbox.succeed("run --replay peers --rtt 50ms --samples 8 --out again");
    let mut simulated = without_host(stored(&sandbox, "peers.csv"));
    simulated.retain(|row| row.text("engine") == "sim");
    assert_holds(&sandbox.rows("export again"), &simulated);
}

#[test]
fn own_schemes_and_devices_open_and_replay_as_their_release_stored_them() {
    let sandbox = Sandbox::with_fixture("format-2-schemes", "");
    assert_holds(&sandbox.rows("export schemes"), &stored(&sandbox, "schemes.csv"));
    assert_holds(&sandbox.rows("report schemes"), &stored(&sandbox, "schemes/summary.csv"));
    sandbox.succeed("run --replay schemes --out again");
    assert_holds(&sandbox.rows("export again"), &without_host(stored(&sandbox, "schemes.csv")));
}
