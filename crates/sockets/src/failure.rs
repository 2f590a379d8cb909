//! Why a connection made no handshake.

use std::io::{self, ErrorKind};

use pqshake_model::Outcome;
use pqshake_tls::TlsError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub stage: Stage,
    pub outcome: Outcome,
    pub reason: String,
    /// The description of the server's alert.
    pub alert: Option<u8>,
    /// The first bytes that the server sent in place of TLS.
    pub greeting: Vec<u8>,
}

/// How far a connection got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Lookup,
    Proxy,
    Connect,
    StartTls,
    /// The server lacks the client's version of QUIC.
    QuicVersion,
    Handshake,
}

impl Failure {
    pub fn new(stage: Stage, outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { stage, outcome, reason: reason.into(), alert: None, greeting: Vec::new() }
    }

    pub(crate) fn of_io(stage: Stage, doing: &str, error: &io::Error) -> Self {
        let outcome = match error.kind() {
            ErrorKind::TimedOut => Outcome::Timeout,
            ErrorKind::ConnectionRefused
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable => Outcome::Unreachable,
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => Outcome::Reset,
            ErrorKind::UnexpectedEof => Outcome::Closed,
            ErrorKind::InvalidData => Outcome::ProtocolError,
            _ => Outcome::LocalError,
        };
        let remedy = match error.raw_os_error() {
            Some(libc::EMFILE) => "; raise `ulimit -n`, or lower --connections or --jobs",
            Some(libc::EADDRNOTAVAIL) => {
                "; this machine has no port left, or no address of that family"
            }
            _ => "",
        };
        Self::new(stage, outcome, format!("{doing}: {error}{remedy}"))
    }
}

impl From<TlsError> for Failure {
    fn from(error: TlsError) -> Self {
        match error {
            TlsError::Handshake { outcome, alert, reasons, .. } => {
                Self { alert, ..Self::new(Stage::Handshake, outcome, reasons) }
            }
            other => Self::new(Stage::Handshake, Outcome::LocalError, other.to_string()),
        }
    }
}
