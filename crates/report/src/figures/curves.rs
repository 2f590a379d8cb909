//! Times against loss and RTT, and whole distributions.

use kuva::plot::LinePlot;
use kuva::plot::scatter::ScatterPlot;
use kuva::render::plots::Plot;
use kuva::render::render::{Scene, render_multiple};
use pqshake_model::{Loss, Nanos, Network, Percent};
use pqshake_results::{ResultsError, Statistic, quantile};

use super::style::{self, COLOURS};
use super::{Figure, Subject, shown_of, split, spread};
use crate::overview::Entry;

/// A name and its points.
pub type Series = (String, Vec<(f64, f64)>);

/// Its name, its axis's label, how to read it, and how to take it out of a network.
type Sweep = (&'static str, &'static str, fn(&Network) -> f64, fn(&mut Network));

const SWEEPS: [Sweep; 2] = [
    (
        "loss",
        "Loss in each direction (%)",
        |network| network.loss.mean().0,
        |network| network.loss = Loss::Random(Percent(0.0)),
    ),
    (
        "RTT",
        "Round-trip time (ms)",
        |network| network.rtt.as_ms(),
        |network| network.rtt = Nanos::ZERO,
    ),
];

pub(super) fn against_network(subject: &Subject, room: usize) -> Vec<Figure> {
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    for (name, x_label, x, take_out) in SWEEPS {
        let rest = |(planned, _): &Entry| {
            let mut network = planned.cell.network.clone();
            take_out(&mut network);
            if network.describe() == Network::ideal().describe() {
                String::new()
            } else {
                network.describe()
            }
        };
        let mut panels = split(&subject.entries, rest);
        panels.retain(|entries| {
            entries
                .iter()
                .any(|(planned, _)| x(&planned.cell.network) != x(&entries[0].0.cell.network))
        });
        for entries in spread(panels, room.min(2)) {
            for (statistic, word) in [(Statistic::P50, "Median"), (Statistic::P95, "p95")] {
                let series = |line: &String| {
                    let point = |entry: &Entry| {
                        Some((
                            x(&entry.0.cell.network),
                            statistic.of(&subject.statistics(entry)).value?,
                        ))
                    };
                    let own = entries
                        .iter()
                        .filter(|(planned, _)| subject.name(&planned.cell, &["network"]) == *line);
                    (line.clone(), own.filter_map(point).collect())
                };
                let (title, setting) = (
                    format!("{word} against {name}"),
                    subject.setting(rest(&entries[0]), &entries),
                );
                let scene = curves(
                    &title,
                    &setting,
                    [x_label, &format!("{word} {} (ms)", subject.metric)],
                    lines.iter().map(series).collect(),
                    name == "loss",
                );
                let caption = format!(
                    "A line ends where too many handshakes time out.{}",
                    shown_of(lines.len(), all)
                );
                figures.extend(scene.map(|scene| {
                    Figure::new(&format!("{}-{statistic}", name.to_lowercase()), caption, scene)
                }));
            }
        }
    }
    figures
}

pub(super) fn distributions(subject: &Subject, room: usize) -> Result<Vec<Figure>, ResultsError> {
    const STEPS: u32 = 200;
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    for entries in spread(subject.by_network(), room) {
        let setting = subject.on_network(&entries);
        let series = |line: &String| {
            let Some((planned, _)) = entries
                .iter()
                .find(|(planned, _)| subject.name(&planned.cell, &["network"]) == *line)
            else {
                return Ok(Series::default());
            };
            let sorted = subject.results.samples(planned)?.sorted(subject.metric)?;
            let point = |step: u32| {
                Some((
                    quantile(&sorted, f64::from(step) / f64::from(STEPS))?,
                    f64::from(step) * 100.0 / f64::from(STEPS),
                ))
            };
            Ok((line.clone(), (0..STEPS).filter_map(point).collect()))
        };
        let series: Vec<Series> = lines.iter().map(series).collect::<Result<_, ResultsError>>()?;
        let caption = format!(
            "Each curve ends at 99.5%, or where handshakes time out. A flat stretch is a wait for a timer or a round trip.{}",
            shown_of(series.len(), all)
        );
        if series.iter().any(|(_, points)| !points.is_empty()) {
            let is_wide =
                style::needs_log(series.iter().flat_map(|(_, points)| points).map(|(ms, _)| *ms));
            let plots: Vec<Plot> = series
                .into_iter()
                .enumerate()
                .filter(|(_, (_, points))| !points.is_empty())
                .map(|(place, series)| line(place, series))
                .collect();
            let layout = style::layout(
                &plots,
                "Distribution",
                &setting,
                &format!("{} (ms)", subject.metric),
            )
            .with_y_label("Handshakes done (%)");
            let layout = layout
                .with_y_axis_min(0.0)
                .with_y_axis_max(100.0)
                .with_x_tick_format(style::plain_ticks());
            figures.push(Figure::new(
                "distribution",
                caption,
                render_multiple(plots, if is_wide { layout.with_log_x() } else { layout }),
            ));
        }
    }
    Ok(figures)
}

/// `None` if there is nothing to draw.
pub(super) fn curves(
    title: &str,
    setting: &str,
    [x_label, y_label]: [&str; 2],
    series: Vec<Series>,
    may_be_log: bool,
) -> Option<Scene> {
    series.iter().find(|(_, points)| !points.is_empty())?;
    let is_wide = may_be_log
        && style::needs_log(series.iter().flat_map(|(_, points)| points).map(|(_, y)| *y));
    let mut plots = Vec::new();
    for (place, (name, mut points)) in
        series.into_iter().enumerate().filter(|(_, (_, points))| !points.is_empty())
    {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        plots.push(Plot::Scatter(
            ScatterPlot::new()
                .with_data(points.clone())
                .with_color(COLOURS[place % COLOURS.len()])
                .with_size(2.5),
        ));
        plots.push(line(place, (name, points)));
    }
    let layout = style::layout(&plots, title, setting, x_label)
        .with_y_label(y_label)
        .with_tick_format(style::plain_ticks())
        .with_x_axis_min(0.0);
    Some(render_multiple(
        plots,
        if is_wide { layout.with_log_y() } else { layout.with_y_axis_min(0.0) },
    ))
}

/// Dashes tell lines apart in grey, and where one lies on another.
fn line(place: usize, (name, points): Series) -> Plot {
    let line = LinePlot::new()
        .with_data(points)
        .with_color(COLOURS[place % COLOURS.len()])
        .with_stroke_width(2.0)
        .with_legend(style::name(&name));
    Plot::Line(match place % 3 {
        0 => line,
        1 => line.with_dashed(),
        _ => line.with_dotted(),
    })
}
