//! A packet of any transport, as timelines and captures need it.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::quic::{Control, Datagram, UDP_HEADER_BYTES};
use crate::tcp::{Segment, SegmentKind};
use crate::{IpVersion, Nanos, Side};

/// One packet of a connection, and its fate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    pub from: Side,
    #[serde(rename = "sent_ns")]
    pub sent: Nanos,
    /// `None` if the link lost it.
    #[serde(rename = "arrived_ns")]
    pub arrived: Option<Nanos>,
    #[serde(flatten)]
    pub header: Header,
}

/// A transport's own description of a packet. It is stored with no tag, so each case needs a
/// field that the others lack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a packet's header is incomplete or invalid")]
pub enum Header {
    Tcp(Segment),
    Quic(Datagram),
}

/// What a packet is for, in terms that all transports share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PacketKind {
    /// Part of the transport's own handshake, which precedes TLS: a SYN, or QUIC's Retry.
    Opening,
    Data,
    /// An acknowledgement, or other news, with no data.
    Ack,
    /// It has no data, and only asks for an acknowledgement.
    Probe,
    Reset,
}

impl Packet {
    pub fn ip_bytes(&self, ip: IpVersion) -> u32 {
        self.header.ip_bytes(ip)
    }

    pub fn kind(&self) -> PacketKind {
        match self.header {
            Header::Tcp(segment) => match segment.kind {
                SegmentKind::Syn | SegmentKind::SynAck => PacketKind::Opening,
                SegmentKind::Ack if segment.len > 0 => PacketKind::Data,
                SegmentKind::Ack => PacketKind::Ack,
                SegmentKind::Reset => PacketKind::Reset,
            },
            Header::Quic(datagram) if datagram.is_retry() => PacketKind::Opening,
            Header::Quic(datagram) if datagram.data().next().is_some() => PacketKind::Data,
            Header::Quic(datagram) if datagram.has(Control::PING) => PacketKind::Probe,
            Header::Quic(_) => PacketKind::Ack,
        }
    }

    /// The parts of its sender's output that it carries, as positions in the transcript.
    pub fn payloads(&self) -> Vec<Range<u32>> {
        match self.header {
            Header::Tcp(segment) => {
                Vec::from_iter(Some(segment.seq..segment.seq.saturating_add(segment.len)))
            }
            Header::Quic(datagram) => datagram.data().collect(),
        }
    }

    /// The first of those, with any that follow it with no gap.
    pub fn payload(&self) -> Range<u32> {
        let join = |all: Range<u32>, next: Range<u32>| {
            if next.start == all.end { all.start..next.end } else { all }
        };
        match self.header {
            Header::Tcp(segment) => segment.seq..segment.seq.saturating_add(segment.len),
            Header::Quic(datagram) => datagram.data().reduce(join).unwrap_or_default(),
        }
    }

    /// The transport's name for a packet with no data, such as `SYN`.
    pub fn control_name(&self) -> Option<&'static str> {
        match self.header {
            Header::Tcp(segment) => segment.control_name(),
            Header::Quic(datagram) => datagram.control_name(),
        }
    }
}

/// Such as `150 server data 0..1448 LOST`, with the time of sending in milliseconds.
impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} {} ", self.sent.as_ms(), self.from)?;
        match self.header {
            Header::Tcp(segment) => write!(f, "{segment}")?,
            Header::Quic(datagram) => write!(f, "{datagram}")?,
        }
        f.write_str(if self.arrived.is_none() { " LOST" } else { "" })
    }
}

impl Header {
    /// The size of the whole packet, which is all that a link needs to know.
    #[inline]
    pub fn ip_bytes(&self, ip: IpVersion) -> u32 {
        match self {
            Header::Tcp(segment) => ip.header_bytes() + segment.bytes(),
            Header::Quic(datagram) => {
                datagram.bytes.saturating_add(ip.header_bytes() + UDP_HEADER_BYTES)
            }
        }
    }

    pub fn as_tcp(&self) -> Option<&Segment> {
        if let Header::Tcp(segment) = self { Some(segment) } else { None }
    }

    pub fn as_quic(&self) -> Option<&Datagram> {
        if let Header::Quic(datagram) = self { Some(datagram) } else { None }
    }
}

impl From<Segment> for Header {
    #[inline]
    fn from(segment: Segment) -> Self {
        Header::Tcp(segment)
    }
}

impl From<Datagram> for Header {
    #[inline]
    fn from(datagram: Datagram) -> Self {
        Header::Quic(datagram)
    }
}
