//! Times and shares, as bars and dots.

use pqshake_model::{Keyword, Library, Metric, Task};
use pqshake_results::{PrimitiveResult, Results, SideProfile};

use super::provenance;
use super::subject::{Subject, shown_of};
use crate::entry::Entry;
use crate::lists::spread;
use crate::{Chart, ChartKind, Figure, Point, exact, profile};

const MAX_BARS: usize = 30;
/// A profile has a bar for each side of a pair, and this many fit on a page.
const MAX_SIDES: usize = 46;

pub(super) fn phases(subject: &Subject, limit: usize) -> Vec<Figure> {
    let sees_the_server = subject
        .entries
        .iter()
        .all(|entry| !entry.cell.server.is_process() && !entry.cell.engine.only_observes());
    let connect = (Metric::Connect, "TCP connect");
    let handshake = (Metric::Handshake, "TLS handshake");
    let halves = |first, second| [(first, "to ServerHello"), (second, "to Finished")];
    let phases = match subject.metric {
        Metric::TapA | Metric::TapB | Metric::Tap => halves(Metric::TapA, Metric::TapB).into(),
        metric if metric.needs_response() => {
            vec![connect, handshake, (metric, "request and response")]
        }
        _ if sees_the_server => [&[connect][..], &halves(Metric::SendA, Metric::SendB)].concat(),
        _ => vec![connect, handshake],
    };
    let bar = |entry: &Entry| {
        let (mut parts, mut sum) = (Vec::new(), 0.0);
        for (metric, name) in &phases {
            let mut median = entry.summary.statistics(*metric).p50;
            // A response's times count from the call to connect.
            if metric.needs_response() {
                for ms in [&mut median.value, &mut median.low, &mut median.high] {
                    *ms = ms.map(|ms| (ms - sum).max(0.0));
                }
            }
            sum += median.value.unwrap_or(0.0);
            let point = subject.point(entry, subject.series(entry), median);
            parts.push(Point { series: name.to_string(), ..point });
        }
        parts.iter().all(|part| part.y.value.is_some()).then_some(parts)
    };
    let figure = |mut entries: Vec<Entry>| {
        let title = ["The median of each phase", &subject.network_of(&entries)];
        let mut chart = subject.chart(ChartKind::Stack, title, ["", "Median time (ms)"], &entries);
        entries.sort_by(|a, b| subject.median(a).total_cmp(&subject.median(b)));
        let bars = spread(entries.iter().filter_map(bar).collect(), MAX_BARS);
        let note = "The phases need not add up to the median of the whole, and the time to ServerHello begins once the client has made its key.";
        chart.notes = vec![note.into(), shown_of(bars.len(), entries.len())];
        chart.points = bars.concat();
        Some(chart.figure(subject.results)?.named("phases"))
    };
    spread(subject.by_clean_network(), limit).into_iter().filter_map(figure).collect()
}

pub(super) fn operations(results: &Results, experiment: usize) -> Vec<Figure> {
    let figure = |role: &str| {
        let timed = results.timed().filter(|(planned, _)| planned.experiment == experiment);
        let mut timed = Vec::from_iter(timed.filter(|(planned, _)| planned.role == role));
        let total = |result: &PrimitiveResult| {
            result.operations.iter().filter_map(|each| each.us.p50.value).sum::<f64>()
        };
        timed.sort_by(|a, b| total(a.1).total_cmp(&total(b.1)));
        let title = "Each operation on its own, on one core";
        let mut chart = Chart::new(ChartKind::Dots, title, "", "Median time (µs)");

        chart.notes.push(shown_of(timed.len().min(MAX_BARS), timed.len()));
        let has_stacks = timed.iter().any(|(planned, _)| planned.stack != timed[0].0.stack);
        let timed = spread(timed, MAX_BARS);
        let names = Vec::from_iter(timed.iter().map(|(planned, _)| planned.algorithm.clone()));
        chart.provenance = provenance::of_timings(&results.manifest, &names, "measured");
        for (planned, result) in timed {
            let stack = planned.stack.name().filter(|_| has_stacks).unwrap_or_default();
            let name = crate::join([planned.algorithm.as_str(), stack], ", ");
            chart.points.extend(result.operations.iter().map(|each| Point {
                series: each.operation.clone(),
                ..Point::new(name.as_str(), each.us.p50)
            }));
        }
        Some(chart.figure(results)?.named("operations"))
    };
    ["group", "signature"].into_iter().filter_map(figure).collect()
}

pub(super) fn profiles(results: &Results, experiment: usize) -> Vec<Figure> {
    let sides = profile::sides(results, experiment);
    let figure =
        |kind: &str, axis, title, names: Vec<String>, values: fn(&SideProfile) -> Vec<f64>| {
            let mut chart = Chart::new(ChartKind::Stack, title, "", axis);
            chart.provenance = provenance::of_profiles(&results.manifest, experiment);
            let bars =
                sides.iter().filter(|(.., own)| values(own).iter().any(|value| *value > 0.0));
            let all = bars.clone().count();
            chart.notes.extend(
                (all > MAX_SIDES)
                    .then(|| format!("Of {all} bars, the first {MAX_SIDES} are shown.")),
            );
            for (name, side, own) in bars.take(MAX_SIDES) {
                chart.points.extend(names.iter().zip(values(own)).map(|(part, value)| Point {
                    series: part.clone(),
                    ..Point::new(format!("{name}, {side}"), exact(value))
                }));
            }
            Some(chart.figure(results)?.named(kind))
        };
    let steps = figure(
        "steps",
        "Mean CPU time (ms)",
        "Each step lasts from one handshake message to the next, less its socket calls",
        Task::ALL.iter().map(|task| profile::step_name(*task)).collect(),
        |own| Task::ALL.iter().map(|task| *own.steps_ms.get(task).unwrap_or(&0.0)).collect(),
    );
    let libraries = figure(
        "libraries",
        "Share of CPU time (%)",
        "Whose code was running, by sampling",
        Library::ALL.iter().map(|library| library.name().replace('_', " ")).collect(),
        |own| Library::ALL.iter().map(|key| *own.shares_percent.get(key).unwrap_or(&0.0)).collect(),
    );
    steps.into_iter().chain(libraries).collect()
}
