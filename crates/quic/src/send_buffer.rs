//! One stream's bytes, from their writing to their acknowledgement (RFC 9000, section 13.3).

use pqshake_model::tcp::ByteRange;

use crate::ranges::{RangeSet, Reassembly};

#[derive(Debug)]
pub(crate) struct SendBuffer {
    /// Where the stream begins in its side's output.
    pub(crate) start: u32,
    pub(crate) written: u32,
    /// New data may go up to here: the peer's flow control, or the end of a full buffer.
    pub(crate) limit: u32,
    /// All before this has been sent once.
    sent: u32,
    lost: RangeSet,
    acknowledged: Reassembly,
}

impl SendBuffer {
    pub(crate) fn new(start: u32, room: u32) -> Self {
        let (limit, acknowledged) = (start.saturating_add(room), Reassembly::from(start));
        Self { start, written: start, limit, sent: start, lost: RangeSet::default(), acknowledged }
    }

    #[inline]
    pub(crate) fn has_pending(&self) -> bool {
        self.sent < self.written.min(self.limit) || !self.lost.as_slice().is_empty()
    }

    /// What is to be sent, with lost data first.
    #[inline]
    pub(crate) fn pending(&self, index: usize) -> Option<ByteRange> {
        let (lost, new) = (
            self.lost.as_slice(),
            ByteRange { start: self.sent, end: self.written.min(self.limit) },
        );
        match lost.get(index) {
            Some(range) => Some(*range),
            None => (index == lost.len() && new.start < new.end).then_some(new),
        }
    }

    #[inline]
    pub(crate) fn on_sent(&mut self, range: ByteRange) {
        self.lost.remove(range);
        self.sent = self.sent.max(range.end);
    }

    #[inline]
    pub(crate) fn on_acknowledged(&mut self, range: ByteRange) {
        self.lost.remove(range);
        self.acknowledged.insert(range);
    }

    /// Another copy may have been acknowledged meanwhile.
    pub(crate) fn on_lost(&mut self, range: ByteRange) {
        self.lost.insert(range);
        self.lost.remove(ByteRange { start: 0, end: self.acknowledged.in_order });
        for acknowledged in self.acknowledged.beyond.as_slice() {
            self.lost.remove(*acknowledged);
        }
    }

    #[inline]
    pub(crate) fn acknowledged(&self) -> u32 {
        self.acknowledged.in_order
    }
}
