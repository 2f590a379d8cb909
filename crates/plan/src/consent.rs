//! Which commands may run. A results folder may be anybody's, so a command that only it names may not.

use pqshake_model::{Peer, in_one_line};

use crate::Layer;
use crate::peers::COMMAND_KEYS;

#[derive(Debug, Clone, Default)]
pub struct Consent {
    typed: Vec<String>,
    covers_plan: bool,
}

impl Consent {
    pub(crate) fn new(flags: &Layer, is_plan_stored: bool) -> Self {
        let typed = COMMAND_KEYS.iter().filter_map(|key| flags.text(key));
        let typed = typed.flat_map(|text| [in_one_line(&text), text]).collect();
        Self { typed, covers_plan: !is_plan_stored }
    }

    /// Whether the user gave it as flags, and so has seen it.
    pub fn is_typed(&self, peer: &Peer) -> bool {
        peer.command.iter().chain(&peer.config).all(|text| self.typed.contains(text))
    }

    pub fn allows(&self, peer: &Peer) -> bool {
        self.covers_plan || self.is_typed(peer)
    }
}
