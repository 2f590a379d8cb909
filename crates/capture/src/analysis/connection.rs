use std::net::SocketAddr;

use pqshake_model::quic::Validation;
use pqshake_model::{
    Event, Events, Keyword, Metric, Nanos, Outcome, Sides, Traffic, TransportKind,
};

use super::Legs;
use super::hello::{ClientHello, ServerHello};
use crate::quic_wire::Version;

/// What a capture shows of one connection. Times count from 1970.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    pub kind: Kind,
    pub addresses: Sides<SocketAddr>,
    /// `None` over TCP.
    pub quic: Option<QuicDetails>,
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
    /// The traffic that was captured up to the client's Finished, which QUIC hides.
    pub traffic: Option<Sides<Traffic>>,
    pub flight_bytes: Sides<Option<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QuicDetails {
    /// The version that carried the ServerHello, or else the client's.
    pub version: Version,
    /// A Retry that the client followed, or else a token in its first Initial. Whether the server
    /// accepted that token cannot be seen.
    pub validation: Validation,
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
    /// QUIC of an unknown version, or whose keys are not known since the capture lacks the
    /// client's first Initial.
    UnreadableQuic,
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
            Kind::UnreadableQuic => "QUIC that cannot be read",
            Kind::NotTls => "TCP without TLS",
        }
    }

    pub fn may_be_tls_13(self) -> bool {
        matches!(self, Kind::Ended(_) | Kind::Partial)
    }
}

impl Connection {
    pub fn transport(&self) -> TransportKind {
        if self.quic.is_some() { TransportKind::Quic } else { TransportKind::Tcp }
    }

    /// Its version, if that is a draft of TLS 1.3.
    pub fn draft(&self) -> Option<u16> {
        self.version.filter(|version| *version != 0x0304)
    }

    pub fn validation(&self) -> Validation {
        self.quic.map_or(Validation::None, |quic| quic.validation)
    }

    /// Whether the capture cannot show the times that its outcome should have.
    pub fn lacks_times(&self) -> bool {
        let is_complete = self.kind == Kind::Ended(Outcome::Complete);
        let metric = if self.quic.is_some() { Metric::TapA } else { Metric::Tap };
        self.began.is_none() || (is_complete && metric.of(&self.events).is_none())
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
            quic: None,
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
            traffic: None,
            flight_bytes: Sides::default(),
        }
    }

    /// Takes the events that were seen, in the order in which they must happen.
    pub(super) fn set_times<const N: usize>(&mut self, times: [(Event, Option<Nanos>); N]) {
        let times = times.into_iter().filter_map(|(event, time)| Some((event, time?)));
        // A clock that was set back, or two that disagree, can put an answer before its question.
        if self.began.is_some() && times.clone().is_sorted_by_key(|(_, time)| time) {
            times.for_each(|(event, time)| self.events.record(event, time));
        }
    }

    pub(super) fn set_client_hello(&mut self, hello: ClientHello, bytes: u32) {
        self.flight_bytes.client = Some(bytes);
        (self.server_name, self.offered) = (hello.server_name, hello.key_shares);
        self.supported_groups = Some(hello.supported_groups);
    }

    /// Takes the HelloRetryRequest and the final ServerHello.
    pub(super) fn set_server_hellos(
        &mut self,
        retry: Option<ServerHello>,
        last: Option<ServerHello>,
    ) {
        (self.hello_retry, self.has_server_hello) = (retry.is_some(), last.is_some());
        if let Some(hello) = last.or(retry) {
            (self.group, self.resumed) = (hello.group, hello.resumes);
            self.version = Some(hello.version);
        }
    }
}
