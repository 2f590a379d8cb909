//! Hybrid slow start (Ha and Rhee, "Taming the elephants", 2011), which is part of Linux's
//! CUBIC: slow start ends when ACKs show that the path is full, before anything is lost.

use pqshake_model::Nanos;

use super::window::CongestionWindow;
use crate::send::scoreboard::Scoreboard;

const MIN_WINDOW: u32 = 16;
/// ACKs this close together belong to one train.
const TRAIN_SPACING: Nanos = Nanos::millis(2);
const SAMPLES_PER_ROUND: u32 = 8;
const MIN_RISE: Nanos = Nanos::millis(4);
const MAX_RISE: Nanos = Nanos::millis(16);

#[derive(Debug, Default)]
pub(super) struct HyStart {
    round_end: u32,
    round_start: Nanos,
    train_end: Nanos,
    samples: u32,
    round_min_rtt: Nanos,
    is_done: bool,
    /// A paced window is spread out, and so is its train of ACKs.
    is_paced: bool,
}

impl HyStart {
    pub(super) fn new(is_paced: bool) -> Self {
        Self { is_paced, ..Self::default() }
    }

    pub(super) fn restarted(&self) -> Self {
        Self::new(self.is_paced)
    }

    pub(super) fn handle_rtt(
        &mut self,
        window: &mut CongestionWindow,
        now: Nanos,
        rtt: Nanos,
        min_rtt: Nanos,
        board: &Scoreboard,
    ) {
        if self.is_done {
            return;
        }
        if board.acknowledged() > self.round_end {
            *self = Self {
                round_end: board.next_byte(),
                round_start: now,
                train_end: now,
                samples: 0,
                round_min_rtt: Nanos::NEVER,
                ..*self
            };
        }
        if window.segments() < MIN_WINDOW {
            return;
        }
        if now - self.train_end <= TRAIN_SPACING {
            self.train_end = now;
        }
        self.round_min_rtt = self.round_min_rtt.min(rtt);
        self.samples += 1;
        let full_path = (min_rtt + Nanos::millis(1)) / if self.is_paced { 1 } else { 2 };
        let long_train = self.train_end - self.round_start > full_path;
        let rise = (min_rtt / 8).clamp(MIN_RISE, MAX_RISE);
        let queueing = self.samples > SAMPLES_PER_ROUND && self.round_min_rtt > min_rtt + rise;
        self.is_done = long_train || queueing;
        if self.is_done {
            window.exit_slow_start();
        }
    }
}
