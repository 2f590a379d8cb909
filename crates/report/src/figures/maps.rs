//! Heat maps and scatter plots.

use pqshake_results::{AlgorithmInfo, Statistic};

use super::subject::Subject;
use crate::entry::Entry;
use crate::lists::spread;
use crate::{ChartKind, Figure, Point, column_label, unique};

const MAX_ROWS: usize = 40;
const MAX_COLUMNS: usize = 16;

/// Groups against signatures, if the plan crosses them, and algorithms against networks.
pub(super) fn heat_maps(subject: &Subject, limit: usize) -> Vec<Figure> {
    let mut figures = Vec::new();
    let rest = |entry: &Entry| subject.name(entry.cell, &["group", "sig"]);
    for entries in spread(subject.group_by(rest), limit.min(2)) {
        let key = |entry: &Entry| (entry.cell.tls.group.clone(), entry.cell.tls.sig.clone());
        figures.extend(heat_map(subject, &entries, Statistic::P50, rest(&entries[0]), key));
    }
    for statistic in [Statistic::P50, Statistic::P95].into_iter().take(limit) {
        let key = |entry: &Entry| (subject.series(entry), subject.network(entry));
        figures.extend(heat_map(subject, &subject.entries, statistic, String::new(), key));
    }
    figures
}

pub(super) fn size_against_time(subject: &Subject) -> Option<Figure> {
    const MAX_LABELS: usize = 8;
    let bytes = |entry: &Entry| {
        let medians = &entry.summary.medians;
        Some(medians.client.flight_bytes? + medians.server.flight_bytes?)
    };
    let mut entries = spread(subject.by_clean_network(), 1).pop()?;
    entries.retain(|entry| bytes(entry).is_some());
    entries.get(1)?;
    // Names go in the legend, where they cannot collide.
    let name = |entry: &Entry| {
        let kind =
            |info: Option<&AlgorithmInfo>| info.map_or("unknown".into(), |it| it.kind.clone());
        let manifest = &subject.results.manifest;
        let [group, sig] = [manifest.group(entry.cell), manifest.sig(entry.cell)].map(kind);
        match entries.len() {
            ..=MAX_LABELS => subject.series(entry),
            _ => format!("{group} group, {sig} signature"),
        }
    };
    let point = |entry: &Entry| {
        let mut point = subject.point(entry, bytes(entry)?, subject.statistics(entry).p50);
        point.details.push(("name".into(), subject.series(entry).into()));
        Some(Point { series: name(entry), ..point })
    };
    let y = column_label(&format!("{}_p50", subject.metric)).to_string();
    let title = ["Size against time", &subject.network_of(&entries)];
    let mut chart =
        subject.chart(ChartKind::Scatter, title, ["Both first flights (bytes)", &y], &entries);
    chart.points = entries.iter().filter_map(point).collect();
    chart.notes.push("A step upwards is a further round trip. In a browser, each point has its name as a tooltip.".into());
    Some(chart.figure(subject.results)?.named("size-time"))
}

/// `key` gives an entry's row and column.
fn heat_map(
    subject: &Subject,
    entries: &[Entry],
    statistic: Statistic,
    shared: String,
    key: impl Fn(&Entry) -> (String, String),
) -> Option<Figure> {
    let (rows, columns): (Vec<String>, Vec<String>) = entries.iter().map(&key).unzip();
    let (rows, columns) = (unique(rows), unique(columns));
    let all = rows.len() * columns.len();
    // A small grid that is mostly empty would show little.
    if rows.len() < 2 || columns.len() < 2 || (entries.len() * 2 <= all && all < 50) {
        return None;
    }
    let (rows, columns) = (spread(rows, MAX_ROWS), spread(columns, MAX_COLUMNS));
    let label = column_label(&format!("{}_{statistic}", subject.metric));
    let mut chart =
        subject.chart(ChartKind::Heat, [&label.text, &shared], ["", &label.to_string()], entries);
    for entry in entries {
        let (series, column) = key(entry);
        if rows.contains(&series) && columns.contains(&column) {
            let point = subject.point(entry, column, statistic.of(&subject.statistics(entry)));
            chart.points.push(Point { series, ..point });
        }
    }
    if chart.points.len() < entries.len() {
        chart.notes.push(format!(
            "Of {} cells, an even choice of {} is shown.",
            entries.len(),
            chart.points.len()
        ));
    }
    Some(chart.figure(subject.results)?.named("heat-map"))
}
