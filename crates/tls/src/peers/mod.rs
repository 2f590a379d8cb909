//! The stacks that can make a side of a handshake in this process.

mod openssl;
pub mod rustls;

use std::io::{Read, Write};

use pqshake_model::{Peer, PeerKind, Side, Sides};

use crate::{Endpoints, PeerSession, TlsError};

/// A client and a server with the endpoints' algorithms and credentials. OpenSSL stands in for another
/// program.
#[derive(Debug)]
pub struct Peers<'a> {
    pub endpoints: &'a Endpoints,
    stacks: Sides<Stack>,
}

#[derive(Debug)]
enum Stack {
    OpenSsl,
    Rustls(rustls::Config),
    Process,
}

impl<'a> Peers<'a> {
    pub fn new(endpoints: &'a Endpoints, peers: &Sides<Peer>) -> Result<Self, TlsError> {
        let stack = |side| match &peers[side].kind {
            PeerKind::Rustls => rustls::Config::new(endpoints, side).map(Stack::Rustls),
            kind if kind.is_process() => Ok(Stack::Process),
            _ => Ok(Stack::OpenSsl),
        };
        let stacks = Sides { client: stack(Side::Client)?, server: stack(Side::Server)? };
        Ok(Self { endpoints, stacks })
    }

    /// For a trial of a server that is another program, by pqshake's own client.
    pub fn with_own_client(&self) -> Self {
        Self {
            endpoints: self.endpoints,
            stacks: Sides { client: Stack::OpenSsl, server: Stack::Process },
        }
    }

    pub fn is_process(&self, side: Side) -> bool {
        matches!(self.stacks[side], Stack::Process)
    }

    /// Begins one side on a stream. For QUIC it writes the messages that a stack would be given.
    pub fn open<T: Read + Write + 'a>(
        &self,
        side: Side,
        stream: T,
    ) -> Result<Box<dyn PeerSession<T> + 'a>, TlsError> {
        Ok(match &self.stacks[side] {
            Stack::Rustls(config) => Box::new(config.open(stream)?),
            Stack::OpenSsl | Stack::Process => Box::new(openssl::OpenSsl {
                session: self.endpoints.open_in_memory(side, stream)?,
                endpoints: self.endpoints,
                meets_process: self.is_process(side.peer()),
            }),
        })
    }
}

/// OpenSSL on both sides.
impl<'a> From<&'a Endpoints> for Peers<'a> {
    fn from(endpoints: &'a Endpoints) -> Self {
        Self { endpoints, stacks: Sides::from_fn(|_| Stack::OpenSsl) }
    }
}
