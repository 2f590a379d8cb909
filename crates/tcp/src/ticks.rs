//! Kernel timers are coarse: they fire on a tick, and long ones up to an eighth late.
//!
//! Linux keeps them in a wheel whose slots grow eightfold from level to level
//! (Corbet, "Reinventing the timer wheel", LWN 2015).

use pqshake_model::Nanos;

/// `CONFIG_HZ=250`, as in Debian's kernels.
pub(crate) const TICK: Nanos = Nanos::millis(4);
/// A level holds timers up to this many of its slots away.
const SLOTS_AHEAD: u64 = 63;
const LEVEL_RATIO: u64 = 8;
/// The slot of the highest level that a TCP timer reaches.
const MAX_SLOT_TICKS: u64 = 4096;

/// When a timer fires.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) fires_at: Nanos,
    /// Whatever the wheel's phase, it fires after this time.
    pub(crate) not_by: Nanos,
}

impl Deadline {
    pub(crate) const NEVER: Self = Self { fires_at: Nanos::NEVER, not_by: Nanos::NEVER };

    pub(crate) fn min(self, other: Self) -> Self {
        Self { fires_at: self.fires_at.min(other.fires_at), not_by: self.not_by.min(other.not_by) }
    }
}

/// The host's clock. Both ends share it, as namespaces on one machine do.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticks {
    uptime_at_zero: Nanos,
}

impl Ticks {
    /// `phase`, from 0 to 1, is the wheel's position at time zero.
    pub(crate) fn at_phase(phase: f64) -> Self {
        Self { uptime_at_zero: (TICK * MAX_SLOT_TICKS).scaled(phase) }
    }

    /// When a timer that is set `now` for `wait` really fires.
    pub(crate) fn deadline(self, now: Nanos, wait: Nanos) -> Deadline {
        let wait_ticks = wait.0.div_ceil(TICK.0);
        let mut slot_ticks = 1;
        while wait_ticks >= SLOTS_AHEAD * slot_ticks {
            slot_ticks *= LEVEL_RATIO;
        }
        let due = self.count(now) + wait_ticks;
        let fires_at = TICK * ((due | (slot_ticks - 1)) + 1) - self.uptime_at_zero;
        Deadline { fires_at, not_by: now + wait }
    }

    /// The time between two instants as the kernel counts it, in whole ticks.
    pub(crate) fn elapsed(self, since: Nanos, now: Nanos) -> Nanos {
        TICK * (self.count(now) - self.count(since))
    }

    /// The value of the timestamp option (RFC 7323): milliseconds, and never zero.
    pub(crate) fn timestamp(self, now: Nanos) -> u32 {
        ((self.uptime_at_zero + now).0 / Nanos::millis(1).0) as u32 + 1
    }

    /// The round trip that an echoed timestamp shows.
    pub(crate) fn since_timestamp(self, echo: u32, now: Nanos) -> Nanos {
        Nanos::millis(u64::from(self.timestamp(now).saturating_sub(echo).max(1)))
    }

    /// As good as a random number, since the wheel's position is drawn for each sample.
    pub(crate) fn entropy(self) -> u64 {
        self.uptime_at_zero.0
    }

    fn count(self, now: Nanos) -> u64 {
        (self.uptime_at_zero + now).0 / TICK.0
    }
}

/// The least and the most that [`Ticks::elapsed`] gives at any phase.
pub(crate) fn elapsed_bounds(since: Nanos, now: Nanos) -> [Nanos; 2] {
    [TICK * ((now - since).0 / TICK.0), round_up_to_tick(now - since)]
}

pub(crate) fn round_up_to_tick(time: Nanos) -> Nanos {
    TICK * time.0.div_ceil(TICK.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_are_late_by_up_to_one_slot_of_their_level() {
        for (wait_ms, slot_ms) in [(40, 4), (248, 4), (252, 32), (2000, 32), (4000, 256)] {
            let wait = Nanos::millis(wait_ms);
            let late: Vec<f64> = (0..9973)
                .map(|step| Ticks::at_phase(f64::from(step) / 9973.0))
                .map(|ticks| ticks.deadline(Nanos::ZERO, wait).fires_at.as_ms() - wait.as_ms())
                .collect();
            let latest = late.iter().copied().fold(0.0, f64::max);
            assert!(late.iter().all(|late| *late > 0.0), "{wait}");
            assert!((0.95..=1.0).contains(&(latest / f64::from(slot_ms))), "{wait}: {latest}");
        }
    }
}
