//! QUIC handshakes, from their Initial packets, whose keys anyone can derive (RFC 9001, section 5.2).
//!
//! Each layer hands on to the next: `datagram`, `flows`, `flow`, `initials`.

mod datagram;
mod decrypted;
mod flow;
mod flows;
mod ids;
mod initials;

pub(super) use flow::QuicFlow;
pub use flows::MAX_QUIC_FLOWS_ON_PORTS;
pub(super) use flows::{Arrival, Handle, QuicFlows};
