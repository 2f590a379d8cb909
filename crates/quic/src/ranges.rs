//! Sets of positions in a stream.

use pqshake_model::tcp::ByteRange;

/// Ranges in order, of which none touch.
#[derive(Debug, Default)]
pub(crate) struct RangeSet(Vec<ByteRange>);

impl RangeSet {
    pub(crate) fn as_slice(&self) -> &[ByteRange] {
        &self.0
    }

    pub(crate) fn insert(&mut self, mut new: ByteRange) {
        let first = self.0.partition_point(|range| range.end < new.start);
        let after = self.0.partition_point(|range| range.start <= new.end);
        for touching in self.0.drain(first..after) {
            new =
                ByteRange { start: new.start.min(touching.start), end: new.end.max(touching.end) };
        }
        self.0.insert(first, new);
    }

    #[inline]
    pub(crate) fn remove(&mut self, gone: ByteRange) {
        if self.0.is_empty() {
            return;
        }
        let first = self.0.partition_point(|range| range.end <= gone.start);
        let after = self.0.partition_point(|range| range.start < gone.end);
        if first < after {
            let rest = [
                ByteRange { start: self.0[first].start, end: gone.start },
                ByteRange { start: gone.end, end: self.0[after - 1].end },
            ];
            self.0.splice(first..after, rest.into_iter().filter(|range| range.start < range.end));
        }
    }
}

/// The parts of a stream that have arrived, or that are acknowledged.
#[derive(Debug)]
pub(crate) struct Reassembly {
    /// There is no gap before this.
    pub(crate) in_order: u32,
    pub(crate) beyond: RangeSet,
}

impl Reassembly {
    pub(crate) fn from(start: u32) -> Self {
        Self { in_order: start, beyond: RangeSet::default() }
    }

    #[inline]
    pub(crate) fn insert(&mut self, new: ByteRange) {
        if new.start > self.in_order {
            return self.beyond.insert(new);
        }
        self.in_order = self.in_order.max(new.end);
        while let Some(next) = self.beyond.0.first().filter(|next| next.start <= self.in_order) {
            self.in_order = self.in_order.max(next.end);
            self.beyond.0.remove(0);
        }
    }
}
