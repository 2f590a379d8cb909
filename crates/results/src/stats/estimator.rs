//! Joins the three sources of uncertainty: sampling, the machine's drift, and the recordings.

use super::rounds::Rounds;
use super::{Confidence, ESTIMATES, Recordings, Sampling, Statistics};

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
        Self {
            sampling,
            confidence: Confidence::new(level, samples),
            total_cpu: rounds.spread(&total).margins,
            rounds,
            recordings,
        }
    }

    /// `values` are in the samples' order.
    pub fn statistics(&self, values: Vec<f64>) -> Statistics {
        if values.iter().all(|value| value.is_infinite()) {
            return Statistics::default();
        }
        let spread = self.rounds.spread(&values);
        let mut statistics = Statistics::of_sorted(&spread.sorted, &self.confidence);
        let drift = spread.cpu_margins(&self.total_cpu);
        drop(spread);
        self.sampling.withhold(&mut statistics, values.len());
        if self.sampling.cpu_share == 0.0 {
            return statistics;
        }
        let chance = self.recordings.as_ref().map(|each| each.margins(&values, &statistics));
        for (index, estimate) in statistics.estimates_mut().into_iter().enumerate() {
            // The variation between rounds holds the recordings' chance as well, so they do not add.
            let margins = chance.unwrap_or_default()[index].map(|margin| margin.max(drift[index]));
            *estimate = estimate.widened(margins.map(|margin| margin * self.sampling.cpu_share));
        }
        statistics
    }
}
