//! Dry runs, shards, Slurm, and runs that are cut off.

use std::fs;
use std::process::Stdio;

use crate::sandbox::{Output, Sandbox, column, parse_csv, skip, wait_for};

const PLAN: &str = "groups = ['x25519', 'mlkem1024']\nrtt = '50ms'\nloss = ['0', '5%', '10%']\n\
                    samples = 300\nrecordings = 10\nseed = 7\n";
const WITH_SLURM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/with-slurm");

/// With the plan run in one piece, as `plain`.
fn with_plain_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", PLAN);
    sandbox.succeed("run plan.toml --out plain");
    sandbox
}

fn samples(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.succeed(&format!("export '{folder}'")).stdout
}

#[test]
fn a_dry_run_counts_the_work_foretells_the_disk_and_saves_nothing() {
    let sandbox = with_plain_run();
    let rows = sandbox.rows("run plan.toml --dry-run");
    assert_eq!(column(&rows, "work"), ["pairs to record", "cells on sim", "all"]);
    assert_eq!((column(&rows, "count"), rows[1].text("samples")), (vec!["2", "6", ""], "1800"));
    let size = |part: &str| -> u64 {
        fs::read_dir(sandbox.path("plain").join(part))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    };
    let used =
        ["transcripts", "samples", "cells", "timelines"].map(size).iter().sum::<u64>() as f64;
    assert!((0.5..2.0).contains(&(rows[2].number("bytes") / used)), "{rows:?}, not {used}");
    assert!(!sandbox.path("pqshake-results").exists());
    fs::remove_file(sandbox.path("plain/cells/00003.json")).unwrap();
    assert_eq!(
        column(&sandbox.rows("run --resume --out plain --dry-run"), "count"),
        ["1", "1", ""]
    );
}

#[test]
fn merged_shards_are_the_plain_run() {
    let sandbox = with_plain_run();
    for index in 1..=4 {
        let rows = sandbox.rows(&format!("run --replay plain --shard {index}/4 --out s{index}"));
        assert_eq!(rows.len(), if index <= 2 { 2 } else { 1 });
    }
    sandbox.refuses("merge s1 s3 --out m", &["missing", "2/4, 4/4"]);
    sandbox.refuses("merge s1 s2 s3 s2 s4 --out m", &["2/4", "twice"]);
    sandbox.refuses("merge s1 plain", &["plain is no shard"]);
    sandbox.succeed("run --replay plain --seed 8 --shard 4/4 --out reseeded");
    sandbox.refuses("merge s1 s2 s3 reseeded", &["seeds"]);
    assert!(!sandbox.path("m").exists());

    sandbox.succeed("merge s4 s2 s3 s1 --out m");
    assert!(samples(&sandbox, "m") == samples(&sandbox, "plain"));
    assert_eq!(sandbox.read("m/summary.csv"), sandbox.read("plain/summary.csv"));
    sandbox.succeed("run --replay m --out again");
    assert!(samples(&sandbox, "again") == samples(&sandbox, "plain"));
}

#[test]
fn simulated_shards_must_share_their_transcripts() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", PLAN);
    sandbox.refuses("run plan.toml --shard 1/3", &["--record-only", "--replay"]);
    sandbox.refuses("run plan.toml --shard 0/3", &["count from 1"]);
    for name in ["first", "second"] {
        assert_eq!(
            sandbox.succeed(&format!("run plan.toml --record-only --out {name}")).stdout,
            ""
        );
        assert!(!sandbox.path(name).join("samples").exists());
    }
    sandbox.succeed("run --replay first --shard 1/3 --out s1");
    sandbox.succeed("run --replay first --shard 2/3 --out s2");
    sandbox.succeed("run --replay second --shard 3/3 --out s3");
    sandbox.refuses("merge s1 s2 s3", &["transcripts"]);
}

#[test]
fn live_rivals_and_timings_each_stay_in_one_shard() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    sandbox.write(
        "plan.toml",
        "groups = 'x25519,mlkem768'\nsamples = 5\nrecordings = 2\n\
        [[experiment]]\nengine = 'kernel'\nrtt = '2ms,4ms'\n[[experiment]]\nkind = 'speed'\n",
    );
    for (index, rtt) in [(1, "2"), (2, "4")] {
        let rows = sandbox.rows(&format!("run plan.toml --shard {index}/2 --out s{index}"));
        assert_eq!(column(&rows, "rtt_ms"), [rtt; 2]);
    }
    assert_eq!(sandbox.rows("merge s1 s2 --out m").len(), 4);
    assert_eq!(parse_csv(&sandbox.read("m/speed.csv")).len(), 6);
}

#[test]
fn a_killed_run_keeps_its_cells_and_resumes_to_the_same_samples() {
    let sandbox = with_plain_run();
    let run = "run --replay plain --samples 100000 --jobs 1";
    let mut child = sandbox
        .command(&format!("{run} --out killed"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let finished = wait_for(|| fs::read(sandbox.path("killed/cells/00000.json")).ok());
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.succeed("run --resume --out killed");
    sandbox.succeed(&format!("{run} --out whole"));
    assert_eq!(fs::read(sandbox.path("killed/cells/00000.json")).unwrap(), finished);
    for cell in 0..6 {
        let bytes = |folder: &str| {
            fs::read(sandbox.path(&format!("{folder}/samples/0000{cell}.parquet"))).unwrap()
        };
        assert!(bytes("killed") == bytes("whole"), "cell {cell} differs");
    }
}

#[test]
fn a_full_disk_loses_no_finished_cell() {
    let Some(_) = Sandbox::with_kernel() else { return };
    let sandbox = with_plain_run();
    sandbox.write("script", "mkdir small && mount -t tmpfs -o size=2m none small || exit 9\n\
        \"$1\" run --replay plain --samples 20000 --jobs 1 --out small/r\necho \"status $?\"\ncp -r small/r moved\n");
    let script =
        format!("--user --map-root-user --mount sh script '{}'", env!("CARGO_BIN_EXE_pqshake"));
    let output: Output = sandbox.program("unshare", &script).output().unwrap().into();
    assert_eq!(output.stdout, "status 1\n", "{}", output.stderr);
    assert!(
        output.stderr.contains("No space left") && output.stderr.contains("--resume"),
        "{}",
        output.stderr
    );
    assert!((1..6).contains(&fs::read_dir(sandbox.path("moved/cells")).unwrap().count()));
    sandbox.succeed("run --resume --out moved");
    sandbox.succeed("run --replay plain --samples 20000 --out whole");
    assert_eq!(sandbox.read("moved/summary.csv"), sandbox.read("whole/summary.csv"));
}

/// Runs the script, in which `$1` is pqshake, beside a Slurm of its own.
pub fn on_slurm(sandbox: &Sandbox, script: &str) -> Option<Output> {
    if !std::path::Path::new("/usr/sbin/slurmctld").exists() {
        return skip("Slurm is not installed");
    }
    Sandbox::with_kernel()?;
    sandbox.write("script", script);
    let arguments = format!("sh script '{}'", env!("CARGO_BIN_EXE_pqshake"));
    Some(sandbox.program(WITH_SLURM, &arguments).output().unwrap().into())
}

#[test]
fn slurm_resubmits_a_failed_task_and_gives_the_plain_runs_samples() {
    let sandbox = with_plain_run();
    // The array is held, so that one task can be cancelled before any has run.
    let script = r#"
        "$1" run --replay plain --on slurm --shards 3 --out "it's 5% done" -- --partition other --hold &
        until job=$(squeue --noheader --partition other --format %F) && [ -n "$job" ]; do
            kill -0 $! && sleep 0.1 || exit 1
        done
        scancel "${job}_2"
        while kill -0 $! 2>/dev/null; do
            for held in $(squeue --noheader --states PENDING --format %F); do scontrol release "$held"; done
            sleep 0.2
        done
        wait $!"#;
    let Some(output) = on_slurm(&sandbox, script) else { return };
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    assert!(
        output.stderr.contains("Submitted 3 shards")
            && output.stderr.contains("Resubmitted 1 shard "),
        "{}",
        output.stderr
    );
    fs::rename(sandbox.path("it's 5% done"), sandbox.path("merged")).unwrap();
    assert!(sandbox.read("merged/slurm/1.log").contains("Shard 1/3"));
    let [mut merged, mut plain] =
        ["merged", "plain"].map(|folder| parse_csv(&samples(&sandbox, folder)));
    assert!(merged.iter_mut().all(|row| row.0.remove("host").unwrap() == "node"));
    plain.iter_mut().for_each(|row| drop(row.0.remove("host")));
    assert!(merged == plain);
}

#[test]
fn slurm_records_on_a_node_and_a_refused_job_can_be_resumed() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", PLAN);
    let script = r#"
        "$1" run plan.toml --on slurm --out r -- --partition nowhere
        [ $? = 2 ] && "$1" run --resume --on slurm --shards 2 --out r --format csv"#;
    let Some(output) = on_slurm(&sandbox, script) else { return };
    for mention in ["invalid partition", "Submitted the recording"] {
        assert!(output.stderr.contains(mention), "{}", output.stderr);
    }
    assert_eq!(column(&parse_csv(&output.stdout), "host"), ["node"; 6]);
    assert_eq!(sandbox.json("r/manifest.json")["recorded_on"]["host"], "node");
}

#[test]
fn no_variable_hides_our_jobs_or_their_logs() {
    let sandbox = with_plain_run();
    // The job waits a while, so that `squeue` is asked before it has run.
    let script = r#"
        export SQUEUE_PARTITION=other SQUEUE_STATES=suspended SQUEUE_NAMES=theirs SQUEUE_USERS=nobody
        export SQUEUE_ACCOUNT=theirs SQUEUE_LICENSES=theirs SQUEUE_FORMAT2=name SQUEUE_FORMAT=%j
        export SBATCH_ERROR=elsewhere.log SBATCH_OUTPUT=elsewhere.log SBATCH_ARRAY_INX=7 SBATCH_WAIT=1
        "$1" run --replay plain --on slurm --shards 2 --out r -- --begin now+2"#;
    let Some(output) = on_slurm(&sandbox, script) else { return };
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    assert!(!output.stderr.contains("Resubmitted"), "{}", output.stderr);
    assert_eq!(sandbox.read("r/slurm/1.log").matches("Shard 1/2").count(), 1);
}

#[test]
fn no_variable_keeps_an_interrupted_run_from_cancelling_its_job() {
    let sandbox = with_plain_run();
    let script = r#"
        SBATCH_WAIT=1 SCANCEL_PARTITION=other SCANCEL_NAME=theirs SCANCEL_STATE=running SCANCEL_INTERACTIVE=true \
            "$1" run --replay plain --on slurm --shards 2 --out r -- --hold &
        until [ -e r/slurm/job ]; do kill -0 $! && sleep 0.1 || exit 1; done
        squeue --noheader --format before:%T
        kill -TERM $!
        wait $!
        squeue --noheader --format after:%T"#;
    let Some(output) = on_slurm(&sandbox, script) else { return };
    assert!(
        output.stdout.contains("before:PENDING") && !output.stdout.contains("after:"),
        "{output:?}"
    );
}

#[test]
fn slurm_takes_any_folders_name() {
    // It is the name of the current folder too.
    let script = r#"
        name=$(cat name)
        mkdir "$name" && cd "$name" && "$1" run ../plan.toml --on slurm --shards 2 --out "$name" --format csv"#;
    for name in ["a\\b %j\\", "%j 100%% \"it's\" $HOME;,\nnext"] {
        let sandbox = Sandbox::new();
        sandbox.write("plan.toml", PLAN);
        sandbox.write("name", name);
        let Some(output) = on_slurm(&sandbox, script) else { return };
        assert_eq!(output.status, Some(0), "{}", output.stderr);
        assert_eq!(column(&parse_csv(&output.stdout), "host"), ["node"; 6]);
        assert!(sandbox.read(&format!("{name}/{name}/slurm/2.log")).contains("Shard 2/2"));
    }
}
