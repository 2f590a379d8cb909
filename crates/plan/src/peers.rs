//! Settles each cell's client and server, and leaves out what a stack lacks.

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Cell, PeerKind, Result, Side, in_one_line, split_command};
use pqshake_results::Plan;
use pqshake_tls::rustls;

use crate::Layer;

/// The keys that name something to run.
pub(crate) const COMMAND_KEYS: [&str; 4] =
    ["server-command", "client-command", "server-config", "client-config"];

/// A command is its side's peer, unless that side's peers are named. Only its own cells keep it.
pub(crate) fn settle(cells: &mut [Cell], layer: &Layer) -> Result<()> {
    for side in Side::BOTH {
        let [peers, command, config] =
            ["", "-command", "-config"].map(|suffix| format!("{side}{suffix}"));
        let (line, has_config) = (layer.text(&command), layer.get(&config).is_some());
        for cell in cells.iter_mut() {
            let kind = if side == Side::Client { &mut cell.client } else { &mut cell.server };
            if line.is_some() && layer.get(&peers).is_none() {
                *kind = PeerKind::Command;
            }
            match kind {
                PeerKind::Command => cell.commands[side] = line.as_deref().map(in_one_line),
                _ => (cell.commands[side], cell.configs[side]) = (None, None),
            }
        }
        let is_used = cells.iter().any(|cell| *cell.kind_of(side) == PeerKind::Command);
        let (key, problem) = match line
            .as_deref()
            .map(|line| (split_command(line), line.contains("{config}")))
        {
            None if is_used => (&peers, format!("say which command, with --{command}")),
            None if has_config => (&config, format!("only a command reads it; add --{command}")),
            Some((Err(problem), _)) => (&command, problem.0),
            Some(_) if !is_used => continue,
            Some((_, true)) if !has_config => {
                (&command, format!("it has {{config}}; name that file with --{config}"))
            }
            Some((_, false)) if has_config => (
                &config,
                format!("--{command} does not use it; write {{config}} where its path goes"),
            ),
            _ => continue,
        };
        return Err(layer.error(key, problem));
    }
    Ok(())
}

/// Refuses a command that no experiment runs. One may keep to other peers if another runs it.
pub(crate) fn check_commands(plan: &Plan, layer: &Layer) -> Result<()> {
    for side in Side::BOTH {
        let command = format!("{side}-command");
        let line = layer.text(&command).map(|line| in_one_line(&line));
        if line.is_some() && plan.cells.iter().all(|planned| planned.cell.commands[side] != line) {
            let problem =
                format!("--{side} names other peers; add command to it, or drop one of the two");
            return Err(layer.error(&command, problem));
        }
    }
    Ok(())
}

/// The cell's algorithms that rustls would need, and lacks. A server only signs with the leaf's key.
pub(crate) fn lacking(cell: &Cell, catalogue: &Catalogue) -> Vec<String> {
    let tls = &cell.tls;
    if cell.client != PeerKind::Rustls && cell.server != PeerKind::Rustls {
        return Vec::new();
    }
    let verifies = cell.client == PeerKind::Rustls || tls.handshake.mutual;
    let sigs =
        tls.sigs().filter(|name| verifies || **name == tls.sig).map(|name| (Role::Sig, name));
    let needed = [(Role::Group, &tls.group)].into_iter().chain(sigs);
    let lacks = |(role, name): &(Role, &String)| {
        catalogue.find(*role, name).is_ok_and(|it| !rustls::has(it))
    };
    needed.filter(lacks).map(|(_, name)| name.clone()).collect()
}

pub(crate) fn describe_lacking(names: &[String]) -> String {
    format!("rustls lacks {}", names.iter().unique().join(", "))
}
