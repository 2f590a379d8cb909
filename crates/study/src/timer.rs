//! How a paper took its times, where only some runs can take them in the same way.

use pqshake_model::{Invalid, Metric};
use pqshake_results::Results;
use serde::Deserialize;

use crate::statistic::{is_moment, statistic};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Timer {
    /// In results that have it, it takes the place of every time that the study names.
    pub(crate) metric: Metric,
    /// When the timer looks whether a handshake has ended. The last gap repeats.
    #[serde(default)]
    polls_ms: Vec<f64>,
}

impl Timer {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let rise = self.polls_ms.is_sorted_by(|earlier, later| earlier < later);
        if self.polls_ms.len() == 1 || !rise || self.polls_ms.iter().any(|ms| !ms.is_finite()) {
            return Err(Invalid::new("study.timer: polls-ms needs two or more times that rise"));
        }
        Ok(())
    }

    pub(crate) fn is_in(&self, results: &Results) -> bool {
        results.finished().any(|(_, result)| result.summary.statistics(self.metric).min.is_some())
    }

    /// Rounding each sample up rounds a percentile up, but does no such thing to a mean.
    pub(crate) fn rounds(&self, column: &str) -> bool {
        !self.polls_ms.is_empty() && statistic(column, self.metric).is_some() && !is_moment(column)
    }

    /// The first poll at or after that time.
    pub(crate) fn reading(&self, ms: f64) -> f64 {
        let [.., before, last] = self.polls_ms[..] else { return ms };
        let later = || last + ((ms - last) / (last - before)).ceil() * (last - before);
        self.polls_ms.iter().copied().find(|poll| *poll >= ms).unwrap_or_else(later)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_at_the_next_poll() {
        let timer = Timer { metric: Metric::Process, polls_ms: vec![7.0, 15.0, 65.0] };
        let readings = [2.0, 7.0, 7.1, 66.0, 215.0].map(|ms| timer.reading(ms));
        assert_eq!(readings, [7.0, 7.0, 15.0, 115.0, 215.0]);
        let columns = ["process_ms_p95", "process_ms_mean", "total_ms_p95"];
        assert_eq!(columns.map(|column| timer.rounds(column)), [true, false, false]);
    }
}
