//! One side of one connection, over any transport.

use std::ffi::c_char;
use std::io::{Read, Write};
use std::ptr;
use std::time::Duration;

use foreign_types::ForeignTypeRef;
use openssl::ssl::SslRef;
use openssl::x509::X509VerifyResult;
use pqshake_model::record::MAX_PLAINTEXT_BYTES;
use pqshake_model::{Keyword, Outcome, Side};
use pqshake_pki::c_text;

use crate::carriers::{AnyCarrier, Failure};
use crate::exchange::{Action, Exchange};
use crate::{ChainFault, QuicTrace, TlsError, Version, callback_log, chain_faults, ffi};

/// Over QUIC, the transport reads and writes one datagram at a time, and the caller also owes the
/// session a call to `advance` at each [timeout](Self::next_timeout).
pub struct Session<T> {
    carrier: AnyCarrier<T>,
    side: Side,
    exchange: Option<Exchange>,
}

/// How many bytes went; `None` if the transport would block.
type Transfer = Result<Option<usize>, TlsError>;

/// How far a side has come, in a transcript's positions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Transferred {
    pub read: u32,
    pub written: u32,
    /// The part of `written` that is the handshake.
    pub messages_written: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// The transport would block.
    Waiting,
}

/// What a finished handshake negotiated, in OpenSSL's names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Agreed {
    pub version: Version,
    /// `nothing` for a key exchange of TLS 1.2 that has no group.
    pub group: String,
    /// The scheme that the server signed with.
    pub sig: String,
    pub cipher: &'static str,
    pub alpn: Option<String>,
    pub verified: bool,
}

impl<T: Read + Write> Session<T> {
    pub(crate) fn new(side: Side, carrier: AnyCarrier<T>) -> Self {
        Self { carrier, side, exchange: None }
    }

    pub(crate) fn with_exchange(self, exchange: Option<Exchange>) -> Self {
        Self { exchange, ..self }
    }

    /// Takes the handshake, and any response, as far as the transport allows.
    pub fn advance(&mut self) -> Result<Progress, TlsError> {
        if self.exchange(Exchange::next_early, Self::read_early, Self::write_early)?.is_none() {
            return Ok(Progress::Waiting);
        }
        let outcome = self.carrier.get_mut().handshake();
        if self.explained(outcome)?.is_none()
            || self.exchange(Exchange::next, Self::read, Self::write)?.is_none()
        {
            return Ok(Progress::Waiting);
        }
        let outcome = self.carrier.get_mut().serve();
        self.explained(outcome).map(|()| Progress::Done)
    }

    /// How long QUIC may wait for input before it has something to send. TCP's timers are the kernel's.
    pub fn next_timeout(&self) -> Option<Duration> {
        self.carrier.get().next_timeout()
    }

    /// Known only for the QUIC sessions of [`Endpoints`](crate::Endpoints), whose transport sees only packets.
    pub fn transferred(&self) -> Transferred {
        let of_tls =
            callback_log::with(self.ssl(), |log| (log.bytes_read, log.messages_written.len()));
        let (read, written) = of_tls.unwrap_or_default();
        let (data_read, data_written) = self.exchange.map_or((0, 0), |it| (it.read, it.written));
        Transferred {
            read: (read + data_read) as u32,
            written: (written + data_written) as u32,
            messages_written: written as u32,
        }
    }

    /// The handshake messages that such a session has written, and its key log.
    pub fn messages_and_keys(&self) -> (Vec<u8>, String) {
        callback_log::with(self.ssl(), |log| (log.messages_written.clone(), log.key_log.clone()))
            .unwrap_or_default()
    }

    /// Reads application data. Returns how many bytes came, or `None` if the transport would block.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, TlsError> {
        let outcome = self.carrier.get_mut().read(buffer);
        self.explained(outcome)
    }

    /// Writes application data. After `None`, it must be called again with the same bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, TlsError> {
        let outcome = self.carrier.get_mut().write(bytes);
        self.explained(outcome)
    }

    /// Sends close_notify or CONNECTION_CLOSE if it can, and does not wait for the peer's.
    pub fn shutdown(&mut self) {
        self.carrier.get_mut().shutdown();
    }

    pub fn transport(&mut self) -> &mut T {
        self.carrier.get_mut().transport()
    }

    pub fn agreed(&self) -> Agreed {
        let (ssl, mut sig): (_, *const c_char) = (self.ssl(), ptr::null());
        let servers_signature = match self.side {
            Side::Client => ffi::SSL_CTRL_GET_PEER_SIGNATURE_NAME,
            Side::Server => ffi::SSL_CTRL_GET_SIGNATURE_NAME,
        };
        // SAFETY: the connection is live, and both names are null or belong to its context.
        let (group, sig) = unsafe {
            ffi::SSL_ctrl(ssl.as_ptr(), servers_signature, 0, (&raw mut sig).cast());
            (c_text(ffi::SSL_get0_group_name(ssl.as_ptr())), c_text(sig))
        };
        Agreed {
            version: Version::parse(ssl.version_str()).unwrap_or(Version::Tls13),
            group,
            sig,
            cipher: ssl.current_cipher().map_or("none", |cipher| cipher.name()),
            alpn: ssl.selected_alpn_protocol().map(|name| name.escape_ascii().to_string()),
            verified: ssl.verify_result() == X509VerifyResult::OK,
        }
    }

    /// Whether this side has signed with a certificate's key.
    pub fn has_signed(&self) -> bool {
        let mut name: *const c_char = ptr::null();
        let (ssl, command) = (self.ssl().as_ptr(), ffi::SSL_CTRL_GET_SIGNATURE_NAME);
        // SAFETY: the connection is live, and the control writes one pointer.
        unsafe { ffi::SSL_ctrl(ssl, command, 0, (&raw mut name).cast()) > 0 }
    }

    /// Whether the client has read a CertificateRequest of TLS 1.2 or later.
    pub fn was_asked_for_certificate(&self) -> bool {
        let (none, no_byte) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the connection is live. A negative index only counts the peer's signature
        // algorithms, which a server lists in that message alone.
        unsafe {
            ffi::SSL_get_sigalgs(self.ssl().as_ptr(), -1, none, none, none, no_byte, no_byte) > 0
        }
    }

    /// Whether the client has received an OCSP response.
    pub fn has_staple(&self) -> bool {
        self.ssl().ocsp_status().is_some()
    }

    /// Empty unless the client has a [`HelloShape`](crate::HelloShape).
    pub fn chain_faults(&self) -> Vec<ChainFault> {
        chain_faults::of(self.ssl())
    }

    /// Empty unless this is a [`Client`](crate::Client) over QUIC.
    pub fn quic_trace(&self) -> QuicTrace {
        callback_log::with(self.ssl(), |log| log.quic).unwrap_or_default()
    }

    /// Reads what has come since the handshake, and says whether the client now has a ticket.
    pub fn poll_ticket(&mut self) -> Result<bool, TlsError> {
        let outcome = self.carrier.get_mut().read_ticket();
        self.explained(outcome).map(|()| self.has_ticket())
    }

    /// Whether the client has read a NewSessionTicket.
    pub fn has_ticket(&self) -> bool {
        // SAFETY: the session is the connection's own.
        self.ssl()
            .session()
            .is_some_and(|session| unsafe { ffi::SSL_SESSION_has_ticket(session.as_ptr()) } > 0)
    }

    /// The certificates that the client received, in DER and in the order they were sent.
    pub fn peer_chain(&self) -> Vec<Vec<u8>> {
        let chain = self.ssl().peer_cert_chain().into_iter().flatten();
        chain.filter_map(|each| each.to_der().ok()).collect()
    }

    pub(crate) fn ssl(&self) -> &SslRef {
        self.carrier.get().ssl()
    }

    /// Does what `next` says until it says no more; `None` if the transport would block before that.
    fn exchange(
        &mut self,
        next: fn(&Exchange, Side) -> Option<Action>,
        read: fn(&mut Self, &mut [u8]) -> Transfer,
        write: fn(&mut Self, &[u8]) -> Transfer,
    ) -> Result<Option<()>, TlsError> {
        while let Some((mut exchange, action)) =
            self.exchange.and_then(|exchange| Some((exchange, next(&exchange, self.side)?)))
        {
            let (count, total) = match action {
                Action::Read => (read(self, &mut [0; MAX_PLAINTEXT_BYTES])?, &mut exchange.read),
                Action::Write(bytes) => (write(self, bytes)?, &mut exchange.written),
            };
            let Some(count) = count else { return Ok(None) };
            *total += count;
            self.exchange = Some(exchange);
        }
        Ok(Some(()))
    }

    fn read_early(&mut self, buffer: &mut [u8]) -> Transfer {
        let outcome = self.carrier.get_mut().read_early(buffer);
        match self.explained(outcome)? {
            Some(0) => Err(TlsError::Unintended {
                expected: "early data".into(),
                got: "none that the server accepted".into(),
            }),
            count => Ok(count),
        }
    }

    fn write_early(&mut self, bytes: &[u8]) -> Transfer {
        let outcome = self.carrier.get_mut().write_early(bytes);
        self.explained(outcome)
    }

    fn explained<V>(&self, outcome: Result<V, Failure>) -> Result<V, TlsError> {
        outcome.map_err(|Failure { outcome, alert, mut reasons }| {
            if outcome == Outcome::Unverified {
                reasons += &format!(" ({})", self.ssl().verify_result());
            }
            TlsError::Handshake { side: self.side, outcome, alert, reasons }
        })
    }
}
