//! Pacing, by a token bucket (RFC 9002, section 7.7).

use pqshake_model::Nanos;

use crate::congestion::Congestion;
use crate::profile::Pacing;
use crate::rtt::{GRANULARITY, RttEstimator};

/// A burst is what the rate gives in this time, but at least the usual initial window.
const BURST_TIME: Nanos = Nanos::millis(2);
const MIN_BURST: f64 = 10.0;
const MAX_BURST: f64 = 256.0;
/// The rate is above a window per RTT, so that the window is used.
const GAIN: f64 = 1.25;
const SLOW_START_GAIN: f64 = 2.0;

#[derive(Debug)]
pub(crate) struct Pacer {
    kind: Pacing,
    datagram: f64,
    /// It takes the place of the initial RTT.
    first_rtt: Option<Nanos>,
    tokens: f64,
    filled_at: Nanos,
}

impl Pacer {
    pub(crate) fn new(kind: Pacing, datagram: u32, first_rtt: Option<Nanos>) -> Self {
        Self {
            kind,
            datagram: datagram.into(),
            first_rtt,
            tokens: f64::INFINITY,
            filled_at: Nanos::NEVER,
        }
    }

    /// When to try again, unless a datagram may go now.
    #[inline]
    pub(crate) fn delay(
        &mut self,
        now: Nanos,
        congestion: &Congestion,
        rtt: &RttEstimator,
    ) -> Option<Nanos> {
        let (rate, capacity) = self.rate_and_capacity(congestion, rtt);
        (self.tokens, self.filled_at) = (self.tokens.min(capacity), self.filled_at.min(now));
        if self.kind == Pacing::Bursts {
            // It refills only when it runs out, so what is left may go together with a whole burst.
            if self.tokens < self.datagram {
                self.fill(now, rate, capacity);
            }
            let wait = Nanos(((capacity - self.tokens) / rate) as u64 + 1);
            return (self.tokens < self.datagram).then(|| now + wait);
        }
        let wait = Nanos(((self.datagram - self.tokens) / rate).ceil() as u64);
        (now < self.filled_at + wait).then(|| self.filled_at + wait.max(GRANULARITY))
    }

    #[inline]
    pub(crate) fn on_sent(
        &mut self,
        now: Nanos,
        bytes: u32,
        congestion: &Congestion,
        rtt: &RttEstimator,
    ) {
        if self.kind != Pacing::Bursts {
            let (rate, capacity) = self.rate_and_capacity(congestion, rtt);
            self.fill(now, rate, capacity);
        }
        self.tokens = (self.tokens - f64::from(bytes)).max(0.0);
    }

    fn fill(&mut self, now: Nanos, rate: f64, capacity: f64) {
        self.tokens = (self.tokens + rate * (now - self.filled_at).0 as f64).min(capacity);
        self.filled_at = now;
    }

    /// In bytes a nanosecond, and in bytes.
    #[inline]
    fn rate_and_capacity(&self, congestion: &Congestion, rtt: &RttEstimator) -> (f64, f64) {
        let rtt = self.first_rtt.filter(|_| !rtt.has_sample()).unwrap_or(rtt.smoothed);
        let window_rate = f64::from(congestion.window) / rtt.0.max(1) as f64;
        let is_faster = self.kind == Pacing::EvenOnceMeasured && congestion.is_in_slow_start();
        let rate = window_rate * if is_faster { SLOW_START_GAIN } else { GAIN };
        let burst = match self.kind {
            Pacing::Bursts => (window_rate * BURST_TIME.0 as f64).min(MAX_BURST * self.datagram),
            _ => rate * BURST_TIME.0 as f64,
        };
        (rate, burst.max(MIN_BURST * self.datagram))
    }
}
