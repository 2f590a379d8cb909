//! How many segments may be in flight. Linux counts segments, however short they are.

use pqshake_model::{CongestionControl, Nanos};

use super::cubic::Cubic;
use super::hystart::HyStart;
use super::scoreboard::Scoreboard;

const MIN_THRESHOLD: u32 = 2;

#[derive(Debug)]
pub(super) struct CongestionWindow {
    segments: u32,
    slow_start_threshold: u32,
    /// `None` is Reno.
    cubic: Option<(Cubic, HyStart)>,
    /// Segments acknowledged towards the next increase in congestion avoidance.
    credit: u32,
    usage: Usage,
    reduction: Reduction,
}

/// How much of the window the latest round trip used: an unused one does not grow (RFC 7661).
#[derive(Debug, Default)]
struct Usage {
    was_full: bool,
    most_outstanding: u32,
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
    pub(super) fn new(algorithm: CongestionControl, initial: u32) -> Self {
        Self {
            segments: initial,
            slow_start_threshold: u32::MAX,
            cubic: (algorithm == CongestionControl::Cubic).then(Default::default),
            credit: 0,
            usage: Usage::default(),
            reduction: Reduction::default(),
        }
    }

    pub(super) fn segments(&self) -> u32 {
        self.segments
    }

    pub(super) fn note_use(&mut self, board: &Scoreboard) {
        let was_full = board.in_flight() >= self.segments;
        let usage = &mut self.usage;
        let used_more = !usage.was_full && board.outstanding() > usage.most_outstanding;
        if was_full || used_more || board.acknowledged() >= usage.round_end {
            let (most_outstanding, round_end) = (board.outstanding(), board.next_byte());
            *usage = Usage { was_full, most_outstanding, round_end };
        }
    }

    pub(super) fn note_sent(&mut self) {
        self.reduction.sent += 1;
    }

    pub(super) fn note_rtt(&mut self, now: Nanos, rtt: Nanos, board: &Scoreboard) {
        let in_slow_start = self.segments < self.slow_start_threshold;
        if let Some((cubic, hystart)) = &mut self.cubic {
            let least_rtt = cubic.note_rtt(rtt);
            if in_slow_start && hystart.sees_full_path(now, rtt, least_rtt, self.segments, board) {
                self.slow_start_threshold = self.segments;
            }
        }
    }

    /// Slow start, then congestion avoidance (RFC 5681, section 3.1).
    pub(super) fn grow(&mut self, now: Nanos, delivered: u32) {
        let room = self.slow_start_threshold.saturating_sub(self.segments);
        let could_double = room > 0 && self.segments < 2 * self.usage.most_outstanding;
        if !self.usage.was_full && !could_double {
            return;
        }
        self.segments += delivered.min(room);
        let beyond = delivered.saturating_sub(room);
        if beyond > 0 {
            let per_increase = match &mut self.cubic {
                Some((cubic, _)) => cubic.acks_per_increase(now, self.segments, beyond),
                None => self.segments,
            };
            self.credit = self.credit.min(per_increase) + beyond;
            self.segments += self.credit / per_increase;
            self.credit %= per_increase;
        }
    }

    /// Sets the threshold that the window is to come down to.
    pub(super) fn begin_reduction(&mut self) {
        self.reduction = Reduction {
            prior_segments: self.segments,
            prior_threshold: self.slow_start_threshold,
            ..Reduction::default()
        };
        let threshold = match &mut self.cubic {
            Some((cubic, _)) => cubic.threshold_after_loss(self.segments),
            None => self.segments / 2,
        };
        self.slow_start_threshold = threshold.max(MIN_THRESHOLD);
        self.credit = 0;
    }

    /// RFC 9937, section 6.2. `made_headway` is its *SafeACK*.
    pub(super) fn reduce_gradually(&mut self, delivered: u32, in_flight: u32, made_headway: bool) {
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
            (owed + u32::from(made_headway)).min(threshold - in_flight)
        };
        self.segments = in_flight + allowed.max(u32::from(reduction.sent == 0));
    }

    pub(super) fn end_reduction(&mut self) {
        self.segments = self.slow_start_threshold;
    }

    pub(super) fn reduce_at_once(&mut self) {
        self.begin_reduction();
        self.end_reduction();
    }

    /// After a timeout nothing that was learnt of the path is trusted.
    pub(super) fn restart_from(&mut self, segments: u32) {
        self.segments = segments;
        self.credit = 0;
        if let Some(state) = &mut self.cubic {
            *state = Default::default();
        }
    }

    pub(super) fn undo_reduction(&mut self) {
        self.segments = self.segments.max(self.reduction.prior_segments);
        self.slow_start_threshold = self.slow_start_threshold.max(self.reduction.prior_threshold);
    }
}
