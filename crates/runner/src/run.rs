//! A run from beginning to end, and the joining of its shards.

use itertools::Itertools;
use pqshake_model::{Error, Observer, Result, Tools};
use pqshake_plan::{Definitions, Request};
use pqshake_results::{FolderWriter, Manifest, Plan, Results, RunStatus, Shards};

use crate::context::Context;
use crate::schedule::run_cells;
use crate::transcripts::{self, Replay};
use crate::{
    Recorded, engines, libraries, new_manifest, profile, programs, slurm, speed, start,
    thread_pool, warnings,
};

/// Gives the results as they stand at the end, or when interrupted.
pub fn run(request: &Request, tools: &Tools, observer: &dyn Observer) -> Result<Results> {
    engines::check(request, tools)?;
    let replay = Replay::open(request)?;
    let mut cells = request.plan.cells.iter().map(|planned| &planned.cell);
    if cells.any(|cell| cell.client.is_process() || cell.server.is_process())
        || libraries::has_unloaded(request)
    {
        let results = start::inspect_folder(request, replay.as_ref())?;
        programs::check(request, &results, tools, observer)?;
        libraries::check(request, &results)?;
    }
    let threads = thread_pool(request.jobs)?;
    let (folder, mut results) = start::open_folder(request, replay.as_ref())?;

    for (name, damage) in results.damage.iter().flatten() {
        observer.note(&format!("note: {} {damage}", results.folder.join(name).display()));
    }

    let context = Context { request, tools, folder: &folder, observer };
    let work = || {
        // This comes first, so that a stopped replay has what it needs to be resumed.
        if let Some(replay) = replay {
            transcripts::adopt(&results, &folder, replay)?;
        }
        results.recheck()?;
        match &request.cluster {
            Some(cluster) => slurm::run(context, cluster, &mut results),
            None => threads.install(|| run_here(context, &mut results)),
        }
    };
    // The manifest is saved even if the work fails.
    let outcome = work();
    let saved = finish(&mut results, &folder, &request.warnings);
    outcome.and(saved).map(|()| results)
}

/// Runs a plan of simulated cells whose handshakes are recorded already, in a new folder.
pub fn run_recorded(
    plan: Plan,
    seed: u64,
    definitions: &Definitions,
    recorded: &Recorded,
    warnings: &[String],
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<Results> {
    let algorithms = start::algorithms(&plan, definitions);
    let mut manifest = Manifest { algorithms, ..new_manifest(plan, seed) };
    manifest.programs.extend(recorded.programs.clone());
    let mut results = Results::begun(folder.folder().into(), manifest);
    folder.save(&results)?;
    for recording in recorded.recordings.values().flatten() {
        folder.save_recording(&results.manifest.plan, recording)?;
    }
    let work = || run_cells(&mut results, recorded, &Tools::default(), folder, observer);
    let outcome = thread_pool(None)?.install(work);
    outcome.and(finish(&mut results, folder, warnings)).map(|()| results)
}

/// What [`run`] would begin with, or its refusal, with nothing written.
pub fn inspect(
    request: &Request,
    tools: &Tools,
    observer: &dyn Observer,
) -> Result<(Results, Option<Replay>)> {
    engines::check(request, tools)?;
    let replay = Replay::open(request)?;
    let results = start::inspect_folder(request, replay.as_ref())?;
    programs::check(request, &results, tools, observer)?;
    libraries::check(request, &results)?;
    Ok((results, replay))
}

/// Joins the shards of a run in a new folder.
pub fn merge(shards: &Shards, folder: &FolderWriter) -> Result<Results> {
    let mut results = shards.merge_into(folder)?;
    // Warnings about cells are worked out anew, for the whole run.
    let own_warnings = |shard: &Results| {
        let about_cells = warnings::about_run(shard);
        shard.manifest.warnings.clone().into_iter().filter(move |each| !about_cells.contains(each))
    };
    let warnings = shards.iter().flat_map(own_warnings).unique().collect_vec();
    finish(&mut results, folder, &warnings).map(|()| results)
}

fn run_here(context: Context, results: &mut Results) -> Result<()> {
    let record_only = context.request.record_only;
    if !record_only && results.manifest.portion().has_timings {
        speed::time_primitives(context, results)?;
        profile::profile_all(context, results)?;
    }
    if programs::note(context.request, results, context.tools)? {
        context.folder.save(results)?;
    }
    let Some(recorded) = transcripts::gather(context, results)? else { return Ok(()) };
    if !record_only {
        return run_cells(results, &recorded, context.tools, context.folder, context.observer);
    }
    for (setup, recording) in &recorded.recordings {
        recording.as_ref().map_err(|reason| Error::Failed(format!("{setup}: {reason}")))?;
    }
    Ok(())
}

fn finish(results: &mut Results, folder: &FolderWriter, warnings: &[String]) -> Result<()> {
    let (done, all) = results.completion();
    let is_whole = done + results.manifest.failures() == all;
    results.manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    results.manifest.warnings = [warnings, &warnings::about_run(results)].concat();
    folder.save(results)?;
    Ok(results.recheck()?)
}
