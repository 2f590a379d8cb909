//! Opens the results folder of a new run, or of one that is to be finished.

use std::path::{Path, PathBuf};

use pqshake_algorithms::Role;
use pqshake_model::{Error, Result, shell_word};
use pqshake_plan::{Definitions, Folder, Request, holds_a_run};
use pqshake_results::{AlgorithmInfo, FolderWriter, Manifest, Plan, Results, ResultsError};

use crate::environment::{describe_algorithm, has_same_libraries, new_manifest, this_environment};
use crate::transcripts::{self, Replay};

const DEFAULT_PARENT: &str = "pqshake-results";

pub(crate) fn open_folder(
    request: &Request,
    replay: Option<&Replay>,
) -> Result<(FolderWriter, Results)> {
    if let Some(out) = begun_folder(request) {
        let (writer, results) = resume(request, out, replay)?;
        // The user may have edited the plan's study since.
        writer.save_plan_file(&request.plan_text)?;
        writer.save_traces(request.plan.traces())?;
        return Ok((writer, results));
    }
    let unnamed = || Folder { path: unused_folder(), origin: "--out".into() };
    let out = request.out.clone().unwrap_or_else(unnamed);
    let results = begin(request, &out.path, replay);
    let writer = FolderWriter::create(&out.path).map_err(|error| out.error(error))?;
    let saved = writer.save(&results).and_then(|()| writer.save_plan_file(&request.plan_text));
    let saved = saved.and_then(|()| writer.save_traces(request.plan.traces()));
    saved.map_err(|error| out.error(error))?;
    Ok((writer, results))
}

/// The results that [`open_folder`] would give, or its refusal, with nothing written.
pub(crate) fn inspect_folder(request: &Request, replay: Option<&Replay>) -> Result<Results> {
    let usual = Folder { path: DEFAULT_PARENT.into(), origin: "--out".into() };
    let out = request.out.as_ref().unwrap_or(&usual);
    let results = match begun_folder(request) {
        Some(out) => resume(request, out, replay)?.1,
        None => {
            if request.out.is_some() && out.path.exists() {
                FolderWriter::create(&out.path).map_err(|error| out.error(error))?;
            }
            begin(request, &out.path, replay)
        }
    };
    let nearest = out.path.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest)
        .map_err(|error| out.error(ResultsError::writing(&out.path, error.kind())))?;
    Ok(results)
}

fn begun_folder(request: &Request) -> Option<&Folder> {
    request.out.as_ref().filter(|out| request.resume && holds_a_run(&out.path))
}

/// Makes the folder that `--out` names, or else the next under `pqshake-results`.
pub fn new_folder(out: Option<&Path>) -> Result<FolderWriter> {
    FolderWriter::create(&out.map_or_else(unused_folder, PathBuf::from)).map_err(
        |error| match error {
            // Only `run` can resume.
            ResultsError::HoldsResults(path) => Error::at(
                "--out",
                format!("{} holds results already; name a new folder", path.display()),
            ),
            other => Error::at("--out", other),
        },
    )
}

fn unused_folder() -> PathBuf {
    let name = format!("{DEFAULT_PARENT}/{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    let _ = std::fs::create_dir(DEFAULT_PARENT);
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    for path in std::iter::once(name.clone()).chain(numbered) {
        // Making the folder claims it, even against a run that starts in the same second.
        match std::fs::create_dir(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            _ => return path.into(),
        }
    }
    name.into()
}

fn begin(request: &Request, folder: &Path, replay: Option<&Replay>) -> Results {
    let mut algorithms = algorithms(&request.plan, &request.definitions);
    if let Some(earlier) = replay.map(|replay| &replay.manifest.algorithms) {
        // What ran is what ran when the transcripts were recorded, but its status is today's.
        let same = |a: &AlgorithmInfo, b: &AlgorithmInfo| a.name == b.name && a.role == b.role;
        for algorithm in &mut algorithms {
            if let Some(old) = earlier.iter().find(|old| same(old, algorithm)) {
                *algorithm = AlgorithmInfo { status: algorithm.status.clone(), ..old.clone() };
            }
        }
    }
    let (recorded_on, recorded_at) = replay.map(Replay::origin).unzip();
    let new = new_manifest(request.plan.clone(), request.seed);
    let mut manifest =
        Manifest { recorded_on, recorded_at, algorithms, shard: request.shard, ..new };
    if let Some(replay) = replay {
        crate::programs::adopt(&mut manifest, &replay.manifest);
    }
    Results::begun(folder.into(), manifest)
}

fn resume(
    request: &Request,
    out: &Folder,
    replay: Option<&Replay>,
) -> Result<(FolderWriter, Results)> {
    let writer = FolderWriter::reopen(&out.path).map_err(|error| out.error(error))?;
    let mut results = Results::open_to_resume(&out.path).map_err(|error| out.error(error))?;
    let (done, all) = results.completion();
    let manifest = &mut results.manifest;
    let path = out.path.display();
    if !manifest.plan.has_same_work(&request.plan) || manifest.seed != request.seed {
        return Err(out.error(format!(
            "{path} holds a run with another plan or seed; finish it with only --resume and --out, \
             or name a new folder"
        )));
    }
    if let Some(scheme) = manifest.redefined(&algorithms(&request.plan, &request.definitions)) {
        return Err(out.error(format!(
            "{path} was begun with another definition or library of {}; name a new folder",
            scheme.name
        )));
    }
    if request.shard.is_some_and(|shard| manifest.shard != Some(shard)) {
        return Err(
            out.error(format!("{path} is not that shard's; drop --shard, or name its own folder"))
        );
    }
    let (then, now) = (&manifest.environment, this_environment());
    // A replay's numbers are the same anywhere, and so are those that other machines make for it.
    let measures = (manifest.recorded_on.is_none() || manifest.portion().measures(&manifest.plan))
        && request.cluster.is_none();
    let has_moved = then.cpu != now.cpu || (manifest.shard.is_some() && then.host != now.host);
    if done < all && (!has_same_libraries(manifest) || (measures && has_moved)) {
        return Err(out.error(format!(
            "{path} was begun on another machine or with other versions, and their numbers must not \
             mix; finish it there, or start anew with --replay {}", shell_word(&path)
        )));
    }
    // A manifest holds only the names of its traces, and the request has read them.
    manifest.plan.clone_from(&request.plan);
    manifest.errors.clear();
    manifest.primitive_errors.clear();
    manifest.profile_errors.clear();
    transcripts::check_resumed(&results, replay)?;
    Ok((writer, results))
}

pub(crate) fn algorithms(plan: &Plan, definitions: &Definitions) -> Vec<AlgorithmInfo> {
    let setups = plan.cells.iter().map(|planned| &planned.cell.tls);
    let setups = setups.chain(plan.profiles.iter().map(|planned| &planned.tls));
    let used = definitions.algorithms_of(setups, &plan.primitives);
    let catalogue = &definitions.catalogue;
    let all = catalogue.all(Role::Group).chain(catalogue.all(Role::Sig));
    all.filter(|each| used.iter().any(|other| std::ptr::eq(*other, *each)))
        .map(|each| describe_algorithm(each, catalogue))
        .collect()
}
