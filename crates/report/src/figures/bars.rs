//! Times and shares, as stacked bars.

use pqshake_model::{Keyword, Library, Metric, Task};
use pqshake_results::{OperationResult, Results, SideProfile};

use super::Figure;
use super::charts::Row;
use super::subject::{Subject, shown_of};
use crate::entry::Entry;
use crate::lists::spread;
use crate::profile;

const MAX_BARS: usize = 30;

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
    let names: Vec<String> = phases.iter().map(|(_, name)| name.to_string()).collect();
    let bar = |entry: &Entry| {
        let median = |(metric, _): &(Metric, _)| entry.summary.statistics(*metric).p50.value;
        let mut times: Vec<f64> = phases.iter().map(median).collect::<Option<_>>()?;
        // A response's times count from the call to connect.
        if subject.metric.needs_response() {
            times[2] = (times[2] - times[0] - times[1]).max(0.0);
        }
        Some((subject.series(entry), times.into_iter().map(Some).collect()))
    };
    let figure = |mut entries: Vec<Entry>| {
        let setting = subject.on_network(&entries);
        entries.sort_by(|a, b| subject.median(a).total_cmp(&subject.median(b)));
        let bars = spread(entries.iter().filter_map(bar).collect(), MAX_BARS);
        let caption = format!(
            "The median of each phase. They need not add up to the median of the whole, and `to ServerHello` begins once the client has made its key.{}",
            shown_of(bars.len(), entries.len())
        );
        let figure = Figure::bars("Phases", &setting, "Median time (ms)", &names, bars)?;
        Some(figure.described("phases", caption))
    };
    spread(subject.by_clean_network(), limit).into_iter().filter_map(figure).collect()
}

pub(super) fn operations(results: &Results, experiment: usize) -> Vec<Figure> {
    let figure = |role: &str| {
        let timed = results.timed().filter(|(planned, _)| planned.experiment == experiment);
        let timed = Vec::from_iter(timed.filter(|(planned, _)| planned.role == role));
        let names =
            Vec::from_iter(timed.first()?.1.operations.iter().map(|each| each.operation.clone()));
        let median = |operation: &OperationResult| operation.us.p50.value.or(Some(0.0));
        let mut rows = Vec::from_iter(timed.iter().map(|(planned, result)| {
            (planned.algorithm.clone(), result.operations.iter().map(median).collect())
        }));
        let total = |(_, times): &Row| times.iter().flatten().sum::<f64>();
        rows.sort_by(|a, b| total(a).total_cmp(&total(b)));
        let rows = spread(rows, MAX_BARS);
        let caption =
            format!("Each operation on its own, on one core.{}", shown_of(rows.len(), timed.len()));
        let figure = Figure::dots("Operations", "measured", "Median time (µs)", &names, rows)?;
        Some(figure.described("operations", caption))
    };
    ["group", "signature"].into_iter().filter_map(figure).collect()
}

pub(super) fn profiles(results: &Results, experiment: usize) -> Vec<Figure> {
    let sides = profile::sides(results, experiment);
    let figure =
        |title: &str, axis, caption, names: Vec<String>, values: fn(&SideProfile) -> Vec<f64>| {
            let bars =
                sides.iter().filter(|(.., own)| values(own).iter().any(|value| *value > 0.0));
            let bars = bars.take(2 * MAX_BARS).map(|(name, side, own)| {
                (format!("{name}, {side}"), values(own).into_iter().map(Some).collect())
            });
            let figure =
                Figure::bars(title, "measured over loopback", axis, &names, bars.collect())?;
            Some(figure.described(&title.to_lowercase(), caption))
        };
    let steps = figure(
        "Steps",
        "Mean CPU time (ms)",
        "Each step lasts from one handshake message to the next, less its socket calls.",
        Task::ALL.iter().map(|task| profile::step_name(*task)).collect(),
        |own| Task::ALL.iter().map(|task| *own.steps_ms.get(task).unwrap_or(&0.0)).collect(),
    );
    let libraries = figure(
        "Libraries",
        "Share of CPU time (%)",
        "Whose code was running, by sampling.",
        Library::ALL.iter().map(|library| library.name().replace('_', " ")).collect(),
        |own| Library::ALL.iter().map(|key| *own.shares_percent.get(key).unwrap_or(&0.0)).collect(),
    );
    steps.into_iter().chain(libraries).collect()
}
