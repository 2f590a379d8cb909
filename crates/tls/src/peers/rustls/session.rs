//! One side of one connection.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};

use pqshake_model::record::MAX_PLAINTEXT_BYTES;
use pqshake_model::{Outcome, Side};
use rustls::{Connection, KeyLog, NamedGroup};

use crate::exchange::{Action, Exchange};
use crate::{PeerSession, Progress, TlsError};

pub(crate) struct Session<T> {
    connection: Connection,
    stream: T,
    /// All that rustls has ready goes in one write, as it would to a socket with `writev`.
    unsent: Vec<u8>,
    group: NamedGroup,
    exchange: Option<Exchange>,
    key_log: String,
}

/// A configuration's key log is not told which connection it is called for, so the connection that is
/// running on this thread collects the lines.
#[derive(Debug)]
pub(super) struct ThreadKeyLog;

thread_local!(static KEY_LOG: RefCell<String> = const { RefCell::new(String::new()) });

impl KeyLog for ThreadKeyLog {
    fn log(&self, label: &str, random: &[u8], secret: &[u8]) {
        let line = format!("{label} {} {}\n", hex::encode(random), hex::encode(secret));
        KEY_LOG.with_borrow_mut(|log| log.push_str(&line));
    }
}

impl<T: Read + Write> Session<T> {
    pub(super) fn new(
        connection: Connection,
        stream: T,
        group: NamedGroup,
        exchange: Option<Exchange>,
    ) -> Self {
        Self { connection, stream, unsent: Vec::new(), group, exchange, key_log: String::new() }
    }

    fn side(&self) -> Side {
        if let Connection::Client(_) = self.connection { Side::Client } else { Side::Server }
    }

    /// Whether the stream has taken everything.
    fn send(&mut self) -> Result<bool, TlsError> {
        while self.connection.wants_write() {
            let outcome = self.connection.write_tls(&mut self.unsent);
            self.unless_blocked(outcome)?;
        }
        while !self.unsent.is_empty() {
            let outcome = self.stream.write(&self.unsent);
            let Some(count) = self.unless_blocked(outcome)? else { return Ok(false) };
            self.unsent.drain(..count);
        }
        Ok(true)
    }

    /// Whether anything came.
    fn receive(&mut self) -> Result<bool, TlsError> {
        let outcome = self.connection.read_tls(&mut self.stream);
        match self.unless_blocked(outcome)? {
            None => return Ok(false),
            Some(0) => {
                return Err(self.ended(Outcome::Closed, None, "the peer closed the connection"));
            }
            Some(_) => {}
        }
        let processed = self.connection.process_new_packets();
        self.key_log += &KEY_LOG.take();
        let Err(error) = processed else { return Ok(true) };
        // The alert says why.
        let _ = self.send();
        Err(match &error {
            rustls::Error::AlertReceived(alert) => {
                self.ended(Outcome::Alert, Some((*alert).into()), &error)
            }
            rustls::Error::InvalidCertificate(_) => self.ended(Outcome::Unverified, None, &error),
            _ => self.ended(Outcome::ProtocolError, None, &error),
        })
    }

    fn unless_blocked(&self, outcome: io::Result<usize>) -> Result<Option<usize>, TlsError> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            other => other.map(Some).map_err(|error| self.ended(Outcome::Reset, None, error)),
        }
    }

    fn ended(&self, outcome: Outcome, alert: Option<u8>, reason: impl ToString) -> TlsError {
        TlsError::Handshake { side: self.side(), outcome, alert, reasons: reason.to_string() }
    }
}

impl<T: Read + Write> PeerSession<T> for Session<T> {
    fn advance(&mut self) -> Result<Progress, TlsError> {
        while self.send()? {
            if self.connection.is_handshaking() {
                if !self.receive()? {
                    break;
                }
                continue;
            }
            let next = self.exchange.and_then(|it| Some((it, it.next(self.side())?)));
            let Some((mut exchange, action)) = next else { return Ok(Progress::Done) };
            let (count, total) = match action {
                Action::Read => (self.read(&mut [0; MAX_PLAINTEXT_BYTES])?, &mut exchange.read),
                Action::Write(bytes) => (self.write(bytes)?, &mut exchange.written),
            };
            match count {
                None => break,
                Some(0) => {
                    return Err(self.ended(
                        Outcome::Closed,
                        None,
                        "the peer closed the connection",
                    ));
                }
                Some(count) => *total += count,
            }
            self.exchange = Some(exchange);
        }
        Ok(Progress::Waiting)
    }

    fn is_established(&self) -> bool {
        !self.connection.is_handshaking()
    }

    fn confirm(&self) -> Result<String, TlsError> {
        match self.connection.negotiated_key_exchange_group().map(|group| group.name()) {
            Some(got) if got != self.group => Err(TlsError::Unintended {
                expected: format!("{:?}", self.group),
                got: format!("{got:?}"),
            }),
            _ => Ok(self.key_log.clone()),
        }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, TlsError> {
        loop {
            let outcome = self.connection.reader().read(buffer);
            let count = self.unless_blocked(outcome)?;
            if count.is_some() || !self.receive()? {
                return Ok(count);
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, TlsError> {
        let outcome = self.connection.writer().write(bytes);
        let count = self.unless_blocked(outcome)?;
        self.send().map(|_| count)
    }

    fn shutdown(&mut self) {
        self.connection.send_close_notify();
        let _ = self.send();
    }

    fn transport(&mut self) -> &mut T {
        &mut self.stream
    }
}
