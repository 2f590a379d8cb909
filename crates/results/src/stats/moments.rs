//! The mean and the variance, with intervals that allow for a long tail.

use super::confidence::Critical;
use super::{Estimate, finite};

/// How much further from the mean than any sample a value may lie that has not been seen. The
/// variance needs this allowance, since a few of the largest values make up most of it.
const UNSEEN_REACH: f64 = 2.0;

const LANES: usize = 8;

pub(super) struct Moments {
    count: f64,
    pub(super) mean: Option<f64>,
    /// The sample variance, with `n - 1` in the denominator.
    pub(super) variance: Option<f64>,
    /// How far the least and the greatest value lie from the mean.
    reach: [f64; 2],
}

impl Moments {
    pub(super) fn of(values: &[f64]) -> Self {
        Self::of_mapped(values, |value| value)
    }

    fn of_mapped(values: &[f64], map: impl Fn(f64) -> f64) -> Self {
        let count = values.len() as f64;
        // Summing offsets keeps the mean of equal values exact.
        let origin = values.first().copied().map(&map).unwrap_or_default();
        let offsets = fold_in_lanes(values, 0.0, |sum, value| sum + (map(value) - origin));
        let mean = origin + offsets.iter().sum::<f64>() / count;
        if !mean.is_finite() {
            return Self { count, mean: None, variance: None, reach: [0.0; 2] };
        }
        let squares = fold_in_lanes(values, 0.0, |sum, value| sum + (map(value) - mean).powi(2));
        let variance = finite(squares.iter().sum::<f64>() / (count - 1.0));
        let reach = [-1.0, 1.0].map(|sign| {
            let further = |most: f64, value: f64| {
                let distance = sign * (map(value) - mean);
                if distance > most { distance } else { most }
            };
            fold_in_lanes(values, 0.0, further).into_iter().fold(0.0, f64::max)
        });
        Self { count, mean: Some(mean), variance, reach }
    }

    /// Those of the mean and of the variance. The variance is the mean of the squared deviations.
    pub(super) fn intervals(values: &[f64], critical: Option<Critical>) -> (Estimate, Estimate) {
        let moments = Self::of(values);
        let Some(mean) = moments.mean else { return Default::default() };
        let mut squares = Self::of_mapped(values, |value| (value - mean).powi(2));
        squares.reach[1] *= UNSEEN_REACH.powi(2);
        (moments.around(moments.mean, critical), squares.around(moments.variance, critical))
    }

    /// The mean's interval, if a value that was not seen may lie so much past the extreme ones.
    pub(super) fn mean_reaching(mut self, further: f64, critical: Option<Critical>) -> Estimate {
        self.reach = self.reach.map(|reach| reach + further);
        self.around(self.mean, critical)
    }

    pub(super) fn error_of_mean(&self) -> Option<f64> {
        Some((self.variance? / self.count).sqrt())
    }

    /// A score interval. If the true mean is higher, the samples had too few of the largest values,
    /// and so too small a variance as well. Each bound therefore uses the variance that would go
    /// with it. For counts of rare events this is Wilson's interval, and with many samples Student's.
    fn around(&self, value: Option<f64>, critical: Option<Critical>) -> Estimate {
        let bound = |reach: f64, sign: f64| {
            let Critical { t, z } = critical?;
            let skew = z * z * reach / (2.0 * self.count);
            Some((value? + sign * (skew + skew.hypot(t * self.error_of_mean()?))).max(0.0))
        };
        Estimate { value, low: bound(self.reach[0], -1.0), high: bound(self.reach[1], 1.0) }
    }
}

/// Several running results, since a single one would make each step wait for the last.
fn fold_in_lanes(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    let (mut lanes, (rows, rest)) = ([start; LANES], values.as_chunks::<LANES>());
    for row in rows {
        lanes = std::array::from_fn(|lane| step(lanes[lane], row[lane]));
    }
    lanes[0] = rest.iter().copied().fold(lanes[0], step);
    lanes
}
