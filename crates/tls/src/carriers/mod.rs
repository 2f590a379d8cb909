//! What takes a session's messages to and from its transport.

mod datagram_bio;
mod flush;
mod messages;
mod quic;
mod records;

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use foreign_types::ForeignTypeRef;
pub(crate) use messages::Messages;
use openssl::error::ErrorStack;

use openssl::ssl::SslRef;
use pqshake_model::Outcome;
pub(crate) use quic::Quic;
pub(crate) use records::Records;

use crate::ffi;

/// Each call gives `None` if the transport would block.
pub(crate) trait Carrier<T> {
    fn handshake(&mut self) -> Result<Option<()>, Failure>;

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure>;

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure>;

    /// A server begins the handshake, and reads 0-RTT data. It gives 0 if none is, or can be, accepted.
    fn read_early(&mut self, _buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        Ok(Some(0))
    }

    /// A client begins the handshake and writes 0-RTT data, or a server answers it.
    fn write_early(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        self.write(bytes)
    }

    /// Sends what was written, and answers what has come, where no kernel does so.
    fn serve(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Reads what has come after the handshake, for the sake of a session ticket.
    fn read_ticket(&mut self) -> Result<(), Failure> {
        self.read(&mut [0]).map(drop)
    }

    fn next_timeout(&self) -> Option<Duration> {
        None
    }

    fn shutdown(&mut self) {}

    fn ssl(&self) -> &SslRef;

    fn transport(&mut self) -> &mut T;
}

pub(crate) enum AnyCarrier<T> {
    Records(Records<T>),
    Messages(Messages<T>),
    Quic(Quic<T>),
}

impl<T: Read + Write> AnyCarrier<T> {
    pub(crate) fn get(&self) -> &dyn Carrier<T> {
        match self {
            Self::Records(carrier) => carrier,
            Self::Messages(carrier) => carrier,
            Self::Quic(carrier) => carrier,
        }
    }

    pub(crate) fn get_mut(&mut self) -> &mut dyn Carrier<T> {
        match self {
            Self::Records(carrier) => carrier,
            Self::Messages(carrier) => carrier,
            Self::Quic(carrier) => carrier,
        }
    }
}

/// Why a connection ended.
pub(crate) struct Failure {
    pub(crate) outcome: Outcome,
    /// The peer's.
    pub(crate) alert: Option<u8>,
    pub(crate) reasons: String,
}

impl Failure {
    const CLOSED: &str = "the peer closed the connection";

    fn of_socket(cause: &io::Error) -> Self {
        let outcome = match cause.kind() {
            ErrorKind::TimedOut => Outcome::Timeout,
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe | ErrorKind::ConnectionAborted => {
                Outcome::Reset
            }
            ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::ConnectionRefused => Outcome::Unreachable,
            _ => Outcome::LocalError,
        };
        Self { outcome, alert: None, reasons: cause.to_string() }
    }

    /// The numbers are those of OpenSSL's `sslerr.h`.
    fn of_library(stack: &ErrorStack) -> Self {
        const VERIFY_FAILED: i32 = 134;
        const UNEXPECTED_EOF: i32 = 294;
        const ALERTS: std::ops::Range<i32> = 1000..1256;
        let errors = stack.errors();
        let of_libssl = errors.iter().filter(|each| each.library_code() == ffi::ERR_LIB_SSL);
        let known = of_libssl.map(|each| each.reason_code()).find_map(|reason| match reason {
            VERIFY_FAILED => Some((Outcome::Unverified, None)),
            UNEXPECTED_EOF => Some((Outcome::Closed, None)),
            _ if ALERTS.contains(&reason) => {
                Some((Outcome::Alert, Some((reason - ALERTS.start) as u8)))
            }
            _ => None,
        });
        let unknown = if errors.is_empty() { Outcome::Closed } else { Outcome::ProtocolError };
        let (outcome, alert) = known.unwrap_or((unknown, None));
        let reasons = match outcome {
            Outcome::Closed => Self::CLOSED.into(),
            _ => pqshake_pki::error::reasons(stack),
        };
        Self { outcome, alert, reasons }
    }
}

/// `None` if the call on `ssl` that gave `status` only has to wait, and otherwise `status`.
fn unless_blocked(ssl: &SslRef, status: i32) -> Result<Option<usize>, Failure> {
    // SAFETY: the connection is live.
    match unsafe { ffi::SSL_get_error(ssl.as_ptr(), status) } {
        ffi::SSL_ERROR_NONE => Ok(Some(status as usize)),
        ffi::SSL_ERROR_WANT_READ | ffi::SSL_ERROR_WANT_WRITE => Ok(None),
        _ => Err(Failure::of_library(&ErrorStack::get())),
    }
}

fn unless_would_block(outcome: io::Result<usize>) -> Result<Option<usize>, Failure> {
    match outcome {
        Ok(count) => Ok(Some(count)),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(Failure::of_socket(&error)),
    }
}
