//! Statistics of one metric. A handshake that did not finish is an infinite value:
//! it ranks above all others, and whatever depends on it is `None`.

mod confidence;
mod rounds;

use serde::{Deserialize, Serialize};

use crate::Value;
pub(crate) use confidence::Confidence;
pub(crate) use rounds::Rounds;

/// The percentiles that a summary has, and the order of [`Statistics::estimates`].
const PERCENTILES: [f64; 5] = [0.25, 0.5, 0.75, 0.95, 0.99];
const ESTIMATES: usize = PERCENTILES.len() + 2;
pub(crate) type Margins = [f64; ESTIMATES];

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

impl Statistics {
    /// Of CPU times, each with the round that it was taken in.
    pub fn of_rounds(samples: &[(u32, f64)], confidence_level: f64) -> Self {
        let (rounds, times): (Vec<u32>, Vec<f64>) = samples.iter().copied().unzip();
        let spread = Rounds::new(rounds, confidence_level).spread(times);
        let mut statistics =
            Self::of_sorted(&spread.sorted, &Confidence::new(confidence_level, samples.len()));
        statistics.widen(spread.cpu_margins(&spread.margins));
        statistics
    }

    /// With intervals for the chance in sampling alone.
    pub(crate) fn of_sorted(sorted: &[f64], confidence: &Confidence) -> Self {
        let at_rank = |rank: Option<usize>| rank.and_then(|rank| finite(*sorted.get(rank)?));
        let [p25, p50, p75, p95, p99] = std::array::from_fn(|index| {
            let (low, high) = confidence.ranks[index];
            let value = quantile(sorted, PERCENTILES[index]);
            Estimate { value, low: value.and(at_rank(low)), high: at_rank(high) }
        });
        let moments = Moments::of(sorted);
        let around = |value: Option<f64>, error: Option<f64>| {
            let margin = error.zip(confidence.t).map(|(error, t)| error * t);
            let bound = |sign: f64| Some((value? + sign * margin?).max(0.0));
            Estimate { value, low: bound(-1.0), high: bound(1.0) }
        };
        Self {
            min: at_rank(Some(0)),
            max: at_rank(sorted.len().checked_sub(1)),
            p25,
            p50,
            p75,
            p95,
            p99,
            mean: around(moments.mean, moments.error_of_mean()),
            stddev: around(moments.stddev, moments.error_of_stddev()),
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

    /// Adds an independent uncertainty to each of [`Self::estimates`].
    pub(crate) fn widen(&mut self, margins: [f64; ESTIMATES]) {
        let Self { p25, p50, p75, p95, p99, mean, stddev, .. } = self;
        for (estimate, margin) in [p25, p50, p75, p95, p99, mean, stddev].into_iter().zip(margins) {
            let Some(value) = estimate.value.filter(|_| margin > 0.0) else { continue };
            estimate.low = estimate.low.map(|low| (value - (value - low).hypot(margin)).max(0.0));
            estimate.high = estimate.high.map(|high| value + (high - value).hypot(margin));
        }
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

struct Moments {
    count: f64,
    mean: Option<f64>,
    /// With `n - 1` in the denominator.
    stddev: Option<f64>,
    fourth: f64,
}

impl Moments {
    fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        // Summing offsets keeps the mean of equal values exact.
        let origin = values.first().copied().unwrap_or_default();
        let mean = origin + values.iter().map(|value| value - origin).sum::<f64>() / count;
        let (second, fourth) = values.iter().fold((0.0, 0.0), |(second, fourth), value| {
            let square = (value - mean) * (value - mean);
            (second + square, fourth + square * square)
        });
        let stddev = finite(mean).and(finite((second / (count - 1.0)).sqrt()));
        Self { count, mean: finite(mean), stddev, fourth: fourth / count }
    }

    fn error_of_mean(&self) -> Option<f64> {
        Some(self.stddev? / self.count.sqrt())
    }

    /// By the delta method, which unlike the chi-squared interval allows for a heavy tail.
    fn error_of_stddev(&self) -> Option<f64> {
        let (stddev, n) = (self.stddev?, self.count);
        let variance_of_variance = (self.fourth - stddev.powi(4) * (n - 3.0) / (n - 1.0)) / n;
        Some(if stddev > 0.0 { variance_of_variance.max(0.0).sqrt() / (2.0 * stddev) } else { 0.0 })
    }
}

#[cfg(test)]
mod tests;
