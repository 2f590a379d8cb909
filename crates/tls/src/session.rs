//! One side of one connection, over any transport.

use std::ffi::c_char;
use std::io::{ErrorKind, Read, Write};
use std::ptr;
use std::rc::Rc;

use foreign_types::ForeignTypeRef;
use openssl::ssl::{self, ErrorCode, Ssl, SslRef, SslStream};
use openssl::x509::X509VerifyResult;
use pqshake_model::record::MAX_PLAINTEXT_BYTES;
use pqshake_model::{Flush, Keyword, Outcome, Side};
use pqshake_pki::c_text;
use pqshake_pki::error::{Doing, reasons};

use crate::exchange::{Action, Exchange};
use crate::flush::FlightBuffer;
use crate::hook::{Hook, MessageObserver};
use crate::{ChainFault, TlsError, Version, chain_faults, ffi};

pub struct Session<T> {
    stream: SslStream<FlightBuffer<T>>,
    /// This is declared after `stream`, so that it is dropped later.
    _hook: Option<Rc<Hook>>,
    side: Side,
    exchange: Option<Exchange>,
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
    pub(crate) fn new(
        mut ssl: Ssl,
        side: Side,
        flush: Flush,
        transport: T,
        observer: Option<MessageObserver>,
    ) -> Result<Self, TlsError> {
        match side {
            Side::Client => ssl.set_connect_state(),
            Side::Server => ssl.set_accept_state(),
        }
        let stream =
            SslStream::new(ssl, FlightBuffer::new(transport, flush)).doing("begin a connection")?;
        let pushes = flush == Flush::Push && side == Side::Server;
        let mut hook = None;
        if pushes || observer.is_some() {
            // SAFETY: the stream is new, and the order of the fields frees it before the hook.
            hook = Some(unsafe { Hook::install(stream.ssl(), pushes, observer) });
        }
        Ok(Self { stream, _hook: hook, side, exchange: None })
    }

    /// Makes a request, and a response of this many bytes, follow the handshake.
    pub(crate) fn with_response(self, bytes: Option<u32>) -> Self {
        Self { exchange: bytes.map(Exchange::new), ..self }
    }

    /// Takes the handshake, and any response, as far as the transport allows.
    pub fn advance(&mut self) -> Result<Progress, TlsError> {
        let outcome = self.stream.do_handshake();
        if self.unless_blocked(outcome)?.is_none() {
            return Ok(Progress::Waiting);
        }
        self.stream.get_mut().stop_buffering();
        while let Some((mut exchange, next)) =
            self.exchange.and_then(|exchange| Some((exchange, exchange.next(self.side)?)))
        {
            let (count, total) = match next {
                Action::Read => (self.read(&mut [0; MAX_PLAINTEXT_BYTES])?, &mut exchange.read),
                Action::Write(bytes) => (self.write(bytes)?, &mut exchange.written),
            };
            let Some(count) = count else { return Ok(Progress::Waiting) };
            *total += count;
            self.exchange = Some(exchange);
        }
        Ok(Progress::Done)
    }

    /// Reads application data. Returns how many bytes came, or `None` if the transport would block.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, TlsError> {
        let outcome = self.stream.ssl_read(buffer);
        self.unless_blocked(outcome)
    }

    /// Writes application data. After `None`, it must be called again with the same bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, TlsError> {
        let outcome = self.stream.ssl_write(bytes);
        self.unless_blocked(outcome)
    }

    /// Sends close_notify if it can, and does not wait for the peer's.
    pub fn shutdown(&mut self) {
        let _ = self.stream.shutdown();
    }

    pub fn transport(&mut self) -> &mut T {
        &mut self.stream.get_mut().transport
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
        self.stream.ssl()
    }

    fn unless_blocked<V>(&self, outcome: Result<V, ssl::Error>) -> Result<Option<V>, TlsError> {
        let error = match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(error) if [ErrorCode::WANT_READ, ErrorCode::WANT_WRITE].contains(&error.code()) => {
                return Ok(None);
            }
            Err(error) => error,
        };
        let (outcome, alert) = classify(&error);
        let mut reasons = match (error.io_error(), error.ssl_error()) {
            _ if outcome == Outcome::Closed => "the peer closed the connection".into(),
            (Some(cause), _) => cause.to_string(),
            (_, stack) => stack.map_or_else(|| error.to_string(), reasons),
        };
        if outcome == Outcome::Unverified {
            reasons += &format!(" ({})", self.ssl().verify_result());
        }
        Err(TlsError::Handshake { side: self.side, outcome, alert, reasons })
    }
}

/// Also gives the peer's alert. The numbers are those of OpenSSL's `sslerr.h`.
fn classify(error: &ssl::Error) -> (Outcome, Option<u8>) {
    const VERIFY_FAILED: i32 = 134;
    const UNEXPECTED_EOF: i32 = 294;
    const ALERTS: std::ops::Range<i32> = 1000..1256;
    if let Some(cause) = error.io_error() {
        let outcome = match cause.kind() {
            ErrorKind::TimedOut => Outcome::Timeout,
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe | ErrorKind::ConnectionAborted => {
                Outcome::Reset
            }
            ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => Outcome::Unreachable,
            _ => Outcome::LocalError,
        };
        return (outcome, None);
    }
    let errors = error.ssl_error().map_or(&[][..], |stack| stack.errors());
    let of_libssl = errors.iter().filter(|each| each.library_code() == ffi::ERR_LIB_SSL);
    let known = of_libssl.map(|each| each.reason_code()).find_map(|reason| match reason {
        VERIFY_FAILED => Some((Outcome::Unverified, None)),
        UNEXPECTED_EOF => Some((Outcome::Closed, None)),
        _ => {
            ALERTS.contains(&reason).then(|| (Outcome::Alert, Some((reason - ALERTS.start) as u8)))
        }
    });
    known
        .unwrap_or((if errors.is_empty() { Outcome::Closed } else { Outcome::ProtocolError }, None))
}
