//! Finds each setup's recording: in the run's own folder, in a replayed run, or by recording it.

use std::collections::{HashMap, HashSet};

use pqshake_model::{Recording, TlsSetup};
use pqshake_results::{FolderWriter, PlannedCell, Results};

use super::{Interrupt, prepare, record};
use crate::error::Error;
use crate::plan::{Folder, Request};

/// For each setup its recording, or why it could not be recorded.
pub(super) type Recordings = HashMap<TlsSetup, Result<Recording, String>>;

/// Opens the run to replay, and refuses it unless it has every transcript that the plan needs.
pub(super) fn open_replay(
    replay: &Folder,
    cells: &[PlannedCell],
) -> Result<(Results, Recordings), Error> {
    let earlier = Results::open(&replay.path).map_err(|error| replay.error(error))?;
    let mut recordings = Recordings::new();
    for setup in distinct_setups(cells) {
        let Some(recording) = earlier.recording(setup).map_err(|error| replay.error(error))? else {
            let recorded = earlier.finished().next().map(|(planned, _)| &planned.cell.tls);
            let example = recorded.map_or(String::new(), |setup| format!(", such as {setup}"));
            return Err(replay.error(format!(
                "{} has no transcripts of {setup}; name only what that run recorded{example}",
                replay.path.display()
            )));
        };
        recordings.insert(setup.clone(), Ok(recording));
    }
    Ok((earlier, recordings))
}

/// The recordings of the cells that are still to run, all saved; `None` if interrupted.
pub(super) fn gather(
    request: &Request,
    results: &Results,
    folder: &FolderWriter,
    mut replayed: Recordings,
    interrupt: &Interrupt,
) -> Result<Option<Recordings>, Error> {
    let plan = &results.manifest.plan;
    let mut recordings = Recordings::new();
    let mut missing = Vec::new();
    for setup in
        distinct_setups(plan.cells.iter().filter(|planned| results.cells[planned.id].is_none()))
    {
        if let Some(own) = results.recording(setup)? {
            recordings.insert(setup.clone(), Ok(own));
        } else if let Some(Ok(recording)) = replayed.remove(setup) {
            folder.save_recording(plan, &recording)?;
            recordings.insert(setup.clone(), Ok(recording));
        } else if results.manifest.recorded_on.is_some() {
            return Err(Error::at("--resume", "this run replays another; give its --replay again"));
        } else {
            missing.push(setup);
        }
    }

    let endpoints = prepare::endpoints(&missing, &request.catalogue, interrupt);
    let mut ready = Vec::new();
    for (setup, endpoints) in missing.into_iter().zip(&endpoints) {
        match endpoints {
            Ok(endpoints) => ready.push((setup, endpoints)),
            Err(reason) => drop(recordings.insert(setup.clone(), Err(reason.clone()))),
        }
    }
    let fresh = record::record(&ready, request.recordings, interrupt);
    let Some(fresh) = fresh.filter(|_| !interrupt.is_requested()) else { return Ok(None) };
    for ((setup, _), recording) in ready.into_iter().zip(fresh) {
        if let Ok(recording) = &recording {
            folder.save_recording(plan, recording)?;
        }
        recordings.insert(setup.clone(), recording);
    }
    Ok(Some(recordings))
}

fn distinct_setups<'a>(cells: impl IntoIterator<Item = &'a PlannedCell>) -> Vec<&'a TlsSetup> {
    let mut seen = HashSet::new();
    cells.into_iter().map(|planned| &planned.cell.tls).filter(|setup| seen.insert(*setup)).collect()
}
