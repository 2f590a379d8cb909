//! TCP's header: its fields and its sizes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A header without options (RFC 9293, section 3.1).
pub const HEADER_BYTES: u32 = 20;
/// The timestamp option and its padding (RFC 7323, appendix A).
const TIMESTAMP_BYTES: u32 = 12;
/// The MSS, SACK-permitted, timestamp and window scale options.
const SYN_OPTION_BYTES: u32 = 20;

/// The payload of a full segment, where IP leaves `ip_payload` bytes for TCP.
pub fn mss(ip_payload: u32) -> u32 {
    ip_payload - HEADER_BYTES - TIMESTAMP_BYTES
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

    /// The size of the header, options and payload.
    #[inline]
    pub fn bytes(&self) -> u32 {
        match self.kind {
            SegmentKind::Syn | SegmentKind::SynAck => HEADER_BYTES + SYN_OPTION_BYTES,
            SegmentKind::Reset => HEADER_BYTES,
            SegmentKind::Ack => {
                HEADER_BYTES + TIMESTAMP_BYTES + self.sack.option_bytes() + self.len
            }
        }
    }

    /// The segments of a burst, which differ only in their data.
    pub fn split(self, mss: u32) -> impl Iterator<Item = Segment> {
        let mut rest = Some(self);
        std::iter::from_fn(move || rest.as_mut()?.split_off(mss).or_else(|| rest.take()))
    }

    /// Takes the first segment from a burst of several.
    #[inline]
    pub fn split_off(&mut self, mss: u32) -> Option<Segment> {
        if self.len <= mss {
            return None;
        }
        let first = Segment { len: mss, ..*self };
        (self.seq, self.len) = (self.seq + mss, self.len - mss);
        Some(first)
    }

    pub(crate) fn control_name(&self) -> Option<&'static str> {
        match self.kind {
            SegmentKind::Syn => Some("SYN"),
            SegmentKind::SynAck => Some("SYN-ACK"),
            SegmentKind::Reset => Some("RST"),
            SegmentKind::Ack if self.len > 0 => None,
            SegmentKind::Ack if self.sack.count > 0 => Some("ACK with SACK"),
            SegmentKind::Ack => Some("ACK"),
        }
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            SegmentKind::Ack if self.len > 0 => write!(f, "data {}..{}", self.seq, self.end())?,
            SegmentKind::Ack => write!(f, "ack {}", self.ack)?,
            kind => write!(f, "{kind}")?,
        }
        let mut blocks = self.sack.as_slice().iter();
        blocks.try_for_each(|block| write!(f, " sack {}..{}", block.start, block.end))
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

/// A half-open range of bytes. Unlike `Range`, it is `Copy`.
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

/// A SACK option (RFC 2018). With timestamps in use, three blocks fit.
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

    #[inline]
    fn option_bytes(&self) -> u32 {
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
