//! When to acknowledge: quick ACKs at first, delayed ones (RFC 1122, section 4.2.3.2) later.
//!
//! Linux's variations are described by Sarolahti and Kuznetsov, "Congestion Control in
//! Linux TCP" (2002), section 3.5, and under the sysctls named below.

use pqshake_model::Nanos;

use crate::config::Config;
use crate::rtt::{MIN_TIMEOUT, RttEstimator};
use crate::ticks::{Deadline, Ticks, elapsed_bounds};

const MAX_QUICK_ACKS: u32 = 16;
const MIN_DELAY: Nanos = Nanos::millis(40);
const MAX_DELAY: Nanos = Nanos::millis(200);
/// RFC 1122, section 4.2.2.6: the segment size to assume until a larger one is seen.
const DEFAULT_MSS: u32 = 536;
/// Enough for the sender to find the loss at once (RFC 5681, section 3.2).
const PROMPT_DUPLICATE_ACKS: u32 = 3;
/// The sysctls `tcp_comp_sack_nr` and `tcp_comp_sack_delay_ns`: further SACKs are merged.
const MAX_MERGED_SACKS: u32 = 44;
const MAX_SACK_DELAY: Nanos = Nanos::millis(1);

#[derive(Debug)]
pub(super) struct AckTiming {
    ticks: Ticks,
    mss: u32,
    /// Data has arrived since the last ACK.
    pending: bool,
    due: bool,
    quick_acks_left: u32,
    /// Linux's ping-pong mode: the application answers promptly, so ACKs wait to be piggybacked.
    interactive: bool,
    /// Never below `MIN_DELAY`.
    delay: Nanos,
    delay_depends_on_phase: bool,
    /// Some choice of when to acknowledge would differ at another phase of the ticks.
    has_used_phase: bool,
    last_arrival: Option<Nanos>,
    largest_segment: u32,
    /// Segments since the last ACK that were short, and so probably ended a write.
    short_segments: u32,
    delay_timer: Deadline,
    sack_timer: Nanos,
    /// Where the current hole begins, and how many segments have arrived beyond it.
    gap: (u32, u32),
    merged_sacks: u32,
}

impl AckTiming {
    pub(super) fn new(config: Config) -> Self {
        Self {
            ticks: config.ticks,
            mss: config.mss,
            pending: false,
            due: false,
            quick_acks_left: 0,
            interactive: false,
            delay: MIN_DELAY,
            delay_depends_on_phase: false,
            has_used_phase: false,
            last_arrival: None,
            largest_segment: DEFAULT_MSS.min(config.mss),
            short_segments: 0,
            delay_timer: Deadline::NEVER,
            sack_timer: Nanos::NEVER,
            gap: (0, 0),
            merged_sacks: 0,
        }
    }

    /// Learns the sender's segment size and pace from a segment or a burst that arrived in order.
    pub(super) fn note_arrival(&mut self, now: Nanos, bytes: u32, window: u32, rtt: &RttEstimator) {
        self.short_segments += u32::from(bytes < self.largest_segment);
        self.largest_segment = self.largest_segment.max(bytes.min(self.mss));
        // A sender that is starting, or starting over, needs ACKs to open its window.
        let Some(last) = self.last_arrival.replace(now) else {
            return self.allow_quick_acks(window);
        };
        let ([least, most], timeout) = (elapsed_bounds(last, now), rtt.timeout());
        self.delay_depends_on_phase |=
            self.delay_after(least, timeout) != self.delay_after(most, timeout);
        self.has_used_phase |= (most > timeout && self.delay_depends_on_phase)
            || (most > MIN_TIMEOUT && rtt.depends_on_phase);

        match self.delay_after(self.ticks.elapsed(last, now), timeout) {
            Some(delay) => self.delay = delay,
            None => self.allow_quick_acks(window),
        }
    }

    pub(super) fn handle_in_order(&mut self, now: Nanos, unacknowledged: u32, rtt: &RttEstimator) {
        self.pending = true;
        if self.is_quick() || unacknowledged > self.largest_segment {
            self.due = true;
        } else {
            let max_delay = rtt.smoothed().clamp(MIN_DELAY, MAX_DELAY);
            let deadline = self.ticks.deadline(now, self.delay.min(max_delay));
            // The delay itself may be shorter at another phase.
            let deadline = Deadline { not_by: now + MIN_DELAY, ..deadline };
            self.delay_timer = self.delay_timer.min(deadline);
        }
    }

    /// A segment has arrived, and the stream still has a hole that begins at `hole`.
    pub(super) fn handle_gap(&mut self, now: Nanos, hole: u32, rtt: &RttEstimator) {
        self.pending = true;
        if self.is_quick() || self.merged_sacks >= MAX_MERGED_SACKS {
            self.due = true;
            return;
        }
        self.gap = (hole, if self.gap.0 == hole { self.gap.1 + 1 } else { 1 });
        if self.gap.1 <= PROMPT_DUPLICATE_ACKS {
            self.due = true;
        } else {
            self.merged_sacks += 1;
            self.has_used_phase |= rtt.depends_on_phase;
            let wait = MAX_SACK_DELAY.min(rtt.smoothed() / 3);
            self.sack_timer = self.sack_timer.min(now + wait);
        }
    }

    /// A spurious retransmission means that ACKs are being lost or are too late.
    pub(super) fn handle_duplicate(&mut self, window: u32) {
        self.allow_quick_acks(window);
        self.interactive = false;
        self.delay = MIN_DELAY;
        self.pending = true;
        self.due = true;
    }

    /// The application has read all there is. After a short segment the sender may be waiting.
    pub(super) fn handle_drained(&mut self) {
        self.due |= self.short_segments > u32::from(self.interactive);
    }

    /// A segment that widens the window gets a quick ACK, in addition to the allowance.
    pub(super) fn note_wider_window(&mut self) {
        self.quick_acks_left |= 1;
    }

    pub(super) fn note_data_sent(&mut self, now: Nanos) {
        let Some(arrival) = self.last_arrival.filter(|_| !self.interactive) else { return };
        self.interactive = self.ticks.elapsed(arrival, now) < self.delay;

        let [least, most] = elapsed_bounds(arrival, now);
        let is_clear = !self.delay_depends_on_phase && (least < self.delay) == (most < self.delay);
        self.has_used_phase |= most >= MIN_DELAY && !is_clear;
    }

    pub(super) fn note_ack_sent(&mut self) {
        if std::mem::take(&mut self.pending) {
            self.quick_acks_left = self.quick_acks_left.saturating_sub(1);
        }
        self.due = false;
        self.short_segments = 0;
        self.merged_sacks = 0;
        self.delay_timer = Deadline::NEVER;
        self.sack_timer = Nanos::NEVER;
    }

    pub(super) fn demand_ack(&mut self) {
        self.due = true;
    }

    pub(super) fn is_ack_due(&self) -> bool {
        self.due
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Nanos {
        self.delay_timer.fires_at.min(self.sack_timer)
    }

    #[inline]
    pub(super) fn depends_on_phase(&self, now: Nanos) -> bool {
        self.has_used_phase || now > self.delay_timer.not_by
    }

    pub(super) fn handle_timer(&mut self, rtt: &RttEstimator) {
        if self.delay_timer.fires_at <= self.sack_timer {
            // The delay gained nothing: no reply was written, or no second segment arrived.
            self.delay = match std::mem::take(&mut self.interactive) {
                true => MIN_DELAY,
                false => (self.delay * 2).min(rtt.timeout()),
            };
        }
        self.due = true;
    }

    /// `None` after so long a pause that the sender is starting over.
    fn delay_after(&self, pause: Nanos, timeout: Nanos) -> Option<Nanos> {
        if pause <= MIN_DELAY / 2 {
            Some((self.delay + MIN_DELAY) / 2)
        } else if pause < self.delay {
            Some(self.delay / 2 + pause)
        } else {
            (pause <= timeout).then_some(self.delay)
        }
    }

    fn is_quick(&self) -> bool {
        self.quick_acks_left > 0 && !self.interactive
    }

    fn allow_quick_acks(&mut self, window: u32) {
        let half_a_window = (window / (2 * self.largest_segment)).min(MAX_QUICK_ACKS);
        self.quick_acks_left = self.quick_acks_left.max(half_a_window);
    }
}
