//! Repeats a run many times on a known population of recordings, and counts how often each
//! interval covers the truth. The benchmark `coverage` uses this too.

use pqshake_link::Seed;
use pqshake_model::{Cell, Loss, Metric, Nanos, Network, Percent, Side, TlsSetup, Transcript};
use pqshake_results::{Estimator, Sampling, Statistics};
use rayon::prelude::*;

pub struct Population<'a> {
    cell: Cell,
    transcripts: &'a [Transcript],
    metric: Metric,
    truth: Statistics,
}

/// Of one statistic, over all trials.
#[derive(Debug, Clone, Copy)]
pub struct Tally {
    pub statistic: &'static str,
    /// The trials that gave it a bound, on either side.
    pub printed: usize,
    /// Those that gave it both.
    pub bounded: usize,
    pub covered: usize,
}

pub fn network(loss_percent: f64) -> Network {
    Network {
        rtt: Nanos::millis(50),
        loss: Loss::Random(Percent(loss_percent)),
        ..Network::ideal()
    }
}

impl<'a> Population<'a> {
    /// The truth is that of so many `samples` of all the transcripts.
    pub fn new(
        transcripts: &'a [Transcript],
        network: Network,
        metric: Metric,
        samples: u64,
    ) -> Self {
        let cell = Cell::new(TlsSetup::new("", ""), network);
        let mut population = Self { cell, transcripts, metric, truth: Statistics::default() };
        let times = population.times(&Vec::from_iter(transcripts), samples, u64::MAX);
        // The rare handshake that times out would leave no mean to aim at.
        let finished: Vec<_> =
            times.into_iter().filter(|ms| ms.is_finite()).map(|ms| (0, ms)).collect();
        population.truth = Statistics::of_rounds(&finished, 0.95);
        population
    }

    pub fn coverage(&self, samples: u64, recordings: usize, trials: u64) -> Vec<Tally> {
        let runs: Vec<Statistics> =
            (0..trials).into_par_iter().map(|seed| self.run(samples, recordings, seed)).collect();
        let tally = |(index, (statistic, truth)): (usize, (_, pqshake_results::Estimate))| {
            let all = runs.iter().map(|run| run.estimates()[index].1);
            let printed = all.filter(|each| each.low.is_some() || each.high.is_some());
            let truth = truth.value.unwrap_or(f64::NAN);
            let covered = printed.clone().filter(|each| {
                each.low.is_none_or(|low| low <= truth)
                    && each.high.is_none_or(|high| high >= truth)
            });
            Tally {
                statistic,
                bounded: printed.clone().filter(|each| each.is_bounded()).count(),
                covered: covered.count(),
                printed: printed.count(),
            }
        };
        self.truth.estimates().into_iter().enumerate().map(tally).collect()
    }

    fn run(&self, samples: u64, recordings: usize, seed: u64) -> Statistics {
        let mut random = Seed::of_cell(seed, &self.cell).rng();
        let mut draw =
            |_| &self.transcripts[(random.fraction() * self.transcripts.len() as f64) as usize];
        let drawn: Vec<&Transcript> = (0..recordings).map(&mut draw).collect();
        let played = || (0..samples as usize).map(|index| index % recordings);
        let cpu = Side::BOTH
            .map(|side| played().map(|index| drawn[index].compute(side).as_ms()).collect());
        let rounds = played().map(|index| index as u32 % 10).collect();
        let sampling = Sampling {
            recordings: Some(recordings),
            loss: self.cell.network.loss,
            ..Sampling::default()
        };
        Estimator::new(0.95, sampling, rounds, cpu).statistics(self.times(&drawn, samples, seed))
    }

    fn times(&self, transcripts: &[&Transcript], samples: u64, seed: u64) -> Vec<f64> {
        let cell_seed = Seed::of_cell(seed, &self.cell);
        let time = |index: u64| {
            let transcript = transcripts[index as usize % transcripts.len()];
            let sample = pqshake_sim::simulate(&self.cell, transcript, cell_seed, index, None);
            sample.time(self.metric).map_or(f64::INFINITY, |time| time.as_ms())
        };
        (0..samples).into_par_iter().map(time).collect()
    }
}
