//! BBR's model of the path: its bandwidth, its least RTT, and how unevenly its ACKs come.

use pqshake_model::Nanos;

use crate::send::congestion::feedback::Feedback;
use crate::send::delivery_rate::RateSample;

/// Section 4.1.1.5: the bandwidth is the highest sample of this many round trips.
const BANDWIDTH_ROUNDS: usize = 10;
/// Section 4.1.2.3.
const MIN_RTT_LIFETIME: Nanos = Nanos::secs(10);
/// Excess ACKs are remembered for one to two times this many round trips.
const EXCESS_ROUNDS: u32 = 5;
/// The allowance for them is at most this much time's worth.
const MAX_EXCESS: Nanos = Nanos::millis(100);

#[derive(Debug, Default)]
pub(super) struct Path {
    pub(super) min_rtt: Nanos,
    min_rtt_at: Nanos,
    /// The highest sample of each recent round that had one, with the round's number.
    peaks: [(u32, f64); BANDWIDTH_ROUNDS + 1],
    /// In segments a second.
    bandwidth: f64,
    round: u32,
    /// The round ends when a segment arrives that was sent after this many deliveries.
    round_end: u32,
    excess: Excess,
}

/// Deliveries beyond what the bandwidth explains (Cardwell et al., IETF 101).
#[derive(Debug, Default)]
struct Excess {
    since: Nanos,
    delivered: u32,
    /// The most in this period and in the one before.
    peaks: [u32; 2],
    rounds: u32,
}

impl Path {
    pub(super) fn new(now: Nanos, rtt: Nanos) -> Self {
        Self { min_rtt: rtt, min_rtt_at: now, ..Self::default() }
    }

    pub(super) fn bandwidth(&self) -> f64 {
        self.bandwidth
    }

    /// Section 4.1.1.3. Returns whether the sample begins a new round trip.
    pub(super) fn count_round(&mut self, sample: &RateSample, delivered: u32) -> bool {
        let is_new = sample.prior_delivered >= self.round_end;
        if is_new {
            self.round += 1;
            self.restart_round(delivered);
        }
        is_new
    }

    pub(super) fn restart_round(&mut self, delivered: u32) {
        self.round_end = delivered;
    }

    /// Section 4.1.1.4: a sample that the application held back can only raise the estimate.
    pub(super) fn add_sample(&mut self, sample: &RateSample) {
        if sample.is_app_limited && sample.rate < self.bandwidth {
            return;
        }
        let (round, peak) = &mut self.peaks[self.round as usize % (BANDWIDTH_ROUNDS + 1)];
        *peak = if *round == self.round { peak.max(sample.rate) } else { sample.rate };
        *round = self.round;
        let recent = self
            .peaks
            .iter()
            .filter(|(round, _)| (self.round - round) as usize <= BANDWIDTH_ROUNDS);
        self.bandwidth = recent.fold(0.0, |highest, (_, peak)| peak.max(highest));
    }

    /// Returns whether the least RTT had grown too old to trust.
    pub(super) fn add_rtt(&mut self, now: Nanos, rtt: Option<Nanos>) -> bool {
        let has_expired = now > self.min_rtt_at + MIN_RTT_LIFETIME;
        if let Some(rtt) = rtt.filter(|rtt| has_expired || *rtt < self.min_rtt) {
            (self.min_rtt, self.min_rtt_at) = (rtt, now);
        }
        has_expired
    }

    pub(super) fn confirm_min_rtt(&mut self, now: Nanos) {
        self.min_rtt_at = now;
    }

    pub(super) fn note_excess(
        &mut self,
        ack: &Feedback,
        is_new_round: bool,
        bandwidth: f64,
        window: u32,
    ) {
        let excess = &mut self.excess;
        excess.rounds += u32::from(is_new_round);
        if excess.rounds >= EXCESS_ROUNDS {
            (excess.rounds, excess.peaks) = (0, [0, excess.peaks[0]]);
        }
        let mut expected = (bandwidth * (ack.now - excess.since).as_secs()) as u32;
        if excess.delivered <= expected {
            (excess.since, excess.delivered, expected) = (ack.now, 0, 0);
        }
        excess.delivered += ack.delivered;
        excess.peaks[0] = excess.peaks[0].max((excess.delivered - expected).min(window));
    }

    pub(super) fn restart_excess(&mut self, now: Nanos) {
        (self.excess.since, self.excess.delivered) = (now, 0);
    }

    /// The segments that keep the link busy from one rush of ACKs to the next.
    pub(super) fn excess_allowance(&self, bandwidth: f64) -> u32 {
        let [recent, earlier] = self.excess.peaks;
        recent.max(earlier).min((bandwidth * MAX_EXCESS.as_secs()) as u32)
    }
}
