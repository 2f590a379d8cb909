//! A pair of private network namespaces.
//!
//! A process with threads cannot make a user namespace, so a forked child does, and hands over
//! file descriptors. Only those keep the namespaces alive, and the child ends when its socket
//! closes, so nothing is left behind however this process ends.

mod child;
mod netlink;
mod protocol;
mod remedies;

use std::fs::File;
use std::io::IoSliceMut;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::sys::socket::{self, AddressFamily, ControlMessageOwned, MsgFlags, SockFlag, SockType};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};
use pqshake_model::{EngineError, Sides};
use pqshake_tls::ServerCommand;
pub(crate) use protocol::LabConfig;
use protocol::{OK, SOCKET_BATCH};

#[derive(Debug)]
pub(crate) struct Lab {
    /// What each side sends can be read here, and what is written here reaches it.
    pub(crate) devices: Sides<File>,
    /// `None` if the server is a command, which listens by itself.
    pub(crate) listener: Option<socket2::Socket>,
    pub(crate) sockets: SocketSource,
}

/// Makes sockets in the client's namespace.
#[derive(Debug)]
pub(crate) struct SocketSource {
    channel: OwnedFd,
    child: Pid,
    spare: Vec<OwnedFd>,
}

impl Lab {
    pub(crate) fn build(
        config: LabConfig,
        command: Option<&mut ServerCommand>,
    ) -> Result<Self, EngineError> {
        let failed = |error| EngineError(format!("cannot start the namespaces' process: {error}"));
        let (kind, flags) = (SockType::SeqPacket, SockFlag::SOCK_CLOEXEC);
        let (ours, theirs) =
            socket::socketpair(AddressFamily::Unix, kind, None, flags).map_err(failed)?;
        // SAFETY: the child takes no lock but the allocator's, which the C library makes safe
        // across a fork, and leaves by `_exit`.
        let child = match unsafe { fork() }.map_err(failed)? {
            ForkResult::Child => child::main(config, command, theirs),
            ForkResult::Parent { child } => child,
        };
        drop(theirs);
        let sockets = SocketSource { channel: ours, child, spare: Vec::new() };
        let mut descriptors = sockets.receive()?.into_iter();
        let (client, server) =
            descriptors.next().zip(descriptors.next()).ok_or_else(out_of_descriptors)?;
        let devices = Sides { client: client.into(), server: server.into() };
        Ok(Self { devices, listener: descriptors.next().map(Into::into), sockets })
    }
}

impl SocketSource {
    pub(crate) fn next(&mut self) -> Result<OwnedFd, EngineError> {
        if self.spare.is_empty() {
            socket::send(self.channel.as_raw_fd(), OK, MsgFlags::MSG_NOSIGNAL)
                .map_err(lost_child)?;
            self.spare = self.receive()?;
        }
        self.spare.pop().ok_or_else(out_of_descriptors)
    }

    fn receive(&self) -> Result<Vec<OwnedFd>, EngineError> {
        let (mut text, mut control) = ([0; 2048], nix::cmsg_space!([RawFd; SOCKET_BATCH]));
        let mut buffers = [IoSliceMut::new(&mut text)];
        let (channel, flags) = (self.channel.as_raw_fd(), MsgFlags::MSG_CMSG_CLOEXEC);
        let message = socket::recvmsg::<()>(channel, &mut buffers, Some(&mut control), flags);
        let message = message.map_err(lost_child)?;
        let mut descriptors = Vec::new();
        for control in message.cmsgs().map_err(|_| out_of_descriptors())? {
            if let ControlMessageOwned::ScmRights(received) = control {
                // SAFETY: the kernel has just made these descriptors, for us alone.
                descriptors
                    .extend(received.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }));
            }
        }
        let length = message.bytes;
        match &text[..length] {
            OK => Ok(descriptors),
            [] => Err(lost_child(nix::Error::EPIPE)),
            problem => Err(EngineError(String::from_utf8_lossy(problem).into_owned())),
        }
    }
}

impl Drop for SocketSource {
    fn drop(&mut self) {
        let _ = socket::shutdown(self.channel.as_raw_fd(), socket::Shutdown::Both);
        let _ = waitpid(self.child, None);
    }
}

fn lost_child(error: nix::Error) -> EngineError {
    EngineError(format!("the namespaces' process ended early: {error}"))
}

fn out_of_descriptors() -> EngineError {
    EngineError(
        "there are no file descriptors left; raise `ulimit -n`, or lower --concurrency".into(),
    )
}
