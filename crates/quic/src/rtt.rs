//! The RTT estimator (RFC 9002, section 5).

use pqshake_model::Nanos;

/// The least that a timer is taken to resolve (RFC 9002, section 6.1.2).
pub(crate) const GRANULARITY: Nanos = Nanos::millis(1);

#[derive(Debug)]
pub(crate) struct RttEstimator {
    pub(crate) smoothed: Nanos,
    variation: Nanos,
    latest: Nanos,
    /// `NEVER` before the first sample.
    min: Nanos,
}

impl RttEstimator {
    /// The variation makes the first probe timeout that many initial RTTs. The RFC has three.
    pub(crate) fn new(initial: Nanos, first_timeout: u64) -> Self {
        let variation = initial * (first_timeout - 1) / 4;
        Self { smoothed: initial, variation, latest: Nanos::ZERO, min: Nanos::NEVER }
    }

    pub(crate) fn has_sample(&self) -> bool {
        self.min != Nanos::NEVER
    }

    /// Section 5.3.
    #[inline]
    pub(crate) fn update(&mut self, sample: Nanos, ack_delay: Nanos) {
        if !self.has_sample() {
            return *self =
                Self { smoothed: sample, variation: sample / 2, latest: sample, min: sample };
        }
        (self.latest, self.min) = (sample, self.min.min(sample));
        let adjusted = if sample >= self.min + ack_delay { sample - ack_delay } else { sample };
        self.variation = (self.variation * 3 + Nanos(self.smoothed.0.abs_diff(adjusted.0))) / 4;
        self.smoothed = (self.smoothed * 7 + adjusted) / 8;
    }

    /// Section 6.2.1, without the peer's ACK delay and without backoff.
    #[inline]
    pub(crate) fn probe_timeout(&self) -> Nanos {
        self.smoothed + (self.variation * 4).max(GRANULARITY)
    }

    /// The time threshold (section 6.1.2).
    #[inline]
    pub(crate) fn loss_delay(&self) -> Nanos {
        (self.smoothed.max(self.latest) * 9 / 8).max(GRANULARITY)
    }
}
