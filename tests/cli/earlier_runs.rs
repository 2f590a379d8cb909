//! What `--replay` and `--resume` take from an earlier run, and what they refuse.

use std::fs;

use crate::sandbox::{Sandbox, column};

const RUN: &str = "run --groups x25519,mlkem512 --rtt 30ms --loss 5%,9% --samples 40 --seed 4";

/// With two runs of one plan, `a` and `b`.
fn with_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    for out in ["a", "b"] {
        sandbox.succeed(&format!("{RUN} --recordings 3 --out {out}"));
    }
    sandbox
}

fn samples(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.succeed(&format!("export {folder}")).stdout
}

#[test]
fn a_replay_refuses_recording_settings() {
    let sandbox = with_runs();
    for flag in ["--recordings 9", "--recording-time 9s", "--record-only"] {
        sandbox.refuses(&format!("run --replay a {flag}"), &["records nothing"]);
    }
    sandbox.write("plan.toml", "groups = 'x25519'\nsamples = 5\nrecordings = 9\n");
    sandbox.refuses("run plan.toml --replay a", &["line 3: recordings", "--recordings 3"]);
    sandbox.write("plan.toml", "groups = 'x25519'\nsamples = 5\nrecordings = 3\n");
    assert_eq!(column(&sandbox.rows("run plan.toml --replay a"), "recordings"), ["3"]);
}

#[test]
fn a_resumed_run_keeps_its_recording_settings() {
    let sandbox = with_runs();
    let plan = sandbox.read("a/plan.toml");
    for flag in ["--recordings 9", "--recording-time 9s"] {
        sandbox.refuses(&format!("run --resume --out a {flag}"), &["--recordings 3"]);
        sandbox.refuses(&format!("{RUN} --resume --out a {flag}"), &["--recordings 3"]);
    }
    for flags in ["", "--recordings 3"] {
        sandbox.succeed(&format!("{RUN} {flags} --resume --out a"));
        assert_eq!(sandbox.read("a/plan.toml"), plan);
    }
}

#[test]
fn a_run_is_resumed_only_with_the_replay_that_it_began_with() {
    let sandbox = with_runs();
    sandbox.refuses("run --resume --out a --replay b", &["--replay", "not begun with"]);
    // The same command begins the run, and finishes it.
    for (out, axes) in [("same", ""), ("far", "--rtt 200ms --samples 9")] {
        let command = format!("run --replay a {axes} --resume --out {out}");
        let rows = sandbox.rows(&command);
        fs::remove_file(sandbox.path(out).join("cells/00001.json")).unwrap();
        sandbox.refuses(&command.replace("--replay a", "--replay b"), &["not begun with"]);
        assert_eq!(sandbox.rows(&command), rows);
    }
    assert!(samples(&sandbox, "same") == samples(&sandbox, "a"));
}

#[test]
fn a_folder_without_its_plan_file_replays_the_cells_of_its_manifest() {
    let sandbox = with_runs();
    for copy in ["a/plan.toml", "a/backup/plan.toml"] {
        fs::remove_file(sandbox.path(copy)).unwrap();
    }
    sandbox.succeed("run --replay a --out again");
    assert_eq!(column(&sandbox.rows("run --replay a --rtt 7ms --samples 5"), "rtt_ms"), ["7"; 2]);
    sandbox.succeed("run --resume --out a");
    assert!(samples(&sandbox, "again") == samples(&sandbox, "a"));
}

/// In the release, the plan's `rtt` won over an experiment's `netem`.
#[test]
fn a_plan_file_that_now_means_other_cells_gives_way_to_the_manifest() {
    let sandbox = Sandbox::new();
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1");
    assert!(sandbox.program("cp", &format!("-r '{old}' old")).status().unwrap().success());
    let plan = sandbox.read("old/plan.toml").replace("rtt = [\"50ms\"]", "netem = 'delay 9ms'");
    sandbox.write("old/plan.toml", format!("rtt = '50ms'\n{plan}"));
    let output = sandbox.succeed("run --replay old --out again");
    assert!(output.stderr.contains("those of its manifest"), "{}", output.stderr);
    let [old, again] = ["old", "again"].map(|folder| sandbox.rows(&format!("export {folder}")));
    assert_eq!(column(&old, "total_ms"), column(&again, "total_ms"));
}

#[test]
fn speed_does_not_resume_a_run_of_handshakes() {
    with_runs().refuses("speed --resume --out a", &["no speed experiment"]);
}
