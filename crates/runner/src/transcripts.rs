//! Finds each setup's recording: in the run's own folder, in a replayed run, or by recording it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use pqshake_command::Programs;
use pqshake_model::{
    Cell, Error, Keyword, Observer, Recording, Result, Settings, Setup, Sides, TlsSetup, Tools,
    TransportKind,
};
use pqshake_plan::{Definitions, Folder, RecordingBudget, Request};
use pqshake_results::{
    Environment, FolderWriter, Manifest, Results, distinct_setups, simulated_setups,
};
use pqshake_tls::Endpoints;

use crate::context::Context;
use crate::{prepare, programs, record, wakeups};

/// For each setup its recording, or why it could not be recorded.
pub type Recordings = HashMap<Setup, Result<Recording, String>>;

/// What engines need of each setup.
#[derive(Default)]
pub struct Recorded {
    pub recordings: Recordings,
    pub endpoints: HashMap<TlsSetup, Endpoints>,
    /// The other programs that were recorded, as a manifest lists them.
    pub programs: Vec<(String, Settings)>,
}

/// An earlier run, with the recordings that the plan needs of it.
pub struct Replay {
    folder: Folder,
    pub(crate) manifest: Manifest,
    pub(crate) recordings: HashMap<Setup, Recording>,
}

impl Replay {
    /// Refuses the run that the request replays unless it has every transcript that the plan needs.
    pub(crate) fn open(request: &Request) -> Result<Option<Self>> {
        let Some(folder) = request.replay.clone() else { return Ok(None) };
        let earlier = Results::open(&folder.path).map_err(|error| folder.error(error))?;
        let mut recordings = HashMap::new();
        for setup in &simulated_setups(&request.plan.cells) {
            let Some(recording) = earlier.recording(setup).map_err(|error| folder.error(error))?
            else {
                let recorded = earlier
                    .manifest
                    .plan
                    .cells
                    .first()
                    .map(|planned| planned.cell.recorded_setup());
                let commands = crate::command_flags(earlier.manifest.plan.cells.iter().take(1));
                let example = recorded
                    .as_ref()
                    .map_or(String::new(), |setup| format!(", such as {setup}{commands}"));
                let is_other =
                    recorded.is_some_and(|other| other.tls.transport != setup.tls.transport);
                let over = if is_other && setup.tls.transport == TransportKind::Tcp {
                    " over TCP"
                } else {
                    ""
                };
                return Err(folder.error(format!(
                    "{} has no transcripts of {setup}{over}; name only what that run recorded{example}",
                    folder.path.display()
                )));
            };
            recordings.insert(setup.clone(), recording);
        }
        let algorithms = crate::start::algorithms(&request.plan, &request.definitions);
        if let Some(scheme) = earlier.manifest.redefined(&algorithms) {
            return Err(folder.error(format!(
                "{} was recorded with another definition or library of {}; record it anew",
                folder.path.display(),
                scheme.name
            )));
        }
        let on_devices = request.plan.cells.iter().map(|planned| &planned.cell);
        let on_devices = on_devices.filter(|cell| cell.devices != Sides::default());
        for cell in
            on_devices.unique_by(|cell| (cell.setup(), cell.devices.clone().map(|it| it.name)))
        {
            if let Some(recording) = recordings.get(&cell.setup()) {
                recording
                    .on_devices(cell, &request.plan.devices)
                    .map_err(|why| folder.error(why))?;
            }
        }
        Ok(Some(Self { folder, manifest: earlier.manifest, recordings }))
    }

    /// Where and when its transcripts were recorded.
    pub(crate) fn origin(&self) -> (Environment, String) {
        let Manifest { recorded_at, started, .. } = &self.manifest;
        let when = recorded_at.as_ref().unwrap_or(started);
        (self.manifest.recording_environment().clone(), when.clone())
    }
}

/// A damaged recording counts as missing, so that it is made anew.
pub(crate) fn own_recording(results: &Results, setup: &Setup) -> Option<Recording> {
    results.recording(setup).ok().flatten()
}

/// Whether a pending cell's handshakes are yet to run: live, or to be recorded.
pub(crate) fn runs_handshakes(request: &Request, results: &Results, cell: &Cell) -> bool {
    match cell.is_live() {
        true => !request.record_only,
        false => request.replay.is_none() && own_recording(results, &cell.setup()).is_none(),
    }
}

/// Refuses to finish a run with other transcripts than it began with.
pub(crate) fn check_resumed(results: &Results, replay: Option<&Replay>) -> Result<()> {
    let Manifest { recorded_on, recorded_at, .. } = &results.manifest;
    let Some(replay) = replay else {
        for setup in &simulated_setups(results.pending()) {
            if recorded_on.is_some() && own_recording(results, setup).is_none() {
                let problem = "this run replays another; give its --replay again";
                return Err(Error::at("--resume", problem));
            }
        }
        return Ok(());
    };
    let (machine, time) = replay.origin();
    let has_that_origin = recorded_on.as_ref() == Some(&machine)
        && recorded_at.as_ref().is_none_or(|recorded_at| *recorded_at == time);
    let finished = results.finished().map(|(planned, _)| planned);
    for setup in &simulated_setups(finished.chain(results.pending())) {
        let own = own_recording(results, setup);
        if !own.map_or(has_that_origin, |own| Some(&own) == replay.recordings.get(setup)) {
            return Err(replay.folder.error(format!(
                "{} was not begun with the transcripts of {}; to finish it drop --replay, and to \
                 replay name a new folder",
                results.folder.display(),
                replay.folder.path.display()
            )));
        }
    }
    Ok(())
}

/// Saves the replayed recordings that the folder's own cells need.
pub(crate) fn adopt(results: &Results, folder: &FolderWriter, replay: Replay) -> Result<()> {
    for setup in &distinct_setups(results.pending()) {
        if let Some(recording) = replay.recordings.get(setup)
            && own_recording(results, setup).is_none()
        {
            folder.save_recording(&results.manifest.plan, recording)?;
        }
    }
    Ok(())
}

/// What the cells that are still to run need, with the recordings saved; `None` if interrupted.
pub(crate) fn gather(context: Context, results: &Results) -> Result<Option<Recorded>> {
    let Context { request, tools, folder, observer } = context;
    let (plan, mut pending) = (&results.manifest.plan, results.pending());
    pending.retain(|planned| !(request.record_only && planned.cell.is_live()));
    let live = pending.iter().filter(|planned| planned.cell.is_live());
    let live: HashSet<_> = live.map(|planned| planned.cell.recorded_setup()).collect();
    let (mut stored, mut missing) = (Recordings::new(), Vec::new());
    for setup in &distinct_setups(pending) {
        if let Some(own) = own_recording(results, setup) {
            stored.insert(setup.clone(), Ok(own));
        }
        // Live cells need endpoints, and recording them warms those up.
        if !stored.contains_key(setup) || live.contains(setup) {
            missing.push(setup.clone());
        }
    }
    let Some(mut recorded) =
        record_fresh(&missing, &request.definitions, request.recording_budget, tools, observer)
    else {
        return Ok(None);
    };
    for recording in
        recorded.recordings.values().flatten().filter(|new| !stored.contains_key(&new.setup))
    {
        folder.save_recording(plan, recording)?;
    }
    recorded.recordings.extend(stored);
    Ok(Some(recorded))
}

/// Issues certificates for the setups and records them; `None` if interrupted.
pub fn record_fresh(
    setups: &[Setup],
    definitions: &Definitions,
    recording_budget: RecordingBudget,
    tools: &Tools,
    observer: &dyn Observer,
) -> Option<Recorded> {
    let mut recorded = record_in_memory(setups, definitions, recording_budget, tools, observer)?;
    for &transport in TransportKind::ALL {
        let recordings = recorded.recordings.values_mut().flatten();
        let mut recordings =
            recordings.filter(|each| each.setup.tls.transport == transport).peekable();
        if let Some(wakeups) = recordings.peek().and_then(|_| wakeups::measure(transport, observer))
        {
            for transcript in recordings.flat_map(|recording| &mut recording.transcripts) {
                transcript.wakeup = wakeups[transcript.round as usize];
            }
        }
    }
    Some(recorded)
}

/// The same, without the cost of sockets.
pub(crate) fn record_in_memory(
    setups: &[Setup],
    definitions: &Definitions,
    recording_budget: RecordingBudget,
    tools: &Tools,
    observer: &dyn Observer,
) -> Option<Recorded> {
    let (mut recorded, programs) = (Recorded::default(), Programs::new(tools));
    let distinct = setups.iter().map(|setup| &setup.tls).unique().collect_vec();
    let mut reasons = HashMap::new();
    for (tls, endpoints) in
        distinct.iter().zip(prepare::endpoints(&distinct, definitions, observer))
    {
        match endpoints {
            Ok(endpoints) => recorded.endpoints.extend([((*tls).clone(), endpoints)]),
            Err(reason) => reasons.extend([(*tls, reason)]),
        }
    }
    let mut ready = Vec::new();
    for setup in setups {
        match reasons.get(&setup.tls) {
            Some(reason) => recorded.recordings.extend([(setup.clone(), Err(reason.clone()))]),
            None => ready.push((setup, &recorded.endpoints[&setup.tls])),
        }
    }
    let fresh = record::record(&ready, definitions, recording_budget, tools, observer)
        .filter(|_| !observer.is_cancelled())?;
    recorded.recordings.extend(ready.into_iter().map(|(setup, _)| setup.clone()).zip(fresh));
    let peers = setups.iter().flat_map(Setup::processes).unique();
    recorded.programs =
        peers.filter_map(|(side, peer)| programs::describe(&programs, side, peer).ok()).collect();
    Some(recorded)
}
