//! `--dry-run` refuses what the run would, and tells how much disk it takes.

use std::path::Path;

use crate::campaigns::on_slurm;
use crate::peers::{self, NGINX};
use crate::sandbox::{Output, Sandbox};

#[test]
fn a_dry_run_refuses_what_the_run_refuses_in_the_same_words() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --groups x25519 --samples 5 --recordings 2 --out a");
    sandbox.succeed("run --groups x25519 --samples 5 --recordings 2 --out b");
    std::fs::create_dir(sandbox.path("mine")).unwrap();
    sandbox.write("mine/notes", "my own");
    for flags in [
        "--replay nowhere",
        "--replay a --groups x448",
        "--out a",
        "--out mine",
        "--out mine/notes",
        "--resume --out mine --rtt 1ms",
        "--resume --out a --seed 2",
        "--resume --out a --samples 6",
        "--resume --out a --replay b",
        "--resume --out a --replay a --shard 1/2",
    ] {
        let [run, dry] = ["", "--dry-run"].map(|dry| sandbox.run(&format!("run {flags} {dry}")));
        assert_eq!((dry.status, &*dry.stdout), (Some(2), ""), "{flags}");
        assert_eq!(dry.stderr, run.stderr, "{flags}");
    }
    sandbox.refuses("run --out mine/notes/below --dry-run", &["--out", "cannot write"]);
    sandbox.succeed("run --replay a --out new/below --dry-run");
    assert!(!sandbox.path("new").exists() && !sandbox.path("pqshake-results").exists());
}

#[test]
fn a_dry_run_asks_slurm_and_keeps_to_the_shards_that_were_begun() {
    let sandbox = Sandbox::new();
    sandbox.succeed(
        "run --groups x25519 --loss 0,1%,2% --samples 5 --recordings 2 --record-only --out r",
    );
    sandbox.succeed("run --replay r --shard 1/2 --out r/slurm/1");
    for dry in ["", "--dry-run"] {
        sandbox.refuses(
            &format!("run --resume --out r --on slurm --shards 3 {dry}"),
            &["--shards", "with 2"],
        );
    }
    let script = r#"
        "$1" run --replay r --on slurm --dry-run -- --partition nowhere
        [ $? = 2 ] && "$1" run --replay r --on slurm --dry-run --format csv && squeue --noheader"#;
    let Some(output) = on_slurm(&sandbox, script) else { return };
    assert!(output.status == Some(0) && output.stderr.contains("partition"), "{output:?}");
    assert!(output.stdout.lines().last().unwrap().starts_with("all,"), "{output:?}");
}

#[test]
fn a_dry_run_names_a_cell_that_cannot_run() {
    let output = Sandbox::new().run("run --sigs slh-dsa-sha2-192f --dry-run");
    assert!(output.status == Some(1) && output.stderr.contains("--chain leaf"), "{output:?}");
}

#[test]
fn a_dry_run_starts_nginx_and_fails_as_the_run_does() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let cell = "run --engine kernel --server nginx --groups x25519 --sigs dilithium3 --chain leaf --samples 2 --recordings 2";
    sandbox.succeed(&format!("{cell} --dry-run"));
    for dry in ["", "--dry-run"] {
        let mut command = sandbox.command(&format!("{cell} {dry}"));
        let output = Output::from(command.env("PQSHAKE_MODULE", "absent.so").output().unwrap());
        assert!(output.status == Some(1) && output.stderr.contains("PQSHAKE_MODULE"), "{output:?}");
    }
}

fn bytes_in(path: &Path) -> f64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
        Err(_) if path.ends_with("report.html") => 0.0,
        Err(_) => path.metadata().unwrap().len() as f64,
    }
}

#[track_caller]
fn assert_foretold(sandbox: &Sandbox, flags: &str) {
    let forecast = sandbox.rows(&format!("run {flags} --dry-run")).pop().unwrap().number("bytes");
    sandbox.succeed(&format!("run {flags} --out r"));
    let used = bytes_in(&sandbox.path("r"));
    assert!((0.6..1.6).contains(&(forecast / used)), "{flags}: {forecast} for {used}");
    std::fs::remove_dir_all(sandbox.path("r")).unwrap();
}

#[test]
fn the_disk_is_foretold_for_many_recordings_and_for_captures() {
    let sandbox = Sandbox::new();
    let pair = "--groups x25519 --sigs ed25519 --chain leaf --rtt 50ms";
    assert_foretold(&sandbox, &format!("{pair} --samples 100000 --recordings 3000"));
    assert_foretold(&sandbox, &format!("{pair} --samples 1000 --recordings 10 --pcap"));
}

#[test]
fn the_disk_is_foretold_for_live_samples_which_do_not_compress() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let flags = "--groups x25519 --sigs ed25519 --chain leaf --recordings 2";
    assert_foretold(&sandbox, &format!("{flags} --engine kernel --samples 1000"));
}
