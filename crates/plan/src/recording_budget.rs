use pqshake_model::{Nanos, ROUNDS, Result, parse_count, positive_time};

use crate::Layer;

const DEFAULT_RECORDINGS: u32 = 200;
/// Even the slowest signer gets this many, or nothing could be said of its variation.
const MIN_RECORDINGS: u32 = 3;

/// How many handshakes of each setup to record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RecordingBudget {
    Exactly(u32),
    /// As many handshakes as fit in this much CPU time.
    Within(Nanos),
}

impl RecordingBudget {
    pub const DEFAULT: RecordingBudget = RecordingBudget::Within(Nanos::secs(2));

    pub(crate) fn named_in(settings: &Layer) -> Result<Self> {
        let count = settings.one("recordings", |text| parse_count(text, 2..=100_000))?;
        let time = settings.one("recording-time", positive_time)?;
        Ok(count.map(Self::Exactly).or(time.map(Self::Within)).unwrap_or(Self::DEFAULT))
    }

    /// `cost` is the CPU time of one handshake.
    pub fn count(self, cost: Nanos) -> u32 {
        match self {
            RecordingBudget::Exactly(count) => count,
            RecordingBudget::Within(budget) => {
                let count = (budget.0 / cost.0)
                    .clamp(MIN_RECORDINGS.into(), DEFAULT_RECORDINGS.into())
                    as u32;
                if count > ROUNDS { count - count % ROUNDS } else { count }
            }
        }
    }
}

/// Writes the flag that asks for this budget.
impl std::fmt::Display for RecordingBudget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            RecordingBudget::Exactly(count) => write!(f, "--recordings {count}"),
            RecordingBudget::Within(time) => write!(f, "--recording-time {time}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_signers_get_fewer_recordings_but_never_too_few() {
        let counts = [1, 30, 300, 9000].map(|ms| RecordingBudget::DEFAULT.count(Nanos::millis(ms)));
        assert_eq!(counts, [200, 60, 6, 3]);
    }
}
