//! Heat maps and scatter plots.

use std::sync::Arc;

use kuva::plot::scatter::{MarkerShape, ScatterPlot};
use kuva::plot::{ColorMap, Heatmap};
use kuva::render::layout::{ComputedLayout, Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{Scene, TextAnchor, render_multiple};
use pqshake_model::Cell;
use pqshake_results::Statistic;

use super::style::{self, COLOURS};
use super::{Figure, Subject, split, spread};
use crate::overview::Entry;
use crate::{grouped, significant};

const MAX_ROWS: usize = 40;
const MAX_COLUMNS: usize = 16;
const MARKERS: [MarkerShape; 3] = [MarkerShape::Circle, MarkerShape::Square, MarkerShape::Triangle];

/// Groups by signatures if they are crossed; and algorithms by networks.
pub(super) fn heat_maps(subject: &Subject, room: usize) -> Vec<Figure> {
    let mut figures = Vec::new();
    let (group, sig) = (|cell: &Cell| cell.tls.group.clone(), |cell: &Cell| cell.tls.sig.clone());
    for entries in spread(
        split(&subject.entries, |(planned, _)| subject.name(&planned.cell, &["group", "sig"])),
        room.min(2),
    ) {
        let setting =
            subject.setting(subject.name(&entries[0].0.cell, &["group", "sig"]), &entries);
        figures.extend(heat_map(subject, &entries, (Statistic::P50, &setting), &group, &sig));
    }
    let (pair, network) = (|cell: &Cell| subject.name(cell, &["network"]), subject.axes[0].1);
    for statistic in [Statistic::P50, Statistic::P95].into_iter().take(room) {
        figures.extend(heat_map(
            subject,
            &subject.entries,
            (statistic, &subject.setting(String::new(), &subject.entries)),
            &pair,
            &network,
        ));
    }
    figures
}

pub(super) fn size_against_time(subject: &Subject) -> Vec<Figure> {
    const MAX_LABELS: usize = 8;
    let point = |entry: &Entry| {
        let medians = &entry.1.summary.medians;
        Some((
            medians.client.flight_bytes? + medians.server.flight_bytes?,
            subject.statistics(entry).p50.value?,
        ))
    };
    let figure = |mut entries: Vec<Entry>| {
        let setting = subject.on_network(&entries);
        entries.retain(|entry| point(entry).is_some());
        entries.get(1)?;
        let manifest = &subject.results.manifest;
        let kind = |info: Option<&pqshake_results::AlgorithmInfo>| {
            info.map_or("unknown".into(), |info| info.kind.clone())
        };
        // Names go in the legend, where they cannot collide.
        let name = |(planned, _): &Entry| match entries.len() {
            ..=MAX_LABELS => subject.name(&planned.cell, &["network"]),
            _ => format!(
                "{} group, {} signature",
                kind(manifest.group(&planned.cell)),
                kind(manifest.sig(&planned.cell))
            ),
        };
        let plot = |(place, set): (usize, Vec<Entry>)| {
            let names = set
                .iter()
                .map(|(planned, _)| style::name(&subject.name(&planned.cell, &["network"])));
            let plot = ScatterPlot::new()
                .with_data(set.iter().filter_map(point))
                .with_legend(style::name(&name(&set[0])))
                .with_tooltip_labels(names);
            Plot::Scatter(
                plot.with_color(COLOURS[place % COLOURS.len()])
                    .with_marker(MARKERS[place % MARKERS.len()])
                    .with_size(5.0),
            )
        };
        let plots: Vec<Plot> = split(&entries, name).into_iter().enumerate().map(plot).collect();
        let layout =
            style::layout(&plots, "Size against time", &setting, "Both first flights (bytes)")
                .with_y_label(format!("Median {} (ms)", subject.metric));
        let points = || entries.iter().filter_map(point);
        let layout = if style::needs_log(points().map(|(bytes, _)| bytes)) {
            layout.with_log_x()
        } else {
            layout.with_x_axis_min(0.0)
        };
        let layout =
            if style::needs_log(points().map(|(_, ms)| ms)) { layout.with_log_y() } else { layout };
        let caption = "A step upwards is a further round trip. In a browser, each point has its name as a tooltip.";
        Some(Figure::new(
            "size-time",
            caption.into(),
            render_multiple(plots, layout.with_tick_format(style::plain_ticks())),
        ))
    };
    spread(subject.by_clean_network(), 1).into_iter().filter_map(figure).collect()
}

/// A row of dots for each name, for values too far apart for bars.
pub(super) fn dots(
    title: &str,
    setting: &str,
    x_label: &str,
    kinds: &[String],
    rows: Vec<(String, Vec<f64>)>,
) -> Scene {
    let count = rows.len() as f64;
    let is_signed = rows.iter().flat_map(|(_, values)| values).any(|value| *value < 0.0);
    let plot = |(place, kind): (usize, &String)| {
        let points = rows.iter().enumerate().filter_map(|(row, (_, values))| {
            Some((
                *values
                    .get(place)
                    .filter(|value| **value > 0.0 || (is_signed && value.is_finite()))?,
                count - row as f64,
            ))
        });
        let plot =
            ScatterPlot::new().with_data(points).with_legend(style::name(kind)).with_size(5.0);
        Plot::Scatter(
            plot.with_color(COLOURS[place % COLOURS.len()])
                .with_marker(MARKERS[place % MARKERS.len()]),
        )
    };
    let plots: Vec<Plot> = kinds.iter().enumerate().map(plot).collect();
    let layout =
        style::layout(&plots, title, setting, x_label).with_x_tick_format(style::plain_ticks());
    let layout = if is_signed { layout } else { layout.with_log_x() };
    render_multiple(plots, with_rows(layout, rows.iter().map(|(name, _)| name.as_str()), 20.0))
}

/// The first at the top. The last is at 1 on the y axis.
pub(super) fn with_rows<'a>(
    layout: Layout,
    names: impl DoubleEndedIterator<Item = &'a str>,
    row_height: f64,
) -> Layout {
    let names: Vec<String> = names.rev().map(style::name).collect();
    let count = names.len() as f64;
    layout
        .with_y_categories(names)
        .with_y_axis_min(0.5)
        .with_y_axis_max(count + 0.5)
        .with_height((130.0 + row_height * count).max(210.0))
}

fn heat_map(
    subject: &Subject,
    entries: &[Entry],
    (statistic, setting): (Statistic, &str),
    row_of: &dyn Fn(&Cell) -> String,
    column_of: &dyn Fn(&Cell) -> String,
) -> Option<Figure> {
    let names = |of: &dyn Fn(&Cell) -> String| -> Vec<String> {
        split(entries, |(planned, _)| of(&planned.cell))
            .iter()
            .map(|set| of(&set[0].0.cell))
            .collect()
    };
    let (all_rows, all_columns) = (names(row_of), names(column_of));
    let all = all_rows.len() * all_columns.len();
    // A few pairs out of a cross would leave it mostly empty.
    if all_rows.len() < 2 || all_columns.len() < 2 || (entries.len() * 2 <= all && all < 50) {
        return None;
    }
    let (rows, columns) = (spread(all_rows, MAX_ROWS), spread(all_columns, MAX_COLUMNS));
    let value = |entry: &Entry| {
        Some((
            (row_of(&entry.0.cell), column_of(&entry.0.cell)),
            statistic.of(&subject.statistics(entry)).value.filter(|ms| *ms > 0.0)?,
        ))
    };
    let values: std::collections::HashMap<(String, String), f64> =
        entries.iter().filter_map(value).collect();
    let grid: Vec<Vec<Option<f64>>> = rows
        .iter()
        .rev()
        .map(|row| {
            columns
                .iter()
                .map(|column| values.get(&(row.clone(), column.clone())).copied())
                .collect()
        })
        .collect();
    let logs = || grid.iter().flatten().flatten().map(|ms| ms.log10());
    let (least, most) = (logs().reduce(f64::min)?, logs().reduce(f64::max)?);

    let word = if statistic == Statistic::P50 { "Median" } else { "p95" };
    let data = grid.iter().map(|row| row.iter().map(|ms| ms.map_or(least, f64::log10)));
    let plots = vec![Plot::Heatmap(
        Heatmap::new().with_data(data).with_color_map(ColorMap::Viridis).with_legend("ms"),
    )];
    let longest = columns.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(64);
    let is_crowded = longest * columns.len() > 60;
    let layout = style::layout(&plots, &format!("{word} {} (ms)", subject.metric), setting, "")
        .with_show_grid(false);
    let layout = with_rows(layout, rows.iter().map(String::as_str), 22.0)
        .with_x_categories(columns.iter().map(|name| style::name(name)).collect());
    let layout = layout
        .with_colorbar_tick_format(TickFormat::Custom(Arc::new(|log| short(10f64.powf(log)))))
        .with_width(1060.0);
    let height = layout.height.unwrap_or_default();
    let layout = if is_crowded {
        layout.with_x_tick_rotate(-45.0).with_height(height + 5.0 * longest as f64)
    } else {
        layout
    };

    let frame = ComputedLayout::from_layout(&layout);
    let mut scene = render_multiple(plots, layout);
    let size = (frame.map_x(1.0) - frame.map_x(0.0), frame.map_y(0.0) - frame.map_y(1.0));
    for (y, x, ms) in
        (1..).zip(&grid).flat_map(|(y, row)| (1..).zip(row).map(move |(x, ms)| (y, x, *ms)))
    {
        let (x, y) = (frame.map_x(f64::from(x)), frame.map_y(f64::from(y)));
        match ms {
            None => {
                scene.add(style::rectangle((x - size.0 / 2.0, y - size.1 / 2.0), size, "#ffffff"))
            }
            Some(ms) if size.0 > 6.5 * short(ms).len() as f64 => {
                let colour =
                    if ms.log10() > least + 0.6 * (most - least) { "#000000" } else { "#ffffff" };
                scene.add(style::text(&short(ms), (x, y + 3.5), 10, TextAnchor::Middle, colour));
            }
            Some(_) => {}
        }
    }
    let part = if rows.len() * columns.len() < all {
        " Only an even choice of rows and columns is shown."
    } else {
        ""
    };
    Some(Figure::new(
        "heat-map",
        format!("Colour follows the logarithm. White has no result.{part}"),
        scene,
    ))
}

fn short(ms: f64) -> String {
    if ms >= 100.0 { grouped(ms) } else { significant(ms) }
}
