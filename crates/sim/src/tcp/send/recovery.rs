//! Loss recovery: entering it, leaving it, and undoing it when it proves needless.

use pqshake_model::Nanos;
use pqshake_model::tcp::Segment;

use super::Sender;
use super::scoreboard::{AckNews, Losses, Status};

/// How long the sysctl `tcp_retries2` lets one segment go unanswered.
const USER_TIMEOUT: Nanos = Nanos::millis(924_600);

#[derive(Debug, Default)]
pub(super) struct Recovery {
    pub(super) phase: Phase,
    /// The episode is over once everything before this byte is acknowledged.
    end: u32,
    undo: Option<Undo>,
    verdict: TimeoutVerdict,
    /// When the first of the timeouts that no ACK has followed fired.
    unanswered_since: Option<Nanos>,
    /// A timeout's retransmission goes out whatever the window.
    pub(super) timeout_repair_due: bool,
    pub(super) has_given_up: bool,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Open,
    /// Something is amiss, but nothing is called lost yet. No probes are set.
    Disorder,
    FastRecovery,
    AfterTimeout,
}

/// F-RTO (RFC 5682): finding out whether a timeout was needless.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum TimeoutVerdict {
    #[default]
    Settled,
    AwaitingFirstAck,
    /// New data goes out instead of more retransmissions, and the next ACK decides.
    TryingNewData,
}

/// What would show that an episode's retransmissions were all needless.
#[derive(Debug, Default)]
struct Undo {
    first_timestamp: Option<u32>,
    not_reported_duplicate: u32,
}

/// What RACK made of an ACK.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) losses: Losses,
    pub(super) suspect_overdue_in: Option<Nanos>,
}

impl Recovery {
    pub(super) fn may_retransmit(&self) -> bool {
        self.verdict != TimeoutVerdict::TryingNewData
    }

    pub(super) fn note_retransmission(&mut self, timestamp: u32) {
        self.timeout_repair_due = false;
        if let Some(undo) = &mut self.undo {
            undo.first_timestamp.get_or_insert(timestamp);
            undo.not_reported_duplicate += 1;
        }
    }

    fn is_under_way(&self) -> bool {
        matches!(self.phase, Phase::FastRecovery | Phase::AfterTimeout)
    }

    /// By the echo of an earlier timestamp (Eifel, RFC 3522), or by D-SACKs (RFC 3708).
    fn proves_needless(&self, ack: &Segment) -> bool {
        self.undo.as_ref().is_some_and(|undo| {
            let shown = |first| ack.ts_echo < first || undo.not_reported_duplicate == 0;
            undo.first_timestamp.is_some_and(shown)
        })
    }
}

impl Sender {
    pub(super) fn update_recovery(
        &mut self,
        now: Nanos,
        ack: &Segment,
        news: &AckNews,
    ) -> Findings {
        if news.advanced {
            self.recovery.unanswered_since = None;
        }
        let looks_fine = news.advanced && !news.sacked && !news.duplicate;
        if self.recovery.phase == Phase::Open && (looks_fine || self.board.outstanding() == 0) {
            return Findings::default();
        }
        if let Some(undo) = self.recovery.undo.as_mut().filter(|_| news.duplicate) {
            undo.not_reported_duplicate = undo.not_reported_duplicate.saturating_sub(1);
        }
        match self.recovery.phase {
            Phase::FastRecovery => self.continue_fast_recovery(ack, news),
            Phase::AfterTimeout => self.continue_after_timeout(ack, news),
            Phase::Open | Phase::Disorder => {}
        }
        let found = if self.rack.take_news() { self.find_losses(now) } else { Findings::default() };
        match self.recovery.phase {
            Phase::FastRecovery => {}
            Phase::AfterTimeout if !found.losses.of_a_retransmission => {}
            _ if self.board.has_losses() => self.enter_fast_recovery(),
            _ => {
                let head_repeated = self.board.head().is_some_and(|head| head.ever_repeated);
                let amiss = head_repeated || self.board.count(Status::Sacked) > 0;
                self.recovery.phase = if amiss { Phase::Disorder } else { Phase::Open };
            }
        }
        found
    }

    pub(super) fn handle_reordering_timer(&mut self, now: Nanos) {
        let found = self.find_losses(now);
        if found.losses.any && self.recovery.phase != Phase::FastRecovery {
            self.enter_fast_recovery();
            self.window.reduce_gradually(1, self.board.in_flight(), false);
        }
        // The head's timeout runs from its retransmission, if that is about to be sent.
        if self.board.head().is_some_and(|head| head.status == Status::Lost) {
            self.timer.stop();
        }
        self.timer.set_timeout(now, &self.board, &self.rtt);
    }

    /// RFC 6298, section 5, and RFC 5681, section 3.1.
    pub(super) fn handle_timeout(&mut self, now: Nanos) {
        let is_repeat = self.recovery.unanswered_since.is_some();
        self.timer.stop();
        if now - *self.recovery.unanswered_since.get_or_insert(now) >= USER_TIMEOUT {
            self.recovery.has_given_up = true;
            return;
        }
        self.rack.mark_losses_on_timeout(now, &mut self.board);
        let was_under_way = self.recovery.is_under_way();
        if !was_under_way || (self.recovery.phase == Phase::AfterTimeout && !is_repeat) {
            self.window.begin_reduction();
            self.recovery.undo = Some(Undo::default());
        }
        self.window.restart_from(self.board.in_flight() + 1);
        self.recovery.verdict = match !was_under_way || is_repeat {
            true => TimeoutVerdict::AwaitingFirstAck,
            false => TimeoutVerdict::Settled,
        };
        self.recovery.phase = Phase::AfterTimeout;
        self.recovery.end = self.board.next_byte();
        self.recovery.timeout_repair_due = true;
        self.probe = None;
        self.rtt.back_off();
    }

    fn find_losses(&mut self, now: Nanos) -> Findings {
        let (losses, suspect_overdue_in) =
            self.rack.detect_losses(now, &mut self.board, &self.rtt, self.recovery.is_under_way());
        Findings { losses, suspect_overdue_in }
    }

    fn enter_fast_recovery(&mut self) {
        self.window.begin_reduction();
        self.probe = None;
        self.recovery = Recovery {
            phase: Phase::FastRecovery,
            end: self.board.next_byte(),
            undo: Some(Undo::default()),
            unanswered_since: self.recovery.unanswered_since,
            ..Recovery::default()
        };
    }

    fn continue_fast_recovery(&mut self, ack: &Segment, news: &AckNews) {
        let over = ack.ack >= self.recovery.end;
        let repairs_in_flight = self.board.count(Status::Retransmitted) > 0;
        if self.recovery.proves_needless(ack) && (over || (news.advanced && !repairs_in_flight)) {
            self.undo_recovery();
        } else if over {
            self.window.end_reduction();
            self.leave_recovery();
        }
    }

    fn continue_after_timeout(&mut self, ack: &Segment, news: &AckNews) {
        let Recovery { end, verdict, .. } = self.recovery;
        let original_arrived = news.first_original_end.is_some_and(|original| original <= end);
        if (news.advanced && self.recovery.proves_needless(ack))
            || (verdict != TimeoutVerdict::Settled && original_arrived)
        {
            return self.undo_recovery();
        }
        if ack.ack >= end {
            return self.leave_recovery();
        }
        if verdict == TimeoutVerdict::TryingNewData {
            self.recovery.verdict = TimeoutVerdict::Settled;
        } else if verdict == TimeoutVerdict::AwaitingFirstAck && news.advanced {
            self.recovery.verdict = match self.next_segment_bytes() {
                Some(_) => TimeoutVerdict::TryingNewData,
                None => TimeoutVerdict::Settled,
            };
        }
    }

    /// RFC 4015: go on as if the episode had not begun.
    fn undo_recovery(&mut self) {
        self.board.unmark_lost();
        self.window.undo_reduction();
        self.leave_recovery();
    }

    fn leave_recovery(&mut self) {
        self.recovery = Recovery::default();
    }
}
