//! Tells a second capture of one packet from a retransmission.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use pqshake_model::Nanos;

use super::frame::{IpHeader, TcpSegment};

/// Copies from a mirror port look alike, and come sooner than any retransmission timer fires.
const MAX_DELAY_ON_ONE_PATH: Nanos = Nanos::millis(1);
/// A packet may wait in a queue between two interfaces.
pub(super) const MAX_DELAY: Nanos = Nanos::secs(1);
const MAX_REMEMBERED: usize = 128;

/// The latest packets of one direction of a connection.
#[derive(Debug, Default)]
pub(super) struct RecentSegments(VecDeque<Fingerprint>);

/// The fields that show whether one segment is a second capture of another.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fingerprint {
    time: Nanos,
    path: u64,
    /// A hash of the header fields that forwarding does not change.
    headers: u64,
    sequence: u32,
    length: u32,
}

impl RecentSegments {
    /// Remembers the segment and returns `true`, unless it is a copy.
    pub(super) fn insert(&mut self, time: Nanos, segment: &TcpSegment) -> bool {
        let new = Fingerprint::new(time, segment);
        if self.0.iter().any(|earlier| new.is_copy_of(earlier)) {
            return false;
        }
        if self.0.len() == MAX_REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(new);
        true
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.0.capacity() * size_of::<Fingerprint>()
    }
}

impl Fingerprint {
    pub(super) fn new(time: Nanos, segment: &TcpSegment) -> Self {
        let (tcp, length) = (&segment.tcp, segment.payload_bytes);
        let mut headers = DefaultHasher::new();
        headers.write_u16(segment.ip.id);
        // These are the sequence and acknowledgment numbers, the flags and the window. A SYN's
        // options are left out because a router may lower the MSS.
        headers.write(&tcp.header_slice()[4..16]);
        headers.write(if tcp.syn() { &[] } else { tcp.options() });
        let (headers, sequence) = (headers.finish(), tcp.sequence_number());
        Self { time, path: segment.path, headers, sequence, length }
    }

    pub(super) fn is_copy_of(&self, earlier: &Fingerprint) -> bool {
        // dumpcap writes each interface's packets in batches, so the copy may have the earlier time.
        let delay = Nanos(self.time.0.abs_diff(earlier.time.0));
        let is_same = (self.headers, self.length) == (earlier.headers, earlier.length);
        if self.path == earlier.path {
            return is_same && delay <= MAX_DELAY_ON_ONE_PATH;
        }
        // Offloading splits and joins segments between one interface and the next.
        let is_resegmented = self.length != earlier.length
            && self.length.min(earlier.length) > 0
            && (self.sequence.wrapping_sub(earlier.sequence) < earlier.length
                || earlier.sequence.wrapping_sub(self.sequence) < self.length);
        (is_same || is_resegmented) && delay <= MAX_DELAY
    }
}

/// The first packets of the latest connections. A capture on a NAT shows each under two addresses.
#[derive(Debug, Default)]
pub(super) struct RecentOpenings(VecDeque<(Nanos, Opening)>);

/// What tells it from others, its IP identification and its hop limit.
type Opening = (u64, u16, u8);

impl RecentOpenings {
    /// Remembers the packet and returns `true`, unless it has just been seen one hop earlier.
    /// `mark` is a SYN's sequence number, or a hash of an Initial.
    pub(super) fn insert(&mut self, time: Nanos, mark: u64, ip: &IpHeader) -> bool {
        let before_this_hop = (mark, ip.id, ip.hop_limit.wrapping_add(1));
        let mut recent = self.0.iter().rev().take_while(|(seen, _)| time - *seen <= MAX_DELAY);
        let is_copy = recent.any(|(_, earlier)| *earlier == before_this_hop);
        if self.0.len() == MAX_REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back((time, (mark, ip.id, ip.hop_limit)));
        !is_copy
    }
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
