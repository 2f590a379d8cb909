//! The results of timing an algorithm's operations on their own.

use pqshake_model::ColumnType::{self, Float, Int, Text};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Manifest, PlannedPrimitive, SampleReader, Statistics, Value};

/// Every timing of one operation, as its round and its microseconds.
#[derive(Debug, Clone)]
pub struct Timings {
    pub operation: String,
    pub samples: Vec<(u32, f64)>,
}

/// The content of `primitives/N.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrimitiveResult {
    pub operations: Vec<OperationResult>,
    /// The machine that made it, if that is known.
    #[serde(default)]
    pub host: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OperationResult {
    pub operation: String,
    pub samples: u64,
    pub us: Statistics,
    pub warnings: Vec<String>,
}

pub(crate) const SAMPLE_COLUMNS: [(&str, ColumnType); 9] = [
    ("experiment", Text),
    ("algorithm", Text),
    ("role", Text),
    ("implementation", Text),
    ("operation", Text),
    ("sample", Int),
    ("round", Int),
    ("us", Float),
    ("host", Text),
];

/// The names of a timing's columns, in order.
pub fn timing_columns() -> Vec<String> {
    SAMPLE_COLUMNS.iter().map(|(name, _)| name.to_string()).collect()
}

pub(crate) fn sample_rows(
    manifest: &Manifest,
    planned: &PlannedPrimitive,
    timings: &[Timings],
) -> Vec<Vec<Value>> {
    let experiment = &manifest.plan.experiments[planned.experiment].name;
    let implementation = manifest
        .algorithm(&planned.role, &planned.algorithm)
        .map(|info| info.run_by(&[&planned.stack]).0);
    let (mut rows, host) = (Vec::new(), crate::this_host());
    for Timings { operation, samples } in timings {
        for (index, (round, us)) in samples.iter().enumerate() {
            let names = [experiment, &planned.algorithm, &planned.role].map(Value::text);
            let names =
                names.into_iter().chain([implementation.clone().into(), Value::text(operation)]);
            let rest = [index.into(), (*round).into(), (*us).into(), host.as_str().into()];
            rows.push(names.chain(rest).collect());
        }
    }
    rows
}

impl OperationResult {
    pub fn of(timings: &Timings, confidence_level: f64) -> Self {
        let us = Statistics::of_rounds(&timings.samples, confidence_level);
        let (operation, samples) = (timings.operation.clone(), timings.samples.len() as u64);
        Self { operation, samples, us, warnings: Vec::new() }
    }

    /// The rate of operations made one after another on one core.
    pub fn per_second(&self) -> Option<f64> {
        self.us.mean.value.map(|mean| 1e6 / mean)
    }
}

impl SampleReader {
    /// One operation's statistics, from a file of timings.
    pub(crate) fn operation(&self, name: &str, level: f64) -> Result<Statistics> {
        let mut timings = Vec::new();
        let _ =
            self.for_each_row::<()>(&["operation", "round", "us"].map(String::from), |row| {
                let round =
                    row[1].as_int().and_then(|round| u16::try_from(round).ok()).map(u32::from);
                timings.extend(
                    round.zip(row[2].as_float()).filter(|_| row[0].as_text() == Some(name)),
                );
                std::ops::ControlFlow::Continue(())
            })?;
        Ok(Statistics::of_rounds(&timings, level))
    }
}
