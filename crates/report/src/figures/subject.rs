//! One experiment's cells, and the ways in which figures choose and name them.

use pqshake_model::{Cell, Loss, Metric};
use pqshake_results::{Results, Statistics};

use super::style::COLOURS;
use crate::entry::{Entry, entries};
use crate::labels::{Axis, describe, engines, naming_axes};
use crate::lists::spread;
use crate::{group_by, join, provenance};

pub(super) struct Subject<'a> {
    pub(super) results: &'a Results,
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) metric: Metric,
    axes: Vec<Axis>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(results: &'a Results, experiment: usize) -> Self {
        let entries = entries(results, experiment);
        let axes = naming_axes(entries.iter().map(|entry| entry.cell));
        Self {
            results,
            entries,
            metric: results.manifest.plan.experiments[experiment].metric,
            axes,
        }
    }

    pub(super) fn statistics(&self, entry: &Entry) -> Statistics {
        entry.summary.statistics(self.metric)
    }

    pub(super) fn median(&self, entry: &Entry) -> f64 {
        self.statistics(entry).p50.value.unwrap_or(f64::INFINITY)
    }

    /// Names the cell by all axes but those in `except`.
    pub(super) fn name(&self, cell: &Cell, except: &[&str]) -> String {
        let network: &[&str] = if cell.engine.only_observes() { &["network"] } else { &[] };
        describe(cell, &self.axes, &[except, network].concat())
    }

    /// Names the cell by all but its network.
    pub(super) fn series(&self, entry: &Entry) -> String {
        self.name(entry.cell, &["network"])
    }

    pub(super) fn network(&self, entry: &Entry) -> String {
        self.axes[0].1(entry.cell)
    }

    pub(super) fn group_by(&self, key: impl Fn(&Entry) -> String) -> Vec<Vec<Entry<'a>>> {
        group_by(self.entries.clone(), key).into_iter().map(|(_, entries)| entries).collect()
    }

    pub(super) fn by_network(&self) -> Vec<Vec<Entry<'a>>> {
        self.group_by(|entry| self.network(entry))
    }

    /// Only the networks without loss, if there are any.
    pub(super) fn by_clean_network(&self) -> Vec<Vec<Entry<'a>>> {
        let is_clean = |entries: &Vec<Entry>| entries[0].cell.network.loss == Loss::NONE;
        let (clean, lossy): (Vec<_>, Vec<_>) = self.by_network().into_iter().partition(is_clean);
        if clean.is_empty() { lossy } else { clean }
    }

    /// The series that get a line, from the quickest to the slowest, and how many there are in
    /// all. Every figure uses the same ones, so that a colour keeps its meaning.
    pub(super) fn lines(&self) -> (Vec<String>, usize) {
        let mut sets = self.group_by(|entry| self.series(entry));
        let total = |set: &[Entry]| set.iter().map(|entry| self.median(entry).ln()).sum::<f64>();
        sets.sort_by(|a, b| total(a).total_cmp(&total(b)));
        let names = sets.iter().map(|set| self.series(&set[0])).collect();
        (spread(names, COLOURS.len()), sets.len())
    }

    /// The setting of entries that share a network.
    pub(super) fn on_network(&self, entries: &[Entry]) -> String {
        let is_real = entries[0].cell.engine.only_observes();
        setting(if is_real { String::new() } else { self.network(&entries[0]) }, entries)
    }
}

/// Such as `lte; simulated (sim)`.
pub(super) fn setting(what: String, entries: &[Entry]) -> String {
    let engines = engines(entries.iter().map(|entry| entry.cell)).map(provenance);
    join([what].into_iter().chain(engines), "; ")
}

/// A sentence for the caption if only some of `all` things are shown, and otherwise nothing.
pub(super) fn shown_of(shown: usize, all: usize) -> String {
    let note = format!(" Of {all}, {shown} are shown, evenly from the quickest to the slowest.");
    if shown < all { note } else { String::new() }
}
