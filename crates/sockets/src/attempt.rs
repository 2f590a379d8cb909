//! Whom a connection is made to, and what came of it.

use std::io::{Read, Write};
use std::net::SocketAddr;

use pqshake_model::{Nanos, Sample};
use pqshake_tls::{Agreed, ChainFault, Client, Session};

use crate::stream::{DialMode, Pause};
use crate::{Failure, Proxy, StartTls};

#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// It decides the transport. QUIC has no use for `tunnel` and `starttls`.
    pub client: &'a Client,
    /// The server's, or the proxy's if there is one.
    pub address: SocketAddr,
    /// The proxy, and the `HOST:PORT` that it is to connect to.
    pub tunnel: Option<(&'a Proxy, &'a str)>,
    pub starttls: Option<StartTls>,
    /// The name that the certificate must be for.
    pub name: &'a str,
    /// Whether the server is known to speak HTTP, even if it chooses no protocol by ALPN.
    pub is_web: bool,
    pub timeout: Nanos,
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// Its index and round are left at 0.
    pub sample: Sample,
    /// The handshake, or why it failed.
    pub handshake: Result<Handshake, Failure>,
    /// What was negotiated before the server refused the client's certificate, or its lack of one.
    pub refused: Option<Handshake>,
}

#[derive(Debug, Clone)]
pub struct Handshake {
    pub agreed: Agreed,
    pub hello_retry: bool,
    /// The server validated the client's address with QUIC's Retry.
    pub quic_retry: bool,
    /// How many datagrams the first ClientHello took over QUIC.
    pub hello_datagrams: usize,
    pub pause: Pause,
    /// The longest wait between what the server sends after Finished, under [`DialMode::Listen`].
    pub pause_after_finished: Nanos,
    /// The server's certificates in DER. It is empty under [`DialMode::Abortive`].
    pub chain: Vec<Vec<u8>>,
    pub chain_faults: Vec<ChainFault>,
    pub has_staple: bool,
    pub was_asked_for_certificate: bool,
    pub has_sent_certificate: bool,
}

impl Attempt {
    /// One that has no times.
    pub fn failed(failure: Failure) -> Self {
        Self { sample: Sample::new(0, 0, failure.outcome), handshake: Err(failure), refused: None }
    }

    /// What the server chose, even if it then refused the client.
    pub fn negotiated(&self) -> Option<&Handshake> {
        self.handshake.as_ref().ok().or(self.refused.as_ref())
    }

    /// Why nothing was negotiated.
    pub fn failure(&self) -> Option<&Failure> {
        self.handshake.as_ref().err().filter(|_| self.refused.is_none())
    }
}

impl Handshake {
    /// All that the session knows. What only its socket has seen is left for the caller.
    pub(crate) fn of<T: Read + Write>(session: &Session<T>, mode: DialMode) -> Self {
        Self {
            agreed: session.agreed(),
            hello_retry: false,
            quic_retry: false,
            hello_datagrams: 0,
            pause: Pause::default(),
            pause_after_finished: Nanos::ZERO,
            chain: if mode == DialMode::Abortive { Vec::new() } else { session.peer_chain() },
            chain_faults: session.chain_faults(),
            has_staple: session.has_staple(),
            was_asked_for_certificate: session.was_asked_for_certificate(),
            has_sent_certificate: session.has_signed(),
        }
    }
}
