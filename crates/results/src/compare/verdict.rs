//! What one row of a comparison shows, and whether a gate lets it pass.

use pqshake_model::{Metric, Percent};

use super::Subject;
use crate::{Change, Estimate};

/// Where the first run had no failure, a share above this percentage does not pass even if it may
/// be chance.
const MAX_NEW_FAILURES: f64 = 1.0;

#[derive(Debug, Clone)]
pub struct Compared {
    pub subjects: [Subject; 2],
    /// `None` unless the row is a cell.
    pub metric: Option<Metric>,
    /// In microseconds for an operation, and otherwise in milliseconds.
    pub estimates: [Estimate; 2],
    /// The percentage of handshakes that did not finish.
    pub failures: [Estimate; 2],
    pub is_classical: bool,
    /// Whether the two are the very same samples, which need no interval to be called the same.
    pub is_identical: bool,
    pub basis: Basis,
}

/// What a row is judged by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Basis {
    /// Its own times.
    Absolute,
    /// Its ratio to its baseline, whose estimates these are.
    Relative([Estimate; 2]),
    /// It is a baseline, by which the others are judged.
    Baseline,
    /// It was to be judged by its baseline, and the two runs have none in common.
    NoBaseline,
}

pqshake_model::keywords! {
    Verdict, "verdict" {
        Same = "same",
        Slower = "slower",
        Faster = "faster",
        Unknown = "unknown",
    }
}

pqshake_model::keywords! {
    Gate, "gate" {
        Pass = "pass",
        Slower = "slower",
        MoreFailures = "more-failures",
        CannotTell = "cannot-tell",
    }
}

impl Compared {
    pub fn change(&self) -> Option<Change> {
        Change::between(self.estimates[0], self.estimates[1])
    }

    /// How the ratio to the baseline changed, all in percent.
    pub fn relative_change(&self) -> Option<Change> {
        let Basis::Relative(baselines) = self.basis else { return None };
        let log = |estimate: Estimate| estimate.map(|time| (time > 0.0).then(|| time.ln()));
        let ([a, b], [a_baseline, b_baseline]) = (self.estimates.map(log), baselines.map(log));
        let change = Change::of_sums(&[a, b_baseline], &[b, a_baseline])?;
        let percent = |log: f64| 100.0 * log.exp_m1();
        let difference = percent(change.difference);
        let (low, high) = (change.low.map(percent), change.high.map(percent));
        Some(Change { difference, low, high, percent: Some(difference) })
    }

    pub fn verdict(&self) -> Verdict {
        let has_value = self.estimates.map(|estimate| estimate.value.is_some());
        match self.judged_change() {
            _ if self.is_identical => Verdict::Same,
            Some(change) if change.is_detectable() && change.difference > 0.0 => Verdict::Slower,
            Some(change) if change.is_detectable() => Verdict::Faster,
            Some(change) if change.is_bounded() => Verdict::Same,
            None if has_value == [true; 2] && self.basis == Basis::Baseline => Verdict::Same,
            // A statistic that handshakes failed to reach is slower than any that they did.
            None if has_value == [true, false] && self.fails_more_in(1) => Verdict::Slower,
            None if has_value == [false, true] && self.fails_more_in(0) => Verdict::Faster,
            _ => Verdict::Unknown,
        }
    }

    /// Whether detectably more handshakes fail on that side, or all do there and not on the other.
    pub fn fails_more_in(&self, side: usize) -> bool {
        let [own, other] = [self.failures[side], self.failures[1 - side]];
        (own.value == Some(100.0) && other.value < own.value)
            || Change::between(other, own).is_some_and(|change| change.low > Some(0.0))
    }

    /// A row passes only on evidence.
    pub fn gate(&self, threshold: Percent) -> Gate {
        let [before, after] = self.failures.map(|share| share.value);
        let is_within = |change: Change| {
            change.percent.map_or(change.difference <= 0.0, |percent| percent <= threshold.0)
        };
        match (self.verdict(), self.judged_change()) {
            _ if self.fails_more_in(1) => Gate::MoreFailures,
            (Verdict::Slower, Some(change)) if !is_within(change) => Gate::Slower,
            _ if before == Some(0.0) && after > Some(MAX_NEW_FAILURES) => Gate::CannotTell,
            (_, Some(change)) if is_within(change) && change.high.is_some() => Gate::Pass,
            (Verdict::Same | Verdict::Faster, None) => Gate::Pass,
            _ if self.is_identical => Gate::Pass,
            _ => Gate::CannotTell,
        }
    }

    /// The slowest that its interval allows, in percent.
    pub fn worst_percent(&self) -> Option<f64> {
        let high = self.judged_change().filter(|_| !self.is_identical)?.high?;
        match self.basis {
            Basis::Absolute => Some(100.0 * high / self.estimates[0].value.filter(|a| *a > 0.0)?),
            _ => Some(high),
        }
    }

    pub fn judged_change(&self) -> Option<Change> {
        if self.basis == Basis::Absolute { self.change() } else { self.relative_change() }
    }
}
