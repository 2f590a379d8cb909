//! What pqshake and its supervisor say to each other.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::socket::{self, MsgFlags};
use pqshake_model::Nanos;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Each names a process by an id of the caller's choice.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    Start(u32, Invocation),
    /// Kills it, unless it ends within that time.
    Stop(u32, Nanos),
    /// Asks for its status, if it is running.
    Inspect(u32),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub(crate) program: OsString,
    pub(crate) words: Vec<String>,
    /// `None` removes the variable.
    pub(crate) variables: Vec<(OsString, Option<OsString>)>,
    pub(crate) is_server: bool,
}

/// The supervisor sends one for each process as it ends.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    pub id: u32,
    pub(crate) state: State,
    /// From its start to its end.
    pub life: Nanos,
    /// Its own, and that of the children that it waited for.
    pub cpu: Nanos,
    /// The end of its standard error, or if that is empty, of its standard output.
    pub(crate) output: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum State {
    Running,
    NotStarted(String),
    Exited(i32),
    /// A server that exited and left other processes running.
    Daemonised,
    Signalled(String),
    Flooded,
    /// On request.
    Stopped,
}

impl Status {
    pub fn is_success(&self) -> bool {
        self.state == State::Exited(0)
    }

    pub fn was_stopped(&self) -> bool {
        self.state == State::Stopped
    }
}

pub(super) fn send(channel: &OwnedFd, message: &impl Serialize) -> io::Result<()> {
    socket::send(channel.as_raw_fd(), &serde_json::to_vec(message)?, MsgFlags::MSG_NOSIGNAL)?;
    Ok(())
}

pub(super) fn receive<T: DeserializeOwned>(channel: &OwnedFd) -> io::Result<T> {
    let length =
        socket::recv(channel.as_raw_fd(), &mut [], MsgFlags::MSG_PEEK | MsgFlags::MSG_TRUNC)?;
    let mut bytes = vec![0; length];
    socket::recv(channel.as_raw_fd(), &mut bytes, MsgFlags::empty())?;
    Ok(serde_json::from_slice(&bytes)?)
}
