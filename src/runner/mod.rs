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

use pqshake_model::{EngineError, EngineKind};
use pqshake_results::{
    CellError, FolderWriter, Manifest, Results, ResultsError, RunStatus, Shards,
};
use rayon::prelude::*;

use crate::cli::tell;
use crate::error::Error;
use crate::plan::Request;
pub(crate) use doubts::{GENERIC_CURVES, about_algorithms, about_run};
use engines::Engines;
pub(crate) use environment::{cores, describe_algorithm, new_manifest, this_environment};
pub(crate) use forecast::{Forecast, forecast};
pub(crate) use interrupt::Interrupt;
pub(crate) use progress::Progress;
pub(crate) use record::Takes;
pub(crate) use rounds::{ROUNDS, share, turns};
pub(crate) use simulate::ROW_GROUP;
pub(crate) use start::new_folder;
use transcripts::Replay;
pub(crate) use transcripts::{Material, Recordings, distinct_setups, record_fresh};

/// Classic McEliece and MAYO keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

/// Gives the results as they stand at the end, or when interrupted.
pub(crate) fn run(request: &Request, interrupt: &Interrupt) -> Result<Results, Error> {
    engines::check(request)?;
    let replay = Replay::open(request)?;
    let threads = thread_pool(request.jobs)?;
    let (folder, mut results) = start::open_folder(request, replay.as_ref())?;

    for (name, damage) in results.damage.iter().flatten() {
        tell(format_args!("note: {} {damage}", results.folder.join(name).display()));
    }
    // First, so that a stopped replay has what it needs to be resumed.
    let adopted = replay.map_or(Ok(()), |replay| transcripts::adopt(&results, &folder, replay));
    let adopted = adopted.and_then(|()| Ok(results.recheck()?));
    let outcome = adopted.and_then(|()| match &request.cluster {
        Some(cluster) => slurm::run(cluster, request, &mut results, &folder, interrupt),
        None => threads.install(|| run_here(request, &mut results, &folder, interrupt)),
    });
    let saved = wind_up(&mut results, &folder, &request.warnings);
    outcome.and(saved).map(|()| results)
}

/// What [`run`] would begin with, or its refusal, with nothing written.
pub(crate) fn inspect(request: &Request) -> Result<(Results, Option<Replay>), Error> {
    engines::check(request)?;
    let replay = Replay::open(request)?;
    Ok((start::inspect_folder(request, replay.as_ref())?, replay))
}

/// Joins the shards of a run in a new folder.
pub(crate) fn merge(shards: &Shards, folder: &FolderWriter) -> Result<Results, Error> {
    let mut results = shards.merge_into(folder)?;
    // Warnings about cells are worked out anew, for the whole run.
    let mut warnings = Vec::new();
    for shard in shards.iter() {
        let about_cells = doubts::about_run(shard);
        for warning in shard.manifest.warnings.iter().filter(|each| !about_cells.contains(each)) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
    }
    wind_up(&mut results, folder, &warnings).map(|()| results)
}

fn run_here(
    request: &Request,
    results: &mut Results,
    folder: &FolderWriter,
    interrupt: &Interrupt,
) -> Result<(), Error> {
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
    folder.save(results)?;
    Ok(results.recheck()?)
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
    if engines.note_versions(results)? {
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

    // One engine after the other, so that simulation never disturbs a live handshake, and the
    // pace of one is never taken for the pace of the next.
    for (engine, activity) in [(EngineKind::Sim, "Simulating"), (EngineKind::Ns3, "Running ns-3")] {
        let own = simulated.iter().filter(|(planned, _)| planned.cell.engine == engine);
        let own = own.map(|(planned, recording)| {
            (*planned, *recording, progress::sample_cost(&planned.cell, recording))
        });
        let own: Vec<_> = own.collect();
        let work = own.iter().map(|(planned, _, cost)| planned.samples * cost).sum();
        let progress = Progress::new(activity, work);
        outcomes.par_extend(own.into_par_iter().with_max_len(1).map(
            |(planned, recording, cost)| {
                let run = Run { manifest, folder, interrupt, progress: progress.weighted(cost) };
                let outcome = match interrupt.is_requested() {
                    true => Err(Stop::Interrupted),
                    false => simulate::simulate_cell(&run, engines.get(engine), planned, recording),
                };
                (planned.id, outcome)
            },
        ));
    }
    if !live.is_empty() && !interrupt.is_requested() {
        let work = live::work(&manifest.plan, &live).into_iter().fold(0, u64::saturating_add);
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
