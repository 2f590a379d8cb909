//! The uncertainty that comes from the machine's drift: how much a statistic varies between rounds.

use super::confidence::student_t;
use super::{ESTIMATES, Moments, PERCENTILES, quantile, sort};

/// Which round of interleaving each sample's compute time was taken in.
#[derive(Debug)]
pub(super) struct Rounds {
    of_sample: Vec<u32>,
    sizes: Vec<usize>,
    level: f64,
}

/// One column's values, sorted, and the margin that its rounds put on each estimate.
pub(super) struct Spread {
    pub(super) sorted: Vec<f64>,
    /// Infinite where some round's statistic depends on a failure.
    pub(super) margins: [f64; ESTIMATES],
}

impl Rounds {
    pub(super) fn new(of_sample: Vec<u32>, level: f64) -> Self {
        let mut sizes = vec![0; of_sample.iter().max().map_or(0, |last| *last as usize + 1)];
        for round in &of_sample {
            sizes[*round as usize] += 1;
        }
        Self { of_sample, sizes, level }
    }

    pub(super) fn spread(&self, values: &[f64]) -> Spread {
        let mut rounds: Vec<Vec<f64>> =
            self.sizes.iter().map(|size| Vec::with_capacity(*size)).collect();
        for (value, round) in values.iter().zip(&self.of_sample) {
            rounds[*round as usize].push(*value);
        }
        rounds.retain(|round| !round.is_empty());
        let per_round: Vec<[Option<f64>; ESTIMATES]> =
            rounds.iter_mut().map(|round| estimates(round)).collect();
        let t = student_t(self.level, rounds.len());
        let margins = std::array::from_fn(|index| {
            let values: Option<Vec<f64>> = per_round.iter().map(|round| round[index]).collect();
            let error =
                values.and_then(|values| Moments::of(values.iter().copied()).error_of_mean());
            error.zip(t).map_or(f64::INFINITY, |(error, t)| error * t)
        });
        let mut sorted = Vec::with_capacity(values.len());
        sorted.extend(rounds.into_iter().flatten());
        // The stable sort merges the sorted rounds instead of starting over.
        sorted.sort_by_key(|value| value.to_bits());
        Spread { sorted, margins }
    }
}

impl Spread {
    /// The CPU's share of each interval. This column's variation between rounds also holds the
    /// network's chance, and that of the total CPU time also holds work off the critical path.
    /// So each is an upper bound, and the smaller one is taken.
    pub(super) fn cpu_margins(&self, total_cpu: &[f64; ESTIMATES]) -> [f64; ESTIMATES] {
        let least = |index: usize| self.margins[index].min(total_cpu[index]);
        std::array::from_fn(|index| {
            Some(least(index)).filter(|margin| margin.is_finite()).unwrap_or(0.0)
        })
    }
}

fn estimates(values: &mut [f64]) -> [Option<f64>; ESTIMATES] {
    sort(values);
    let [p25, p50, p75, p95, p99] = PERCENTILES.map(|fraction| quantile(values, fraction));
    let moments = Moments::of(values.iter().copied());
    [p25, p50, p75, p95, p99, moments.mean, moments.variance.map(f64::sqrt)]
}
