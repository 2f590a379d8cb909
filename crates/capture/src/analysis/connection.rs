use std::net::SocketAddr;

use pqshake_model::{Events, Keyword, Nanos, Outcome, Sides, Traffic};

use super::Legs;

/// What a capture shows of one connection. Times count from 1970.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    pub kind: Kind,
    pub addresses: Sides<SocketAddr>,
    pub began: Nanos,
    /// With every byte outside printable ASCII escaped.
    pub server_name: Option<String>,
    /// The groups of the first ClientHello's key shares.
    pub offered: Vec<u16>,
    pub group: Option<u16>,
    pub hello_retry: bool,
    pub resumed: bool,
    /// The description of an alert that was sent in the clear.
    pub alert: Option<u8>,
    pub events: Events,
    pub legs: Option<Legs>,
    /// Up to the client's Finished, as captured.
    pub traffic: Sides<Traffic>,
    pub flight_bytes: Sides<Option<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A TLS 1.3 handshake, or an attempt at one, whose end was seen.
    Ended(Outcome),
    /// The capture lacks some of it, so it neither completed nor failed.
    Partial,
    /// TLS whose handshake was over before the capture began.
    UnderWay,
    Tls12,
    Quic,
    NotTls,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Ended(outcome) => outcome.name(),
            Kind::Partial => "partial",
            Kind::UnderWay => "TLS begun before the capture",
            Kind::Tls12 => "TLS 1.2 or older",
            Kind::Quic => "QUIC",
            Kind::NotTls => "TCP without TLS",
        }
    }

    pub fn may_be_tls_13(self) -> bool {
        matches!(self, Kind::Ended(_) | Kind::Partial)
    }
}

impl Connection {
    /// With nothing known of its handshake.
    pub(super) fn new(kind: Kind, addresses: Sides<SocketAddr>, began: Nanos) -> Self {
        Self {
            kind,
            addresses,
            began,
            server_name: None,
            offered: Vec::new(),
            group: None,
            hello_retry: false,
            resumed: false,
            alert: None,
            events: Events::default(),
            legs: None,
            traffic: Sides::default(),
            flight_bytes: Sides::default(),
        }
    }
}
