//! The mean and the variance, with intervals that allow for a long tail.

use super::confidence::Critical;
use super::{Estimate, finite};

/// How much further from the mean than any sample a value may lie that has not been seen. The
/// variance needs this allowance, since a few of the largest values make up most of it.
const UNSEEN_REACH: f64 = 2.0;

pub(super) struct Moments {
    count: f64,
    pub(super) mean: Option<f64>,
    /// The sample variance, with `n - 1` in the denominator.
    pub(super) variance: Option<f64>,
    /// How far the least and the greatest value lie from the mean.
    reach: [f64; 2],
}

impl Moments {
    pub(super) fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len() as f64;
        // Summing offsets keeps the mean of equal values exact.
        let origin = values.clone().next().unwrap_or_default();
        let mean = origin + values.clone().map(|value| value - origin).sum::<f64>() / count;
        let (mut squares, mut reach) = (0.0, [0.0_f64; 2]);
        for value in values {
            squares += (value - mean) * (value - mean);
            reach = [reach[0].max(mean - value), reach[1].max(value - mean)];
        }
        let variance = finite(mean).and(finite(squares / (count - 1.0)));
        Self { count, mean: finite(mean), variance, reach }
    }

    /// Those of the mean and of the variance. The variance is the mean of the squared deviations.
    pub(super) fn intervals(values: &[f64], critical: Option<Critical>) -> (Estimate, Estimate) {
        let moments = Self::of(values.iter().copied());
        let Some(mean) = moments.mean else { return Default::default() };
        let mut squares = Self::of(values.iter().map(|value| (value - mean).powi(2)));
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
