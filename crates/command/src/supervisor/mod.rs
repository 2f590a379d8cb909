//! A process that starts programs for this one, and ends them and all their descendants when this one
//! ends, however it does.

mod child;
mod output;
mod protocol;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::unistd::Pid;
use pqshake_model::Nanos;

use crate::Forked;
pub use protocol::Status;
pub(crate) use protocol::{Invocation, Request, State};

/// A network namespace, and the user namespace that owns it.
#[derive(Debug, Clone, Copy)]
pub struct Namespaces<'a> {
    pub user: &'a OwnedFd,
    pub network: &'a OwnedFd,
}

#[derive(Debug)]
pub(crate) struct Supervisor(Forked);

impl Supervisor {
    /// It removes `folder` as it ends.
    pub(crate) fn start(folder: &Path, namespaces: Option<Namespaces>) -> io::Result<Self> {
        let kept = namespaces.iter().flat_map(|it| [it.user.as_raw_fd(), it.network.as_raw_fd()]);
        let main = |channel| child::main(&channel, folder, namespaces);
        Ok(Self(Forked::start(&Vec::from_iter(kept), main)?))
    }

    pub(crate) fn pid(&self) -> Pid {
        self.0.pid
    }

    pub(crate) fn send(&self, request: &Request) -> io::Result<()> {
        protocol::send(&self.0.channel, request)
    }

    /// `None` if none comes in that time.
    pub(crate) fn next_status(&self, timeout: Nanos) -> io::Result<Option<Status>> {
        let mut watched = [PollFd::new(self.0.channel.as_fd(), PollFlags::POLLIN)];
        match ppoll(&mut watched, Some(std::time::Duration::from(timeout).into()), None) {
            Ok(0) | Err(nix::Error::EINTR) => Ok(None),
            Ok(_) => protocol::receive(&self.0.channel).map(Some),
            Err(error) => Err(error.into()),
        }
    }
}
