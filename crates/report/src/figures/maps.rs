//! Heat maps and scatter plots.

use std::collections::HashMap;
use std::sync::Arc;

use kuva::plot::{ColorMap, Heatmap};
use kuva::render::layout::{ComputedLayout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{TextAnchor, render_multiple};
use pqshake_results::{AlgorithmInfo, Statistic};

use super::subject::{Subject, setting};
use super::{Figure, style};
use crate::entry::Entry;
use crate::lists::{min_max, spread};
use crate::{group_by, grouped, significant, unique};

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
    let point = |entry: &Entry| {
        let medians = &entry.summary.medians;
        let bytes = medians.client.flight_bytes? + medians.server.flight_bytes?;
        Some((bytes, subject.statistics(entry).p50.value?))
    };
    let mut entries = spread(subject.by_clean_network(), 1).pop()?;
    let setting = subject.on_network(&entries);
    entries.retain(|entry| point(entry).is_some());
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
    let plot = |(index, (name, set)): (usize, (String, Vec<Entry>))| {
        let tooltips = set.iter().map(|entry| style::name(&subject.series(entry)));
        let markers = style::markers(index, &name, set.iter().filter_map(point));
        Plot::Scatter(markers.with_tooltip_labels(tooltips))
    };
    let plots = Vec::from_iter(group_by(entries.clone(), name).into_iter().enumerate().map(plot));
    let layout = style::layout(&plots, "Size against time", &setting, "Both first flights (bytes)")
        .with_y_label(format!("Median {} (ms)", subject.metric))
        .with_tick_format(style::plain_ticks());
    let (bytes, times): (Vec<f64>, Vec<f64>) = entries.iter().filter_map(point).unzip();
    let [log_x, log_y] = [bytes, times].map(|values| style::needs_log(values.into_iter()));
    let layout = if log_x { layout.with_log_x() } else { layout.with_x_axis_min(0.0) };
    let layout = if log_y { layout.with_log_y() } else { layout };
    let caption = "A step upwards is a further round trip. In a browser, each point has its name as a tooltip.";
    Some(Figure::new("size-time", caption, render_multiple(plots, layout)))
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
    let value = |entry| statistic.of(&subject.statistics(entry)).value.filter(|ms| *ms > 0.0);
    let values: HashMap<_, f64> =
        entries.iter().filter_map(|entry| Some((key(entry), value(entry)?))).collect();
    let at = |row: &String, column: &String| values.get(&(row.clone(), column.clone())).copied();
    let grid: Vec<Vec<Option<f64>>> =
        rows.iter().rev().map(|row| columns.iter().map(|name| at(row, name)).collect()).collect();
    let (min, max) = min_max(grid.iter().flatten().flatten().map(|ms| ms.log10()))?;

    let data = grid.iter().map(|row| row.iter().map(|ms| ms.map_or(min, f64::log10)));
    let map = Heatmap::new().with_data(data).with_color_map(ColorMap::Viridis).with_legend("ms");
    let plots = vec![Plot::Heatmap(map)];
    let word = if statistic == Statistic::P50 { "Median" } else { "p95" };
    let title = format!("{word} {} (ms)", subject.metric);
    let layout = style::layout(&plots, &title, &setting(shared, entries), "").with_show_grid(false);
    let mut layout = style::with_rows(layout, rows.iter(), 22.0)
        .with_x_categories(columns.iter().map(|name| style::name(name)).collect())
        .with_colorbar_tick_format(TickFormat::Custom(Arc::new(|log| short(10f64.powf(log)))))
        .with_width(1060.0);
    let longest = columns.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(64);
    if longest * columns.len() > 60 {
        let height = layout.height.unwrap_or_default() + 5.0 * longest as f64;
        layout = layout.with_x_tick_rotate(-45.0).with_height(height);
    }

    let frame = ComputedLayout::from_layout(&layout);
    let mut scene = render_multiple(plots, layout);
    let size = (frame.map_x(1.0) - frame.map_x(0.0), frame.map_y(0.0) - frame.map_y(1.0));
    for (y, row) in (1..).zip(&grid) {
        for (x, ms) in (1..).zip(row) {
            let (x, y) = (frame.map_x(f64::from(x)), frame.map_y(f64::from(y)));
            let Some(ms) = *ms else {
                scene.add(style::rectangle((x - size.0 / 2.0, y - size.1 / 2.0), size, "#ffffff"));
                continue;
            };
            if size.0 > 6.5 * short(ms).len() as f64 {
                let is_light = ms.log10() > min + 0.6 * (max - min);
                let colour = if is_light { "#000000" } else { "#ffffff" };
                scene.add(style::text(&short(ms), (x, y + 3.5), 10, TextAnchor::Middle, colour));
            }
        }
    }
    let mut caption = String::from("Colour follows the logarithm. White has no result.");
    if rows.len() * columns.len() < all {
        caption += " Only an even choice of rows and columns is shown.";
    }
    Some(Figure::new("heat-map", caption, scene))
}

fn short(ms: f64) -> String {
    if ms >= 100.0 { grouped(ms) } else { significant(ms) }
}
