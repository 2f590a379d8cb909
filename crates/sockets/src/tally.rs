//! What a server has done, in memory that does not grow with the number of handshakes.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;
use pqshake_model::{Nanos, Outcome};

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Keyed by OpenSSL's names for the group and the signature.
    pub served: BTreeMap<(String, String), Served>,
    pub failures: BTreeMap<Outcome, u64>,
}

impl Tally {
    pub fn handshakes(&self) -> u64 {
        self.served.values().map(|served| served.count).sum()
    }
}

/// The CPU times of the handshakes with one group and signature.
#[derive(Debug, Clone)]
pub struct Served {
    pub count: u64,
    pub cpu: Nanos,
    nanos: Histogram<u64>,
}

impl Default for Served {
    fn default() -> Self {
        let nanos = Histogram::new(3).expect("three significant digits are allowed");
        Self { count: 0, cpu: Nanos::ZERO, nanos }
    }
}

impl Served {
    pub(crate) fn add(&mut self, cpu: Nanos) {
        self.nanos += cpu.0;
        self.count += 1;
        self.cpu += cpu;
    }

    /// The time that this fraction of the handshakes do not exceed, rounded down by at most 0.1%.
    pub fn quantile(&self, fraction: f64) -> Option<Nanos> {
        let nanos = self.nanos.lowest_equivalent(self.nanos.value_at_quantile(fraction));
        (self.count > 0).then_some(Nanos(nanos))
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
