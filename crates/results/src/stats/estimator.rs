//! Joins the three sources of uncertainty: sampling, the machine's drift, and the recordings.

use super::rounds::Rounds;
use super::{
    Confidence, ESTIMATES, Estimate, Moments, Recordings, Sampling, Statistics, finite, percentiles,
};

/// Gives the statistics of any column of one set of samples.
#[derive(Debug)]
pub struct Estimator {
    sampling: Sampling,
    confidence: Confidence,
    rounds: Rounds,
    /// The margins that the rounds put on the statistics of the total CPU time.
    total_cpu: [f64; ESTIMATES],
    /// `None` if no recording is played twice, so that sampling covers their chance too.
    recordings: Option<Recordings>,
}

impl Estimator {
    /// `rounds` and each side's `cpu` have a value for each sample, in the samples' order.
    pub fn new(level: f64, sampling: Sampling, rounds: Vec<u32>, cpu: [Vec<f64>; 2]) -> Self {
        let (samples, [mut total, server]) = (rounds.len(), cpu);
        let recordings = sampling.recordings.filter(|count| (1..samples).contains(count));
        let recordings = recordings.map(|count| Recordings::new(count, level, [&total, &server]));
        total.iter_mut().zip(server).for_each(|(total, server)| *total += server);
        let rounds = Rounds::new(rounds, level);
        let (confidence, total_cpu) =
            (Confidence::new(level, samples), rounds.spread(&total).margins);
        Self { sampling, confidence, total_cpu, rounds, recordings }
    }

    /// `values` are in the samples' order.
    pub fn statistics(&self, values: Vec<f64>) -> Statistics {
        if values.iter().all(|value| value.is_infinite()) {
            return Statistics::default();
        }
        let mut spread = self.rounds.spread(&values);
        let mut statistics = Statistics::of(&mut spread.values, &self.confidence);
        let drift = spread.cpu_margins(&self.total_cpu);
        self.sampling.withhold(&mut statistics, values.len());
        if self.sampling.cpu_share == 0.0 {
            return statistics;
        }
        let chance = self
            .recordings
            .as_ref()
            .map(|each| each.margins(&values, &statistics, &mut spread.values));
        for (index, estimate) in statistics.estimates_mut().into_iter().enumerate() {
            // The variation between rounds holds the recordings' chance as well, so they do not add.
            let margins = chance.unwrap_or_default()[index].map(|margin| margin.max(drift[index]));
            *estimate = estimate.widened(margins.map(|margin| margin * self.sampling.cpu_share));
        }
        statistics
    }
}

impl Statistics {
    /// The statistics of CPU times, each with the round that it was taken in.
    pub fn of_rounds(samples: &[(u32, f64)], confidence_level: f64) -> Self {
        let (rounds, times): (Vec<u32>, Vec<f64>) = samples.iter().copied().unzip();
        let cpu = [times.clone(), vec![0.0; times.len()]];
        Estimator::new(confidence_level, Sampling::default(), rounds, cpu).statistics(times)
    }

    /// The intervals cover only the chance in sampling.
    pub(super) fn of(values: &mut [f64], confidence: &Confidence) -> Self {
        let (mean, variance) = Moments::intervals(values, confidence.critical);
        let last = values.len().checked_sub(1);
        let bounds = confidence.ranks.iter().flat_map(|(low, high)| [*low, *high]);
        let ranks = Vec::from_iter(bounds.chain([Some(0), last]).flatten());
        let percentiles = percentiles(values, &ranks);
        let at_rank = |rank: Option<usize>| rank.and_then(|rank| finite(*values.get(rank)?));
        let [p25, p50, p75, p95, p99] = std::array::from_fn(|index| {
            let ((low, high), value) = (confidence.ranks[index], percentiles[index]);
            Estimate { value, low: value.and(at_rank(low)), high: at_rank(high) }
        });
        let (min, max) = (at_rank(Some(0)), at_rank(last));
        let stddev = variance.map(|variance| Some(variance.sqrt()));
        Self { min, max, p25, p50, p75, p95, p99, mean, stddev }
    }
}
