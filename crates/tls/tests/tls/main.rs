//! Real handshakes, in memory.

mod catalogue;
mod common;
mod handshakes;
mod quic;
mod tampering;
