//! Questions that can be put to any results. Each gives a row per cell that can answer it, and
//! compares only cells that differ in nothing else.

mod amplification;
mod differences;
mod ranking;

use std::collections::HashMap;

pub use amplification::QUIC_LIMIT;
use pqshake_model::Metric;

use crate::{CellResult, Change, Estimate, PlannedCell, Results, Statistics, Value};

#[derive(Debug, Clone, Copy)]
pub struct Analyses<'a> {
    pub results: &'a Results,
}

/// The columns' names are a contract. An interval is in `<name>_low` and `<name>_high`.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub cell: usize,
    pub values: Vec<(String, Value)>,
}

impl Row {
    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_float()
    }

    pub fn text(&self, name: &str) -> String {
        self.get(name).map(Value::to_string).unwrap_or_default()
    }

    /// Whether the column's interval leaves out zero.
    pub fn is_detectable(&self, name: &str) -> bool {
        self.number(&format!("{name}_low")).is_some_and(|low| low > 0.0)
            || self.number(&format!("{name}_high")).is_some_and(|high| high < 0.0)
    }

    /// The column with its interval.
    pub fn estimate(&self, name: &str) -> Estimate {
        let [value, low, high] =
            ["", "_low", "_high"].map(|end| self.number(&format!("{name}{end}")));
        Estimate { value, low, high }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.values.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    fn of(planned: &PlannedCell) -> Self {
        Self { cell: planned.id, values: Vec::new() }
    }

    fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.values.push((name.into(), value.into()));
        self
    }

    fn with_number(self, name: &str, number: Option<f64>) -> Self {
        self.with(name, Value::rounded(number))
    }

    fn with_estimate(self, name: &str, Estimate { value, low, high }: Estimate) -> Self {
        self.with_number(name, value)
            .with_number(&format!("{name}_low"), low)
            .with_number(&format!("{name}_high"), high)
    }

    fn with_change(self, name: &str, change: Option<Change>) -> Self {
        let estimate =
            |Change { difference, low, high, .. }| Estimate { value: Some(difference), low, high };
        self.with_estimate(name, change.map(estimate).unwrap_or_default())
    }
}

type Entry<'a> = (&'a PlannedCell, &'a CellResult);

impl<'a> Analyses<'a> {
    pub fn metric_of(&self, planned: &PlannedCell) -> Metric {
        self.results.experiment(planned).metric
    }

    /// `other`'s statistics, of the metric that `planned` is judged by.
    fn statistics(&self, planned: &PlannedCell, (_, other): Entry) -> Statistics {
        other.summary.statistics(self.metric_of(planned))
    }

    /// The finished cells, in sets that differ only in these axes.
    pub fn families(&self, axes: &[&str]) -> Vec<Vec<Entry<'a>>> {
        let (mut indices, mut families) = (HashMap::new(), Vec::<Vec<Entry>>::new());
        for entry in self.results.finished() {
            let index =
                *indices.entry(self.results.context(entry.0, axes)).or_insert(families.len());
            families.resize(families.len().max(index + 1), Vec::new());
            families[index].push(entry);
        }
        families
    }
}

#[cfg(test)]
mod tests;
