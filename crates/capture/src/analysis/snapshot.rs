use pqshake_model::{Nanos, Sides, Traffic};

/// The state of a connection when one of its records or hellos became complete.
#[derive(Debug, Clone, Copy)]
pub(super) struct Snapshot {
    pub(super) time: Nanos,
    /// Where the item ends in its stream.
    pub(super) end: u32,
    /// How much of the other stream its sender had acknowledged.
    pub(super) acked: u32,
    pub(super) traffic: Sides<Traffic>,
}
