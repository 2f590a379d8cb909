//! A handshake's packets and waits, a row each, against time.

use pqshake_model::Side;
use pqshake_results::{Cause, ResultsError, Table, Value};

use super::provenance;
use super::subject::Subject;
use crate::chart::axes::{Domain, Grid};
use crate::chart::caption::sentence;
use crate::chart::legend::{self, Swatch};
use crate::chart::marks;
use crate::chart::ruler::Span;
use crate::chart::style::Style;
use crate::columns::capitalised;
use crate::drawing::{Canvas, Colour, Rectangle};
use crate::entry::Entry;
use crate::explanation::{Explanation, Line, explanations};
use crate::lists::spread;
use crate::{Axis, Figure, Length, Scale, Size, join, unique};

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
        let (name, provenance) =
            (subject.name(&planned.cell, &[]), provenance::of_cells(&[&planned.cell]));
        // Without loss, the handshake at the p95 adds little to the clean one.
        let is_one_enough = planned.cell.lossless() == planned.cell && subject.entries.len() > 1;
        let mut explanations = explanations(subject.results, planned)?;
        explanations.truncate(if is_one_enough { 1 } else { 2 });
        figures.extend(explanations.into_iter().map(|it| figure(it, &name, &provenance, id)));
    }
    Ok(figures)
}

fn figure(explanation: Explanation, name: &str, provenance: &str, cell: usize) -> Figure {
    let title = if explanation.kind == "clean" { "With nothing lost" } else { "At the p95" };
    let caption = format!(
        "{title}: {name}. {} → is from the client. {} For the same in a terminal: pqshake explain DIR --cell {cell}",
        capitalised(&sentence(provenance)),
        explanation.breakdown()
    );
    let row = |line: &Line| {
        vec![
            ("from_ms", Value::rounded(Some(line.from.as_ms()))),
            ("to_ms", Value::rounded(line.to.map(|to| to.as_ms()))),
            ("sender", Value::unless_empty(join(line.side, ""))),
            ("what", Value::text(&line.text)),
            ("critical_path", Value::unless_empty(join(line.cause, ""))),
            ("provenance", provenance.into()),
        ]
    };
    let data = Table::from_named(explanation.lines.iter().map(row));
    let (kind, size) = (format!("timeline-{}", explanation.kind), Size::of_width(Length::PAGE));
    Figure::new(&kind, caption, data, size, move |canvas, extra| {
        draw(canvas, extra, &explanation.lines)
    })
}

fn draw(canvas: &mut Canvas, extra_height: f64, lines: &[Line]) {
    let causes = unique(lines.iter().filter(|line| line.to.is_some()).map(look));
    let swatch = |(name, colour, hatch)| (Swatch::Bar(colour, hatch), name);
    let lost = lines.iter().any(|line| line.to.is_none()).then(|| (Swatch::Cross, "lost".into()));
    legend::draw(canvas, &Vec::from_iter(causes.into_iter().map(swatch).chain(lost)));

    let name = |line: &Line| match line.side {
        Some(Side::Client) => format!("{} →", line.text),
        Some(Side::Server) => format!("{} ←", line.text),
        None => line.text.clone(),
    };
    let times = lines.iter().map(|line| line.to.unwrap_or(line.from).as_ms()).chain([0.0]);
    let x = Domain::Numbers(Span::of(times, &Axis { scale: Scale::Linear, ..Axis::default() }));
    let panels = vec![(String::new(), x, Domain::Names(lines.iter().map(name).collect(), 0.0))];
    let grid = Grid {
        x_label: "Time since the call to connect (ms)".into(),
        y_label: String::new(),
        panels,
    };
    for panel in grid.draw(canvas, extra_height) {
        for (row, line) in (0..).map(f64::from).zip(lines) {
            let (left, y) = panel.at(line.from.as_ms(), row);
            let Some(to) = line.to else {
                marks::cross(canvas, (left, y), Colour::BLACK);
                continue;
            };
            let (right, (_, colour, hatch)) =
                (panel.at(to.as_ms(), row).0.max(left + 0.8), look(line));
            marks::bar(
                canvas,
                Rectangle::between((left, y - 3.2), (right, y + 3.2)),
                colour,
                hatch,
            );
        }
    }
}

/// Its name in the legend, its colour and its hatching.
fn look(line: &Line) -> (String, Colour, usize) {
    let Some(cause) = line.cause else {
        return ("off the critical path".into(), Colour(0x999999), 2);
    };
    let (style, hatch) = match cause {
        Cause::Opening | Cause::Retry | Cause::Amplification => (6, 1),
        Cause::Travel | Cause::Rate => (1, 0),
        Cause::Window => (4, 3),
        Cause::Pacing | Cause::Nagle => (5, 6),
        Cause::ClientCompute | Cause::ServerCompute => (10, 8),
        Cause::Timer | Cause::ProbeTimeout => (2, 4),
        Cause::Recovery | Cause::LateResend => (7, 10),
        Cause::DelayedAck | Cause::SendBuffer => (0, 5),
    };
    let name = match cause {
        Cause::Rate => Cause::Travel.to_string(),
        Cause::ClientCompute | Cause::ServerCompute => "computing".into(),
        _ => cause.to_string(),
    };
    (name, Style::numbered(style).colour(), hatch)
}
