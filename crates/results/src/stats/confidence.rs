//! What a confidence level means for a given number of samples.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::{Estimate, PERCENTILES};

#[derive(Debug)]
pub(super) struct Confidence {
    /// For each percentile, the ranks in the sorted samples that bound it whatever their
    /// distribution; `None` where the samples are too few.
    pub(super) ranks: [(Option<usize>, Option<usize>); PERCENTILES.len()],
    pub(super) critical: Option<Critical>,
}

/// How many standard errors an interval reaches to each side.
#[derive(Debug, Clone, Copy)]
pub(super) struct Critical {
    /// Student's t, for a variance that is estimated from the same samples.
    pub(super) t: f64,
    /// The normal z, for a known variance.
    pub(super) z: f64,
}

impl Critical {
    pub(super) fn new(level: f64, samples: usize) -> Option<Self> {
        Some(Self { t: student_t(level, samples)?, z: normal_z(level) })
    }
}

impl Confidence {
    pub(super) fn new(level: f64, samples: usize) -> Self {
        let ranks = PERCENTILES.map(|fraction| ranks_around(fraction, samples, level));
        Self { ranks, critical: Critical::new(level, samples) }
    }
}

/// The ranks among `count` sorted values that bound the quantile at `fraction`.
pub(super) fn ranks_around(
    fraction: f64,
    count: usize,
    level: f64,
) -> (Option<usize>, Option<usize>) {
    let tail = (1.0 - level) / 2.0;
    let [low, high] = binomial_quantiles(count, fraction, [tail, 1.0 - tail]);
    (low.checked_sub(1), Some(high).filter(|high| *high < count))
}

/// A share in percent, with Wilson's score interval.
pub fn share_interval(part: u64, whole: u64, level: f64) -> Estimate {
    if whole == 0 {
        return Estimate::default();
    }
    let (part, whole, z) = (part.min(whole) as f64, whole as f64, normal_z(level));
    let reach = z * (part * (whole - part) / whole + z * z / 4.0).sqrt();
    let bound = |sign: f64| 100.0 * (part + z * z / 2.0 + sign * reach) / (whole + z * z);
    Estimate { value: Some(100.0 * part / whole), low: Some(bound(-1.0)), high: Some(bound(1.0)) }
}

fn normal_z(level: f64) -> f64 {
    Normal::standard().inverse_cdf((1.0 + level) / 2.0)
}

/// How many standard errors the interval of a mean of `count` values reaches to each side.
pub(super) fn student_t(level: f64, count: usize) -> Option<f64> {
    // Past this the library's inversion loses digits, and the series needs only two terms.
    const MANY: f64 = 1000.0;
    let (freedom, probability) = (count as f64 - 1.0, (1.0 + level) / 2.0);
    if freedom <= MANY {
        return Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(probability));
    }
    // Abramowitz and Stegun, 26.7.5.
    let z = normal_z(level);
    let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * freedom * freedom);
    Some(z + (z.powi(3) + z) / (4.0 * freedom) + second)
}

/// The least counts whose cumulative probabilities reach `targets`. It sums the terms around the
/// mean, because the usual continued fraction does not converge for millions of trials.
fn binomial_quantiles(trials: usize, chance: f64, targets: [f64; 2]) -> [usize; 2] {
    let mean = trials as f64 * chance;
    let reach = 9.0 * (mean * (1.0 - chance)).sqrt() + 9.0;
    let (first, last) = ((mean - reach).max(0.0) as usize, ((mean + reach) as usize).min(trials));
    let (mut term, mut sum) = (1.0, 0.0);
    let mut cumulative = Vec::new();
    for count in first..=last {
        sum += term;
        cumulative.push(sum);
        term *= (trials - count) as f64 / (count + 1) as f64 * chance / (1.0 - chance);
    }
    targets.map(|target| first + cumulative.partition_point(|partial| *partial < target * sum))
}
