use std::fs;
use std::process::{Command, Stdio};

use crate::sandbox::{Output, QUICK, Sandbox, column, parse_csv, wait_for};

const LOSSY: &str = "--groups x25519,mlkem1024 --rtt 50ms --jitter 5ms --loss 5%,10%";

#[test]
fn a_replay_gives_identical_samples_for_any_number_of_jobs() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!(
        "run {LOSSY} --samples 5000 --recordings 10 --seed 9 --jobs 1 --out first"
    ));
    sandbox.succeed(&format!(
        "run {LOSSY} --samples 5000 --seed 9 --jobs 7 --replay first --out named"
    ));
    sandbox.succeed("run --replay first --jobs 2 --out implied");
    sandbox.succeed("run --replay first --seed 10 --out reseeded");
    let samples = |folder| sandbox.succeed(&format!("export {folder}")).stdout;
    let first = samples("first");
    assert_eq!(first.lines().count(), 20_001);
    assert!(first == samples("named") && first == samples("implied"));
    assert!(first != samples("reseeded"));
    let elsewhere = sandbox.rows("run --replay first --rate 1mbit --samples 9");
    assert_eq!(
        (column(&elsewhere, "group"), column(&elsewhere, "rtt_ms")),
        (vec!["x25519", "mlkem1024"], vec!["0"; 2])
    );
    sandbox.refuses("run --groups x448 --replay first", &["--replay", "no transcripts of x448"]);
}

#[test]
fn the_summary_is_that_of_the_exported_samples() {
    let sandbox = Sandbox::new();
    let summary = &sandbox
        .rows("run --groups x25519 --rtt 50ms --loss 10% --samples 101 --recordings 10 --out r")[0];
    let samples = sandbox.rows("export r");
    let mut times: Vec<f64> = samples.iter().map(|row| row.number("tap_ms")).collect();
    times.sort_by(f64::total_cmp);
    for (statistic, rank) in [("min", 0), ("p25", 25), ("p50", 50), ("p95", 95), ("max", 100)] {
        assert_eq!(summary.number(&format!("tap_ms_{statistic}")), times[rank]);
    }
}

#[test]
fn the_folder_names_the_machine_and_the_code_and_keeps_two_timelines() {
    let sandbox = Sandbox::new();
    let summary = &sandbox
        .rows("run --groups x25519 --rtt 50ms --loss 10% --samples 101 --recordings 10 --out r")[0];
    let manifest = sandbox.json("r/manifest.json");
    assert_eq!((&manifest["format_version"], &manifest["status"]), (&2.into(), &"finished".into()));
    assert!(manifest["environment"]["versions"]["openssl"].is_string());
    assert_eq!(manifest["algorithms"][0]["implementation"], "openssl");
    let timelines = sandbox.json("r/timelines/00000.json");
    assert_eq!(
        timelines["p95"]["times_ms"]["total_ms"].as_f64(),
        Some(summary.number("total_ms_p95"))
    );
    let loses = |name: &str| {
        timelines[name]["packets"]
            .as_array()
            .unwrap()
            .iter()
            .any(|packet| packet["arrived_ns"].is_null())
    };
    assert_eq!((loses("clean"), loses("p95")), (false, true));
}

#[test]
fn an_interrupted_run_exits_130_and_resumes_to_the_same_samples() {
    let sandbox = Sandbox::new();
    // The first cell is soon done; the second outlasts any delay in the signal.
    let plan = "groups = \"x25519\"\nloss = \"5%\"\nrecordings = 10\njobs = 1\n\
                [[experiment]]\nsamples = 100\n[[experiment]]\nsamples = 1500000\n";
    sandbox.write("plan.toml", plan);
    let mut command = sandbox.command("run plan.toml --out r");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let signal = |name: &str| {
        assert!(
            Command::new("kill").args([name, &child.id().to_string()]).status().unwrap().success()
        )
    };
    wait_for(|| sandbox.path("r/cells/00000.json").exists().then_some(()));
    signal("-STOP");
    sandbox.refuses("run --resume --out r", &["another pqshake"]);
    signal("-INT");
    signal("-CONT");
    let output: Output = child.wait_with_output().unwrap().into();
    assert_eq!(output.status, Some(130), "{}", output.stderr);
    assert!(output.stderr.contains("--resume"));
    assert_eq!(parse_csv(&sandbox.read("r/summary.csv")).len(), 1);

    sandbox.refuses("run plan.toml --out r", &["--resume"]);
    sandbox.refuses("run plan.toml --out r --resume --seed 2", &["another plan or seed"]);
    assert_eq!(sandbox.rows("run --resume --out r").len(), 2);
    sandbox.succeed("run --replay r --out plain");
    for file in ["samples/00000.parquet", "samples/00001.parquet", "summary.csv"] {
        let bytes = |folder| fs::read(sandbox.path(folder).join(file)).unwrap();
        assert!(bytes("r") == bytes("plain"), "{file} differs");
    }
}

#[test]
fn a_damaged_or_newer_folder_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run --groups x25519 --out r {QUICK}"));
    let transcripts = sandbox.read("r/transcripts/00000.json");
    sandbox.write("r/transcripts/00000.json", transcripts.replace("\"wire\":0", "\"wire\":99"));
    sandbox.refuses("run --replay r", &["00000.json", "damaged"]);
    sandbox.write("r/samples/00000.parquet", "PAR1 cut short");
    sandbox.refuses("export r", &["00000.parquet", "damaged"]);
    sandbox.write("r/manifest.json", r#"{"format_version": 99}"#);
    sandbox.refuses("export r", &["format 99", "upgrade"]);
}
