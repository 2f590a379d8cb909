//! Which bytes have come, and the SACK (RFC 2018) and D-SACK (RFC 2883) blocks that say so.

use pqshake_model::tcp::{ByteRange, SackBlocks};

#[derive(Debug, Default)]
pub(super) struct Reassembly {
    next_expected: u32,
    /// Runs of bytes beyond a hole, the most recently changed first.
    islands: Vec<ByteRange>,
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
        if range.start < self.next_expected {
            self.duplicate = Some(ByteRange { end: range.end.min(self.next_expected), ..range });
            if range.end <= self.next_expected {
                return Placement::Duplicate;
            }
        } else if self.islands.iter().any(|island| island.covers(range)) {
            self.duplicate = Some(range);
        }
        let had_holes = self.has_holes();
        let mut joined = range;
        self.islands.retain(|island| {
            let touches = island.start <= range.end && range.start <= island.end;
            if touches {
                joined.start = joined.start.min(island.start);
                joined.end = joined.end.max(island.end);
            }
            !touches
        });
        if joined.start > self.next_expected {
            self.islands.insert(0, joined);
            return Placement::BeyondHole;
        }
        self.next_expected = joined.end;
        if had_holes { Placement::IntoHole } else { Placement::InOrder }
    }

    pub(super) fn next_expected(&self) -> u32 {
        self.next_expected
    }

    pub(super) fn has_holes(&self) -> bool {
        !self.islands.is_empty()
    }

    /// A duplicate is reported once, in the first block.
    pub(super) fn take_sack_option(&mut self) -> SackBlocks {
        self.duplicate.take().into_iter().chain(self.islands.iter().copied()).collect()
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
        fn it_delivers_and_reports_only_bytes_that_came(
            segments in prop::collection::vec((0..60u32, 1..8u32), 1..60),
        ) {
            let mut stream = Reassembly::default();
            let mut came = [false; 70];
            for (start, len) in segments {
                stream.insert(ByteRange { start, end: start + len });
                came[start as usize..(start + len) as usize].fill(true);
                let first_missing = came.iter().position(|came| !came).unwrap();
                prop_assert_eq!(stream.next_expected() as usize, first_missing);
                prop_assert_eq!(stream.has_holes(), came[first_missing..].contains(&true));
                for block in stream.take_sack_option().as_slice() {
                    prop_assert!(!came[block.start as usize..block.end as usize].contains(&false));
                }
            }
        }
    }
}
