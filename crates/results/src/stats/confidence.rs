//! What a confidence level means for a given number of samples.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::PERCENTILES;

#[derive(Debug)]
pub(crate) struct Confidence {
    /// For each percentile, the places in the sorted samples that bound it whatever their
    /// distribution; `None` where the samples are too few.
    pub(super) ranks: [(Option<usize>, Option<usize>); PERCENTILES.len()],
    pub(super) t: Option<f64>,
}

impl Confidence {
    pub(crate) fn new(level: f64, samples: usize) -> Self {
        let tail = (1.0 - level) / 2.0;
        let ranks = PERCENTILES.map(|fraction| {
            let [low, high] = binomial_quantiles(samples, fraction, [tail, 1.0 - tail]);
            (low.checked_sub(1), Some(high).filter(|high| *high < samples))
        });
        Self { ranks, t: student_t(level, samples) }
    }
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
    let z = Normal::standard().inverse_cdf(probability);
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
