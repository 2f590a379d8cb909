//! One distribution of times over all the networks, and over full and resumed handshakes.

use pqshake_link::Luck;
use pqshake_model::{Cell, Metric, Recording, Sample, Side};
use pqshake_results::{Estimate, Recordings, Statistics};

/// As many as a `run` has in a cell. A small share still gets a fiftieth of them.
const SAMPLES: f64 = 10_000.0;
const CONFIDENCE: f64 = 0.95;
/// How many standard errors an interval at that level reaches.
const Z: f64 = 1.96;

#[derive(Debug, Clone, Default)]
pub(crate) struct Blend {
    times: Distribution,
    /// The same, with compute times as short and as long as the recordings allow.
    shifted: [Distribution; 2],
    /// The margins of the median compute time, which hold the machine's drift between rounds.
    drift: [f64; 2],
    /// How many samples of equal weight would say as much.
    effective_samples: f64,
    pub(crate) server_cpu_ms: f64,
}

/// Each time with its share of handshakes; once accumulated, with the share that is no slower.
#[derive(Debug, Clone, Default)]
struct Distribution(Vec<(f64, f64)>);

impl Blend {
    /// The weights add up to 1.
    pub(crate) fn of(parts: &[(Cell, &Recording, f64)], metric: Metric, seed: u64) -> Self {
        let (mut blend, mut squares) = (Self::default(), 0.0);
        for (cell, recording, weight) in parts.iter().filter(|(.., weight)| *weight > 0.0) {
            let (count, luck) = ((SAMPLES * weight.max(0.02)) as u64, Luck::of_cell(seed, cell));
            let simulate = |index| {
                pqshake_sim::simulate(cell, recording.transcript_for(index), luck, index, None)
            };
            let time =
                |sample: Sample| sample.time(metric).map_or(f64::INFINITY, |time| time.as_ms());
            let times: Vec<f64> = (0..count).map(simulate).map(time).collect();
            blend.add(cell, recording, &times, *weight);
            squares += weight * weight / count as f64;
        }
        blend.times.accumulate();
        blend.shifted.iter_mut().for_each(Distribution::accumulate);
        Self { effective_samples: 1.0 / squares, ..blend }
    }

    /// With its interval for the network's chance and the recordings'. A tail of few recordings has
    /// a bound all the same, from the range of their compute times.
    pub(crate) fn percentile(&self, percent: f64) -> Estimate {
        let fraction = percent / 100.0;
        let margin = Z * (fraction * (1.0 - fraction) / self.effective_samples).sqrt();
        let [value, low, high] = [0.0, -margin, margin].map(|by| self.times.at(fraction + by));
        let margins = [0, 1].map(|direction| {
            let moved = self.shifted[direction].at(fraction).zip(value);
            moved.map_or(0.0, |(moved, value)| (moved - value).abs()).max(self.drift[direction])
        });
        Estimate { value, low, high }.widened(margins)
    }

    fn add(&mut self, cell: &Cell, recording: &Recording, times: &[f64], weight: f64) {
        let (transcripts, each) = (&recording.transcripts, weight / times.len() as f64);
        let [client, server] = Side::BOTH.map(|side| {
            let scaled =
                transcripts.iter().map(|each| cell.cpu_scale[side] * each.compute(side).as_ms());
            scaled.collect::<Vec<f64>>()
        });
        self.server_cpu_ms += weight * server.iter().sum::<f64>() / server.len() as f64;
        self.times.0.extend(times.iter().map(|ms| (*ms, each)));

        let shifts =
            Recordings::new(transcripts.len(), CONFIDENCE, [&client, &server]).shifts(times);
        for (direction, shifted) in self.shifted.iter_mut().enumerate() {
            shifted.0.extend(
                times.iter().zip(shifts.cycle()).map(|(ms, by)| (ms + by[direction], each)),
            );
        }
        let totals = transcripts.iter().zip(client.iter().zip(&server));
        let totals: Vec<_> =
            totals.map(|(each, (client, server))| (each.round, client + server)).collect();
        let margins = Statistics::of_rounds(&totals, CONFIDENCE).p50.margins();
        for (drift, margin) in self.drift.iter_mut().zip(margins) {
            *drift += if margin.is_finite() { weight * margin } else { 0.0 };
        }
    }
}

impl Distribution {
    fn accumulate(&mut self) {
        self.0.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut so_far = 0.0;
        for (_, share) in &mut self.0 {
            so_far += *share;
            *share = so_far;
        }
    }

    fn at(&self, share: f64) -> Option<f64> {
        let (ms, _) = self.0.get(self.0.partition_point(|(_, so_far)| *so_far < share))?;
        Some(*ms).filter(|ms| ms.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use pqshake_model::{Nanos, Network};

    use super::*;

    #[test]
    fn the_interval_is_that_of_the_recordings_however_many_samples_play_them() {
        let json = include_str!("../../../tests/data/format-1/transcripts/00000.json");
        let mut recording: Recording = serde_json::from_str(json).unwrap();
        let mut first = recording.transcripts[0].clone();
        let steps = &mut first.steps;
        steps
            .client
            .iter_mut()
            .chain(&mut steps.server)
            .for_each(|step| step.compute = Nanos::ZERO);
        let taking = |ms| {
            let mut transcript = first.clone();
            transcript.steps.client[0].compute = Nanos::millis(ms);
            transcript
        };
        recording.transcripts = (1..=25).map(taking).collect();
        let cell = Cell::new(recording.setup.clone(), Network::ideal());
        let median = Blend::of(&[(cell, &recording, 1.0)], Metric::Total, 1).percentile(50.0);
        // The 8th and the 18th of 25 values bound their median.
        assert_eq!([median.low, median.value, median.high], [8.0, 13.0, 18.0].map(Some));
    }
}
