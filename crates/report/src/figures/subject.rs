//! One experiment's cells, and the ways in which figures choose and name them.

use pqshake_model::{Cell, Loss, Metric};
use pqshake_results::{Estimate, Results, Statistics, Summary};

use super::provenance;
use crate::entry::{Entry, entries};
use crate::labels::{Axis, describe, naming_axes};
use crate::lists::spread;
use crate::{Chart, ChartKind, Place, Point, exact, group_by, join};

const MAX_LINES: usize = 8;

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
    /// all. Every figure uses the same ones.
    pub(super) fn lines(&self) -> (Vec<String>, usize) {
        let mut sets = self.group_by(|entry| self.series(entry));
        let total = |set: &[Entry]| set.iter().map(|entry| self.median(entry).ln()).sum::<f64>();
        sets.sort_by(|a, b| total(a).total_cmp(&total(b)));
        let names = sets.iter().map(|set| self.series(&set[0])).collect();
        (spread(names, MAX_LINES), sets.len())
    }

    /// The network that these entries share, unless it is a real one.
    pub(super) fn network_of(&self, entries: &[Entry]) -> String {
        if entries[0].cell.engine.only_observes() {
            String::new()
        } else {
            self.network(&entries[0])
        }
    }

    /// A statistic of the entry's, infinite if it lies among the handshakes that did not finish.
    pub(super) fn point(&self, entry: &Entry, x: impl Into<Place>, y: Estimate) -> Point {
        let Summary { samples, failures, .. } = *entry.summary;
        let is_timed = self.statistics(entry).min.is_some() || failures == samples;
        let y =
            if y.value.is_none() && failures > 0 && is_timed { exact(f64::INFINITY) } else { y };
        let details = vec![("cell".into(), entry.planned.id.into())];
        Point { series: self.series(entry), details, ..Point::new(x, y) }
    }

    /// An empty chart of these entries, which share the `setting`.
    pub(super) fn chart(
        &self,
        kind: ChartKind,
        [title, setting]: [&str; 2],
        [x_label, y_label]: [&str; 2],
        entries: &[Entry],
    ) -> Chart {
        let cells = Vec::from_iter(entries.iter().map(|entry| entry.cell));
        let provenance = provenance::of_cells(&cells);
        Chart { provenance, ..Chart::new(kind, join([title, setting], ": "), x_label, y_label) }
    }
}

/// A sentence for the caption if only some of `all` things are shown, and otherwise nothing.
pub(super) fn shown_of(shown: usize, all: usize) -> String {
    let note = format!("Of {all}, {shown} are shown, evenly from the quickest to the slowest.");
    if shown < all { note } else { String::new() }
}
