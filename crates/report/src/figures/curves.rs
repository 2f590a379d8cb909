//! Times against loss and RTT, and whole distributions.

use kuva::render::render::render_multiple;
use pqshake_model::{Loss, Nanos, Network};
use pqshake_results::{ResultsError, Statistic, quantile};

use super::subject::{Subject, setting, shown_of};
use super::{Figure, style};
use crate::entry::Entry;
use crate::lists::spread;

/// A property of the network that can be an x axis.
struct Sweep {
    name: &'static str,
    label: &'static str,
    value: fn(&Network) -> f64,
    clear: fn(&mut Network),
}

const SWEEPS: [Sweep; 2] = [
    Sweep {
        name: "loss",
        label: "Loss in each direction (%)",
        value: |network| network.loss.mean().0,
        clear: |network| network.loss = Loss::NONE,
    },
    Sweep {
        name: "RTT",
        label: "Round-trip time (ms)",
        value: |network| network.rtt.as_ms(),
        clear: |network| network.rtt = Nanos::ZERO,
    },
];

pub(super) fn against_network(subject: &Subject, limit: usize) -> Vec<Figure> {
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    let caption =
        format!("A line ends where too many handshakes time out.{}", shown_of(lines.len(), all));
    for Sweep { name, label, value, clear } in SWEEPS {
        let x = |entry: &Entry| value(&entry.cell.network);
        let rest_of_network = |entry: &Entry| {
            let mut network = entry.cell.network.clone();
            clear(&mut network);
            let text = network.describe();
            if text == Network::ideal().describe() { String::new() } else { text }
        };
        let mut panels = subject.group_by(rest_of_network);
        panels.retain(|entries| entries.iter().any(|entry| x(entry) != x(&entries[0])));
        for entries in spread(panels, limit.min(2)) {
            let setting = setting(rest_of_network(&entries[0]), &entries);
            for (statistic, word) in [(Statistic::P50, "Median"), (Statistic::P95, "p95")] {
                let y = |entry: &Entry| statistic.of(&subject.statistics(entry)).value;
                let series = lines.iter().map(|line| {
                    let own = entries.iter().filter(|entry| subject.series(entry) == *line);
                    (line.clone(), own.filter_map(|entry| Some((x(entry), y(entry)?))).collect())
                });
                let title = format!("{word} against {name}");
                let axes = [label, &format!("{word} {} (ms)", subject.metric)];
                let figure =
                    Figure::lines(&title, &setting, axes, series.collect(), name == "loss");
                let kind = format!("{}-{statistic}", name.to_lowercase());
                figures.extend(figure.map(|figure| figure.described(&kind, &caption)));
            }
        }
    }
    figures
}

pub(super) fn distributions(subject: &Subject, limit: usize) -> Result<Vec<Figure>, ResultsError> {
    const STEPS: u32 = 200;
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    let caption = format!(
        "Each curve ends at 99.5%, or where handshakes time out. A flat stretch is a wait for a timer or a round trip.{}",
        shown_of(lines.len(), all)
    );
    for entries in spread(subject.by_network(), limit) {
        let (mut plots, mut times) = (Vec::new(), Vec::new());
        for (index, line) in lines.iter().enumerate() {
            let entry = entries.iter().find(|entry| subject.series(entry) == *line);
            let Some(entry) = entry else { continue };
            let sorted = subject.results.samples(entry.planned)?.sorted(subject.metric)?;
            let points = Vec::from_iter((0..STEPS).map(f64::from).filter_map(|step| {
                Some((quantile(&sorted, step / f64::from(STEPS))?, step * 100.0 / f64::from(STEPS)))
            }));
            if !points.is_empty() {
                times.extend(points.iter().map(|(ms, _)| *ms));
                plots.push(style::line(index, line, points));
            }
        }
        if plots.is_empty() {
            continue;
        }
        let x_label = format!("{} (ms)", subject.metric);
        let layout = style::layout(&plots, "Distribution", &subject.on_network(&entries), &x_label)
            .with_y_label("Handshakes done (%)")
            .with_y_axis_min(0.0)
            .with_y_axis_max(100.0)
            .with_x_tick_format(style::plain_ticks());
        let layout = if style::needs_log(times.into_iter()) { layout.with_log_x() } else { layout };
        figures.push(Figure::new("distribution", &caption, render_multiple(plots, layout)));
    }
    Ok(figures)
}
