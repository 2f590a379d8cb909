//! Heat maps.

use super::Point;
use super::axes::{Domain, Grid, UNFINISHED, level_labels};
use super::picture::Picture;
use super::ruler::{OVERHANG, Ruler, Span};
use crate::drawing::{Anchor, Canvas, Colour, Pen, Rectangle, font};
use crate::{grouped, significant, unique};

impl Picture {
    pub(super) fn draw_heat(&self, canvas: &mut Canvas, extra_height: f64) {
        let (chart, panels) = (&self.chart, self.panels());
        let mut span = Span::tight(chart.points.iter().filter_map(|point| point.y.value), &chart.y);
        span.is_flush = [true; 2];
        let bar = draw_colour_bar(canvas, span, &chart.y.label);

        let rows = |points: &[&Point]| unique(points.iter().map(|point| point.series.clone()));
        let names = Vec::from_iter(
            panels.iter().map(|(_, points)| [self.categories(points), rows(points)]),
        );
        let domains = |((heading, _), names): (&(String, _), &[Vec<String>; 2])| {
            let [x, y] =
                names.each_ref().map(|names| Vec::from_iter(names.iter().map(|it| self.label(it))));
            (heading.clone(), Domain::Names(x, 22.0), Domain::Names(y, 11.0))
        };
        let panels_domains = panels.iter().zip(&names).map(domains).collect();
        let grid =
            Grid { x_label: chart.x.label.clone(), y_label: String::new(), panels: panels_domains };
        let frames = grid.draw(canvas, extra_height);
        for ((panel, (_, points)), [columns, rows]) in frames.iter().zip(&panels).zip(&names) {
            let text = |point: &Point| point.y.value.map_or("n/a".into(), short);
            // Numbers in only some cells would stress those cells.
            let room = panel.x.length / columns.len() as f64 - 1.0;
            let has_numbers = font::widest(points.iter().map(|point| text(point))) <= room;
            for point in points {
                let index = |names: &[String], name: &str| {
                    names.iter().position(|it| it == name).unwrap_or(0) as f64
                };
                let (x, y) = (index(columns, &point.category()), index(rows, &point.series));
                let area =
                    Rectangle::between(panel.at(x - 0.5, y - 0.5), panel.at(x + 0.5, y + 0.5));
                let share =
                    point.y.value.filter(|value| value.is_finite()).map(|value| share(&bar, value));
                let plain = if point.has_timed_out() { UNFINISHED } else { Colour::WHITE };
                canvas.polygon(
                    &area.corners(),
                    Some(share.map_or(plain, shade)),
                    Some(Pen::solid(Colour::WHITE, 0.4)),
                );
                if has_numbers || (point.has_timed_out() && font::width("∞") <= room) {
                    let ink = if share > Some(0.5) { Colour::WHITE } else { Colour::BLACK };
                    canvas.text_in(ink, &[text(point)], panel.at(x, y), Anchor::Middle);
                }
            }
        }
    }
}

fn draw_colour_bar(canvas: &mut Canvas, span: Span, label: &str) -> Ruler {
    const SLICES: u32 = 64;
    const HEIGHT: f64 = 5.0;
    let length = (canvas.width - 2.0 * OVERHANG - 2.0).min(190.0);
    let (ruler, left) = (Ruler::of_numbers(span, length, true), (canvas.width - length) / 2.0);
    canvas.append(label, canvas.width / 2.0, Anchor::Middle);
    let ([start, end], top) =
        (ruler.limits().map(|limit| left + ruler.at(limit)), canvas.height + 1.5);
    // Each slice reaches to the end and lies under the next, so that no seams show.
    for share in (0..SLICES).map(|slice| f64::from(slice) / f64::from(SLICES)) {
        let area = Rectangle::between((start + share * (end - start), top), (end, top + HEIGHT));
        canvas.fill(area, shade(share + 0.5 / f64::from(SLICES)));
    }
    canvas.height = top + HEIGHT + level_labels(canvas, &ruler, (left, top + HEIGHT), false);
    ruler
}

/// How far along the colour bar a value lies, from 0 to 1.
fn share(bar: &Ruler, value: f64) -> f64 {
    let [start, end] = bar.limits().map(|limit| bar.at(limit));
    ((bar.at(value) - start) / (end - start)).clamp(0.0, 1.0)
}

/// Viridis, darker for more. Its lightness falls steadily, so it also reads in grey.
fn shade(share: f64) -> Colour {
    let colorous::Color { r, g, b } = colorous::VIRIDIS.eval_continuous(1.0 - share);
    Colour(u32::from_be_bytes([0, r, g, b]))
}

fn short(value: f64) -> String {
    match value.abs() {
        f64::INFINITY => "∞".into(),
        size if size >= 99.95 || size.fract() == 0.0 => grouped(value),
        _ => significant(value),
    }
    .replace('-', "−")
}
