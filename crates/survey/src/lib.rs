//! Handshakes that pqshake only observes: with real servers, and in captures.

pub mod analyze;
pub mod probe;
