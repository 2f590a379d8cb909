//! Hybrid slow start (Ha and Rhee, "Taming the elephants", 2011), which is part of Linux's
//! CUBIC: slow start ends when ACKs show that the path is full, before anything is lost.

use pqshake_model::Nanos;

use super::scoreboard::Scoreboard;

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
    least_rtt_of_round: Nanos,
    is_done: bool,
}

impl HyStart {
    pub(super) fn sees_full_path(
        &mut self,
        now: Nanos,
        rtt: Nanos,
        least_rtt: Nanos,
        window: u32,
        board: &Scoreboard,
    ) -> bool {
        if self.is_done {
            return false;
        }
        if board.acknowledged() > self.round_end {
            *self = Self {
                round_end: board.next_byte(),
                round_start: now,
                train_end: now,
                samples: 0,
                least_rtt_of_round: Nanos::NEVER,
                is_done: false,
            };
        }
        if window < MIN_WINDOW {
            return false;
        }
        if now - self.train_end <= TRAIN_SPACING {
            self.train_end = now;
        }
        self.least_rtt_of_round = self.least_rtt_of_round.min(rtt);
        self.samples += 1;
        let long_train = self.train_end - self.round_start > (least_rtt + Nanos::millis(1)) / 2;
        let rise = (least_rtt / 8).clamp(MIN_RISE, MAX_RISE);
        let queueing =
            self.samples > SAMPLES_PER_ROUND && self.least_rtt_of_round > least_rtt + rise;
        self.is_done = long_train || queueing;
        self.is_done
    }
}
