//! Congestion control: the window, and the algorithm that steers it.

mod cubic;
mod hystart;
mod window;

use pqshake_model::{CongestionControl, Nanos};

use super::scoreboard::Scoreboard;
use cubic::Cubic;
pub(super) use window::CongestionWindow;

/// One algorithm and its state. The methods are the points at which a sender consults it.
#[derive(Debug)]
pub(super) enum Controller {
    /// RFC 5681, section 3.1.
    Reno,
    Cubic(Cubic),
}

impl Controller {
    pub(super) fn new(algorithm: CongestionControl) -> Self {
        match algorithm {
            CongestionControl::Cubic => Self::Cubic(Cubic::default()),
            // BBR has no model here, and `sim` refuses a cell that asks for it.
            CongestionControl::Reno | CongestionControl::Bbr => Self::Reno,
        }
    }

    pub(super) fn handle_rtt(
        &mut self,
        window: &mut CongestionWindow,
        now: Nanos,
        rtt: Nanos,
        board: &Scoreboard,
    ) {
        match self {
            Self::Reno => {}
            Self::Cubic(cubic) => cubic.handle_rtt(window, now, rtt, board),
        }
    }

    /// An ACK outside fast recovery has advanced, and newly covers `delivered` segments.
    pub(super) fn handle_ack(&mut self, window: &mut CongestionWindow, now: Nanos, delivered: u32) {
        match self {
            Self::Reno => window.grow(delivered, |cwnd, _| cwnd),
            Self::Cubic(cubic) => {
                window.grow(delivered, |cwnd, acked| cubic.acks_per_increase(now, cwnd, acked))
            }
        }
    }

    /// A loss has begun a new congestion event.
    pub(super) fn handle_loss(&mut self, window: &mut CongestionWindow) {
        window.begin_reduction(match self {
            Self::Reno => window.segments() / 2,
            Self::Cubic(cubic) => cubic.threshold_after_loss(window.segments()),
        });
    }

    /// After a retransmission timeout, what was learned about the path no longer holds.
    pub(super) fn handle_timeout(&mut self) {
        match self {
            Self::Reno => {}
            Self::Cubic(cubic) => *cubic = Cubic::default(),
        }
    }
}
