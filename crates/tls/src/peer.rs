//! What an engine needs to know about the TLS implementation that answers its client.

use std::any::Any;
use std::io::{Read, Write};
use std::sync::Arc;

use pqshake_model::{Cell, EngineError, Invalid, Metric, Settings};

use crate::command::{Listen, ServerCommand};
use crate::{Endpoints, Progress, TlsError};

pub trait Peer: Send + Sync {
    /// Refuses a cell with a setting that this peer cannot honour.
    fn check(&self, _cell: &Cell) -> Result<(), Invalid> {
        Ok(())
    }

    /// Refuses a metric whose events cannot be seen in this peer.
    fn check_metric(&self, _metric: Metric) -> Result<(), Invalid> {
        Ok(())
    }

    /// The name and versions of the outside program that it runs, for the manifest. It fails if
    /// that program is not installed.
    fn program(&self) -> Result<Option<(&'static str, Settings)>, EngineError> {
        Ok(None)
    }

    /// How to serve the cell with the endpoints' algorithms and credentials.
    fn launch<'a>(
        self: Arc<Self>,
        cell: &'a Cell,
        endpoints: &'a Endpoints,
    ) -> Result<Launch<'a>, EngineError>;
}

pub enum Launch<'a> {
    /// The engine accepts each connection and passes it on, so it sees the server's every step.
    InProcess(Box<Accept<'a>>),
    /// The server is a process that listens by itself, so only its packets can be seen. It must
    /// send a session ticket, which shows that it accepted the client's Finished.
    Command(Box<Prepare<'a>>),
}

type Accept<'a> = dyn Fn(Box<dyn Transport>) -> Result<Box<dyn PeerSession>, TlsError> + Sync + 'a;
type Prepare<'a> = dyn Fn(Listen) -> Result<ServerCommand, EngineError> + Sync + 'a;

/// A peer's side of one connection in this process.
pub trait PeerSession {
    /// Takes the handshake, and any response, as far as the transport allows.
    fn advance(&mut self) -> Result<Progress, TlsError>;

    /// The transport that the session was given.
    fn transport(&mut self) -> &mut dyn Any;
}

pub trait Transport: Read + Write + Any {}

impl<T: Read + Write + Any> Transport for T {}
