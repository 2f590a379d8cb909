//! One distribution of times over all the networks, and over full and resumed handshakes.

use pqshake_link::Luck;
use pqshake_model::{Cell, Metric, Recording};
use pqshake_results::Estimate;

/// As many as a `run` has in a cell. A small share still gets a fiftieth of them.
const SAMPLES: f64 = 10_000.0;

#[derive(Debug, Clone, Default)]
pub(super) struct Blend {
    /// Each time, ascending, with the share of handshakes that are no slower.
    steps: Vec<(f64, f64)>,
    /// How many samples of equal weight would say as much.
    effective_samples: f64,
    pub(super) server_cpu_ms: f64,
}

impl Blend {
    /// The weights add up to 1.
    pub(super) fn of(parts: &[(Cell, &Recording, f64)], metric: Metric, seed: u64) -> Self {
        let (mut blend, mut squares) = (Self::default(), 0.0);
        for (cell, recording, weight) in parts.iter().filter(|(.., weight)| *weight > 0.0) {
            let (count, luck) = ((SAMPLES * weight.max(0.02)) as u64, Luck::of_cell(seed, cell));
            let each = weight / count as f64;
            blend.steps.extend((0..count).map(|index| {
                let sample =
                    pqshake_sim::simulate(cell, recording.transcript_for(index), luck, index, None);
                (sample.time(metric).map_or(f64::INFINITY, |time| time.as_ms()), each)
            }));
            let cpu = recording
                .transcripts
                .iter()
                .map(|each| each.compute(pqshake_model::Side::Server).as_ms())
                .sum::<f64>();
            blend.server_cpu_ms +=
                weight * cell.cpu_scale.server * cpu / recording.transcripts.len() as f64;
            squares += weight * each;
        }
        blend.steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        blend.steps.iter_mut().fold(0.0, |before, (_, share)| {
            *share += before;
            *share
        });
        Self { effective_samples: 1.0 / squares, ..blend }
    }

    /// With its 95% interval for the network's chance.
    pub(super) fn percentile(&self, percent: f64) -> Estimate {
        let fraction = percent / 100.0;
        let margin = 1.96 * (fraction * (1.0 - fraction) / self.effective_samples).sqrt();
        let at = |share: f64| {
            Some(self.steps.get(self.steps.partition_point(|(_, so_far)| *so_far < share))?.0)
                .filter(|ms| ms.is_finite())
        };
        Estimate { value: at(fraction), low: at(fraction - margin), high: at(fraction + margin) }
    }
}
