//! QUIC, whose Initials are protected here as an endpoint would protect them.

mod captures;
mod endings;
mod flood;
mod hellos;
mod ids;
mod wire;

use pqshake_capture::Connection;
use pqshake_model::quic::Validation;

use crate::builders::quic::Dialogue;
use crate::script;

fn start() -> Dialogue {
    Dialogue::new(1)
}

fn connections(dialogue: &Dialogue) -> Vec<Connection> {
    script::read(&dialogue.file()).0
}

fn only(dialogue: &Dialogue) -> Connection {
    let [connection] = connections(dialogue).try_into().unwrap();
    connection
}

/// Such as `complete 12`, with `tap_a_ms`.
fn outline(dialogue: &Dialogue) -> String {
    script::outline(&connections(dialogue))
}

/// All their packets, in the order of their times.
fn merged(dialogues: impl IntoIterator<Item = Dialogue>) -> Dialogue {
    start().with(|all| {
        all.packets = dialogues.into_iter().flat_map(|dialogue| dialogue.packets).collect();
        all.packets.sort_by_key(|(time, _)| *time);
    })
}

/// As a capture that missed the packets of these times shows it.
fn without(dialogue: &Dialogue, times: &[u32]) -> Dialogue {
    dialogue.clone().with(|it| it.packets.retain(|(time, _)| !times.contains(time)))
}
