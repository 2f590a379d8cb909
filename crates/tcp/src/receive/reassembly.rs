//! Which bytes have arrived, and the SACK (RFC 2018) and D-SACK (RFC 2883) blocks that say so.

use pqshake_model::tcp::{ByteRange, SackBlocks};

#[derive(Debug, Default)]
pub(super) struct Reassembly {
    next_expected: u32,
    /// The out-of-order blocks, the most recently changed first.
    blocks: Vec<ByteRange>,
    duplicate: Option<ByteRange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    InOrder,
    /// In order, with later bytes already waiting.
    IntoHole,
    BeyondHole,
    /// Wholly before the next expected byte.
    Duplicate,
}

impl Reassembly {
    pub(super) fn insert(&mut self, range: ByteRange) -> Placement {
        if range.start == self.next_expected && !self.has_holes() {
            self.next_expected = range.end;
            return Placement::InOrder;
        }
        if range.start < self.next_expected {
            self.duplicate = Some(ByteRange { end: range.end.min(self.next_expected), ..range });
            if range.end <= self.next_expected {
                return Placement::Duplicate;
            }
        } else if self.blocks.iter().any(|block| block.covers(range)) {
            self.duplicate = Some(range);
        }
        let had_holes = self.has_holes();
        let mut joined = range;
        let touches = |block: &mut ByteRange| block.start <= range.end && range.start <= block.end;
        for block in self.blocks.extract_if(.., touches) {
            joined.start = joined.start.min(block.start);
            joined.end = joined.end.max(block.end);
        }
        if joined.start > self.next_expected {
            self.blocks.insert(0, joined);
            return Placement::BeyondHole;
        }
        self.next_expected = joined.end;
        if had_holes { Placement::IntoHole } else { Placement::InOrder }
    }

    pub(super) fn next_expected(&self) -> u32 {
        self.next_expected
    }

    pub(super) fn has_holes(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// A duplicate is reported once, in the first block.
    #[inline]
    pub(super) fn take_sack_option(&mut self) -> SackBlocks {
        if self.duplicate.is_none() && self.blocks.is_empty() {
            return SackBlocks::default();
        }
        self.duplicate.take().into_iter().chain(self.blocks.iter().copied()).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_delivers_and_reports_only_bytes_that_arrived(
            segments in prop::collection::vec((0..60u32, 1..8u32), 1..60),
        ) {
            let mut stream = Reassembly::default();
            let mut arrived = [false; 70];
            for (start, len) in segments {
                stream.insert(ByteRange { start, end: start + len });
                arrived[start as usize..(start + len) as usize].fill(true);
                let first_missing = arrived.iter().position(|arrived| !arrived).unwrap();
                prop_assert_eq!(stream.next_expected() as usize, first_missing);
                prop_assert_eq!(stream.has_holes(), arrived[first_missing..].contains(&true));
                for block in stream.take_sack_option().as_slice() {
                    prop_assert!(!arrived[block.start as usize..block.end as usize].contains(&false));
                }
            }
        }
    }
}
