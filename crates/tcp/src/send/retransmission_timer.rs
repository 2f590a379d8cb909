//! The sender's one timer. It is set for a timeout, a tail loss probe or RACK (RFC 8985, section 8).

use pqshake_model::Nanos;

use super::scoreboard::Scoreboard;
use crate::rtt::{MIN_TIMEOUT, RttEstimator};
use crate::ticks::{Deadline, TICK, Ticks};

/// Added to short waits, so that the timer does not fire just before the expected ACK.
const SLACK: Nanos = Nanos::millis(2);

#[derive(Debug)]
pub(super) struct RetransmissionTimer {
    ticks: Ticks,
    purpose: Option<Purpose>,
    deadline: Deadline,
    /// Waits begin only when the pacer would next let a segment go.
    pub(super) paced_until: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Timeout,
    LossProbe,
    Reordering,
}

impl RetransmissionTimer {
    pub(super) fn new(ticks: Ticks) -> Self {
        Self { ticks, purpose: None, deadline: Deadline::NEVER, paced_until: Nanos::ZERO }
    }

    /// RFC 6298, sections 5.1 to 5.3. Time spent waiting for a probe or for RACK counts towards it.
    pub(super) fn set_timeout(&mut self, now: Nanos, board: &Scoreboard, rtt: &RttEstimator) {
        match (board.head(), self.purpose) {
            (None, _) => self.stop(),
            (Some(head), Some(Purpose::LossProbe | Purpose::Reordering)) => {
                self.set(Purpose::Timeout, now, (head.time + rtt.timeout() - now).max(Nanos(1)));
            }
            (Some(_), _) => self.set(Purpose::Timeout, now, rtt.timeout()),
        }
    }

    /// RFC 8985, section 7.2: two round trips, but no later than the timeout, which began
    /// at `timeout_from`.
    pub(super) fn set_loss_probe(
        &mut self,
        now: Nanos,
        timeout_from: Nanos,
        board: &Scoreboard,
        rtt: &RttEstimator,
    ) {
        // A lone segment's ACK may be delayed.
        let allowance = if board.outstanding() == 1 { MIN_TIMEOUT } else { SLACK };
        let mut wait = rtt.smoothed() * 2 + allowance;
        if timeout_from + rtt.timeout() > now {
            wait = wait.min(timeout_from + rtt.timeout() - now);
        }
        self.set(Purpose::LossProbe, now, wait);
    }

    pub(super) fn set_reordering(&mut self, now: Nanos, wait: Nanos) {
        self.set(Purpose::Reordering, now, wait + SLACK);
    }

    pub(super) fn stop(&mut self) {
        self.purpose = None;
        self.deadline = Deadline::NEVER;
    }

    pub(super) fn purpose(&self) -> Option<Purpose> {
        self.purpose
    }

    pub(super) fn deadline(&self) -> Deadline {
        self.deadline
    }

    fn set(&mut self, purpose: Purpose, now: Nanos, wait: Nanos) {
        self.purpose = Some(purpose);
        let pacing_delay = TICK * ((self.paced_until - now).0 / TICK.0);
        self.deadline = self.ticks.deadline(now, wait + pacing_delay);
    }
}
