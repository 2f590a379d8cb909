//! The round-trip estimate and the retransmission timeout (RFC 6298).
//!
//! Linux departs from the RFC in three ways (Sarolahti and Kuznetsov, "Congestion Control in
//! Linux TCP", 2002, section 3.2): the floor of 200 ms applies to the variance term, a falling
//! RTT hardly raises the variance, and the variance falls at most once a round trip.

use pqshake_model::Nanos;

use crate::ticks::round_up_to_tick;

pub(crate) const MIN_TIMEOUT: Nanos = Nanos::millis(200);
/// The opening's round trip includes the making of a socket, which stock kernels show to take about
/// this long. So a probe that is the first data to arrive seems too quick to RACK, and only the
/// timeout recovers a first flight that was lost whole.
const SOCKET_SETUP: Nanos = Nanos::micros(15);
const MAX_TIMEOUT: Nanos = Nanos::secs(120);

#[derive(Debug)]
pub(crate) struct RttEstimator {
    smoothed: Nanos,
    deviation: Nanos,
    /// What the timeout adds to the smoothed RTT: RFC 6298's `K * RTTVAR`.
    margin: Nanos,
    /// The largest margin from this round trip's samples, and the byte at which the round ends.
    round_margin: Nanos,
    round_end: u32,
    min: Nanos,
    backoffs: u32,
    timeout: Nanos,
    /// An ACK was judged by its timestamp, which another phase of the ticks may round otherwise.
    pub(crate) depends_on_phase: bool,
}

impl RttEstimator {
    pub(crate) fn new(first_sample: Nanos) -> Self {
        let margin = (first_sample * 2).max(MIN_TIMEOUT);
        Self {
            smoothed: first_sample,
            deviation: first_sample / 2,
            margin,
            round_margin: margin,
            round_end: 0,
            min: first_sample + SOCKET_SETUP,
            backoffs: 0,
            timeout: timeout(first_sample + margin, 0),
            depends_on_phase: false,
        }
    }

    pub(crate) fn add_sample(&mut self, sample: Nanos, acknowledged: u32, next_byte: u32) {
        let error = Nanos(sample.0.abs_diff(self.smoothed.0));
        let average = |weight: u64| (self.deviation * (weight - 1) + error) / weight;
        let is_falling = sample < self.smoothed && error > self.deviation;
        self.deviation = if is_falling { average(32) } else { average(4) };
        self.smoothed = (self.smoothed * 7 + sample) / 8;
        self.round_margin = self.round_margin.max(self.deviation * 4);
        self.margin = self.margin.max(self.round_margin);
        if acknowledged > self.round_end {
            self.margin = (self.margin * 3 + self.round_margin) / 4;
            self.round_margin = MIN_TIMEOUT;
            self.round_end = next_byte;
        }
        self.min = self.min.min(sample);
        self.set_backoffs(0);
    }

    /// RFC 6298, section 5.5.
    pub(crate) fn back_off(&mut self) {
        // This many doublings take any timeout past `MAX_TIMEOUT`.
        const MAX_BACKOFFS: u32 = 10;
        self.set_backoffs((self.backoffs + 1).min(MAX_BACKOFFS));
    }

    fn set_backoffs(&mut self, backoffs: u32) {
        (self.backoffs, self.timeout) = (backoffs, timeout(self.smoothed + self.margin, backoffs));
    }

    pub(crate) fn timeout(&self) -> Nanos {
        self.timeout
    }

    pub(crate) fn smoothed(&self) -> Nanos {
        self.smoothed
    }

    pub(crate) fn min(&self) -> Nanos {
        self.min
    }
}

fn timeout(base: Nanos, backoffs: u32) -> Nanos {
    (round_up_to_tick(base) * (1 << backoffs)).min(MAX_TIMEOUT)
}
