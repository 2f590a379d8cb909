//! A weighted sum of a row's columns, written as `{ client_cpu_ms = 1, rtt_ms = 2 }`.

use std::collections::BTreeMap;

use pqshake_results::Estimate;
use serde::Deserialize;

use crate::frame::{Frame, Row};

#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub(crate) struct Sum {
    weights: BTreeMap<String, f64>,
}

impl Sum {
    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        self.weights.keys()
    }

    /// The terms may be correlated, so their bounds are added too.
    pub(crate) fn of(&self, row: Row) -> Estimate {
        let total = |if_positive: fn(Estimate) -> Option<f64>, if_negative| {
            let terms = self.weights.iter().map(|(column, weight)| {
                let part = if *weight < 0.0 { if_negative } else { if_positive };
                Some(weight * part(row.estimate(column))?)
            });
            terms.sum::<Option<f64>>()
        };
        Estimate {
            value: total(|term| term.value, |term| term.value),
            low: total(|term| term.low, |term| term.high),
            high: total(|term| term.high, |term| term.low),
        }
    }

    /// Does nothing to a frame that lacks one of the terms.
    pub(crate) fn add_to(&self, frame: &mut Frame, name: &str) {
        if self.columns().all(|column| frame.has(column)) {
            frame.derive(name, |row| self.of(row));
        }
    }
}
