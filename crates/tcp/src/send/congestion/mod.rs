//! Congestion control: the window and the pacing rate, and the algorithm that steers them.

mod bbr;
mod cubic;
mod feedback;
mod hystart;
mod window;

use pqshake_model::{CongestionControl, Nanos};

use super::burst_size::MIN_BURST_SEGMENTS;
use super::pacer::{Pacer, rate_of};
use super::phase::Phase;
use super::scoreboard::Scoreboard;
use crate::opening::Opened;
use bbr::Bbr;
use cubic::Cubic;
pub(super) use feedback::Feedback;
pub(super) use window::CongestionWindow;

/// The sysctls `tcp_pacing_ss_ratio` and `tcp_pacing_ca_ratio`: windows to a round trip.
const SLOW_START_PACING: f64 = 2.0;
const AVOIDANCE_PACING: f64 = 1.2;

/// One algorithm and its state. The methods are the points at which a sender consults it.
#[derive(Debug)]
pub(super) enum Controller {
    /// RFC 5681, section 3.1.
    Reno,
    Cubic(Cubic),
    Bbr(Box<Bbr>),
}

impl Controller {
    pub(super) fn new(opened: &Opened) -> Self {
        match opened.config.congestion_control {
            CongestionControl::Reno => Self::Reno,
            CongestionControl::Cubic => Self::Cubic(Cubic::new(opened.config.is_paced)),
            CongestionControl::Bbr => Self::Bbr(Box::new(Bbr::new(opened))),
        }
    }

    pub(super) fn first_pacing_rate(&self, opened: &Opened) -> f64 {
        let gain = if let Self::Bbr(_) = self { bbr::FIRST_PACING_GAIN } else { SLOW_START_PACING };
        gain * rate_of(f64::from(opened.initial_window * opened.config.mss), opened.rtt)
    }

    pub(super) fn min_burst_segments(&self, pacing_rate: f64) -> u32 {
        if let Self::Bbr(_) = self {
            bbr::min_burst_segments(pacing_rate)
        } else {
            MIN_BURST_SEGMENTS
        }
    }

    /// How many congestion windows the send buffer is to hold.
    pub(super) fn windows_to_buffer(&self) -> u32 {
        if let Self::Bbr(_) = self { 3 } else { 2 }
    }

    /// BBR keeps its window, since it would not send it all at once.
    pub(super) fn restarts_after_idle(&self) -> bool {
        !matches!(self, Self::Bbr(_))
    }

    /// New data is about to be sent with nothing in flight, `idle` after the last.
    pub(super) fn handle_start(
        &mut self,
        now: Nanos,
        idle: Nanos,
        window: &mut CongestionWindow,
        pacer: &mut Pacer,
        board: &Scoreboard,
    ) {
        match self {
            Self::Cubic(cubic) => cubic.skip_idle_time(now, idle),
            Self::Bbr(bbr) if board.delivery.is_app_limited() => bbr.restart(now, window, pacer),
            Self::Reno | Self::Bbr(_) => {}
        }
    }

    pub(super) fn handle_rtt(
        &mut self,
        window: &mut CongestionWindow,
        now: Nanos,
        rtt: Nanos,
        board: &Scoreboard,
    ) {
        if let Self::Cubic(cubic) = self {
            cubic.handle_rtt(window, now, rtt, board);
        }
    }

    /// Sets the window and the pacing rate, once loss recovery has seen the ACK.
    pub(super) fn handle_ack(
        &mut self,
        ack: &Feedback,
        window: &mut CongestionWindow,
        pacer: &mut Pacer,
        board: &mut Scoreboard,
    ) {
        match self {
            Self::Bbr(bbr) => return bbr.handle_ack(ack, window, pacer, board),
            _ if ack.phase == Phase::FastRecovery => {
                let is_safe = ack.advanced && ack.lost == 0;
                window.reduce_proportionally(ack.delivered, board.in_flight(), is_safe);
            }
            _ if !ack.advanced => {}
            Self::Reno => window.grow(ack.delivered, |cwnd, _| cwnd),
            Self::Cubic(cubic) => window
                .grow(ack.delivered, |cwnd, acked| cubic.acks_per_increase(ack.now, cwnd, acked)),
        }
        let gain =
            if window.is_in_early_slow_start() { SLOW_START_PACING } else { AVOIDANCE_PACING };
        let segments = window.segments().max(board.outstanding());
        pacer.rate = gain * rate_of(f64::from(segments) * f64::from(ack.mss), ack.smoothed_rtt);
    }

    /// A loss has begun a new congestion event.
    pub(super) fn handle_loss(&mut self, window: &mut CongestionWindow) {
        let segments = window.segments();
        match self {
            Self::Reno => window.begin_reduction(segments / 2),
            Self::Cubic(cubic) => window.begin_reduction(cubic.threshold_after_loss(segments)),
            Self::Bbr(bbr) => bbr.save_window(segments),
        }
    }

    /// Recovery has begun on a timer, so no ACK has made room for the retransmission.
    pub(super) fn handle_late_loss(&mut self, window: &mut CongestionWindow, in_flight: u32) {
        if !matches!(self, Self::Bbr(_)) {
            window.reduce_proportionally(1, in_flight, false);
        }
    }

    pub(super) fn end_recovery(&mut self, window: &mut CongestionWindow) {
        if !matches!(self, Self::Bbr(_)) {
            window.end_reduction();
        }
    }

    /// The latest congestion event was none.
    pub(super) fn undo(&mut self, window: &mut CongestionWindow) {
        match self {
            Self::Reno | Self::Cubic(_) => window.undo_reduction(),
            Self::Bbr(bbr) => bbr.undo(),
        }
    }

    /// After a retransmission timeout, what was learned about the path no longer holds.
    pub(super) fn handle_timeout(&mut self, board: &Scoreboard) {
        match self {
            Self::Reno => {}
            Self::Cubic(cubic) => cubic.reset(),
            Self::Bbr(bbr) => bbr.handle_timeout(board),
        }
    }
}
