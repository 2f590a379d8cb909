//! TCP packets, as far as timelines and captures need them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Side};

/// IPv4 (20), TCP (20) and the timestamp option with its padding (12).
pub(crate) const DATA_HEADER_BYTES: u32 = 52;
/// IPv4 and TCP, with the MSS, SACK-permitted, timestamp and window scale options.
const SYN_HEADER_BYTES: u32 = 60;
const RESET_BYTES: u32 = 40;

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
    pub segment: Segment,
}

/// Such as `150 server data 0..1448 LOST`, with the time of sending in milliseconds.
impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, segment, .. } = self;
        write!(f, "{:.0} {from} ", self.sent.as_ms())?;
        match segment.kind {
            SegmentKind::Ack if segment.len > 0 => {
                write!(f, "data {}..{}", segment.seq, segment.end())?
            }
            SegmentKind::Ack => write!(f, "ack {}", segment.ack)?,
            kind => write!(f, "{kind}")?,
        }
        for block in segment.sack.as_slice() {
            write!(f, " sack {}..{}", block.start, block.end)?;
        }
        f.write_str(if self.arrived.is_none() { " LOST" } else { "" })
    }
}

/// A TCP segment. Positions count each side's payload bytes from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub kind: SegmentKind,
    pub seq: u32,
    pub len: u32,
    pub ack: u32,
    /// The receive window in bytes.
    pub window: u32,
    pub sack: SackBlocks,
    /// The timestamp option (RFC 7323), in milliseconds.
    pub ts_value: u32,
    pub ts_echo: u32,
}

impl Segment {
    #[inline]
    pub fn end(&self) -> u32 {
        self.seq + self.len
    }

    #[inline]
    pub fn ip_bytes(&self) -> u32 {
        match self.kind {
            SegmentKind::Syn | SegmentKind::SynAck => SYN_HEADER_BYTES,
            SegmentKind::Reset => RESET_BYTES,
            SegmentKind::Ack => DATA_HEADER_BYTES + self.sack.option_bytes() + self.len,
        }
    }
}

crate::keywords! {
    SegmentKind, "segment kind" {
        Syn = "syn",
        SynAck = "syn-ack",
        /// Any segment of an established connection, with payload or without.
        Ack = "ack",
        Reset = "reset",
    }
}

/// The bytes from `start` up to, but without, `end`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByteRange {
    pub start: u32,
    pub end: u32,
}

impl ByteRange {
    pub fn covers(self, other: ByteRange) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A SACK option (RFC 2018). Beside timestamps there is room for three blocks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<ByteRange>", into = "Vec<ByteRange>")]
pub struct SackBlocks {
    blocks: [ByteRange; 3],
    count: u8,
}

impl SackBlocks {
    pub fn as_slice(&self) -> &[ByteRange] {
        &self.blocks[..usize::from(self.count)]
    }

    pub fn option_bytes(&self) -> u32 {
        if self.count == 0 { 0 } else { 4 + 8 * u32::from(self.count) }
    }
}

/// Keeps as many of the first blocks as fit.
impl FromIterator<ByteRange> for SackBlocks {
    fn from_iter<I: IntoIterator<Item = ByteRange>>(blocks: I) -> Self {
        let mut option = Self::default();
        for (slot, block) in option.blocks.iter_mut().zip(blocks) {
            *slot = block;
            option.count += 1;
        }
        option
    }
}

impl From<Vec<ByteRange>> for SackBlocks {
    fn from(blocks: Vec<ByteRange>) -> Self {
        blocks.into_iter().collect()
    }
}

impl From<SackBlocks> for Vec<ByteRange> {
    fn from(option: SackBlocks) -> Self {
        option.as_slice().to_vec()
    }
}
