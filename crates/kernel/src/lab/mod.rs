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
use std::io::{self, IoSliceMut};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::sys::socket::{self, ControlMessageOwned, MsgFlags};
use pqshake_command::{Forked, Namespaces};
use pqshake_model::{EngineError, Side, Sides};
pub(crate) use protocol::{LabConfig, PROCESS_ADDRESS_BITS};
use protocol::{OK, SOCKET_BATCH};

#[derive(Debug)]
pub(crate) struct Lab {
    /// What each side sends can be read here, and what is written here reaches it.
    pub(crate) devices: Sides<File>,
    /// `None` if the server is another program, which listens by itself.
    pub(crate) listener: Option<socket2::Socket>,
    pub(crate) sockets: SocketSource,
    user: OwnedFd,
    networks: Sides<OwnedFd>,
}

/// Makes sockets in either namespace.
#[derive(Debug)]
pub(crate) struct SocketSource {
    child: Forked,
    spare: Sides<Vec<OwnedFd>>,
}

impl Lab {
    pub(crate) fn build(config: LabConfig) -> Result<Self, EngineError> {
        let child =
            Forked::start(&[], |channel| child::main(config, &channel)).map_err(|error| {
                EngineError(format!("cannot start the namespaces' process: {error}"))
            })?;
        let sockets = SocketSource { child, spare: Sides::default() };
        let mut descriptors = sockets.receive()?.into_iter();
        let mut next = || descriptors.next().ok_or_else(out_of_descriptors);
        Ok(Self {
            devices: Sides { client: next()?.into(), server: next()?.into() },
            networks: Sides { client: next()?, server: next()? },
            user: next()?,
            listener: next().ok().map(Into::into),
            sockets,
        })
    }

    pub(crate) fn namespaces(&self, side: Side) -> Namespaces<'_> {
        Namespaces { user: &self.user, network: &self.networks[side] }
    }

    /// A blocking one, from which a server can be reached without the link.
    pub(crate) fn socket_beside_server(&mut self) -> io::Result<socket2::Socket> {
        let socket =
            socket2::Socket::from(self.sockets.next(Side::Server).map_err(io::Error::other)?);
        socket.set_nonblocking(false).map(|()| socket)
    }
}

impl SocketSource {
    pub(crate) fn next(&mut self, side: Side) -> Result<OwnedFd, EngineError> {
        if self.spare[side].is_empty() {
            socket::send(self.child.channel.as_raw_fd(), &[side as u8], MsgFlags::MSG_NOSIGNAL)
                .map_err(lost_child)?;
            self.spare[side] = self.receive()?;
        }
        self.spare[side].pop().ok_or_else(out_of_descriptors)
    }

    fn receive(&self) -> Result<Vec<OwnedFd>, EngineError> {
        let (mut text, mut control) = ([0; 2048], nix::cmsg_space!([RawFd; SOCKET_BATCH]));
        let mut buffers = [IoSliceMut::new(&mut text)];
        let (channel, flags) = (self.child.channel.as_raw_fd(), MsgFlags::MSG_CMSG_CLOEXEC);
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

fn lost_child(error: nix::Error) -> EngineError {
    EngineError(format!("the namespaces' process ended early: {error}"))
}

fn out_of_descriptors() -> EngineError {
    EngineError(
        "there are no file descriptors left; raise `ulimit -n`, or lower --concurrency".into(),
    )
}
