//! Finds each setup's recording: in the run's own folder, in a replayed run, or by recording it.

use std::collections::{HashMap, HashSet};

use pqshake_model::{Recording, TlsSetup};
use pqshake_results::{FolderWriter, PlannedCell, Results};
use pqshake_tls::Endpoints;

use super::{Interrupt, Takes, prepare, record};
use crate::error::Error;
use crate::plan::{Folder, Request, Stock};

/// For each setup its recording, or why it could not be recorded.
pub(crate) type Recordings = HashMap<TlsSetup, Result<Recording, String>>;

/// What engines need of each setup.
#[derive(Default)]
pub(crate) struct Material {
    pub(crate) recordings: Recordings,
    pub(crate) endpoints: HashMap<TlsSetup, Endpoints>,
}

/// Opens the run to replay, and refuses it unless it has every transcript that the plan needs.
pub(super) fn open_replay(
    replay: &Folder,
    cells: &[PlannedCell],
) -> Result<(Results, Recordings), Error> {
    let earlier = Results::open(&replay.path).map_err(|error| replay.error(error))?;
    let mut recordings = Recordings::new();
    for setup in distinct_setups(cells.iter().filter(|planned| !planned.cell.engine.is_live())) {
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

/// Saves the replayed recordings that the folder's own cells need.
pub(super) fn adopt(
    results: &Results,
    folder: &FolderWriter,
    replayed: Recordings,
) -> Result<(), Error> {
    for setup in distinct_setups(results.pending()) {
        if let Some(Ok(recording)) = replayed.get(setup)
            && results.recording(setup)?.is_none()
        {
            folder.save_recording(&results.manifest.plan, recording)?;
        }
    }
    Ok(())
}

/// What the cells that are still to run need, with the recordings saved; `None` if interrupted.
pub(super) fn gather(
    request: &Request,
    results: &Results,
    folder: &FolderWriter,
    interrupt: &Interrupt,
) -> Result<Option<Material>, Error> {
    let (plan, mut pending) = (&results.manifest.plan, results.pending());
    pending.retain(|planned| !(request.record_only && planned.cell.engine.is_live()));
    let [live, simulated] = [true, false].map(|is_live| {
        let cells = pending.iter().filter(|planned| planned.cell.engine.is_live() == is_live);
        cells.map(|planned| &planned.cell.tls).collect::<HashSet<_>>()
    });
    let (mut stored, mut missing) = (Recordings::new(), Vec::new());
    for setup in distinct_setups(pending) {
        if let Some(own) = results.recording(setup)? {
            stored.insert(setup.clone(), Ok(own));
        } else if results.manifest.recorded_on.is_some() && simulated.contains(setup) {
            return Err(Error::at("--resume", "this run replays another; give its --replay again"));
        }
        // Live cells need endpoints, and recording them warms those up.
        if !stored.contains_key(setup) || live.contains(setup) {
            missing.push(setup);
        }
    }
    let Some(mut material) = record_fresh(&missing, &request.stock, request.takes, interrupt)
    else {
        return Ok(None);
    };
    for recording in
        material.recordings.values().flatten().filter(|new| !stored.contains_key(&new.setup))
    {
        folder.save_recording(plan, recording)?;
    }
    material.recordings.extend(stored);
    Ok(Some(material))
}

/// Issues certificates for the setups and records them; `None` if interrupted.
pub(crate) fn record_fresh(
    setups: &[&TlsSetup],
    stock: &Stock,
    takes: Takes,
    interrupt: &Interrupt,
) -> Option<Material> {
    let mut material = Material::default();
    for (setup, endpoints) in setups.iter().zip(prepare::endpoints(setups, stock, interrupt)) {
        match endpoints {
            Ok(endpoints) => material.endpoints.extend([((*setup).clone(), endpoints)]),
            Err(reason) => material.recordings.extend([((*setup).clone(), Err(reason))]),
        }
    }
    let ready: Vec<_> =
        setups.iter().filter_map(|setup| material.endpoints.get_key_value(*setup)).collect();
    let fresh = record::record(&ready, takes, interrupt).filter(|_| !interrupt.is_requested())?;
    material.recordings.extend(ready.into_iter().map(|(setup, _)| setup.clone()).zip(fresh));
    Some(material)
}

pub(crate) fn distinct_setups<'a>(
    cells: impl IntoIterator<Item = &'a PlannedCell>,
) -> Vec<&'a TlsSetup> {
    let mut seen = HashSet::new();
    cells.into_iter().map(|planned| &planned.cell.tls).filter(|setup| seen.insert(*setup)).collect()
}
