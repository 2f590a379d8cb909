//! What a run prints: for each experiment, a table narrow enough to read.

use std::io::{self, Write};

use pqshake_model::{Cell, EngineKind, Metric, Network, Server, Side, TlsSetup};
use pqshake_results::{CellResult, PlannedCell, Results, Table, Value};

use crate::findings::findings;
use crate::labels::{Axis, OTHER_AXES, network_label};
use crate::numbers::{as_percent, signed, signed_percent};
use crate::{
    Format, Section, capture, grouped, plural, probe, profile, significant, speed, write_table,
};

/// A finished cell.
pub(crate) type Entry<'a> = (&'a PlannedCell, &'a CellResult);

/// Writes every column for programs, or each experiment's overview for people.
pub fn write_results(out: &mut dyn Write, format: Format, results: &Results) -> io::Result<()> {
    if format.is_data() {
        return write_table(out, format, &results.main_table());
    }
    let mut sections = overviews(results);
    Section::mark_partial(&mut sections, results);
    Section::write_all(out, format, &sections)
}

/// One for each experiment that has results.
pub(crate) fn overviews(results: &Results) -> Vec<Section> {
    let experiments = &results.manifest.plan.experiments;
    let sections = experiments.iter().enumerate().filter_map(|(index, experiment)| {
        let entries: Vec<Entry> =
            results.finished().filter(|(planned, _)| planned.experiment == index).collect();
        let mut section = match entries.first().map(|(planned, _)| planned.cell.engine) {
            None => {
                speed::overview(results, index).or_else(|| profile::overview(results, index))?
            }
            Some(EngineKind::Probe) => probe::overview(results, &entries),
            Some(EngineKind::Capture) => capture::overview(results, &entries),
            Some(_) => overview(results, &entries),
        };
        if experiments.len() > 1 {
            section.caption.insert(0, format!("Experiment {}", experiment.name));
        }
        Some(section)
    });
    sections.collect()
}

/// An axis gets a column if it varies. If not, the caption names it, unless it is at its default.
fn overview(results: &Results, entries: &[Entry]) -> Section {
    let first = &entries[0].0.cell;
    let varies =
        |(_, value): &Axis| entries.iter().any(|(other, _)| value(&other.cell) != value(first));
    let (varying, fixed): (Vec<Axis>, Vec<Axis>) = OTHER_AXES.iter().copied().partition(varies);
    let metric = results.experiment(entries[0].0).metric;
    let has_change = entries.iter().any(|(planned, _)| results.change(planned).is_some());
    let has_failures = entries.iter().any(|(_, result)| result.summary.failures > 0);

    let row = |&(planned, result): &Entry| {
        let (cell, summary) = (&planned.cell, &result.summary);
        let statistics = summary.statistics(metric);
        let mut row = vec![
            ("network", network_label(&cell.network)),
            ("group", cell.tls.group.clone()),
            ("sig", cell.tls.sig.clone()),
        ];
        row.extend(varying.iter().map(|(name, value)| (*name, value(cell))));
        let time = |value: Option<f64>| value.map_or("timeout".into(), significant);
        row.extend([("median", time(statistics.p50.value)), ("p95", time(statistics.p95.value))]);
        row.extend(has_change.then(|| ("change", change(results, planned))));
        row.extend(has_failures.then(|| ("failed", grouped(summary.failures as f64))));
        let both = |show: &dyn Fn(Side) -> Option<String>| match Side::BOTH.map(show) {
            [None, None] => "-".into(),
            sides => sides.map(|text| text.unwrap_or("-".into())).join("/"),
        };
        row.extend([
            ("trips", result.round_trips.map_or("-".into(), |trips| trips.to_string())),
            ("bytes", both(&|side| summary.medians[side].bytes.map(grouped))),
            ("CPU", both(&|side| summary.medians[side].cpu_ms.map(cpu_time))),
        ]);
        row.into_iter().map(|(name, text)| (name, Value::Text(text))).collect()
    };
    Section {
        caption: caption(entries, &fixed, metric),
        table: Table::from_named(entries.iter().map(row)),
        legend: legend(results, entries),
        findings: findings(results, entries, metric),
    }
}

fn caption(entries: &[Entry], fixed: &[Axis], metric: Metric) -> Vec<String> {
    let planned = entries[0].0;
    let default = Cell::new(TlsSetup::new("", ""), Network::ideal());
    let mut engines: Vec<_> = entries.iter().map(|(planned, _)| planned.cell.engine).collect();
    engines.sort();
    engines.dedup();
    let engines =
        engines.iter().map(|engine| format!("{} by the {engine} engine", engine.provenance()));
    let mut settings = vec![engines.collect::<Vec<_>>().join(" or ")];
    let samples = entries[0].1.summary.samples;
    if entries.iter().all(|(_, result)| result.summary.samples == samples) {
        settings.push(format!("{} a cell", plural(samples, "sample")));
    }
    let worth_saying = fixed.iter().filter(|(name, value)| match *name {
        "engine" => false,
        "chain" => true,
        "flush" => entries.iter().any(|(planned, _)| planned.cell.server == Server::Own),
        _ => value(&planned.cell) != value(&default),
    });
    settings.extend(worth_saying.map(|(name, value)| format!("{name} {}", value(&planned.cell))));

    vec![
        format!("Milliseconds {} ({metric}),", metric.meaning()),
        format!("{}.", settings.join(", ")),
    ]
}

pub(crate) fn change_legend(results: &Results, entries: &[Entry]) -> Vec<String> {
    let mut lines = Vec::new();
    if entries.iter().any(|(planned, _)| results.change(planned).is_some()) {
        let confidence = as_percent(results.manifest.plan.confidence);
        lines.push(format!("change: of the median from the baseline's; ~ is no detectable difference at {confidence} confidence."));
    }
    if entries.iter().any(|(planned, _)| change(results, planned).ends_with('?')) {
        lines.push("A change with ? has no interval: the finished samples or the recordings are too few to tell.".into());
    }
    lines
}

fn legend(results: &Results, entries: &[Entry]) -> Vec<String> {
    let mut lines = change_legend(results, entries);
    let cpu = &results.manifest.recording_environment().cpu;
    lines.push(format!(
        "trips: round trips after connect. bytes and CPU (ms on {cpu}): client/server."
    ));
    let mut networks: Vec<String> = Vec::new();
    for (planned, _) in entries {
        let network = &planned.cell.network;
        let line = format!("{}: {}.", network.name, network.describe());
        if network_label(network) == network.name && !networks.contains(&line) {
            networks.push(line);
        }
    }
    lines.extend((!networks.is_empty()).then(|| networks.join(" ")));
    lines
}

pub(crate) fn change(results: &Results, planned: &PlannedCell) -> String {
    match results.change(planned) {
        None if planned.baseline == Some(planned.id) => "baseline".into(),
        None => "-".into(),
        Some(change) if !change.is_bounded() && !change.is_detectable() => {
            signed(change.difference) + "?"
        }
        Some(change) if !change.is_detectable() => "~".into(),
        Some(change) => {
            let percent = change.percent.map(|percent| format!(" ({})", signed_percent(percent)));
            signed(change.difference) + &percent.unwrap_or_default()
        }
    }
}

pub(crate) fn cpu_time(ms: f64) -> String {
    if ms < 10.0 { format!("{ms:.2}") } else { significant(ms) }
}
