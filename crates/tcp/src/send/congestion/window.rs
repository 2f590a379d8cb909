//! How many segments may be in flight. Linux counts segments, however short they are.

use pqshake_model::Nanos;

use crate::send::scoreboard::Scoreboard;

const MIN_THRESHOLD: u32 = 2;

#[derive(Debug)]
pub(crate) struct CongestionWindow {
    segments: u32,
    slow_start_threshold: u32,
    /// Segments acknowledged towards the next increase in congestion avoidance.
    credit: u32,
    usage: Usage,
    reduction: Reduction,
}

/// How much of the window the latest round trip used: an unused one does not grow (RFC 7661).
#[derive(Debug, Default)]
struct Usage {
    was_full: bool,
    max_outstanding: u32,
    round_end: u32,
}

/// The state of Proportional Rate Reduction (RFC 9937), and what an undo goes back to.
#[derive(Debug, Default)]
struct Reduction {
    prior_segments: u32,
    prior_threshold: u32,
    delivered: u32,
    sent: u32,
}

impl CongestionWindow {
    pub(crate) fn new(initial: u32) -> Self {
        Self {
            segments: initial,
            slow_start_threshold: u32::MAX,
            credit: 0,
            usage: Usage::default(),
            reduction: Reduction::default(),
        }
    }

    pub(crate) fn segments(&self) -> u32 {
        self.segments
    }

    pub(crate) fn note_use(&mut self, board: &Scoreboard, was_full: bool) {
        let usage = &mut self.usage;
        let used_more = !usage.was_full && board.outstanding() > usage.max_outstanding;
        if was_full || used_more || board.acknowledged() >= usage.round_end {
            let (max_outstanding, round_end) = (board.outstanding(), board.next_byte());
            *usage = Usage { was_full, max_outstanding, round_end };
        }
    }

    pub(crate) fn note_sent(&mut self, segments: u32) {
        self.reduction.sent += segments;
    }

    pub(super) fn is_in_slow_start(&self) -> bool {
        self.segments < self.slow_start_threshold
    }

    /// Whether it is far enough from the threshold to double once more.
    pub(super) fn is_in_early_slow_start(&self) -> bool {
        self.segments < self.slow_start_threshold / 2
    }

    /// The sysctl `tcp_slow_start_after_idle` (RFC 2861, section 3): the window halves for each timeout
    /// that passed with nothing sent, down to the initial one.
    pub(crate) fn restart_after_idle(&mut self, idle: Nanos, timeout: Nanos, initial: u32) {
        if idle > timeout {
            let halvings = u32::try_from((idle.0 - 1) / timeout.0).unwrap_or(u32::MAX);
            let decayed = self.segments.checked_shr(halvings).unwrap_or(0);
            let three_quarters = self.segments / 2 + self.segments / 4;
            self.slow_start_threshold = self.slow_start_threshold.max(three_quarters);
            self.segments = decayed.max(initial.min(self.segments));
        }
    }

    /// For a controller that works out the window by itself.
    pub(super) fn set(&mut self, segments: u32) {
        self.segments = segments;
    }

    pub(super) fn exit_slow_start(&mut self) {
        self.slow_start_threshold = self.segments;
    }

    /// Slow start, then congestion avoidance (RFC 5681, section 3.1). Given the window and the
    /// segments just delivered, `acks_per_increase` says how many must be delivered to add one.
    pub(super) fn grow(&mut self, delivered: u32, acks_per_increase: impl FnOnce(u32, u32) -> u32) {
        let room = self.slow_start_threshold.saturating_sub(self.segments);
        let could_double = room > 0 && self.segments < 2 * self.usage.max_outstanding;
        if !self.usage.was_full && !could_double {
            return;
        }
        self.segments += delivered.min(room);
        let beyond = delivered.saturating_sub(room);
        if beyond > 0 {
            let per_increase = acks_per_increase(self.segments, beyond);
            self.credit = self.credit.min(per_increase) + beyond;
            self.segments += self.credit / per_increase;
            self.credit %= per_increase;
        }
    }

    /// Sets the threshold that the window is to come down to.
    pub(super) fn begin_reduction(&mut self, threshold: u32) {
        self.reduction = Reduction {
            prior_segments: self.segments,
            prior_threshold: self.slow_start_threshold,
            ..Reduction::default()
        };
        self.slow_start_threshold = threshold.max(MIN_THRESHOLD);
        self.credit = 0;
    }

    /// RFC 9937, section 6.2.
    pub(super) fn reduce_proportionally(&mut self, delivered: u32, in_flight: u32, safe_ack: bool) {
        if delivered == 0 {
            return;
        }
        let (reduction, threshold) = (&mut self.reduction, self.slow_start_threshold);
        reduction.delivered += delivered;
        let allowed = if in_flight > threshold {
            let share = u64::from(threshold) * u64::from(reduction.delivered);
            (share.div_ceil(u64::from(reduction.prior_segments.max(1))) as u32)
                .saturating_sub(reduction.sent)
        } else {
            let owed = reduction.delivered.saturating_sub(reduction.sent).max(delivered);
            (owed + u32::from(safe_ack)).min(threshold - in_flight)
        };
        self.segments = in_flight + allowed.max(u32::from(reduction.sent == 0));
    }

    pub(super) fn end_reduction(&mut self) {
        self.segments = self.slow_start_threshold;
    }

    pub(crate) fn restart_from(&mut self, segments: u32) {
        self.segments = segments;
        self.credit = 0;
    }

    pub(super) fn undo_reduction(&mut self) {
        self.segments = self.segments.max(self.reduction.prior_segments);
        self.slow_start_threshold = self.slow_start_threshold.max(self.reduction.prior_threshold);
    }
}
