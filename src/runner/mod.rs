//! Runs a plan: records each algorithm pair, then runs each cell and saves it as it finishes.

mod doubts;
mod engines;
mod environment;
mod interrupt;
mod prepare;
mod progress;
mod record;
mod rounds;
mod simulate;
mod speed;
mod start;
mod transcripts;

use pqshake_model::EngineError;
use pqshake_results::{
    CellError, CellResult, FolderWriter, Manifest, PlannedCell, Results, ResultsError, RunStatus,
};
use rayon::prelude::*;

use crate::error::Error;
use crate::plan::Request;
pub(crate) use interrupt::Interrupt;
use progress::Progress;
use transcripts::Recordings;

/// Classic McEliece and MAYO keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

/// Gives the results as they stand at the end, or when interrupted.
pub(crate) fn run(request: &Request, interrupt: &Interrupt) -> Result<Results, Error> {
    engines::check(&request.plan)?;
    let replay =
        request.replay.as_ref().map(|replay| transcripts::open_replay(replay, &request.plan.cells));
    let (replayed, replayed_recordings) = replay.transpose()?.unzip();
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(request.jobs.unwrap_or_else(environment::cores))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::at("--jobs", format!("{error}; ask for fewer threads")))?;
    let (folder, mut results) = start::open_folder(request, replayed.as_ref())?;

    let outcome = threads.install(|| {
        speed::time_primitives(&mut results, &folder, &request.catalogue, interrupt)?;
        let replayed = replayed_recordings.unwrap_or_default();
        match transcripts::gather(request, &results, &folder, replayed, interrupt)? {
            Some(recordings) => run_cells(&mut results, &folder, &recordings, interrupt),
            None => Ok(()),
        }
    });
    let (done, all) = results.completion();
    if done + results.manifest.errors.len() + results.manifest.primitive_errors.len() == all {
        results.manifest.status = RunStatus::Finished;
    }
    results.manifest.warnings = doubts::about_run(&results);
    let saved = folder.save(&results).map_err(Error::from);
    outcome.and(saved).map(|()| results)
}

/// Each distinct reason for which cells could not run, once.
pub(crate) fn describe_errors(manifest: &Manifest) -> Vec<String> {
    let mut kinds: Vec<(&CellError, u64)> = Vec::new();
    for error in &manifest.errors {
        let setup = |error: &CellError| &manifest.plan.cells[error.cell].cell.tls;
        match kinds.iter_mut().find(|(first, _)| {
            first.message == error.message && setup(first).sig == setup(error).sig
        }) {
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
    kinds
        .into_iter()
        .map(describe)
        .chain(manifest.primitive_errors.iter().map(of_primitive))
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
    recordings: &Recordings,
    interrupt: &Interrupt,
) -> Result<(), Error> {
    let manifest = &results.manifest;
    let pending: Vec<&PlannedCell> =
        manifest.plan.cells.iter().filter(|planned| results.cells[planned.id].is_none()).collect();
    let progress = Progress::new("Simulating", pending.iter().map(|planned| planned.samples).sum());
    let run = Run { manifest, folder, interrupt, progress };
    let run_cell = |planned: &PlannedCell| match &recordings[&planned.cell.tls] {
        _ if interrupt.is_requested() => Err(Stop::Interrupted),
        Ok(recording) => simulate::simulate_cell(&run, planned, recording),
        Err(reason) => Err(Stop::CannotRun(reason.clone())),
    };
    let outcomes: Vec<(usize, Result<CellResult, Stop>)> = pending
        .into_par_iter()
        .with_max_len(1)
        .map(|planned| (planned.id, run_cell(planned)))
        .collect();
    drop(run);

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
