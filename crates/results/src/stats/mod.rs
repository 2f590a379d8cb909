//! Statistics of one metric. A handshake that did not finish is an infinite value:
//! it ranks above all others, and whatever depends on it is `None`.

mod confidence;
mod estimator;
mod moments;
mod recordings;
mod rounds;
mod sampling;

use confidence::Confidence;
pub(crate) use confidence::share_interval;
pub use estimator::Estimator;
use moments::Moments;
pub use recordings::{Recordings, Shifts};
pub use sampling::Sampling;
use serde::{Deserialize, Serialize};

use crate::Value;

/// The percentiles that a summary has, and the order of [`Statistics::estimates`].
const PERCENTILES: [f64; 5] = [0.25, 0.5, 0.75, 0.95, 0.99];
const ESTIMATES: usize = PERCENTILES.len() + 2;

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
    /// Of CPU times, each with the round that it was taken in.
    pub fn of_rounds(samples: &[(u32, f64)], confidence_level: f64) -> Self {
        let (rounds, times): (Vec<u32>, Vec<f64>) = samples.iter().copied().unzip();
        let cpu = [times.clone(), vec![0.0; times.len()]];
        Estimator::new(confidence_level, Sampling::default(), rounds, cpu).statistics(times)
    }

    /// With intervals for the chance in sampling alone.
    fn of_sorted(sorted: &[f64], confidence: &Confidence) -> Self {
        let at_rank = |rank: Option<usize>| rank.and_then(|rank| finite(*sorted.get(rank)?));
        let [p25, p50, p75, p95, p99] = std::array::from_fn(|index| {
            let (low, high) = confidence.ranks[index];
            let value = quantile(sorted, PERCENTILES[index]);
            Estimate { value, low: value.and(at_rank(low)), high: at_rank(high) }
        });
        let (mean, variance) = Moments::intervals(sorted, confidence.critical);
        Self {
            min: at_rank(Some(0)),
            max: at_rank(sorted.len().checked_sub(1)),
            p25,
            p50,
            p75,
            p95,
            p99,
            mean,
            stddev: variance.map(|variance| Some(variance.sqrt())),
        }
    }

    /// The statistics that have intervals, by name.
    pub fn estimates(&self) -> [(&'static str, Estimate); ESTIMATES] {
        let Self { p25, p50, p75, p95, p99, mean, stddev, .. } = *self;
        [
            ("p25", p25),
            ("p50", p50),
            ("p75", p75),
            ("p95", p95),
            ("p99", p99),
            ("mean", mean),
            ("stddev", stddev),
        ]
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

    fn estimates_mut(&mut self) -> [&mut Estimate; ESTIMATES] {
        let Self { p25, p50, p75, p95, p99, mean, stddev, .. } = self;
        [p25, p50, p75, p95, p99, mean, stddev]
    }
}

/// By linear interpolation, as NumPy and pandas do by default.
pub fn quantile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let position = sorted.len().checked_sub(1)? as f64 * fraction;
    let below = finite(sorted[position.floor() as usize])?;
    let above = finite(sorted[position.ceil() as usize])?;
    Some(below + (above - below) * position.fract())
}

/// For values that are never negative, whose bits rank as they do.
pub(crate) fn sort(values: &mut [f64]) {
    values.sort_unstable_by_key(|value| value.to_bits());
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// The least and the greatest of the finite values; both 0 if there are none.
fn extremes(values: &[f64]) -> [f64; 2] {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    [finite().reduce(f64::min), finite().reduce(f64::max)].map(Option::unwrap_or_default)
}

#[cfg(test)]
mod tests;

/// How many rounds a measurement is spread over, so that the drift between them can be estimated.
pub const ROUNDS: u32 = 10;
