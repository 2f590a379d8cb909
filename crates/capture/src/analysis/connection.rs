use std::net::SocketAddr;

use pqshake_model::{Events, Keyword, Metric, Nanos, Outcome, Sides, Traffic};

use super::Legs;

/// What a capture shows of one connection. Times count from 1970.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    pub kind: Kind,
    pub addresses: Sides<SocketAddr>,
    /// Which of the files that were read has its first packet, counted from 0.
    pub file: usize,
    /// `None` if its packets have no timestamps.
    pub began: Option<Nanos>,
    /// The capture has the packets of only one direction.
    pub is_one_sided: bool,
    /// The version that the server chose: 0x0304, or a draft's.
    pub version: Option<u16>,
    /// The SNI name, with every byte outside printable ASCII escaped.
    pub server_name: Option<String>,
    /// The groups of the first ClientHello's key shares.
    pub offered: Vec<u16>,
    /// Its supported_groups, or `None` if the capture does not show it.
    pub supported_groups: Option<Vec<u16>>,
    /// The group of the ServerHello, or else of a HelloRetryRequest.
    pub group: Option<u16>,
    /// Whether a ServerHello of TLS 1.3 was seen.
    pub has_server_hello: bool,
    pub hello_retry: bool,
    pub resumed: bool,
    /// The description of an alert that was sent in the clear.
    pub alert: Option<u8>,
    pub events: Events,
    pub legs: Option<Legs>,
    /// The traffic that was captured up to the client's Finished.
    pub traffic: Sides<Traffic>,
    pub flight_bytes: Sides<Option<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A TLS 1.3 handshake, or an attempt at one, whose end was seen.
    Ended(Outcome),
    /// The capture does not show whether it completed or failed.
    Partial,
    /// TLS whose handshake was over before the capture began.
    UnderWay,
    Tls12,
    /// A draft of TLS 1.3 with another layout, or a version that is not known.
    OtherVersion,
    Quic,
    NotTls,
    /// TCP whose first bytes the capture lacks.
    Unknown,
    /// The same connection as another, after address translation.
    Translated,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Ended(outcome) => outcome.name(),
            Kind::Partial => "partial",
            Kind::UnderWay => "TLS begun before the capture",
            Kind::Tls12 => "TLS 1.2 or older",
            Kind::OtherVersion => "early draft of TLS 1.3 or unknown version",
            Kind::Unknown => "TCP whose data was not captured",
            Kind::Translated => "seen again after NAT",
            Kind::Quic => "QUIC",
            Kind::NotTls => "TCP without TLS",
        }
    }

    pub fn may_be_tls_13(self) -> bool {
        matches!(self, Kind::Ended(_) | Kind::Partial)
    }
}

impl Connection {
    /// Its version, if that is a draft of TLS 1.3.
    pub fn draft(&self) -> Option<u16> {
        self.version.filter(|version| *version != 0x0304)
    }

    /// Whether the capture cannot show the times that its outcome should have.
    pub fn lacks_times(&self) -> bool {
        let is_complete = self.kind == Kind::Ended(Outcome::Complete);
        self.began.is_none() || (is_complete && Metric::Tap.of(&self.events).is_none())
    }

    /// A connection of whose handshake nothing is known yet.
    pub(super) fn new(
        kind: Kind,
        addresses: Sides<SocketAddr>,
        file: usize,
        began: Option<Nanos>,
    ) -> Self {
        Self {
            kind,
            addresses,
            file,
            began,
            is_one_sided: false,
            version: None,
            server_name: None,
            offered: Vec::new(),
            supported_groups: None,
            group: None,
            has_server_hello: false,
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
