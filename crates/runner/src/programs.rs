//! The other programs that a run starts as peers: whether it may, and what results say of them.

use itertools::Itertools;
use pqshake_command::{Program, Programs};
use pqshake_model::{Error, Observer, Peer, Result, Settings, Setup, Side, Tools, shell_word};
use pqshake_plan::Request;
use pqshake_results::{Manifest, PlannedCell, Results};

use crate::transcripts::runs_handshakes;

/// Those that are yet to run: live, or to be recorded.
fn to_start(request: &Request, results: &Results) -> Vec<(Side, Peer)> {
    let pending = results.pending().into_iter().map(|planned| &planned.cell);
    let cells = pending.filter(|cell| cell.setup().processes().next().is_some());
    let cells = cells.unique_by(|cell| (cell.setup(), cell.is_live()));
    let peers = cells.filter(|cell| runs_handshakes(request, results, cell)).flat_map(|cell| {
        cell.setup().processes().map(|(side, peer)| (side, peer.clone())).collect_vec()
    });
    peers.unique().collect()
}

/// Refuses a program that is missing, or that only a results folder names. It shows the commands of a
/// plan file, which the user has not typed.
pub(crate) fn check(
    request: &Request,
    results: &Results,
    tools: &Tools,
    observer: &dyn Observer,
) -> Result<()> {
    let (programs, peers) = (Programs::new(tools), to_start(request, results));
    if let Some((side, peer)) = peers.iter().find(|(_, peer)| !request.consent.allows(peer)) {
        return Err(Error::Input(format!(
            "that run has a command, and none is ever run from a results folder; if you trust it, add{}, or give the run's plan file",
            flags(*side, peer)
        )));
    }
    let recorded =
        results.pending().into_iter().map(|planned| planned.cell.setup()).unique().collect_vec();
    for (side, peer) in recorded.iter().flat_map(Setup::processes).unique() {
        // Whoever names the command again may take it for the one that runs.
        if peer.command.is_some()
            && request.consent.is_typed(peer)
            && !peers.contains(&(side, peer.clone()))
            && describe(&programs, side, peer)
                .is_ok_and(|(key, now)| has_changed(&results.manifest, &key, &now))
        {
            observer.note(&format!(
                "warning: the {side}'s program or configuration has changed since it was recorded, and the old transcripts are used; record it anew"
            ));
        }
    }
    for (side, peer) in &peers {
        if !request.consent.is_typed(peer) {
            observer.note(&format!("note: the plan runs{}", flags(*side, peer)));
        }
        // A cluster's nodes may have programs that this machine lacks.
        if request.cluster.is_none() {
            programs.get(*side, peer).map_err(|error| {
                if peer.command.is_some() { Error::Input(error.0) } else { error.into() }
            })?;
        }
    }
    Ok(())
}

/// Adds them to the manifest, and says whether there are any. A resumed run must find those that it began with.
pub(crate) fn note(request: &Request, results: &mut Results, tools: &Tools) -> Result<bool> {
    let (programs, peers) = (Programs::new(tools), to_start(request, results));
    for (side, peer) in &peers {
        let (key, settings) = describe(&programs, *side, peer)?;
        if has_changed(&results.manifest, &key, &settings) {
            let what = if peer.command.is_some() {
                format!("{side} program or configuration")
            } else {
                key
            };
            return Err(Error::at(
                "--resume",
                format!("the run was begun with another {what}; start anew"),
            ));
        }
        results.manifest.programs.insert(key, settings);
    }
    Ok(!peers.is_empty())
}

fn has_changed(manifest: &Manifest, key: &str, now: &Settings) -> bool {
    let differs = |then: &Settings| {
        ["version", "openssl", "config"].iter().any(|name| then.get(*name) != now.get(*name))
    };
    manifest.programs.get(key).is_some_and(differs)
}

/// Its entry in a manifest.
pub(crate) fn describe(programs: &Programs, side: Side, peer: &Peer) -> Result<(String, Settings)> {
    let mut settings = programs.get(side, peer)?.settings();
    settings.extend(peer.command.clone().map(|line| ("command".into(), line)));
    Ok((Program::key(side, peer), settings))
}

/// A replay's programs are those that were recorded.
pub(crate) fn adopt(manifest: &mut Manifest, replayed: &Manifest) {
    let simulated = manifest.plan.cells.iter().filter(|planned| !planned.cell.is_live());
    for setup in simulated.map(|planned| planned.cell.setup()).unique() {
        for key in setup.processes().map(|(side, peer)| Program::key(side, peer)) {
            manifest
                .programs
                .extend(replayed.programs.get(&key).cloned().map(|settings| (key, settings)));
        }
    }
}

/// The flags that name the cells' commands, each after a space.
pub fn command_flags<'a>(cells: impl IntoIterator<Item = &'a PlannedCell>) -> String {
    let setups = cells.into_iter().map(|planned| planned.cell.setup());
    setups
        .flat_map(|setup| Side::BOTH.map(|side| flags(side, &setup.peers[side])))
        .unique()
        .collect()
}

fn flags(side: Side, peer: &Peer) -> String {
    let given = [("command", &peer.command), ("config", &peer.config)].into_iter();
    given
        .filter_map(|(name, text)| Some(format!(" --{side}-{name} {}", shell_word(text.as_ref()?))))
        .collect()
}
