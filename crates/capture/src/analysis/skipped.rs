//! Why a packet was not counted in any connection.

use std::collections::BTreeMap;
use std::fmt;

use etherparse::IpNumber;

/// A damaged file could otherwise name a new type in every packet.
const MAX_REASONS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    LinkType(i32),
    BlockType(u32),
    EtherType(u16),
    IpProtocol(u8),
    /// A protocol that may carry TCP, but is encrypted or not supported.
    Opaque(&'static str),
    Malformed,
    LoneFragment,
    /// Any reason past the first [`MAX_REASONS`].
    Other,
    /// A protocol that carries no TCP.
    Unrelated(&'static str),
    Duplicate,
    StrayReset,
    /// An ACK, FIN or reset from a connection of which nothing else was seen.
    StrayControl,
}

#[derive(Debug, Default)]
pub struct SkippedCounts(pub BTreeMap<Skipped, u64>);

impl Skipped {
    /// What to do about packets that may hide handshakes. `None` for those that cannot.
    pub fn remedy(self) -> Option<&'static str> {
        match self {
            Skipped::LinkType(_) => Some("capture on an Ethernet, loopback or `any` interface"),
            Skipped::BlockType(_) => Some("convert the file with `editcap -F pcap`"),
            Skipped::EtherType(_) | Skipped::IpProtocol(_) | Skipped::Opaque(_) => {
                Some("capture where the traffic is not wrapped in them")
            }
            Skipped::Malformed | Skipped::Other => Some("capture again, with `-s 0`"),
            Skipped::LoneFragment => Some("filter by host, since a port filter drops fragments"),
            Skipped::Unrelated(_)
            | Skipped::Duplicate
            | Skipped::StrayReset
            | Skipped::StrayControl => None,
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Skipped::LinkType(number) => write!(f, "link type {number}"),
            Skipped::BlockType(number) => write!(f, "pcapng block type {number:#x}"),
            Skipped::EtherType(number) => write!(f, "EtherType {number:#06x}"),
            Skipped::IpProtocol(number) => match IpNumber(number).keyword_str() {
                Some(name) => write!(f, "{name}"),
                None => write!(f, "IP protocol {number}"),
            },
            Skipped::Opaque(name) | Skipped::Unrelated(name) => f.write_str(name),
            Skipped::Malformed => f.write_str("malformed or truncated headers"),
            Skipped::LoneFragment => f.write_str("fragments of incomplete IP packets"),
            Skipped::Other => f.write_str("other types"),
            Skipped::Duplicate => f.write_str("duplicates"),
            Skipped::StrayReset => f.write_str("resets outside the window"),
            Skipped::StrayControl => f.write_str("empty TCP segments of unknown connections"),
        }
    }
}

impl SkippedCounts {
    pub fn add(&mut self, reason: Skipped, packets: u64) {
        if packets > 0 {
            let has_room = self.0.len() < MAX_REASONS || self.0.contains_key(&reason);
            let reason =
                if has_room || reason.remedy().is_none() { reason } else { Skipped::Other };
            *self.0.entry(reason).or_default() += packets;
        }
    }
}
