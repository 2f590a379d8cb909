//! Runs a plan: records each algorithm pair, then runs each cell and saves it as it finishes.

mod cell_output;
mod doubts;
mod engines;
mod environment;
mod forecast;
mod interrupt;
mod live;
mod prepare;
mod profile;
mod progress;
mod record;
mod rounds;
mod simulate;
mod slurm;
mod speed;
mod start;
mod transcripts;

use pqshake_model::{EngineError, EngineKind, Server};
use pqshake_results::{
    CellError, FolderWriter, Manifest, Results, ResultsError, RunStatus, Shards,
};
use rayon::prelude::*;

use crate::error::Error;
use crate::plan::Request;
pub(crate) use doubts::about_run;
use engines::Engines;
pub(crate) use environment::{cores, describe_algorithm, new_manifest, this_environment};
pub(crate) use forecast::{Forecast, forecast};
pub(crate) use interrupt::Interrupt;
pub(crate) use progress::Progress;
pub(crate) use record::Takes;
pub(crate) use rounds::{ROUNDS, share, turns};
pub(crate) use simulate::ROW_GROUP;
pub(crate) use start::new_folder;

pub(crate) use transcripts::{Material, Recordings, distinct_setups, record_fresh};

/// Classic McEliece and MAYO keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

/// Gives the results as they stand at the end, or when interrupted.
pub(crate) fn run(request: &Request, interrupt: &Interrupt) -> Result<Results, Error> {
    engines::check(request)?;
    let replay =
        request.replay.as_ref().map(|replay| transcripts::open_replay(replay, &request.plan.cells));
    let (replayed, replayed_recordings) = replay.transpose()?.unzip();
    let threads = thread_pool(request.jobs)?;
    let (folder, mut results) = start::open_folder(request, replayed.as_ref())?;

    let replayed = replayed_recordings.unwrap_or_default();
    let outcome = match &request.cluster {
        Some(cluster) => transcripts::adopt(&results, &folder, replayed)
            .and_then(|()| slurm::run(cluster, request, &mut results, &folder, interrupt)),
        None => threads.install(|| run_here(request, &mut results, &folder, replayed, interrupt)),
    };
    let saved = wind_up(&mut results, &folder, &request.warnings);
    outcome.and(saved).map(|()| results)
}

/// Joins the shards of a run in a new folder.
pub(crate) fn merge(shards: &Shards, folder: &FolderWriter) -> Result<Results, Error> {
    let mut results = shards.merge_into(folder)?;
    wind_up(&mut results, folder, &[]).map(|()| results)
}

fn run_here(
    request: &Request,
    results: &mut Results,
    folder: &FolderWriter,
    replayed: Recordings,
    interrupt: &Interrupt,
) -> Result<(), Error> {
    // First, so that a stopped replay has what it needs to be resumed.
    transcripts::adopt(results, folder, replayed)?;
    if !request.record_only && results.manifest.portion().has_timings {
        speed::time_primitives(results, folder, &request.stock.catalogue, interrupt)?;
        profile::profile_all(results, folder, &request.stock, interrupt)?;
    }
    match transcripts::gather(request, results, folder, interrupt)? {
        Some(material) if !request.record_only => run_cells(results, folder, &material, interrupt),
        Some(material) => match material
            .recordings
            .iter()
            .find_map(|(setup, recording)| Some((setup, recording.as_ref().err()?)))
        {
            Some((setup, reason)) => Err(Error::Failed(format!("{setup}: {reason}"))),
            None => Ok(()),
        },
        None => Ok(()),
    }
}

fn wind_up(results: &mut Results, folder: &FolderWriter, warnings: &[String]) -> Result<(), Error> {
    let (done, all) = results.completion();
    let is_whole = done + results.manifest.failures() == all;
    results.manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    results.manifest.warnings = [warnings, &doubts::about_run(results)].concat();
    Ok(folder.save(results)?)
}

pub(crate) fn thread_pool(jobs: Option<usize>) -> Result<rayon::ThreadPool, Error> {
    let builder =
        rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or_else(environment::cores));
    builder
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::at("--jobs", format!("{error}; ask for fewer threads")))
}

/// Each distinct reason for which cells could not run, once.
pub(crate) fn describe_errors(manifest: &Manifest) -> Vec<String> {
    let mut kinds: Vec<(&CellError, u64)> = Vec::new();
    for error in &manifest.errors {
        match kinds.iter_mut().find(|(first, _)| first.message == error.message) {
            Some((_, count)) => *count += 1,
            None => kinds.push((error, 1)),
        }
    }
    let describe = |(first, count): (&CellError, u64)| {
        format!(
            "{}: {}",
            doubts::and_more(&doubts::cell_name(&manifest.plan.cells[first.cell].cell), count),
            first.message
        )
    };
    let of_primitive = |error: &CellError| {
        format!("{}: {}", manifest.plan.primitives[error.cell].algorithm, error.message)
    };
    let of_profile = |error: &CellError| {
        format!("{}: {}", manifest.plan.profiles[error.cell].tls, error.message)
    };
    kinds
        .into_iter()
        .map(describe)
        .chain(manifest.primitive_errors.iter().map(of_primitive))
        .chain(manifest.profile_errors.iter().map(of_profile))
        .collect()
}

/// What all the cells of a run share.
struct Run<'a> {
    manifest: &'a Manifest,
    folder: &'a FolderWriter,
    interrupt: &'a Interrupt,
    progress: Progress,
}

/// Why a cell has no result.
enum Stop {
    Interrupted,
    CannotRun(String),
    CannotSave(ResultsError),
}

impl From<ResultsError> for Stop {
    fn from(error: ResultsError) -> Self {
        Stop::CannotSave(error)
    }
}

impl From<EngineError> for Stop {
    fn from(error: EngineError) -> Self {
        Stop::CannotRun(error.0)
    }
}

fn run_cells(
    results: &mut Results,
    folder: &FolderWriter,
    material: &Material,
    interrupt: &Interrupt,
) -> Result<(), Error> {
    let engines = Engines::new(&material.endpoints, results.manifest.plan.concurrency);
    if results.pending().iter().any(|planned| planned.cell.engine == EngineKind::Ns3) {
        let _waiting = Progress::new("Preparing ns-3", 1);
        // If this fails, so does each of its cells, with the reason.
        if let Ok(settings) = engines.ns3.settings() {
            if !results.manifest.ns3.is_empty() && results.manifest.ns3 != settings {
                return Err(Error::at(
                    "--resume",
                    "the run was begun with another ns-3; start anew with --replay",
                ));
            }
            results.manifest.ns3 = settings;
            folder.save(results)?;
        }
    }
    if results.pending().iter().any(|planned| planned.cell.server == Server::Nginx) {
        let settings = engines.kernel.nginx()?.settings();
        if !results.manifest.nginx.is_empty() && results.manifest.nginx != settings {
            return Err(Error::at("--resume", "the run was begun with another nginx; start anew"));
        }
        results.manifest.nginx = settings;
        folder.save(results)?;
    }
    let manifest = &results.manifest;
    let (mut outcomes, mut live, mut simulated) = (Vec::new(), Vec::new(), Vec::new());
    for planned in results.pending() {
        match &material.recordings[&planned.cell.tls] {
            Ok(recording) if planned.cell.engine.is_live() => live.push((planned, recording)),
            Ok(recording) => simulated.push((planned, recording)),
            Err(reason) => outcomes.push((planned.id, Err(Stop::CannotRun(reason.clone())))),
        }
    }

    // One after the other, so that simulation never disturbs a live handshake.
    let work = simulated.iter().map(|(planned, _)| planned.samples).sum();
    let run = Run { manifest, folder, interrupt, progress: Progress::new("Simulating", work) };
    outcomes.par_extend(simulated.into_par_iter().with_max_len(1).map(|(planned, recording)| {
        let outcome = match interrupt.is_requested() {
            true => Err(Stop::Interrupted),
            false => {
                simulate::simulate_cell(&run, engines.get(planned.cell.engine), planned, recording)
            }
        };
        (planned.id, outcome)
    }));
    drop(run);
    if !live.is_empty() && !interrupt.is_requested() {
        let work = live.iter().map(|(planned, _)| live::work(planned)).sum();
        let run = Run { manifest, folder, interrupt, progress: Progress::new("Measuring", work) };
        let measured = live::run_cells(&run, engines.get(EngineKind::Kernel), &live);
        outcomes.extend(live.iter().map(|(planned, _)| planned.id).zip(measured));
    }
    outcomes.sort_by_key(|(id, _)| *id);

    let mut saved = Ok(());
    for (id, outcome) in outcomes {
        match outcome {
            Ok(result) => results.cells[id] = Some(result),
            Err(Stop::Interrupted) => {}
            Err(Stop::CannotRun(message)) => {
                results.manifest.errors.push(CellError { cell: id, message })
            }
            Err(Stop::CannotSave(error)) => {
                saved = Err(Error::Failed(format!(
                    "{error}; finished cells are kept, so mend that and add --resume"
                )));
            }
        }
    }
    saved
}
