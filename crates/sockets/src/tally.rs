//! What a server has done, in memory that does not grow with the number of handshakes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hdrhistogram::Histogram;
use pqshake_model::{Nanos, Outcome, TransportKind};
use pqshake_tls::{Agreed, TlsError};

use crate::Failure;

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Keyed by OpenSSL's names for the group and the signature, and by the transport.
    pub served: BTreeMap<(String, String, TransportKind), Served>,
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
    fn add(&mut self, cpu: Nanos) {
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

/// Adds one transport's connections to the tally that all threads share.
#[derive(Clone, Copy)]
pub(crate) struct Counter<'a> {
    pub(crate) tally: &'a Mutex<Tally>,
    pub(crate) transport: TransportKind,
}

impl Counter<'_> {
    pub(crate) fn add(&self, Agreed { group, sig, .. }: Agreed, cpu: Nanos) {
        self.lock().served.entry((group, sig, self.transport)).or_default().add(cpu);
    }

    pub(crate) fn add_error(&self, error: TlsError) {
        self.add_failure(Failure::from(error).outcome);
    }

    pub(crate) fn add_failure(&self, outcome: Outcome) {
        *self.lock().failures.entry(outcome).or_default() += 1;
    }

    fn lock(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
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
