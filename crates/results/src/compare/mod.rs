//! Two results folders, row by row.

mod pairing;
mod subject;
mod verdict;

use std::collections::{HashMap, HashSet};

use pqshake_model::{Cell, Invalid, Metric, Setup, Side};
use rayon::prelude::*;
pub use subject::Subject;
pub use verdict::{Basis, Compared, Gate, Verdict};

use crate::error::Result;
use crate::samples::Field;
use crate::stats::share_interval;
use crate::{Estimate, Results, Statistics};

pqshake_model::keywords! {
    Statistic, "statistic" {
        P25 = "p25",
        P50 = "p50",
        P75 = "p75",
        P95 = "p95",
        P99 = "p99",
        Mean = "mean",
    }
}

impl Statistic {
    pub fn of(self, statistics: &Statistics) -> Estimate {
        statistics.estimates()[self as usize].1
    }
}

#[derive(Debug, Clone)]
pub struct Question {
    /// Overrides each experiment's own metric.
    pub metric: Option<Metric>,
    pub statistic: Statistic,
    /// The names of the axes in which matched cells may differ.
    pub ignored: Vec<&'static str>,
    /// The confidence that no row shows a difference by chance.
    pub confidence: f64,
    /// Whether each row is judged by its ratio to its own run's baseline.
    pub is_relative: bool,
}

#[derive(Debug, Clone)]
pub struct Comparison {
    pub rows: Vec<Compared>,
    /// Each run's rows that have no match in the other.
    pub unmatched: [Vec<Subject>; 2],
}

impl Comparison {
    /// Each row's interval is widened for the number of rows, by Bonferroni's rule.
    pub fn of(runs: [&Results; 2], question: &Question) -> Result<Result<Self, Invalid>> {
        let pairs = match pairing::match_rows(runs, &question.ignored) {
            Ok(pairs) => pairs,
            Err(problem) => return Ok(Err(problem)),
        };
        let level = 1.0 - (1.0 - question.confidence) / pairs.len().max(1) as f64;
        let comparer = Comparer { runs, question, level, shared: shared_recordings(runs, &pairs)? };
        let rows = pairs.par_iter().map(|pair| comparer.compare(*pair));
        let mut rows: Vec<Compared> = rows.collect::<Result<_>>()?;
        if question.is_relative {
            relate_to_baselines(runs, &mut rows);
        }
        let unmatched = [0, 1].map(|side| {
            let matched: HashSet<Subject> = pairs.iter().map(|pair| pair[side]).collect();
            Subject::all(runs[side]).filter(|subject| !matched.contains(subject)).collect()
        });
        Ok(Ok(Self { rows, unmatched }))
    }
}

struct Comparer<'a> {
    runs: [&'a Results; 2],
    question: &'a Question,
    level: f64,
    shared: HashSet<Setup>,
}

impl Comparer<'_> {
    fn compare(&self, subjects: [Subject; 2]) -> Result<Compared> {
        let (runs, cells) = (self.runs, cells_of(self.runs, subjects));
        let metric = self.metric(subjects);
        let cpu_shares = cells.map_or([1.0; 2], |cells| self.cpu_shares(cells));
        let [a, b] =
            [0, 1].map(|side| self.statistics(side, subjects[side], metric, cpu_shares[side]));
        let statistics = [a?, b?];
        let failures = |side: usize| {
            let Subject::Cell(id) = subjects[side] else { return None };
            let summary = &runs[side].cells[id].as_ref()?.summary;
            Some(share_interval(summary.failures, summary.samples, self.level))
        };
        let failures = [0, 1].map(|side| failures(side).unwrap_or_default());
        // A real server that finished no handshake either time shows nothing about its speed.
        let is_repeat = cells.is_none_or(|[a, b]| {
            let is_seen = !a.engine.only_observes() || statistics[0].min.is_some();
            a == b && runs[0].manifest.seed == runs[1].manifest.seed && is_seen
        });
        Ok(Compared {
            subjects,
            metric,
            estimates: statistics.map(|each| self.question.statistic.of(&each)),
            failures,
            is_classical: (0..2).all(|side| subjects[side].is_classical(runs[side])),
            is_identical: is_repeat && statistics[0] == statistics[1] && failures[0] == failures[1],
            basis: Basis::Absolute,
        })
    }

    fn metric(&self, subjects: [Subject; 2]) -> Option<Metric> {
        let [Subject::Cell(a), Subject::Cell(b)] = subjects else { return None };
        let (runs, ids) = (self.runs, [a, b]);
        let has = |side: usize, metric| {
            let result = runs[side].cells[ids[side]].as_ref();
            result.is_some_and(|result| result.summary.statistics(metric).min.is_some())
        };
        let [first, second] = [0, 1]
            .map(|side| runs[side].experiment(&runs[side].manifest.plan.cells[ids[side]]).metric);
        let usual = if !has(1, first) && has(0, second) { second } else { first };
        Some(self.question.metric.unwrap_or(usual))
    }

    /// Two cells that play the same recordings in the same way share their error, but for the part
    /// by which one scales them more.
    fn cpu_shares(&self, cells: [&Cell; 2]) -> [f64; 2] {
        let [a, b] = cells;
        let is_alike = *a == Cell { cpu_scale: a.cpu_scale, timeout: a.timeout, ..b.clone() };
        if !is_alike || a.is_live() || !self.shared.contains(&a.setup()) {
            return [1.0; 2];
        }
        [0, 1].map(|own| {
            let share =
                |side: Side| 1.0 - cells[1 - own].cpu_scale[side] / cells[own].cpu_scale[side];
            Side::BOTH.map(share).into_iter().fold(0.0, f64::max)
        })
    }

    fn statistics(
        &self,
        side: usize,
        subject: Subject,
        metric: Option<Metric>,
        cpu_share: f64,
    ) -> Result<Statistics> {
        let (run, level) = (self.runs[side], self.level);
        let plan = &run.manifest.plan;
        match subject {
            Subject::Cell(id) => {
                let mut samples = run.samples(&plan.cells[id])?;
                samples.sampling.cpu_share = cpu_share;
                let times = samples.numbers(Field::Time(metric.unwrap_or(Metric::Total)))?;
                Ok(samples.estimator(level)?.statistics(times))
            }
            Subject::Operation(id, _) => {
                let [_, operation] = subject.timed_name(run).unwrap_or_default();
                run.timings(&plan.primitives[id])?.operation(&operation, level)
            }
            Subject::Profile(id, side) => {
                let mut result = run.profiles[id].clone();
                // An older profile has intervals only at its own level, and keeps none at another.
                result.iter_mut().for_each(|result| result.set_confidence(level));
                Ok(result.map(|result| result.sides[side].cpu_ms).unwrap_or_default())
            }
        }
    }
}

fn cells_of(runs: [&Results; 2], subjects: [Subject; 2]) -> Option<[&Cell; 2]> {
    let [Subject::Cell(a), Subject::Cell(b)] = subjects else { return None };
    Some([&runs[0].manifest.plan.cells[a].cell, &runs[1].manifest.plan.cells[b].cell])
}

/// The setups of which both runs have identical transcripts.
fn shared_recordings(runs: [&Results; 2], pairs: &[[Subject; 2]]) -> Result<HashSet<Setup>> {
    let cells = pairs.iter().filter_map(|pair| cells_of(runs, *pair));
    let setups = cells.map(|pair| pair.map(|cell| cell.recorded_setup()));
    let setups: HashSet<Setup> = setups.filter(|[a, b]| a == b).map(|[a, _]| a).collect();
    let mut shared = HashSet::new();
    for setup in setups {
        if let Some(own) = runs[0].recording(&setup)?
            && runs[1].recording(&setup)? == Some(own)
        {
            shared.insert(setup);
        }
    }
    Ok(shared)
}

/// A row's two baselines must be each other's partners, or their ratio would be no yardstick.
fn relate_to_baselines(runs: [&Results; 2], rows: &mut [Compared]) {
    let by_subjects: HashMap<[Subject; 2], ([Estimate; 2], bool)> =
        rows.iter().map(|row| (row.subjects, (row.estimates, row.is_identical))).collect();
    for row in rows {
        let [a, b] = [0, 1].map(|side| row.subjects[side].baseline(runs[side]));
        let baselines = a.zip(b).map(<[Subject; 2]>::from);
        row.basis = match baselines.and_then(|baselines| by_subjects.get(&baselines)) {
            _ if baselines == Some(row.subjects) => Basis::Baseline,
            Some((estimates, is_identical)) => {
                row.is_identical &= is_identical;
                Basis::Relative(*estimates)
            }
            None => Basis::NoBaseline,
        };
    }
}
