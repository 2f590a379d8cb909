//! What a run prints: for each experiment, a table narrow enough to read.

use pqshake_model::{Cell, Chain, Metric, PeerKind, Side};
use pqshake_results::{PlannedCell, Results};

use crate::entry::Entry;
use crate::findings::findings;
use crate::labels::{
    Axis, LACKING, OTHER_AXES, baseline_axes, describe, engines, is_default, network_label, varies,
};
use crate::numbers::{as_percent, cpu_time, signed, signed_percent};
use crate::section::text_table;
use crate::transports::{has_quic, unfinished};
use crate::{Section, assumptions, credentials, grouped, join, plural, significant, unique};

/// An axis gets a column if it varies. If not, the caption names it, unless it is at its default.
pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let cells: Vec<&Cell> = entries.iter().map(|entry| entry.cell).collect();
    let odd_one = only_sig_as_mtc(&cells);
    let (varying, fixed): (Vec<Axis>, Vec<Axis>) = OTHER_AXES
        .iter()
        .partition(|axis| varies(axis, &cells) && (axis.0 != "chain" || odd_one.is_none()));
    let metric = results.experiment(entries[0].planned).metric;
    let has_change = entries.iter().any(|entry| results.change(entry.planned).is_some());
    let has_failures = entries.iter().any(|entry| entry.summary.failures > 0);

    let has_quic = has_quic(entries);
    let row = |&Entry { planned, cell, result, summary }: &Entry| {
        let statistics = summary.statistics(metric);
        let mut row = vec![
            ("network", network_label(&cell.network)),
            ("group", cell.tls.group.clone()),
            (
                "sig",
                match &cell.tls.sig {
                    sig if Some(sig) == odd_one => format!("{sig} {}", cell.tls.chain),
                    sig => sig.clone(),
                },
            ),
        ];
        row.extend(varying.iter().map(|(name, value)| (*name, value(cell))));
        let time = |value: Option<f64>| value.map_or(unfinished(cell).into(), significant);
        row.extend([("median", time(statistics.p50.value)), ("p95", time(statistics.p95.value))]);
        row.extend(has_change.then(|| ("change", change(results, planned))));
        row.extend(has_failures.then(|| ("failed", grouped(summary.failures as f64))));
        let opening = if has_quic { cell.tls.transport.opening_round_trips() } else { 0 };
        let both = |show: &dyn Fn(Side) -> Option<String>| match Side::BOTH.map(show) {
            [None, None] => "-".into(),
            sides => sides.map(|text| text.unwrap_or("-".into())).join("/"),
        };
        row.extend([
            ("trips", result.round_trips.map_or("-".into(), |trips| (trips + opening).to_string())),
            ("bytes", both(&|side| summary.medians[side].bytes.map(grouped))),
            ("CPU", both(&|side| summary.medians[side].cpu_ms.map(cpu_time))),
        ]);
        row
    };
    Section {
        caption: caption(entries, &fixed, metric),
        table: text_table(entries.iter().map(row)),
        legend: legend(results, entries),
        findings: findings(results, entries, metric),
        headings: vec![
            ("median", "Median (ms)"),
            ("p95", "p95 (ms)"),
            ("change", "Change (ms)"),
            ("trips", "Round trips"),
            ("bytes", "Sent (bytes)"),
            ("CPU", "CPU (ms)"),
        ],
        ..Section::default()
    }
}

/// A bare run has one signature both as `web` and as `mtc`. A column for that would make it too wide.
fn only_sig_as_mtc<'a>(cells: &[&'a Cell]) -> Option<&'a String> {
    let (logged, others): (Vec<&Cell>, Vec<_>) =
        cells.iter().partition(|cell| cell.tls.chain == Chain::Mtc);
    let sig = &logged.first()?.tls.sig;
    let is_odd = logged.iter().all(|cell| cell.tls.sig == *sig)
        && others.iter().all(|cell| cell.tls.chain == Chain::Web)
        && others.iter().any(|cell| cell.tls.sig != *sig);
    is_odd.then_some(sig)
}

fn caption(entries: &[Entry], fixed: &[Axis], metric: Metric) -> Vec<String> {
    let (summary, cells) =
        (entries[0].summary, Vec::from_iter(entries.iter().map(|entry| entry.cell)));
    let engines = engines(entries.iter().map(|entry| entry.cell));
    let engines = engines.map(|engine| format!("{} by the {engine} engine", engine.provenance()));
    let mut settings = vec![join(engines, " or ")];
    if entries.iter().all(|entry| entry.summary.samples == summary.samples) {
        settings.push(format!("{} a cell", plural(summary.samples, "sample")));
    }
    let shown = fixed.iter().filter(|(name, _)| match *name {
        "engine" => false,
        "chain" | "quic" => true,
        // The command itself follows.
        "server" if cells[0].server == PeerKind::Command => false,
        "client" if cells[0].client == PeerKind::Command => false,
        "flush" => cells.iter().any(|cell| cell.server == PeerKind::Own),
        _ => !is_default(name, &cells),
    });
    settings.extend(shown.filter_map(|(name, value)| {
        let value = cells.iter().map(|cell| value(cell)).find(|value| value != LACKING)?;
        Some(format!("{name} {value}"))
    }));
    vec![format!("Milliseconds {} ({metric}),", metric.meaning()), settings.join(", ") + "."]
}

pub(crate) fn change_legend(results: &Results, entries: &[Entry]) -> Vec<String> {
    let mut lines = Vec::new();
    if entries.iter().any(|entry| results.change(entry.planned).is_some()) {
        let confidence = as_percent(results.manifest.plan.confidence);
        let (axes, cells) = (baseline_axes(results, entries), &results.manifest.plan.cells);
        let baselines = entries.iter().filter_map(|entry| entry.planned.baseline);
        let baseline = match &unique(baselines.map(|id| describe(&cells[id].cell, &axes, &[])))[..]
        {
            [only] if !only.is_empty() => format!("that with {only}"),
            _ => "the baseline's".into(),
        };
        lines.push(format!("change: of the median from {baseline}; ~ is no detectable difference at {confidence} confidence."));
    }
    if entries.iter().any(|entry| change(results, entry.planned).ends_with('?')) {
        lines.push("A change with ? has no interval: the finished samples or the recordings are too few to tell.".into());
    }
    lines
}

fn legend(results: &Results, entries: &[Entry]) -> Vec<String> {
    let mut lines = change_legend(results, entries);
    let cpu = &results.manifest.recording_environment().cpu;
    let span =
        if has_quic(entries) { "in all, with any for TCP's connect" } else { "after connect" };
    lines.push(format!("trips: round trips {span}. bytes and CPU (ms on {cpu}): client/server."));
    lines.extend(assumptions(&results.manifest, entries.iter().map(|entry| entry.cell)));
    lines.extend(credentials::legend(entries));
    let networks = entries.iter().map(|entry| &entry.cell.network);
    let presets = networks.filter(|network| network_label(network) == network.name);
    let presets = unique(presets.map(|preset| format!("{}: {}.", preset.name, preset.describe())));
    lines.extend((!presets.is_empty()).then(|| presets.join(" ")));
    lines
}

pub(crate) fn change(results: &Results, planned: &PlannedCell) -> String {
    let Some(change) = results.change(planned) else {
        return if planned.baseline == Some(planned.id) { "baseline" } else { "-" }.into();
    };
    match (change.is_detectable(), change.percent) {
        (false, _) if change.is_bounded() => "~".into(),
        (false, _) => signed(change.difference) + "?",
        (true, None) => signed(change.difference),
        (true, Some(percent)) => {
            format!("{} ({})", signed(change.difference), signed_percent(percent))
        }
    }
}
