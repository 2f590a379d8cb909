//! The legend, in columns above the panels, where it can cover no data.

use super::axes::UNFINISHED;
use super::marks;
use super::style::Style;
use crate::drawing::{Anchor, Canvas, Colour, Position, Rectangle, font};

const GAP: f64 = 8.0;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Swatch {
    Line(Style),
    Marker(Style),
    /// With the number of its hatching.
    Bar(Colour, usize),
    Cross,
    Unfinished,
    Sign(char),
}

impl Swatch {
    /// With the space that follows it.
    fn width(self) -> f64 {
        if matches!(self, Swatch::Line(_)) { 22.0 } else { 13.0 }
    }

    fn draw(self, canvas: &mut Canvas, (left, y): Position, width: f64) {
        let x = left + (width - 3.0) / 2.0;
        let patch = Rectangle::between((x - 5.0, y - 3.2), (x + 5.0, y + 3.2));
        match self {
            Swatch::Line(style) => {
                canvas.line(&[(left, y), (left + width - 3.0, y)], style.pen());
                marks::marker(canvas, (x, y), style);
            }
            Swatch::Marker(style) => marks::marker(canvas, (x, y), style),
            Swatch::Bar(colour, hatch) => marks::bar(canvas, patch, colour, hatch),
            Swatch::Cross => marks::cross(canvas, (x, y), Colour::BLACK),
            Swatch::Unfinished => {
                canvas.fill(patch, UNFINISHED);
                canvas.text(&["∞"], (x, y), Anchor::Middle);
            }
            Swatch::Sign(sign) => canvas.text(&[sign.to_string()], (x, y), Anchor::Middle),
        }
    }
}

/// The entries read across, in as few rows as the width allows.
pub(crate) fn draw(canvas: &mut Canvas, entries: &[(Swatch, String)]) {
    let Some(swatch) = entries.iter().map(|(swatch, _)| swatch.width()).reduce(f64::max) else {
        return;
    };
    let room = canvas.width - 2.0;
    let texts = Vec::from_iter(entries.iter().map(|(_, text)| font::wrap(text, room - swatch, 3)));
    let widths = |columns: usize| {
        let width = |first| swatch + font::widest(texts[first..].iter().step_by(columns).flatten());
        Vec::from_iter((0..columns).map(width))
    };
    let total = |widths: &[f64]| widths.iter().sum::<f64>() + GAP * (widths.len() - 1) as f64;
    let choices = (1..=entries.len()).map(|rows| widths(entries.len().div_ceil(rows)));
    let widths = choices.into_iter().find(|it| total(it) <= room).unwrap_or_else(|| widths(1));
    for (entries, texts) in entries.chunks(widths.len()).zip(texts.chunks(widths.len())) {
        let height = font::LINE * texts.iter().map(Vec::len).max().unwrap_or(0).max(1) as f64;
        let (mut x, y) = ((canvas.width - total(&widths)) / 2.0, canvas.height + height / 2.0);
        for (((entry, _), lines), width) in entries.iter().zip(texts).zip(&widths) {
            entry.draw(canvas, (x, y), swatch);
            canvas.text(lines, (x + swatch, y), Anchor::Start);
            x += width + GAP;
        }
        canvas.height += height;
    }
    canvas.height += 1.0;
}
