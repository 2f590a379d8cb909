//! RACK (RFC 8985, section 6): a segment is lost once a later one has arrived and it is overdue.
//!
//! Links keep order, so the reordering window never needs to grow.

use pqshake_model::Nanos;

use super::scoreboard::{Losses, Scoreboard, Sent, Status};
use crate::rtt::RttEstimator;

/// RFC 8985's *DupThresh*: with this many segments SACKed, the reordering window is zero.
const DUPLICATE_THRESHOLD: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Rack {
    /// The sending time and the end of the most recently sent segment that has arrived.
    newest_delivered: (Nanos, u32),
    rtt: Nanos,
    /// A segment has been delivered since the last loss detection.
    advanced: bool,
}

impl Rack {
    /// Step 2. A retransmission is not timed if the ACK must be for an earlier copy: because it came
    /// too soon, or echoes an older timestamp.
    pub(super) fn note_delivery(
        &mut self,
        now: Nanos,
        sent: &Sent,
        min_rtt: Nanos,
        echoes_older: bool,
    ) {
        let rtt = now - sent.time;
        if sent.ever_retransmitted && (rtt < min_rtt || echoes_older) {
            return;
        }
        self.rtt = rtt;
        self.newest_delivered = self.newest_delivered.max((sent.time, sent.range.end));
        self.advanced = true;
    }

    pub(super) fn take_advanced(&mut self) -> bool {
        std::mem::take(&mut self.advanced)
    }

    /// Steps 4 and 5.
    pub(super) fn detect_losses(
        &self,
        now: Nanos,
        board: &mut Scoreboard,
        rtt: &RttEstimator,
        recovering: bool,
    ) -> Losses {
        let reordering_window =
            match recovering || board.count(Status::Sacked) >= DUPLICATE_THRESHOLD {
                true => Nanos::ZERO,
                false => (rtt.min() / 4).min(rtt.smoothed()),
            };
        let mut wait = None;
        let losses = board.mark_lost(|sent| {
            if (sent.time, sent.range.end) >= self.newest_delivered {
                return false;
            }
            let overdue_at = sent.time + self.rtt + reordering_window;
            if overdue_at > now {
                wait = wait.max(Some(overdue_at - now));
            }
            overdue_at <= now
        });
        Losses { reordering_wait: wait, ..losses }
    }

    /// Section 6.3: a timeout marks as lost the first segment and all that are overdue.
    pub(super) fn mark_losses_on_timeout(&self, now: Nanos, board: &mut Scoreboard) {
        let head = board.acknowledged();
        board.mark_lost(|sent| sent.range.start == head || sent.time + self.rtt <= now);
    }
}
