//! Runs a plan as a Slurm job array of shards, follows it, and merges them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use pqshake_model::{Error, Observer, Result, Tools};
use pqshake_plan::Cluster;
use pqshake_report::plural;
use pqshake_results::{Plan, Results, ResultsError, Shard, Shards, save_file};

use crate::context::Context;

const ATTEMPTS: usize = 3;
const DEFAULT_SHARDS: usize = 8;
/// The subfolder of the results that holds Slurm's work.
const WORK: &str = "slurm";
/// Paths and the command come as arguments, so no text is ever quoted.
const SCRIPT: &str = r#"#!/bin/sh
folder=$2 count=$3
exec >>"$folder/$SLURM_ARRAY_TASK_ID.log" 2>&1
cd "$1" || exit 1
shift 3
if [ "$count" = 0 ]; then exec "$@" --out "$folder/transcripts" --record-only; fi
exec "$@" --out "$folder/$SLURM_ARRAY_TASK_ID" --shard "$SLURM_ARRAY_TASK_ID/$count"
"#;

struct JobArray<'a> {
    cluster: &'a Cluster,
    tools: &'a Tools,
    observer: &'a dyn Observer,
    /// Holds the shards, their logs and the script.
    work: PathBuf,
    /// What every task runs.
    command: Vec<OsString>,
}

pub(crate) fn run(context: Context, cluster: &Cluster, results: &mut Results) -> Result<()> {
    let Context { request, tools, folder, observer } = context;
    let (plan, out) = (&request.plan, std::path::absolute(folder.folder())?);
    let work = out.join(WORK);
    let (done, all) = results.completion();
    if done == all {
        return Ok(());
    }
    let count = shard_count(cluster, results)?;
    save_file(work.join("task.sh"), SCRIPT.as_bytes())?;
    let pqshake = tools.pqshake.as_ref().ok_or_else(|| Error::at("--on slurm", "its tasks run the pqshake command, which was not found; start the run with that command"))?;
    let mut command =
        vec![pqshake.into(), "run".into(), Results::plan_file(&out).into(), "--resume".into()];
    command.extend(request.jobs.map(|jobs| format!("--jobs={jobs}").into()));
    let mut array_job = JobArray { cluster, tools, observer, work, command };
    array_job.follow_earlier_job()?;

    if plan.has_simulated_cells() {
        // The run's own folder keeps a replay's transcripts, so that a resumed run still has them.
        let is_replay = results.manifest.recorded_on.is_some();
        let transcripts = if is_replay { out } else { array_job.work.join("transcripts") };
        let is_recorded =
            || Results::open(&transcripts).is_ok_and(|recorded| has_transcripts(&recorded, plan));
        array_job.until_done(0, |_| {
            // Recordings are interleaved on one machine, so a part of them is of no use.
            if is_recorded() {
                return Vec::new();
            }
            let _ = fs::remove_dir_all(array_job.work.join("transcripts"));
            vec![0]
        })?;
        array_job.command.extend(["--replay".into(), transcripts.into()]);
    }
    let folders: Vec<PathBuf> =
        (1..=count).map(|index| array_job.work.join(index.to_string())).collect();
    array_job.until_done(count, |attempt| {
        (1..=count).filter(|index| !is_finished(&folders[index - 1], attempt)).collect()
    })?;
    if observer.is_cancelled() {
        return Ok(());
    }
    let shards = Shards::open(&folders).map_err(|error| Error::Failed(error.to_string()))?;
    *results = shards.merge_into(folder)?;
    folder.save(results)?;
    if results.manifest.failures() > 0 {
        // A resumed run then redoes only what failed.
        return Ok(());
    }
    for merged in folders.iter().chain([&array_job.work.join("transcripts")]) {
        // What is left over only takes room.
        let _ = fs::remove_dir_all(merged);
    }
    Ok(())
}

/// Refuses what [`run`] or `sbatch` would, and submits nothing.
pub(crate) fn check(cluster: &Cluster, results: &Results) -> Result<()> {
    let (done, all) = results.completion();
    if done == all {
        return Ok(());
    }
    let array = format!("--array=1-{}", shard_count(cluster, results)?);
    let mut sbatch = Command::new("sbatch");
    sbatch.args(&cluster.options).args([&array, "--test-only", "--wrap=true"]);
    output(&mut sbatch).map(drop).map_err(|problem| Error::at("--on slurm", problem))
}

/// A resumed run keeps the number that it began with.
fn shard_count(cluster: &Cluster, results: &Results) -> Result<usize> {
    let work = results.folder.join(WORK);
    if results.completion().0 > 0 && !work.exists() {
        let problem = "this run was begun without it; finish it here, or name a new folder";
        return Err(Error::at("--on slurm", problem));
    }
    let max = Shard::max_useful(&results.manifest.plan);
    let wanted = cluster.shards.unwrap_or(DEFAULT_SHARDS).min(max);
    let mut begun = fs::read_dir(work).into_iter().flatten().flatten();
    match begun.find_map(|entry| Results::open(&entry.path()).ok()?.manifest.shard) {
        Some(Shard { count, .. }) if cluster.shards.is_some() && count != wanted => {
            Err(Error::at("--shards", format!("this run was begun with {count}; drop it")))
        }
        begun => Ok(begun.map_or(wanted, |shard| shard.count)),
    }
}

fn has_transcripts(recorded: &Results, plan: &Plan) -> bool {
    pqshake_results::simulated_setups(&plan.cells)
        .into_iter()
        .all(|setup| matches!(recorded.recording(&setup), Ok(Some(_))))
}

/// An unfinished shard that measures is cleared, since its next try may land on another machine.
/// One with cells that could not run gets another try when the run is resumed.
fn is_finished(folder: &Path, attempt: usize) -> bool {
    let Ok(shard) = Results::open_to_resume(folder) else { return false };
    let (manifest, is_intact) = (&shard.manifest, shard.damage_warnings().is_empty());
    if !shard.is_finished() && manifest.portion().measures(&manifest.plan) {
        let _ = fs::remove_dir_all(folder);
    }
    shard.is_finished() && is_intact && (attempt > 0 || manifest.failures() == 0)
}

impl JobArray<'_> {
    /// `count` is the number of shards, or 0 for the one task that records.
    fn until_done(&self, count: usize, unfinished: impl Fn(usize) -> Vec<usize>) -> Result<()> {
        for attempt in 0.. {
            let tasks = if self.observer.is_cancelled() { Vec::new() } else { unfinished(attempt) };
            let Some(first) = tasks.first() else { break };
            if attempt == ATTEMPTS {
                let log = self.work.join(format!("{first}.log"));
                let text = fs::read_to_string(&log).unwrap_or_default();
                return Err(Error::Failed(format!(
                    "{} failed {ATTEMPTS} times. Finished work is kept, so fix the cause and add --resume. {} ends with: {}",
                    plural(tasks.len() as u64, "Slurm task"),
                    log.display(),
                    text.lines().last().unwrap_or("nothing"),
                )));
            }
            let job = self.submit(count, &tasks)?;
            let shards = plural(tasks.len() as u64, "shard");
            let what = if count == 0 { "the recording" } else { &shards };
            self.observer.note(&format!(
                "{} {what} as Slurm job {job}",
                if attempt == 0 { "Submitted" } else { "Resubmitted" }
            ));
            self.follow(&job, tasks.len())?;
        }
        Ok(())
    }

    fn submit(&self, count: usize, tasks: &[usize]) -> Result<String> {
        let tasks: Vec<String> = tasks.iter().map(usize::to_string).collect();
        let mut sbatch = Command::new("sbatch");
        // The later of two options wins, so the user may rename the job but not reshape it.
        sbatch.arg("--job-name=pqshake").args(&self.cluster.options);
        sbatch.args(["--parsable", "--open-mode=append", &format!("--array={}", tasks.join(","))]);
        let log = log_pattern(&self.work);
        sbatch.args([format!("--output={log}"), format!("--error={log}")]);
        // Waiting, sbatch would give the job's number too late, and fail with any task.
        sbatch.env_remove("SBATCH_WAIT");
        sbatch.arg(self.work.join("task.sh")).arg(std::env::current_dir()?);
        sbatch.arg(&self.work).arg(count.to_string()).args(&self.command);
        let answer = output(&mut sbatch).map_err(|problem| Error::at("--on slurm", problem))?;
        let job = answer.trim().to_string();
        if number_and_cluster(&job).0.parse::<u64>().is_err() {
            return Err(Error::at(
                "--on slurm",
                format!("sbatch gave no job's number, but {answer:?}; check the options after --"),
            ));
        }
        save_file(self.job_file(), job.as_bytes())?;
        Ok(job)
    }

    /// Waits for a job that a killed pqshake left in the queue.
    fn follow_earlier_job(&self) -> Result<()> {
        fs::read_to_string(self.job_file()).map_or(Ok(()), |job| self.follow(job.trim(), 1))
    }

    fn follow(&self, job: &str, tasks: usize) -> Result<()> {
        const MAX_FAILED_POLLS: u32 = 20;
        const MAX_PAUSE: Duration = Duration::from_secs(30);
        const STEP: Duration = Duration::from_millis(100);
        let progress = self.observer.begin("Waiting for Slurm", tasks as u64);
        let (mut pause, mut failed_polls, mut ended) = (5 * STEP, 0, 0);
        let (number, cluster) = number_and_cluster(job);
        loop {
            let mut squeue = self.unfiltered("squeue");
            squeue.args(["--noheader", "--array", "--format=%i", "--jobs", number]).args(&cluster);
            let queued =
                |queue: String| queue.lines().filter(|line| line.starts_with(number)).count();
            match output(&mut squeue).map(queued) {
                Ok(0) => break,
                Ok(queued) => {
                    let now_ended = tasks.saturating_sub(queued).max(ended);
                    progress.advance((now_ended - ended) as u64);
                    (ended, failed_polls) = (now_ended, 0);
                }
                // Slurm forgets a job soon after its end.
                Err(problem) if problem.contains("Invalid job id") => break,
                Err(problem) if failed_polls == MAX_FAILED_POLLS => {
                    return Err(Error::Failed(format!(
                        "{problem}; job {job} may go on, so add --resume to follow it"
                    )));
                }
                Err(_) => failed_polls += 1,
            }
            for _ in (0..pause.div_duration_f32(STEP) as u32)
                .take_while(|_| !self.observer.is_cancelled())
            {
                std::thread::sleep(STEP);
            }
            if self.observer.is_cancelled() {
                return output(self.unfiltered("scancel").args(&cluster).arg(number))
                    .map(drop)
                    .map_err(Error::Failed);
            }
            pause = pause.mul_f32(1.2).min(MAX_PAUSE);
        }
        Ok(fs::remove_file(self.job_file())
            .map_err(|error| ResultsError::writing(&self.job_file(), error))?)
    }

    /// `squeue` or `scancel`, without the variables that would hide our job from it, such as
    /// `SQUEUE_PARTITION`. `sbatch` keeps its own, by which users and sites choose where jobs run.
    fn unfiltered(&self, program: &str) -> Command {
        let (mut command, prefix) = (Command::new(program), program.to_uppercase() + "_");
        for name in &self.tools.variables {
            if name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(name);
            }
        }
        // The job's own name says which cluster has it.
        command.env_remove("SLURM_CLUSTERS");
        command
    }

    fn job_file(&self) -> PathBuf {
        self.work.join("job")
    }
}

/// Where Slurm adds its own messages, such as that of a time limit: to the log that the script
/// writes. No pattern can hold both a backslash and the task's number, so then they are dropped.
fn log_pattern(folder: &Path) -> String {
    match folder.to_str().filter(|folder| !folder.contains('\\')) {
        Some(folder) => format!("{}/%a.log", folder.replace('%', "%%")),
        None => "/dev/null".into(),
    }
}

/// `sbatch` answers `NUMBER;CLUSTER` for a job elsewhere, which other commands must be told by option.
fn number_and_cluster(job: &str) -> (&str, Option<String>) {
    job.split_once(';')
        .map_or((job, None), |(number, name)| (number, Some(format!("--clusters={name}"))))
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let ended = command.output().map_err(|error| {
        format!("cannot run {program}: {error}; run pqshake on a cluster's login node, or use --shard with another scheduler")
    })?;
    match ended.status.success() {
        true => Ok(String::from_utf8_lossy(&ended.stdout).into()),
        false => {
            Err(format!("{program} failed: {}", String::from_utf8_lossy(&ended.stderr).trim()))
        }
    }
}
