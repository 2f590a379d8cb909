//! The sender's part of the transmission control block (RFC 9293, section 3.3.1): the state
//! that sending and loss recovery share.

use pqshake_model::Nanos;
use pqshake_model::tcp::ByteRange;

use super::buffer::SendBuffer;
use super::congestion::{CongestionWindow, Controller};
use super::pacer::Pacer;
use super::retransmission_timer::RetransmissionTimer;
use super::scoreboard::Scoreboard;
use crate::config::Config;
use crate::opening::Opened;
use crate::rtt::RttEstimator;

#[derive(Debug)]
pub(super) struct Tcb {
    pub(super) config: Config,
    pub(super) buffer: SendBuffer,
    pub(super) peer_window_end: u32,
    pub(super) board: Scoreboard,
    pub(super) rtt: RttEstimator,
    pub(super) window: CongestionWindow,
    pub(super) controller: Controller,
    pub(super) pacer: Pacer,
    pub(super) timer: RetransmissionTimer,
    pub(super) last_data_sent: Nanos,
    /// Some choice, other than when a timer fires, may differ at another phase of the ticks.
    pub(super) has_used_phase: bool,
}

impl Tcb {
    #[inline]
    pub(super) fn new(opened: &Opened, peer_window: u32) -> Self {
        let (config, controller) = (opened.config, Controller::new(opened));
        Self {
            config,
            buffer: SendBuffer::new(
                config.mss,
                opened.initial_window,
                controller.windows_to_buffer(),
            ),
            peer_window_end: peer_window,
            board: Scoreboard::new(config.mss),
            rtt: RttEstimator::new(opened.rtt),
            window: CongestionWindow::new(opened.initial_window),
            pacer: Pacer::new(config.is_paced, controller.first_pacing_rate(opened), opened.at),
            // BBR draws its random numbers from the phase.
            has_used_phase: matches!(controller, Controller::Bbr(_)),
            controller,
            last_data_sent: opened.at,
            timer: RetransmissionTimer::new(config.ticks),
        }
    }

    /// The size of the next new segment, if there is one and the peer has room for it.
    ///
    /// A write is sent at once. Only bytes that a window held back are merged with later writes.
    pub(super) fn next_segment_bytes(&self) -> Option<u32> {
        let bytes = self.unsent().min(self.config.mss);
        (1..=self.peer_room()).contains(&bytes).then_some(bytes)
    }

    pub(super) fn unsent(&self) -> u32 {
        self.buffer.accepted() - self.board.next_byte()
    }

    /// The new bytes that the peer's window allows.
    pub(super) fn peer_room(&self) -> u32 {
        self.peer_window_end.saturating_sub(self.board.next_byte())
    }

    /// The further segments that the congestion window allows.
    pub(super) fn free_window(&self) -> u32 {
        self.window.segments().saturating_sub(self.board.in_flight())
    }

    /// Accounts for a burst of new or retransmitted data, and returns its number of segments.
    pub(super) fn note_sent(&mut self, now: Nanos, burst: ByteRange) -> u32 {
        let bytes = burst.end - burst.start;
        let segments = bytes.div_ceil(self.config.mss);
        self.pacer.note_data_sent(now, bytes, segments);
        self.timer.paced_until = self.pacer.next_departure();
        self.last_data_sent = now;
        segments
    }

    /// What timestamps have taught a sender matters only if it has something left to send.
    pub(super) fn check_phase(&mut self) {
        let is_idle = || self.board.outstanding() + self.unsent() == 0 && !self.buffer.is_blocked();
        self.has_used_phase |= self.rtt.depends_on_phase && !is_idle();
    }

    pub(super) fn set_timeout(&mut self, now: Nanos) {
        self.timer.set_timeout(now, &self.board, &self.rtt);
    }
}
