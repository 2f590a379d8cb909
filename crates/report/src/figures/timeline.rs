//! A handshake's packets and waits, a row each, against time.

use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::scatter::{MarkerShape, ScatterPlot};
use kuva::render::layout::ComputedLayout;
use kuva::render::plots::Plot;
use kuva::render::render::render_multiple;
use pqshake_model::Side;
use pqshake_results::{Cause, ResultsError};

use super::Figure;
use super::style::{self, COLOURS};
use super::subject::Subject;
use crate::entry::Entry;
use crate::explanation::{Explanation, Line, explanations};
use crate::lists::spread;
use crate::unique;

const NOT_WAITED_FOR: (&str, &str) = ("off the critical path", "#c8c8c8");

/// Timelines of the slowest cell on up to three networks, always including the slowest network.
pub(super) fn timelines(subject: &Subject, limit: usize) -> Result<Vec<Figure>, ResultsError> {
    let tail = |entry: &Entry| subject.statistics(entry).p95.value.unwrap_or(0.0);
    let slowest = |entries: Vec<Entry<'_>>| {
        entries
            .iter()
            .map(|entry| (tail(entry), entry.planned.id))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let mut chosen: Vec<(f64, usize)> =
        subject.by_network().into_iter().filter_map(slowest).collect();
    chosen.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut figures = Vec::new();
    for (_, id) in spread(chosen, 3).into_iter().rev().take(limit) {
        let planned = &subject.results.manifest.plan.cells[id];
        let engine = planned.cell.engine;
        let setting =
            format!("{}; {} ({engine})", subject.name(&planned.cell, &[]), engine.provenance());
        // Without loss, the handshake at the p95 adds little to the clean one.
        let is_one_enough = planned.cell.lossless() == planned.cell && subject.entries.len() > 1;
        let mut explanations = explanations(subject.results, planned)?;
        explanations.truncate(if is_one_enough { 1 } else { 2 });
        figures.extend(explanations.iter().map(|explanation| draw(explanation, &setting, id)));
    }
    Ok(figures)
}

fn draw(explanation: &Explanation, setting: &str, cell: usize) -> Figure {
    let lines = &explanation.lines;
    let y = |index: usize| (lines.len() - index) as f64;
    let end = lines.iter().map(|line| line.to.unwrap_or(line.from).as_ms()).fold(0.001, f64::max);
    let lost = lines.iter().enumerate().filter(|(_, line)| line.to.is_none());
    let lost = lost.map(|(index, line)| (line.from.as_ms(), y(index)));
    // Two invisible points set the range of the axes.
    let corners = ScatterPlot::new().with_data([(0.0, 1.0), (end, y(0))]).with_size(0.0);
    let crosses = ScatterPlot::new().with_data(lost).with_marker(MarkerShape::Cross);
    let mut plots = vec![Plot::Scatter(corners)];
    if !crosses.data.is_empty() {
        plots.push(Plot::Scatter(crosses.with_color("#000000").with_size(5.0)));
    }

    let legend = unique(lines.iter().filter(|line| line.to.is_some()).map(legend_entry));
    let entry = |(label, colour): (String, &str)| LegendEntry {
        label,
        color: colour.into(),
        shape: LegendShape::Rect,
        dasharray: None,
    };
    let name = |line: &Line| match line.side {
        Some(Side::Client) => format!("{} →", line.text),
        Some(Side::Server) => format!("{} ←", line.text),
        None => line.text.clone(),
    };
    let names: Vec<String> = lines.iter().map(name).collect();
    let title = if explanation.kind == "clean" { "With nothing lost" } else { "At the p95" };
    let layout = style::layout(&plots, title, setting, "Time since the call to connect (ms)")
        .with_legend_entries(legend.into_iter().map(entry).collect());
    let layout = style::with_rows(layout, names.iter(), 16.0)
        .with_x_axis_min(0.0)
        .with_x_tick_format(style::plain_ticks())
        .with_tick_size(11);
    let frame = ComputedLayout::from_layout(&layout);
    let mut scene = render_multiple(plots, layout);
    for (index, line) in lines.iter().enumerate() {
        let Some(to) = line.to else { continue };
        let (left, right) = (frame.map_x(line.from.as_ms()), frame.map_x(to.as_ms()));
        let corner = (left, frame.map_y(y(index)) - 5.0);
        scene.add(style::rectangle(corner, ((right - left).max(2.0), 10.0), legend_entry(line).1));
    }
    let caption = format!(
        "→ is from the client, and × a lost packet. {} For the same in a terminal: pqshake explain DIR --cell {cell}",
        explanation.breakdown()
    );
    Figure::new(&format!("timeline-{}", explanation.kind), caption, scene)
}

fn legend_entry(line: &Line) -> (String, &'static str) {
    let Some(cause) = line.cause else { return (NOT_WAITED_FOR.0.into(), NOT_WAITED_FOR.1) };
    match cause {
        Cause::Opening | Cause::Retry | Cause::Amplification => (cause.to_string(), COLOURS[4]),
        Cause::Travel | Cause::Rate => (Cause::Travel.to_string(), COLOURS[0]),
        Cause::Window => (cause.to_string(), COLOURS[1]),
        Cause::Pacing | Cause::Nagle => (cause.to_string(), COLOURS[7]),
        Cause::ClientCompute | Cause::ServerCompute => ("computing".into(), COLOURS[2]),
        Cause::Timer | Cause::ProbeTimeout => (cause.to_string(), COLOURS[3]),
        Cause::Recovery | Cause::LateResend => (cause.to_string(), COLOURS[5]),
        Cause::DelayedAck | Cause::SendBuffer => (cause.to_string(), COLOURS[6]),
    }
}
