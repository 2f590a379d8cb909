//! A run from beginning to end, and the joining of its shards.

use pqshake_model::{Error, Observer, Tools};
use pqshake_plan::Request;
use pqshake_results::{FolderWriter, Results, RunStatus, Shards};

use crate::schedule::run_cells;
use crate::transcripts::{self, Replay};
use crate::{engines, profile, slurm, speed, start, thread_pool, warnings};

/// Gives the results as they stand at the end, or when interrupted.
pub fn run(request: &Request, tools: &Tools, observer: &dyn Observer) -> Result<Results, Error> {
    engines::check(request, tools)?;
    let replay = Replay::open(request)?;
    let threads = thread_pool(request.jobs)?;
    let (folder, mut results) = start::open_folder(request, replay.as_ref())?;

    for (name, damage) in results.damage.iter().flatten() {
        observer.note(&format!("note: {} {damage}", results.folder.join(name).display()));
    }

    let work = || {
        // This comes first, so that a stopped replay has what it needs to be resumed.
        if let Some(replay) = replay {
            transcripts::adopt(&results, &folder, replay)?;
        }
        results.recheck()?;
        match &request.cluster {
            Some(cluster) => slurm::run(cluster, request, tools, &mut results, &folder, observer),
            None => threads.install(|| run_here(request, tools, &mut results, &folder, observer)),
        }
    };
    // The manifest is saved even if the work fails.
    let outcome = work();
    let saved = finish(&mut results, &folder, &request.warnings);
    outcome.and(saved).map(|()| results)
}

/// What [`run`] would begin with, or its refusal, with nothing written.
pub fn inspect(request: &Request, tools: &Tools) -> Result<(Results, Option<Replay>), Error> {
    engines::check(request, tools)?;
    let replay = Replay::open(request)?;
    Ok((start::inspect_folder(request, replay.as_ref())?, replay))
}

/// Joins the shards of a run in a new folder.
pub fn merge(shards: &Shards, folder: &FolderWriter) -> Result<Results, Error> {
    let mut results = shards.merge_into(folder)?;
    // Warnings about cells are worked out anew, for the whole run.
    let mut warnings = Vec::new();
    for shard in shards.iter() {
        let about_cells = warnings::about_run(shard);
        for warning in shard.manifest.warnings.iter().filter(|each| !about_cells.contains(each)) {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
    }
    finish(&mut results, folder, &warnings).map(|()| results)
}

fn run_here(
    request: &Request,
    tools: &Tools,
    results: &mut Results,
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<(), Error> {
    if !request.record_only && results.manifest.portion().has_timings {
        speed::time_primitives(results, folder, &request.definitions.catalogue, observer)?;
        profile::profile_all(results, folder, &request.definitions, observer)?;
    }
    match transcripts::gather(request, results, folder, observer)? {
        Some(recorded) if !request.record_only => {
            run_cells(results, folder, &recorded, tools, observer)
        }
        Some(recorded) => match recorded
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

fn finish(results: &mut Results, folder: &FolderWriter, warnings: &[String]) -> Result<(), Error> {
    let (done, all) = results.completion();
    let is_whole = done + results.manifest.failures() == all;
    results.manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    results.manifest.warnings = [warnings, &warnings::about_run(results)].concat();
    folder.save(results)?;
    Ok(results.recheck()?)
}
