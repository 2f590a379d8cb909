//! Statistics with their intervals.

use serde::{Deserialize, Serialize};

use crate::Value;

/// The percentiles that a summary has, and the order of [`Statistics::estimates`].
pub(super) const PERCENTILES: [f64; 5] = [0.25, 0.5, 0.75, 0.95, 0.99];
pub(super) const ESTIMATES: usize = PERCENTILES.len() + 2;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub min: Option<f64>,
    pub p25: Estimate,
    pub p50: Estimate,
    pub p75: Estimate,
    pub p95: Estimate,
    pub p99: Estimate,
    pub max: Option<f64>,
    pub mean: Estimate,
    pub stddev: Estimate,
}

/// A statistic and its confidence interval. A bound that the samples cannot give is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    /// Adds an independent uncertainty below and above. An infinite one leaves no bound.
    pub fn widened(self, [below, above]: [f64; 2]) -> Self {
        let Some(value) = self.value else { return self };
        let widen = |bound: Option<f64>, margin: f64, sign: f64| match margin > 0.0 {
            true => finite(value + sign * (bound? - value).hypot(margin)).map(|ms| ms.max(0.0)),
            false => bound,
        };
        Self { low: widen(self.low, below, -1.0), high: widen(self.high, above, 1.0), ..self }
    }

    pub fn is_bounded(&self) -> bool {
        self.low.is_some() && self.high.is_some()
    }

    pub(crate) fn map(self, convert: impl Fn(f64) -> Option<f64>) -> Self {
        let [value, low, high] = [self.value, self.low, self.high].map(|each| convert(each?));
        Self { value, low, high }
    }

    /// How far the interval reaches below and above; infinite where it has no bound.
    pub fn margins(&self) -> [f64; 2] {
        [self.low, self.high].map(|bound| {
            bound.zip(self.value).map_or(f64::INFINITY, |(bound, value)| (bound - value).abs())
        })
    }
}

impl Statistics {
    /// The statistics that have intervals, by name.
    pub fn estimates(&self) -> [(&'static str, Estimate); ESTIMATES] {
        let Self { p25, p50, p75, p95, p99, mean, stddev, .. } = *self;
        let (names, values) = (
            ["p25", "p50", "p75", "p95", "p99", "mean", "stddev"],
            [p25, p50, p75, p95, p99, mean, stddev],
        );
        std::array::from_fn(|index| (names[index], values[index]))
    }

    /// As the columns `<prefix>_<statistic>`, with `_low` and `_high` for intervals.
    pub(crate) fn columns(&self, prefix: &str) -> Vec<(String, Value)> {
        let column = |name: &str, number| (format!("{prefix}_{name}"), Value::rounded(number));
        let mut columns = vec![column("min", self.min)];
        for (name, Estimate { value, low, high }) in self.estimates() {
            columns.extend((name == "mean").then(|| column("max", self.max)));
            columns.extend([
                column(name, value),
                column(&format!("{name}_low"), low),
                column(&format!("{name}_high"), high),
            ]);
        }
        columns
    }

    pub(super) fn estimates_mut(&mut self) -> [&mut Estimate; ESTIMATES] {
        let Self { p25, p50, p75, p95, p99, mean, stddev, .. } = self;
        [p25, p50, p75, p95, p99, mean, stddev]
    }
}

pub(super) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// The least and the greatest of the finite values; both 0 if there are none.
pub(super) fn extremes(values: &[f64]) -> [f64; 2] {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    [finite().reduce(f64::min), finite().reduce(f64::max)].map(Option::unwrap_or_default)
}
