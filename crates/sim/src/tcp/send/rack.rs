//! RACK (RFC 8985, section 6): a segment is lost once a later one has arrived and it is overdue.
//!
//! Links keep order, so the reordering window never has cause to grow.

use pqshake_model::Nanos;

use super::RttEstimator;
use super::scoreboard::{Losses, Scoreboard, Sent, Status};

/// RFC 8985's *DupThresh*: with this many segments SACKed, there is no waiting.
const DUPLICATE_THRESHOLD: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Rack {
    /// The sending time and the end of the most recently sent segment that has arrived.
    newest_delivered: (Nanos, u32),
    rtt: Nanos,
    /// Something has arrived since losses were last looked for.
    has_news: bool,
}

impl Rack {
    /// Step 2.
    pub(super) fn note_delivery(&mut self, now: Nanos, sent: &Sent, least_rtt: Nanos) {
        let rtt = now - sent.time;
        if sent.ever_repeated && rtt < least_rtt {
            return;
        }
        self.rtt = rtt;
        self.newest_delivered = self.newest_delivered.max((sent.time, sent.range.end));
        self.has_news = true;
    }

    pub(super) fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// Steps 4 and 5. Also gives the wait until the last suspect becomes overdue, if there is one.
    pub(super) fn detect_losses(
        &self,
        now: Nanos,
        board: &mut Scoreboard,
        rtt: &RttEstimator,
        recovering: bool,
    ) -> (Losses, Option<Nanos>) {
        let reordering_window =
            match recovering || board.count(Status::Sacked) >= DUPLICATE_THRESHOLD {
                true => Nanos::ZERO,
                false => (rtt.least() / 4).min(rtt.smoothed()),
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
        (losses, wait)
    }

    /// Section 6.3: a timeout condemns the first segment and all that are overdue.
    pub(super) fn mark_losses_on_timeout(&self, now: Nanos, board: &mut Scoreboard) {
        let head = board.acknowledged();
        board.mark_lost(|sent| sent.range.start == head || sent.time + self.rtt <= now);
    }
}
