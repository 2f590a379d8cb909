//! The sender's part of the transmission control block (RFC 9293, section 3.3.1): the state
//! that sending and loss recovery share.

use pqshake_model::Nanos;

use super::buffer::SendBuffer;
use super::congestion::{CongestionWindow, Controller};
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
    pub(super) timer: RetransmissionTimer,
}

impl Tcb {
    pub(super) fn new(opened: &Opened, peer_window: u32) -> Self {
        let config = opened.config;
        Self {
            config,
            buffer: SendBuffer::new(config.mss, opened.initial_window),
            peer_window_end: peer_window,
            board: Scoreboard::new(),
            rtt: RttEstimator::new(opened.rtt),
            window: CongestionWindow::new(opened.initial_window),
            controller: Controller::new(config.congestion_control),
            timer: RetransmissionTimer::new(config.ticks),
        }
    }

    /// The size of the next new segment, if there is one and the peer has room for it.
    ///
    /// A write is sent at once. Only bytes that a window held back are merged with later writes.
    pub(super) fn next_segment_bytes(&self) -> Option<u32> {
        let next = self.board.next_byte();
        let bytes = (self.buffer.accepted() - next).min(self.config.mss);
        (bytes > 0 && next + bytes <= self.peer_window_end).then_some(bytes)
    }

    pub(super) fn set_timeout(&mut self, now: Nanos) {
        self.timer.set_timeout(now, &self.board, &self.rtt);
    }
}
