//! Times against loss and RTT, and whole distributions.

use pqshake_model::{Keyword, Loss, Nanos, Network};
use pqshake_results::{ResultsError, Statistic};

use super::subject::{Subject, shown_of};
use crate::columns::phrase;
use crate::entry::Entry;
use crate::lists::spread;
use crate::{ChartKind, Figure, Scale, column_label, exact};

/// A property of the network that can be an x axis.
struct Sweep {
    name: &'static str,
    column: &'static str,
    value: fn(&Network) -> f64,
    clear: fn(&mut Network),
}

const SWEEPS: [Sweep; 2] = [
    Sweep {
        name: "loss",
        column: "loss_percent",
        value: |network| network.loss.mean().0,
        clear: |network| network.loss = Loss::NONE,
    },
    Sweep {
        name: "rtt",
        column: "rtt_ms",
        value: |network| network.rtt.as_ms(),
        clear: |network| network.rtt = Nanos::ZERO,
    },
];

pub(super) fn against_network(subject: &Subject, limit: usize) -> Vec<Figure> {
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    for Sweep { name, column, value, clear } in SWEEPS {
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
            for statistic in [Statistic::P50, Statistic::P95] {
                let y = column_label(&format!("{}_{statistic}", subject.metric));
                let title = format!("{} against {}", y.text, phrase(column).0);
                let labels = [&*column_label(column).to_string(), &y.to_string()];
                let mut chart = subject.chart(
                    ChartKind::Lines,
                    [&title, &rest_of_network(&entries[0])],
                    labels,
                    &entries,
                );
                chart.notes.push(shown_of(lines.len(), all));
                // Time grows in step with the RTT, which a log scale would hide.
                chart.y.scale = if name == "rtt" { Scale::Linear } else { Scale::Auto };
                chart.x.scale = Scale::Linear;
                for entry in lines
                    .iter()
                    .flat_map(|line| entries.iter().filter(|it| subject.series(it) == *line))
                {
                    chart.points.push(subject.point(
                        entry,
                        x(entry),
                        statistic.of(&subject.statistics(entry)),
                    ));
                }
                figures.extend(
                    chart
                        .figure(subject.results)
                        .map(|it| it.named(&format!("{name}-{statistic}"))),
                );
            }
        }
    }
    figures
}

/// A CDF on each of some networks, and the tail too where packets are lost.
pub(super) fn distributions(subject: &Subject, limit: usize) -> Result<Vec<Figure>, ResultsError> {
    let (mut figures, (lines, all)) = (Vec::new(), subject.lines());
    let (metric, label) = (subject.metric.title(), column_label(subject.metric.name()).to_string());
    for entries in spread(subject.by_network(), limit) {
        let is_lossy = entries[0].cell.network.loss != Loss::NONE;
        let kinds = [(ChartKind::Cdf, "distribution"), (ChartKind::Ccdf, "tail")];
        let mut charts =
            Vec::from_iter(kinds.iter().take(1 + usize::from(is_lossy)).map(|(kind, name)| {
                let title = [&*format!("The {name} of {metric}"), &subject.network_of(&entries)];
                let mut chart = subject.chart(*kind, title, [&label, kind.share_label()], &entries);
                let note = "A flat stretch is a wait for a timer or a round trip.";
                chart.notes = vec![note.into(), shown_of(lines.len(), all)];
                (chart, name)
            }));
        for entry in
            lines.iter().filter_map(|line| entries.iter().find(|it| subject.series(it) == *line))
        {
            if subject.statistics(entry).min.is_some() || entry.summary.failures > 0 {
                let sorted = subject.results.samples(entry.planned)?.sorted(subject.metric)?;
                for (chart, _) in &mut charts {
                    chart.distribution(&sorted, &subject.point(entry, 0.0, exact(0.0)));
                }
            }
        }
        figures.extend(
            charts
                .into_iter()
                .filter_map(|(chart, name)| Some(chart.figure(subject.results)?.named(name))),
        );
    }
    Ok(figures)
}
