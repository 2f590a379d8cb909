//! The uncertainty that comes from the machine's drift: how much a statistic varies between rounds.

use super::confidence::student_t;
use super::{ESTIMATES, Moments, percentiles};

/// Which round of interleaving each sample's compute time was taken in.
#[derive(Debug)]
pub(super) struct Rounds {
    of_sample: Vec<u32>,
    sizes: Vec<usize>,
    level: f64,
}

/// One column's values, in no order, and the margin that its rounds put on each estimate.
pub(super) struct Spread {
    pub(super) values: Vec<f64>,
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
        let mut ends = Vec::from_iter(
            self.sizes.iter().scan(0, |start, size| Some(std::mem::replace(start, *start + size))),
        );
        let mut by_round = vec![0.0; self.of_sample.len()];
        for (value, round) in values.iter().zip(&self.of_sample) {
            let end = &mut ends[*round as usize];
            by_round[*end] = *value;
            *end += 1;
        }
        let rounds = ends.iter().zip(&self.sizes).filter(|(_, size)| **size > 0);
        let per_round =
            Vec::from_iter(rounds.map(|(end, size)| estimates(&mut by_round[end - size..*end])));
        let t = student_t(self.level, per_round.len());
        let margins = std::array::from_fn(|index| {
            let values: Option<Vec<f64>> = per_round.iter().map(|round| round[index]).collect();
            let error = values.and_then(|values| Moments::of(&values).error_of_mean());
            error.zip(t).map_or(f64::INFINITY, |(error, t)| error * t)
        });
        Spread { values: by_round, margins }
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
    let moments = Moments::of(values);
    let [p25, p50, p75, p95, p99] = percentiles(values, &[]);
    [p25, p50, p75, p95, p99, moments.mean, moments.variance.map(f64::sqrt)]
}
