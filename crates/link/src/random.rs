//! All of a sample's randomness. Stored runs replay only while these streams stay the same.

use pqshake_model::{Cell, Side};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng as _;

/// How many values a draw can have.
const RANGE: f64 = (1_u64 << 32) as f64;

/// The seed of one sample's randomness, or of a whole cell's.
///
/// Each use has a stream of its own, so that adding jitter does not change which packets are lost.
#[derive(Debug, Clone, Copy)]
pub struct Seed(u64);

impl Seed {
    pub fn of_cell(seed: u64, cell: &Cell) -> Self {
        Self(split_mix(seed)).derive(cell.identity())
    }

    #[inline]
    pub fn of_sample(self, index: u64) -> Self {
        self.derive(index)
    }

    /// The stream that links do not use. `sim` draws the phase of the hosts' timers from it.
    pub fn rng(self) -> Rng {
        self.stream(0)
    }

    /// The seed for ns-3's own generator, which has 2^51 independent runs.
    pub fn run_number(self) -> u64 {
        self.0 >> 13
    }

    #[inline]
    pub(crate) fn loss(self, sender: Side) -> Rng {
        self.stream(1 + sender as u64)
    }

    #[inline]
    pub(crate) fn jitter(self, sender: Side) -> Rng {
        self.stream(3 + sender as u64)
    }

    pub(crate) fn trace_start(self) -> Rng {
        self.stream(5)
    }

    #[inline]
    fn derive(self, label: u64) -> Self {
        Self(split_mix(self.0 ^ split_mix(label)))
    }

    #[inline]
    fn stream(self, stream: u64) -> Rng {
        Rng(Pcg32::new(self.derive(stream).0, stream))
    }
}

/// One stream of random numbers.
#[derive(Debug, Clone)]
pub struct Rng(Pcg32);

impl Rng {
    /// Uniform in [0, 1).
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        f64::from(self.0.next_u32()) / RANGE
    }

    #[inline]
    pub(crate) fn draws(&mut self, chance: Chance) -> bool {
        chance.0 > 0 && u64::from(self.0.next_u32()) < chance.0
    }
}

/// A probability, as the number of draws that are below it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chance(u64);

impl Chance {
    #[inline]
    pub(crate) fn of(probability: f64) -> Self {
        Self((probability * RANGE).ceil() as u64)
    }
}

/// SplitMix64 (Steele, Lea and Flood 2014): neighbouring inputs give unrelated outputs.
#[inline]
fn split_mix(input: u64) -> u64 {
    let mut bits = input.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
