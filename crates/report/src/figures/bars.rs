//! Times and shares, as stacked bars.

use kuva::plot::BarPlot;
use kuva::render::plots::Plot;
use kuva::render::render::{Scene, render_multiple};
use pqshake_model::{Keyword, Library, Metric, Server, Side, Task};
use pqshake_results::{Results, SideProfile};

use super::style::{self, COLOURS};
use super::{Figure, Subject, shown_of, spread};
use crate::overview::Entry;
use crate::profile;

const MAX_BARS: usize = 30;

type Bar = (String, Vec<f64>);

pub(super) fn phases(subject: &Subject, room: usize) -> Vec<Figure> {
    let sees_the_server =
        subject.entries.iter().all(|(planned, _)| planned.cell.server == Server::Own);
    let connect = (Metric::Connect, "TCP connect");
    let phases: &[(Metric, &str)] = match subject.metric {
        Metric::TapA | Metric::TapB | Metric::Tap => {
            &[(Metric::TapA, "to ServerHello"), (Metric::TapB, "to Finished")]
        }
        Metric::FirstByte | Metric::LastByte => &[
            connect,
            (Metric::Handshake, "TLS handshake"),
            (subject.metric, "request and response"),
        ],
        _ if sees_the_server => {
            &[connect, (Metric::SendA, "to ServerHello"), (Metric::SendB, "to Finished")]
        }
        _ => &[connect, (Metric::Handshake, "TLS handshake")],
    };
    let figure = |mut entries: Vec<Entry>| {
        let (all, setting) = (entries.len(), subject.on_network(&entries));
        entries.sort_by(|a, b| subject.median(a).total_cmp(&subject.median(b)));
        let bar = |(planned, result): Entry| {
            let times: Option<Vec<f64>> = phases
                .iter()
                .map(|(metric, _)| result.summary.statistics(*metric).p50.value)
                .collect();
            let mut times = times?;
            // A response's times count from the call to connect.
            if let [connect, handshake, response] = &mut times[..]
                && subject.metric.needs_response()
            {
                *response = (*response - *connect - *handshake).max(0.0);
            }
            Some((subject.name(&planned.cell, &["network"]), times))
        };
        let bars = spread(entries.into_iter().filter_map(bar).collect(), MAX_BARS);
        let caption = format!(
            "The median of each phase. They need not add up to the median of the whole, and `to ServerHello` begins once the client has made its key.{}",
            shown_of(bars.len(), all)
        );
        let names: Vec<String> = phases.iter().map(|(_, name)| name.to_string()).collect();
        (!bars.is_empty()).then(|| {
            Figure::new(
                "phases",
                caption,
                stacked("Phases", &setting, "Median time (ms)", &names, bars),
            )
        })
    };
    spread(subject.by_clean_network(), room).into_iter().filter_map(figure).collect()
}

pub(super) fn operations(results: &Results, experiment: usize) -> Vec<Figure> {
    let figure = |role: &str| {
        let timed: Vec<_> = results
            .timed()
            .filter(|(planned, _)| planned.experiment == experiment && planned.role == role)
            .collect();
        let names: Vec<String> =
            timed.first()?.1.operations.iter().map(|each| each.operation.clone()).collect();
        let times = |result: &pqshake_results::PrimitiveResult| {
            result.operations.iter().map(|each| each.us.p50.value.unwrap_or(0.0)).collect()
        };
        let mut bars: Vec<Bar> = timed
            .iter()
            .map(|(planned, result)| (planned.algorithm.clone(), times(result)))
            .collect();
        bars.sort_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()));
        let bars = spread(bars, MAX_BARS);
        let caption =
            format!("Each operation on its own, on one core.{}", shown_of(bars.len(), timed.len()));
        Some(Figure::new(
            "operations",
            caption,
            super::maps::dots("Operations", "measured", "Median time (µs)", &names, bars),
        ))
    };
    ["group", "signature"].into_iter().filter_map(figure).collect()
}

pub(super) fn profiles(results: &Results, experiment: usize) -> Vec<Figure> {
    let bars = |values: &dyn Fn(&SideProfile) -> Vec<f64>| -> Vec<Bar> {
        let profiled = results.profiled().filter(|(planned, _)| planned.experiment == experiment);
        let sides = profiled.flat_map(|(planned, result)| {
            [Side::Server, Side::Client].map(|side| {
                (
                    format!("{}, {side}", profile::name(results, planned)),
                    values(&result.sides[side]),
                )
            })
        });
        sides
            .filter(|(_, values)| values.iter().any(|value| *value > 0.0))
            .take(2 * MAX_BARS)
            .collect()
    };
    let steps = bars(&|own| {
        Task::ALL.iter().map(|task| own.steps_ms.get(task).copied().unwrap_or(0.0)).collect()
    });
    let shares = bars(&|own| {
        Library::ALL
            .iter()
            .map(|library| own.shares_percent.get(library).copied().unwrap_or(0.0))
            .collect()
    });
    let step_names: Vec<String> = Task::ALL.iter().map(|task| profile::step_name(*task)).collect();
    let library_names: Vec<String> =
        Library::ALL.iter().map(|library| library.name().replace('_', " ")).collect();
    [
        (
            "steps",
            "Steps",
            "Mean CPU time (ms)",
            "Each step lasts from one handshake message to the next, less its socket calls.",
            step_names,
            steps,
        ),
        (
            "libraries",
            "Libraries",
            "Share of CPU time (%)",
            "Whose code was running, by sampling.",
            library_names,
            shares,
        ),
    ]
    .into_iter()
    .filter(|(.., bars)| !bars.is_empty())
    .map(|(kind, title, unit, caption, names, bars)| {
        Figure::new(
            kind,
            caption.into(),
            stacked(title, "measured over loopback", unit, &names, bars),
        )
    })
    .collect()
}

pub(super) fn stacked(
    title: &str,
    setting: &str,
    x_label: &str,
    names: &[String],
    bars: Vec<Bar>,
) -> Scene {
    let height = (130.0 + 22.0 * bars.len() as f64).max(110.0 + 20.0 * names.len() as f64);
    let mut plot = BarPlot::new()
        .with_stacked()
        .with_horizontal(true)
        .with_legend(names.iter().map(String::as_str).collect());
    // The library puts the first bar at the bottom.
    for (name, values) in bars.into_iter().rev() {
        plot = plot.with_group(style::name(&name), values.into_iter().zip(COLOURS));
    }
    let plots = vec![Plot::Bar(plot)];
    let layout = style::layout(&plots, title, setting, x_label)
        .with_height(height)
        .with_x_tick_format(style::plain_ticks());
    render_multiple(plots, layout)
}
