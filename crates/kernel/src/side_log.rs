//! What one side of a connection did.

use std::io::ErrorKind;

use pqshake_command::Status;
use pqshake_model::{Nanos, Outcome};

#[derive(Debug, Default)]
pub(crate) struct SideLog {
    pub(crate) ending: Ending,
    /// When the client called `connect`.
    pub(crate) called: Nanos,
    pub(crate) intervals: Vec<Interval>,
    pub(crate) written: Vec<u8>,
    pub(crate) received: Vec<u8>,
    pub(crate) key_log: String,
    /// `None` for another program's, where it cannot be told apart.
    pub(crate) cpu: Option<Nanos>,
    /// How a client that is another program ended.
    pub(crate) exit: Option<Status>,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) enum Ending {
    Done,
    #[default]
    Cancelled,
    SocketFailed(ErrorKind),
    /// A QUIC stack or another program ended the connection, perhaps over what the network did to it.
    GaveUp(Outcome),
    /// A failure that the network did not cause, which yields no sample.
    Error(String),
}

/// An interval of work between two calls on the socket.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Interval {
    /// How much had been read when it began.
    pub(crate) needs: u32,
    pub(crate) began: Nanos,
    pub(crate) ended: Nanos,
    /// How much was written by the call that ended it.
    pub(crate) writes: u32,
    /// Whether that call found the send buffer full, so that the next wait is due to the network.
    pub(crate) is_blocked: bool,
}
