//! Loss recovery: entering it, leaving it, and undoing it when it proves spurious.

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use super::burst;
use super::loss_probe::LossProbe;
use super::phase::Phase;
use super::rack::Rack;
use super::retransmission_timer::Purpose;
use super::scoreboard::{AckInfo, Losses, Status};
use super::tcb::Tcb;

/// How long the sysctl `tcp_retries2` lets one segment go unacknowledged.
const USER_TIMEOUT: Nanos = Nanos::millis(924_600);

#[derive(Debug, Default)]
pub(super) struct Recovery {
    pub(super) rack: Rack,
    pub(super) probe: LossProbe,
    pub(super) timeouts: u32,
    pub(super) has_given_up: bool,
    pub(super) has_retransmitted: bool,
    episode: Episode,
}

/// The state that is reset when recovery ends.
#[derive(Debug, Default)]
struct Episode {
    phase: Phase,
    /// RFC 6675's *RecoveryPoint*: the episode ends once everything before it is acknowledged.
    end: u32,
    undo: Option<Undo>,
    frto: Frto,
    /// When the first timeout fired since an ACK last advanced.
    first_timeout: Option<Nanos>,
    must_retransmit: bool,
}

/// F-RTO (RFC 5682), which detects a spurious timeout.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum Frto {
    #[default]
    Inactive,
    AwaitingFirstAck,
    /// New data goes out instead of more retransmissions, and the next ACK decides.
    SendingNewData,
}

/// What is needed to tell whether all of an episode's retransmissions were spurious.
#[derive(Debug, Default)]
struct Undo {
    /// The timestamp of the first retransmission.
    first_timestamp: Option<u32>,
    /// The retransmissions that no D-SACK has reported.
    awaiting_dsack: u32,
}

impl Recovery {
    pub(super) fn phase(&self) -> Phase {
        self.episode.phase
    }

    pub(super) fn may_retransmit(&self) -> bool {
        self.episode.frto != Frto::SendingNewData
    }

    /// The retransmission after a timeout is sent even if the congestion window is full.
    pub(super) fn must_retransmit(&self) -> bool {
        self.episode.must_retransmit
    }

    pub(super) fn retransmit(&mut self, tcb: &mut Tcb, now: Nanos) -> Option<ByteRange> {
        let max_segments = match std::mem::take(&mut self.episode.must_retransmit) {
            true => 1,
            false => burst::max_segments(tcb).min(tcb.free_window()),
        };
        let range = tcb.board.retransmit_first_lost(now, max_segments)?;
        let segments = tcb.note_sent(now, range);
        self.has_retransmitted = true;
        if let Some(undo) = &mut self.episode.undo {
            undo.first_timestamp.get_or_insert(tcb.config.ticks.timestamp(now));
            undo.awaiting_dsack += segments;
        }
        tcb.window.note_sent(segments);
        let is_head = range.start == tcb.board.acknowledged();
        if is_head && tcb.timer.purpose() != Some(Purpose::Reordering) {
            tcb.set_timeout(now);
        }
        Some(range)
    }

    pub(super) fn handle_ack(
        &mut self,
        tcb: &mut Tcb,
        now: Nanos,
        ack: &Segment,
        info: &AckInfo,
    ) -> Losses {
        self.probe.handle_ack(tcb, ack, info);
        if info.advanced {
            self.episode.first_timeout = None;
        }
        let is_in_order = info.advanced && !info.sacked && info.duplicates == 0;
        if self.phase() == Phase::Open && (is_in_order || tcb.board.outstanding() == 0) {
            return Losses::default();
        }
        if let Some(undo) = &mut self.episode.undo {
            undo.awaiting_dsack = undo.awaiting_dsack.saturating_sub(info.duplicates);
        }
        match self.phase() {
            Phase::FastRecovery => self.episode.continue_fast_recovery(tcb, ack, info),
            Phase::Loss => self.episode.continue_after_timeout(tcb, ack, info),
            Phase::Open | Phase::Disorder => {}
        }
        let losses = if self.rack.take_advanced() {
            self.detect_losses(tcb, now)
        } else {
            Losses::default()
        };
        match self.phase() {
            Phase::FastRecovery => {}
            Phase::Loss if !losses.of_a_retransmission => {}
            _ if tcb.board.has_losses() => self.enter_fast_recovery(tcb),
            _ => {
                let disorder = tcb.board.head().is_some_and(|head| head.ever_retransmitted)
                    || tcb.board.count(Status::Sacked) > 0;
                self.episode.phase = if disorder { Phase::Disorder } else { Phase::Open };
            }
        }
        losses
    }

    pub(super) fn handle_reordering_timer(&mut self, tcb: &mut Tcb, now: Nanos) {
        let losses = self.detect_losses(tcb, now);
        if losses.any && self.phase() != Phase::FastRecovery {
            self.enter_fast_recovery(tcb);
            tcb.controller.handle_late_loss(&mut tcb.window, tcb.board.in_flight());
        }
        // A lost head is about to be retransmitted, and its timeout runs from then.
        if tcb.board.head().is_some_and(|head| head.status == Status::Lost) {
            tcb.timer.stop();
        }
        tcb.set_timeout(now);
    }

    /// RFC 6298, section 5, and RFC 5681, section 3.1.
    pub(super) fn handle_timeout(&mut self, tcb: &mut Tcb, now: Nanos) {
        let episode = &mut self.episode;
        let is_backoff = episode.first_timeout.is_some();
        let first_timeout = *episode.first_timeout.get_or_insert(now);
        tcb.timer.stop();
        if now - first_timeout >= USER_TIMEOUT {
            self.has_given_up = true;
            return;
        }
        self.timeouts += 1;
        self.rack.mark_losses_on_timeout(now, &mut tcb.board);
        let was_recovering = episode.phase.is_recovering();
        if !was_recovering || (episode.phase == Phase::Loss && !is_backoff) {
            tcb.controller.handle_loss(&mut tcb.window);
            episode.undo = Some(Undo::default());
        }
        tcb.window.restart_from(tcb.board.in_flight() + 1);
        tcb.controller.handle_timeout(&tcb.board);
        episode.frto =
            if !was_recovering || is_backoff { Frto::AwaitingFirstAck } else { Frto::Inactive };
        episode.phase = Phase::Loss;
        episode.end = tcb.board.next_byte();
        episode.must_retransmit = true;
        self.probe.end = None;
        tcb.rtt.back_off();
    }

    fn detect_losses(&self, tcb: &mut Tcb, now: Nanos) -> Losses {
        self.rack.detect_losses(now, &mut tcb.board, &tcb.rtt, self.episode.phase.is_recovering())
    }

    fn enter_fast_recovery(&mut self, tcb: &mut Tcb) {
        tcb.controller.handle_loss(&mut tcb.window);
        self.probe.end = None;
        self.episode = Episode {
            phase: Phase::FastRecovery,
            end: tcb.board.next_byte(),
            undo: Some(Undo::default()),
            first_timeout: self.episode.first_timeout,
            ..Episode::default()
        };
    }
}

impl Episode {
    fn continue_fast_recovery(&mut self, tcb: &mut Tcb, ack: &Segment, info: &AckInfo) {
        let is_over = ack.ack >= self.end;
        let none_in_flight = tcb.board.count(Status::Retransmitted) == 0;
        if self.is_spurious(ack) && (is_over || (info.advanced && none_in_flight)) {
            self.undo(tcb);
        } else if is_over {
            tcb.controller.end_recovery(&mut tcb.window);
            *self = Self::default();
        }
    }

    fn continue_after_timeout(&mut self, tcb: &mut Tcb, ack: &Segment, info: &AckInfo) {
        let original_arrived = info.first_original_end.is_some_and(|end| end <= self.end);
        if (info.advanced && self.is_spurious(ack))
            || (self.frto != Frto::Inactive && original_arrived)
        {
            self.undo(tcb);
        } else if ack.ack >= self.end {
            *self = Self::default();
        } else if self.frto == Frto::SendingNewData {
            self.frto = Frto::Inactive;
        } else if self.frto == Frto::AwaitingFirstAck && info.advanced {
            self.frto = tcb.next_segment_bytes().map_or(Frto::Inactive, |_| Frto::SendingNewData);
        }
    }

    /// The evidence is an echo of an earlier timestamp (Eifel, RFC 3522), or D-SACKs (RFC 3708).
    fn is_spurious(&self, ack: &Segment) -> bool {
        let Some(Undo { first_timestamp: Some(first), awaiting_dsack }) = self.undo else {
            return false;
        };
        ack.ts_echo < first || awaiting_dsack == 0
    }

    /// RFC 4015: continue as if the episode had not begun.
    fn undo(&mut self, tcb: &mut Tcb) {
        tcb.board.unmark_lost();
        tcb.controller.undo(&mut tcb.window);
        *self = Self::default();
    }
}
