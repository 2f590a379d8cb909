//! Simulates all the networks, and full and resumed handshakes, each by its share.

use itertools::Itertools;
use pqshake_model::{Cell, Engine, EngineError, Handshake, Job, Loss, Nanos, Recording, Side};
use pqshake_results::{Component, Mixture};
use pqshake_sim::Sim;

use crate::Question;

/// As many as a `run` has in a cell. A small share still gets a fiftieth of them.
const SAMPLES: f64 = 10_000.0;
/// For a budget under loss, which an interval that reaches over a step of the tail cannot meet.
const MORE_SAMPLES: f64 = 100_000.0;
pub(crate) const CONFIDENCE: f64 = 0.95;

pub(crate) struct Blend {
    pub(crate) times: Mixture,
    pub(crate) server_cpu_ms: f64,
    /// Each cell that was simulated, and its number of samples.
    pub(crate) cells: Vec<(Cell, u64)>,
}

impl Blend {
    /// The weights add up to 1.
    pub(crate) fn of(
        parts: &[(Cell, &Recording, f64)],
        question: &Question,
    ) -> Result<Self, EngineError> {
        let Question { metric, seed, budget, .. } = *question;
        let has_loss = |cell: &Cell| cell.network.loss != Loss::NONE;
        let needs_more = budget.is_some() && parts.iter().any(|(cell, ..)| has_loss(cell));
        let all = if needs_more { MORE_SAMPLES } else { SAMPLES };
        let (mut components, mut cells, mut server_cpu_ms) = (Vec::new(), Vec::new(), 0.0);
        for &(ref cell, recording, weight) in parts {
            let samples = (all * weight).max(SAMPLES / 50.0).round() as u64;
            let job = Job::new(cell, recording, seed, 0..samples);
            cells.push((cell.clone(), samples));
            let mut times_ms = Vec::new();
            Sim.run(&[job], &mut |handshake: Handshake| {
                times_ms.push(handshake.sample.time(metric).map_or(f64::INFINITY, Nanos::as_ms));
            })?;
            let transcripts = || recording.transcripts.iter();
            let scaled = |side| {
                transcripts().map(move |each| each.compute(side).as_ms() * cell.cpu_scale[side])
            };
            let cpu_ms = Side::BOTH.map(|side| scaled(side).collect_vec());
            let cpu = transcripts().map(|each| each.cpu(Side::Server)).sum::<Nanos>();
            server_cpu_ms +=
                weight * cpu.as_ms() * cell.cpu_scale.server / transcripts().len() as f64;
            let rounds = transcripts().map(|each| each.round).collect();
            components.push(Component {
                weight,
                has_loss: has_loss(cell),
                times_ms,
                rounds,
                cpu_ms,
            });
        }
        Ok(Self { times: Mixture::of(&components, CONFIDENCE), server_cpu_ms, cells })
    }
}
