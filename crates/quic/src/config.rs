//! The settings of one end.

use pqshake_model::quic::{Framing, Validation};
use pqshake_model::{Cell, Side};

use crate::profile::Profile;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Config {
    pub(crate) side: Side,
    pub(crate) profile: &'static Profile,
    pub(crate) framing: Framing,
    pub(crate) datagram: u32,
    pub(crate) validation: Validation,
    /// How much of the handshake may be written and not yet acknowledged.
    pub(crate) crypto_buffer: u32,
}

impl Config {
    pub(crate) fn new(cell: &Cell, side: Side) -> Self {
        Self {
            side,
            profile: Profile::of(cell.quic),
            framing: Framing::of(cell.quic, cell.validation),
            datagram: cell.datagram,
            validation: cell.validation,
            crypto_buffer: cell.quic.crypto_buffer().unwrap_or(u32::MAX),
        }
    }

    pub(crate) fn is_client(&self) -> bool {
        self.side == Side::Client
    }
}
