//! BBR's guard against a token bucket (Cardwell et al., "BBR: Congestion-Based Congestion Control",
//! 2016): after two intervals of heavy loss at one rate, it keeps to that rate for a while.

use std::ops::RangeInclusive;

use pqshake_model::Nanos;

use crate::send::pacer::rate_of;
use crate::send::scoreboard::Scoreboard;

const INTERVAL_ROUNDS: RangeInclusive<u32> = 4..=16;
/// Losses for each delivery.
const HEAVY_LOSS: f64 = 50.0 / 256.0;
/// Two rates are the same if they are within this share of each other, or this many bytes a second.
const SAME_SHARE: f64 = 1.0 / 8.0;
const SAME_BYTES: f64 = 500.0;
const POLICED_ROUNDS: u32 = 48;

/// Rates are in segments a second.
#[derive(Debug, Default)]
pub(super) enum Policer {
    #[default]
    Unseen,
    Suspected {
        interval: Interval,
        earlier_rate: Option<f64>,
    },
    Found {
        rate: f64,
        rounds: u32,
    },
}

/// The counts at its beginning, and the round trips since.
#[derive(Debug, Clone, Copy)]
pub(super) struct Interval {
    began: Nanos,
    delivered: u32,
    lost: u32,
    rounds: u32,
}

impl Policer {
    pub(super) fn rate(&self) -> Option<f64> {
        if let Self::Found { rate, .. } = self { Some(*rate) } else { None }
    }

    /// Counts a round trip at the policed rate, and returns whether it is time to probe again.
    pub(super) fn expires(&mut self) -> bool {
        let Self::Found { rounds, .. } = self else { return false };
        *rounds += 1;
        let has_expired = *rounds >= POLICED_ROUNDS;
        if has_expired {
            *self = Self::Unseen;
        }
        has_expired
    }

    /// Drops a suspicion, since the application and not the path held the sender back.
    pub(super) fn dismiss(&mut self) {
        if let Self::Suspected { .. } = self {
            *self = Self::Unseen;
        }
    }

    /// Intervals begin and end with a loss, when a bucket would be empty.
    pub(super) fn observe(
        &mut self,
        has_loss: bool,
        is_new_round: bool,
        board: &Scoreboard,
        mss: u32,
    ) {
        let (delivered, lost) = (board.delivery.delivered(), board.losses());
        let fresh = Interval { began: board.delivery.delivered_at(), delivered, lost, rounds: 0 };
        if has_loss && matches!(self, Self::Unseen) {
            *self = Self::Suspected { interval: fresh, earlier_rate: None };
        }
        let Self::Suspected { interval, earlier_rate } = self else { return };
        interval.rounds += u32::from(is_new_round);
        let (delivered, lost) =
            (f64::from(delivered - interval.delivered), f64::from(lost - interval.lost));
        let is_heavy = has_loss && delivered > 0.0 && lost >= HEAVY_LOSS * delivered;
        if interval.rounds > *INTERVAL_ROUNDS.end() {
            *self = Self::Unseen;
        } else if is_heavy && INTERVAL_ROUNDS.contains(&interval.rounds) {
            let rate = rate_of(delivered, fresh.began - interval.began);
            let is_same = |earlier: &f64| {
                (rate - earlier).abs() <= (SAME_SHARE * earlier).max(SAME_BYTES / f64::from(mss))
            };
            *self = match earlier_rate.filter(is_same) {
                Some(earlier) => Self::Found { rate: (rate + earlier) / 2.0, rounds: 0 },
                None => Self::Suspected { interval: fresh, earlier_rate: Some(rate) },
            };
        }
    }
}
