//! What a server has done, in memory that does not grow with the number of handshakes.

use std::collections::BTreeMap;

use pqshake_model::{Nanos, Outcome};

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// By OpenSSL's names for the group and the signature.
    pub served: BTreeMap<(String, String), Served>,
    pub failures: BTreeMap<Outcome, u64>,
}

impl Tally {
    pub fn handshakes(&self) -> u64 {
        self.served.values().map(|served| served.count).sum()
    }
}

/// The CPU times of some handshakes.
#[derive(Debug, Clone, Default)]
pub struct Served {
    pub count: u64,
    pub cpu: Nanos,
    /// Each rounded down to within a thousandth.
    counts: BTreeMap<Nanos, u64>,
}

impl Served {
    pub(crate) fn add(&mut self, cpu: Nanos) {
        const BITS_KEPT: u32 = 11;
        let dropped = (u64::BITS - cpu.0.leading_zeros()).saturating_sub(BITS_KEPT);
        *self.counts.entry(Nanos(cpu.0 >> dropped << dropped)).or_default() += 1;
        self.count += 1;
        self.cpu += cpu;
    }

    /// The least time that this fraction of the handshakes do not exceed.
    pub fn quantile(&self, fraction: f64) -> Option<Nanos> {
        let mut so_far = 0;
        let reaches = |(_, count): &(&Nanos, &u64)| {
            so_far += **count;
            so_far as f64 >= fraction * self.count as f64
        };
        self.counts.iter().find(reaches).map(|(time, _)| *time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_a_thousandth() {
        let mut served = Served::default();
        (1..=1000).for_each(|micros| served.add(Nanos::micros(micros)));
        for (fraction, micros) in [(0.5, 500.0), (0.95, 950.0)] {
            let got = served.quantile(fraction).unwrap().0 as f64 / 1e3;
            assert!((micros * 0.999..=micros).contains(&got), "{got}");
        }
    }
}
