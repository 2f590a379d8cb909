//! The sending half of a connection: which bytes go out when.

mod buffer;
mod congestion;
mod loss_probe;
mod rack;
mod recovery;
mod retransmission_timer;
mod scoreboard;
mod tcb;

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use crate::opening::Opened;
use crate::rtt::RttEstimator;
use recovery::{Phase, Recovery};
use retransmission_timer::Purpose;
use scoreboard::{AckInfo, Status};
use tcb::Tcb;

#[derive(Debug)]
pub(crate) struct Sender {
    tcb: Tcb,
    recovery: Recovery,
    /// Where the latest segment that was not full ends.
    short_segment_end: u32,
    probe_due: bool,
}

impl Sender {
    pub(crate) fn new(opened: &Opened, peer_window: u32) -> Self {
        let tcb = Tcb::new(opened, peer_window);
        Self { tcb, recovery: Recovery::default(), short_segment_end: 0, probe_due: false }
    }

    pub(crate) fn write(&mut self, bytes: u32) {
        self.tcb.buffer.write(bytes, self.tcb.board.acknowledged());
    }

    #[inline]
    pub(crate) fn is_write_blocked(&self) -> bool {
        self.tcb.buffer.is_blocked()
    }

    pub(crate) fn handle_ack(&mut self, now: Nanos, ack: &Segment) {
        let Self { tcb, recovery, .. } = self;
        tcb.peer_window_end = tcb.peer_window_end.max(ack.ack + ack.window);
        if tcb.board.outstanding() == 0 && recovery.probe.end.is_none() {
            return;
        }
        let min_rtt = tcb.rtt.min();
        let info = tcb.board.apply(ack, |sent| recovery.rack.note_delivery(now, sent, min_rtt));
        measure_rtt(tcb, now, ack, &info);
        let losses = recovery.handle_ack(tcb, now, ack, &info);

        if let Some(wait) = losses.reordering_wait {
            tcb.timer.set_reordering(now, wait);
        } else if info.advanced || sacks_data_sent_before_head(tcb, &info) {
            if recovery.phase() == Phase::Open && tcb.board.outstanding() > 0 {
                tcb.timer.set_loss_probe(now, now, &tcb.board, &tcb.rtt);
            } else {
                tcb.set_timeout(now);
            }
        }
        if recovery.phase() == Phase::FastRecovery {
            let safe_ack = info.advanced && !losses.any;
            tcb.window.reduce_proportionally(info.delivered, tcb.board.in_flight(), safe_ack);
        } else if info.advanced {
            tcb.controller.handle_ack(&mut tcb.window, now, info.delivered);
        }
        tcb.buffer.handle_ack(tcb.board.acknowledged(), tcb.window.segments());
    }

    #[inline]
    pub(crate) fn next_timer(&self) -> Nanos {
        self.tcb.timer.fires_at()
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        match self.tcb.timer.purpose() {
            Some(Purpose::Reordering) => self.recovery.handle_reordering_timer(&mut self.tcb, now),
            Some(Purpose::LossProbe) => self.probe_due = true,
            Some(Purpose::Timeout) | None => self.recovery.handle_timeout(&mut self.tcb, now),
        }
    }

    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<ByteRange> {
        let Self { tcb, recovery, .. } = self;
        if std::mem::take(&mut self.probe_due) {
            return recovery.probe.send(tcb, now);
        }
        let has_lost = tcb.board.count(Status::Lost) > 0 && recovery.may_retransmit();
        if !has_lost && tcb.buffer.accepted() == tcb.board.next_byte() {
            return None;
        }
        if tcb.board.in_flight() >= tcb.window.segments() && !recovery.must_retransmit() {
            tcb.window.note_use(&tcb.board);
            return None;
        }
        if has_lost { recovery.retransmit(tcb, now) } else { self.send_new_data(now) }
    }

    pub(crate) fn next_byte(&self) -> u32 {
        self.tcb.board.next_byte()
    }

    pub(crate) fn rtt(&self) -> &RttEstimator {
        &self.tcb.rtt
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.recovery.has_given_up
    }

    fn send_new_data(&mut self, now: Nanos) -> Option<ByteRange> {
        let tcb = &mut self.tcb;
        let bytes = tcb.next_segment_bytes()?;
        if bytes < tcb.config.mss {
            // Nagle's algorithm (RFC 896) in Minshall's form: one short segment at a time.
            if tcb.config.nagle && self.short_segment_end > tcb.board.acknowledged() {
                return None;
            }
            self.short_segment_end = tcb.board.next_byte() + bytes;
        }
        let range = tcb.board.push(now, bytes);
        tcb.window.note_use(&tcb.board);
        if self.recovery.phase() == Phase::Open {
            let head_sent = tcb.board.head().map_or(now, |head| head.time);
            tcb.timer.set_loss_probe(now, head_sent, &tcb.board, &tcb.rtt);
        } else if matches!(tcb.timer.purpose(), None | Some(Purpose::LossProbe)) {
            tcb.set_timeout(now);
        }
        tcb.window.note_sent();
        Some(range)
    }
}

/// Karn's rule (RFC 6298, section 3): only a timestamp can time a retransmitted segment.
fn measure_rtt(tcb: &mut Tcb, now: Nanos, ack: &Segment, info: &AckInfo) {
    let sent_at = info.acked_sent_at.filter(|_| !info.acked_retransmission).or(info.sacked_sent_at);
    let by_echo = || info.advanced.then(|| tcb.config.ticks.since_timestamp(ack.ts_echo, now));
    if let Some(sample) = sent_at.map(|sent_at| now - sent_at).or_else(by_echo) {
        tcb.rtt.add_sample(sample, tcb.board.acknowledged(), tcb.board.next_byte());
        tcb.controller.handle_rtt(&mut tcb.window, now, sample, &tcb.board);
    }
}

/// Such a SACK says nothing about the head's latest transmission, so the timer restarts.
fn sacks_data_sent_before_head(tcb: &Tcb, info: &AckInfo) -> bool {
    info.sacked_sent_at.zip(tcb.board.head()).is_some_and(|(sent, head)| sent < head.time)
}
