//! The sending half of a connection: which bytes go out when.

mod buffer;
mod burst;
mod burst_size;
mod congestion;
mod delivery_rate;
mod loss_probe;
mod pacer;
mod phase;
mod rack;
mod recovery;
mod retransmission_timer;
mod scoreboard;
mod tcb;

use pqshake_model::tcp::{ByteRange, Segment};
use pqshake_model::{Nanos, Timers};

use crate::opening::Opened;
use crate::rtt::RttEstimator;
use crate::ticks::elapsed_bounds;
use congestion::Feedback;
use phase::Phase;
use recovery::Recovery;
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
    #[inline]
    pub(crate) fn new(opened: &Opened, peer_window: u32) -> Self {
        let tcb = Tcb::new(opened, peer_window);
        let mut recovery = Recovery::default();
        recovery.timeouts = opened.timeouts;
        Self { tcb, recovery, short_segment_end: 0, probe_due: false }
    }

    pub(crate) fn write(&mut self, now: Nanos, bytes: u32) {
        let tcb = &mut self.tcb;
        if tcb.unsent() < tcb.config.mss
            && tcb.free_window() > 0
            && tcb.board.count(Status::Lost) == 0
        {
            tcb.board.delivery.mark_app_limited(tcb.board.in_flight());
        }
        if tcb.board.outstanding() == 0 && tcb.controller.restarts_after_idle() {
            let idle = tcb.config.ticks.elapsed(tcb.last_data_sent, now);
            tcb.window.restart_after_idle(idle, tcb.rtt.timeout(), tcb.config.initial_window);
            tcb.has_used_phase |= elapsed_bounds(tcb.last_data_sent, now)[1] > tcb.rtt.timeout();
        }
        tcb.buffer.write(bytes, tcb.board.acknowledged());
        tcb.check_phase();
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
        let (min_rtt, ticks) = (tcb.rtt.min(), tcb.config.ticks);
        let (prior_in_flight, prior_losses) = (tcb.board.in_flight(), tcb.board.losses());
        let info = tcb.board.apply(now, ack, |sent| {
            // An ACK for a hole echoes the last segment before it, which says nothing of what it SACKs.
            let echoes_older = sent.ever_retransmitted
                && sent.range.end <= ack.ack
                && ack.ts_echo < ticks.timestamp(sent.time);
            recovery.rack.note_delivery(now, sent, min_rtt, echoes_older)
        });
        // Timestamps tell which copy of a segment has arrived.
        tcb.rtt.depends_on_phase |= recovery.has_retransmitted && info.advanced;
        let rtt = measure_rtt(tcb, now, ack, &info);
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
        let feedback = Feedback {
            now,
            phase: recovery.phase(),
            advanced: info.advanced,
            delivered: info.delivered,
            lost: tcb.board.losses() - prior_losses,
            prior_in_flight,
            rtt,
            smoothed_rtt: tcb.rtt.smoothed(),
            sample: tcb.board.delivery.sample(now, tcb.rtt.min()),
            mss: tcb.config.mss,
        };
        tcb.controller.handle_ack(&feedback, &mut tcb.window, &mut tcb.pacer, &mut tcb.board);
        tcb.buffer.handle_ack(tcb.board.acknowledged(), tcb.window.segments());
        tcb.check_phase();
    }

    #[inline]
    pub(crate) fn next_timer(&self) -> Nanos {
        self.tcb.timer.deadline().fires_at.min(self.tcb.pacer.next_timer())
    }

    #[inline]
    pub(crate) fn depends_on_phase(&self, now: Nanos) -> bool {
        self.tcb.has_used_phase || now > self.tcb.timer.deadline().not_by
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        match self.tcb.timer.purpose() {
            _ if self.tcb.pacer.next_timer() <= now => self.tcb.pacer.handle_timer(),
            Some(Purpose::Reordering) => self.recovery.handle_reordering_timer(&mut self.tcb, now),
            Some(Purpose::LossProbe) => self.probe_due = true,
            Some(Purpose::Timeout) | None => self.recovery.handle_timeout(&mut self.tcb, now),
        }
    }

    #[inline]
    pub(crate) fn may_transmit(&self) -> bool {
        self.probe_due || self.tcb.unsent() > 0 || self.tcb.board.count(Status::Lost) > 0
    }

    #[inline]
    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<ByteRange> {
        if self.may_transmit() { self.next_burst(now) } else { None }
    }

    fn next_burst(&mut self, now: Nanos) -> Option<ByteRange> {
        let Self { tcb, recovery, .. } = self;
        if std::mem::take(&mut self.probe_due) {
            return recovery.probe.send(tcb, now);
        }
        let has_lost = tcb.board.count(Status::Lost) > 0 && recovery.may_retransmit();
        if !has_lost && tcb.unsent() == 0 {
            return None;
        }
        if recovery.must_retransmit() {
            return recovery.retransmit(tcb, now);
        }
        if tcb.free_window() == 0 {
            tcb.window.note_use(&tcb.board, true);
            return None;
        }
        match (tcb.pacer.admits(now), has_lost) {
            (false, _) => None,
            (true, true) => recovery.retransmit(tcb, now),
            (true, false) => self.send_new_data(now),
        }
    }

    pub(crate) fn note_ack_sent(&mut self, now: Nanos) {
        self.tcb.pacer.note_packet_sent(now);
    }

    pub(crate) fn timers_fired(&self) -> Timers {
        Timers { timeouts: self.recovery.timeouts, probes: self.recovery.probe.sent }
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
        let bytes = self.next_burst_bytes(now)?;
        let tcb = &mut self.tcb;
        if bytes % tcb.config.mss > 0 {
            self.short_segment_end = tcb.board.next_byte() + bytes;
        }
        if tcb.board.in_flight() == 0 {
            let idle = now - tcb.last_data_sent;
            tcb.controller.handle_start(now, idle, &mut tcb.window, &mut tcb.pacer, &tcb.board);
        }
        let range = tcb.board.push(now, bytes);
        let segments = tcb.note_sent(now, range);
        tcb.window.note_use(&tcb.board, tcb.free_window() == 0);
        if self.recovery.phase() == Phase::Open {
            let head_sent = tcb.board.head().map_or(now, |head| head.time);
            tcb.timer.set_loss_probe(now, head_sent, &tcb.board, &tcb.rtt);
        } else if matches!(tcb.timer.purpose(), None | Some(Purpose::LossProbe)) {
            tcb.set_timeout(now);
        }
        tcb.window.note_sent(segments);
        Some(range)
    }

    fn next_burst_bytes(&mut self, now: Nanos) -> Option<u32> {
        let (mss, tcb) = (self.tcb.config.mss, &mut self.tcb);
        let mut bytes = tcb.next_segment_bytes()?;
        if tcb.unsent() > mss {
            let max_segments = burst::max_segments(tcb);
            if !self.recovery.phase().is_recovering() && burst::should_defer(tcb, now, max_segments)
            {
                let room = tcb.free_window() * mss;
                tcb.window.note_use(&tcb.board, room < tcb.peer_room() && room <= tcb.unsent());
                return None;
            }
            bytes = (max_segments.min(burst::window_quota(tcb)) * mss)
                .min(tcb.unsent())
                .min(tcb.peer_room());
        }
        // Nagle's algorithm (RFC 896) in Minshall's form: one short segment at a time.
        if tcb.config.nagle && self.short_segment_end > tcb.board.acknowledged() {
            bytes -= bytes % mss;
        }
        (bytes > 0).then_some(bytes)
    }
}

/// Karn's rule (RFC 6298, section 3): only a timestamp can time a retransmitted segment. The timeout
/// goes by the oldest segment that the ACK covers. Congestion control goes by the newest, whose RTT
/// this returns.
fn measure_rtt(tcb: &mut Tcb, now: Nanos, ack: &Segment, info: &AckInfo) -> Option<Nanos> {
    let sent_at = info.acked_sent_at.filter(|_| !info.acked_retransmission).or(info.sacked_sent_at);
    tcb.rtt.depends_on_phase |= sent_at.is_none() && info.advanced;
    let by_echo = || info.advanced.then(|| tcb.config.ticks.since_timestamp(ack.ts_echo, now));
    let oldest = sent_at.map(|sent_at| now - sent_at).or_else(by_echo)?;
    let newest = sent_at.and(info.newest_sent_at).map_or(oldest, |sent_at| now - sent_at);
    tcb.rtt.add_sample(oldest, tcb.board.acknowledged(), tcb.board.next_byte());
    tcb.controller.handle_rtt(&mut tcb.window, now, newest, &tcb.board);
    Some(newest)
}

/// Such a SACK says nothing about the head's latest transmission, so the timer restarts.
fn sacks_data_sent_before_head(tcb: &Tcb, info: &AckInfo) -> bool {
    info.sacked_sent_at.zip(tcb.board.head()).is_some_and(|(sent, head)| sent < head.time)
}
