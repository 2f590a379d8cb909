//! Two results folders, cell by cell.

use std::collections::HashMap;

use pqshake_model::{Invalid, Metric, TlsSetup};
use rayon::prelude::*;

use crate::samples::Field;
use crate::summary::Intervals;
use crate::{AXES, Change, Estimate, PlannedCell, Results, ResultsError, Statistics, Value};

/// These may differ between the two, unless one of them has cells that differ in nothing else.
const SOFT_AXES: [&str; 4] = ["engine", "tcp", "server", "timeout_ms"];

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
    /// In place of each experiment's own.
    pub metric: Option<Metric>,
    pub statistic: Statistic,
    /// Names of axes.
    pub ignored: Vec<&'static str>,
    /// That no row shows a difference by chance.
    pub confidence: f64,
}

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub cells: Vec<Compared<([usize; 2], Metric)>>,
    /// By algorithm and operation, in microseconds.
    pub operations: Vec<Compared<(String, String)>>,
    /// How many cells and operations of each have no partner.
    pub unmatched: [usize; 2],
}

#[derive(Debug, Clone)]
pub struct Compared<T> {
    pub subject: T,
    pub estimates: [Estimate; 2],
    pub is_classical: bool,
}

impl<T> Compared<T> {
    pub fn change(&self) -> Option<Change> {
        Change::between(self.estimates[0], self.estimates[1])
    }
}

impl Comparison {
    /// Each row's interval is widened for the number of rows, by Bonferroni's rule.
    pub fn of(
        runs: [&Results; 2],
        question: &Question,
    ) -> Result<Result<Self, Invalid>, ResultsError> {
        let pairs = match line_up(runs, &question.ignored) {
            Ok(pairs) => pairs,
            Err(problem) => return Ok(Err(problem)),
        };
        let [before, after] = runs.map(|run| {
            let operations = run.timed().flat_map(|(planned, result)| {
                result.operations.iter().map(move |each| (planned, &each.operation))
            });
            operations.collect::<Vec<_>>()
        });
        let partner = |(planned, operation): &(&crate::PlannedPrimitive, &String)| {
            let mut same = before.iter().filter(|(other, other_operation)| {
                (&other.role, &other.algorithm, other_operation)
                    == (&planned.role, &planned.algorithm, operation)
            });
            same.next().map(|(other, _)| *other)
        };
        let operations: Vec<_> =
            after.iter().filter_map(|each| Some(([partner(each)?, each.0], each.1))).collect();
        let level =
            1.0 - (1.0 - question.confidence) / (pairs.len() + operations.len()).max(1) as f64;

        let shared = shared_recordings(runs, &pairs)?;
        let cells = pairs.par_iter().map(|pair| {
            compare_cells(runs, *pair, question, level, shared.contains(&&pair[1].cell.tls))
        });
        let compare_operation =
            |(planned, operation): &([&crate::PlannedPrimitive; 2], &String)| {
                let estimate = |side: usize| {
                    Ok(question
                        .statistic
                        .of(&runs[side].timings(planned[side])?.operation(operation, level)?))
                };
                let info = runs[0].manifest.algorithm(&planned[0].role, &planned[0].algorithm);
                let subject = (planned[0].algorithm.clone(), operation.to_string());
                Ok(Compared {
                    subject,
                    estimates: [estimate(0)?, estimate(1)?],
                    is_classical: info.is_some_and(|info| info.kind == "classical"),
                })
            };
        let used: std::collections::HashSet<usize> = pairs.iter().map(|pair| pair[0].id).collect();
        Ok(Ok(Self {
            unmatched: [
                (runs[0].finished().count() + before.len())
                    .saturating_sub(used.len() + operations.len()),
                runs[1].finished().count() + after.len() - pairs.len() - operations.len(),
            ],
            cells: cells.collect::<Result<_, ResultsError>>()?,
            operations: operations
                .par_iter()
                .map(compare_operation)
                .collect::<Result<_, ResultsError>>()?,
        }))
    }
}

fn compare_cells(
    runs: [&Results; 2],
    pair: [&PlannedCell; 2],
    question: &Question,
    level: f64,
    shares_recordings: bool,
) -> Result<Compared<([usize; 2], Metric)>, ResultsError> {
    let has = |side: usize, metric| {
        runs[side].cells[pair[side].id]
            .as_ref()
            .is_some_and(|result| result.summary.statistics(metric).min.is_some())
    };
    let [first, second] = [0, 1].map(|side| runs[side].experiment(pair[side]).metric);
    let metric =
        question.metric.unwrap_or(if !has(1, first) && has(0, second) { second } else { first });
    let estimate = |side: usize| {
        let samples = runs[side].samples(pair[side])?;
        let intervals = Intervals::new(&samples, level)?;
        let intervals = if shares_recordings { intervals.without_cpu() } else { intervals };
        Ok::<_, ResultsError>(question.statistic.of(&intervals.of(Field::Time(metric))?))
    };
    let is_classical = |side: usize| {
        let (manifest, cell) = (&runs[side].manifest, &pair[side].cell);
        manifest.group(cell).is_some_and(|info| info.kind == "classical")
            && manifest.sig(cell).is_none_or(|info| info.kind == "classical")
    };
    Ok(Compared {
        subject: (pair.map(|planned| planned.id), metric),
        estimates: [estimate(0)?, estimate(1)?],
        is_classical: is_classical(0) && is_classical(1),
    })
}

/// The setups that both simulated from the very same transcripts.
fn shared_recordings<'a>(
    runs: [&Results; 2],
    pairs: &[[&'a PlannedCell; 2]],
) -> Result<Vec<&'a TlsSetup>, ResultsError> {
    let mut verdicts: HashMap<&TlsSetup, bool> = HashMap::new();
    for [first, second] in pairs.iter().map(|pair| pair.map(|planned| &planned.cell)) {
        let could_share =
            first.tls == second.tls && !first.engine.is_live() && !second.engine.is_live();
        let shares = match verdicts.get(&second.tls) {
            Some(known) => *known && could_share,
            None => {
                could_share
                    && runs[0].recording(&first.tls)?.is_some_and(|own| {
                        runs[1].recording(&own.setup).is_ok_and(|other| other == Some(own))
                    })
            }
        };
        verdicts.insert(&second.tls, shares);
    }
    Ok(verdicts.into_iter().filter(|(_, shares)| *shares).map(|(setup, _)| setup).collect())
}

/// For each cell of the second that has one, its partner in the first.
fn line_up<'a>(
    runs: [&'a Results; 2],
    ignored: &[&str],
) -> Result<Vec<[&'a PlannedCell; 2]>, Invalid> {
    let cells = runs.map(|run| {
        let values = |planned| {
            AXES.iter()
                .map(|axis| axis.value(run.experiment(planned), planned))
                .collect::<Vec<Value>>()
        };
        run.finished().map(|(planned, _)| (planned, values(planned))).collect::<Vec<_>>()
    });
    let only_observes = |side: usize| {
        cells[side].iter().all(|(planned, _)| {
            planned.cell.engine.only_observes() || planned.cell.server != pqshake_model::Server::Own
        })
    };
    let is_unseen = |place: usize| {
        (0..2).any(|side| {
            only_observes(side)
                && cells[side].iter().all(|(_, values)| values[place] == Value::Null)
        })
    };
    let varies = |place: usize| {
        (0..2).any(|side| {
            cells[side].iter().any(|(_, values)| values[place] != cells[side][0].1[place])
        })
    };
    let counts = |place: &usize| match AXES[*place].name {
        "cell" | "experiment" | "network" => false,
        name if ignored.contains(&name) || is_unseen(*place) => false,
        name => !SOFT_AXES.contains(&name) || varies(*place),
    };
    let places: Vec<usize> = (0..AXES.len()).filter(counts).collect();
    let key = |values: &[Value]| {
        places.iter().map(|place| format!("{}\n", values[*place])).collect::<String>()
    };
    let mut candidates: HashMap<String, Vec<&(&PlannedCell, Vec<Value>)>> = HashMap::new();
    cells[0].iter().for_each(|cell| candidates.entry(key(&cell.1)).or_default().push(cell));

    let mut pairs = Vec::new();
    for (planned, values) in &cells[1] {
        let Some(candidates) = candidates.get(&key(values)) else { continue };
        let differences = |other: &[Value]| {
            (1..AXES.len()).filter(|place| other[*place] != values[*place]).collect::<Vec<_>>()
        };
        let least = candidates.iter().map(|(_, other)| differences(other).len()).min();
        let nearest: Vec<_> = candidates
            .iter()
            .filter(|(_, other)| Some(differences(other).len()) == least)
            .collect();
        let is_open = |place: &usize| {
            ignored.contains(&AXES[*place].name)
                && nearest.iter().any(|(_, other)| other[*place] != nearest[0].1[*place])
        };
        if let Some(axis) = (0..AXES.len()).find(is_open).map(|place| AXES[place].name) {
            return Err(Invalid(format!(
                "cell {} of the second folder could go with several of the first, which differ in {axis}; run the first with one {axis}",
                planned.id
            )));
        }
        pairs.push([nearest[0].0, *planned]);
    }
    Ok(pairs)
}
