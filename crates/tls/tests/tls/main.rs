//! Real handshakes, in memory.

mod catalogue;
mod common;
mod credentials;
mod early_data;
mod handshakes;
mod quic;
mod tampering;
