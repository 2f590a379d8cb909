//! Shapes and text, written as SVG. y grows downwards.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;

use super::font;
use crate::escape;

pub(crate) type Position = (f64, f64);

/// As `0xrrggbb`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Colour(pub(crate) u32);

impl Colour {
    pub(crate) const BLACK: Self = Self(0);
    pub(crate) const WHITE: Self = Self(0xffffff);

    /// Mixed with white, of which `strength` 1 has none.
    pub(crate) fn tint(self, strength: f64) -> Self {
        let mix = |part: u8| (255.0 - (255.0 - f64::from(part)) * strength) as u8;
        Self(u32::from_be_bytes(self.0.to_be_bytes().map(mix)) & Self::WHITE.0)
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:06x}", self.0)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pen {
    pub(crate) colour: Colour,
    pub(crate) width: f64,
    /// The lengths of dashes and gaps in turn; empty for a solid line.
    pub(crate) dashes: &'static [f64],
}

impl Pen {
    pub(crate) const fn solid(colour: Colour, width: f64) -> Self {
        Self { colour, width, dashes: &[] }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rectangle {
    pub(crate) left: f64,
    pub(crate) top: f64,
    pub(crate) right: f64,
    pub(crate) bottom: f64,
}

impl Rectangle {
    pub(crate) fn between(a: Position, b: Position) -> Self {
        Self { left: a.0.min(b.0), top: a.1.min(b.1), right: a.0.max(b.0), bottom: a.1.max(b.1) }
    }

    pub(crate) fn corners(self) -> [Position; 4] {
        let Self { left, top, right, bottom } = self;
        [(left, top), (right, top), (right, bottom), (left, bottom)]
    }
}

/// Which part of a text is at its position.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// It is filled from the top: whatever is drawn adds its room to `height`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Canvas {
    pub(crate) width: f64,
    pub(crate) height: f64,
    pub(super) elements: String,
    pub(super) characters: BTreeSet<char>,
}

impl Canvas {
    pub(crate) fn new(width: f64) -> Self {
        Self { width, height: 1.0, ..Self::default() }
    }

    pub(crate) fn line(&mut self, points: &[Position], pen: Pen) {
        if points.len() > 1 {
            self.shape("polyline", points, None, Some(pen));
        }
    }

    pub(crate) fn polygon(&mut self, corners: &[Position], fill: Option<Colour>, pen: Option<Pen>) {
        self.shape("polygon", corners, fill, pen);
    }

    pub(crate) fn fill(&mut self, area: Rectangle, colour: Colour) {
        self.polygon(&area.corners(), Some(colour), None);
    }

    pub(crate) fn circle(&mut self, (x, y): Position, radius: f64, fill: Colour, pen: Pen) {
        let paint = paint(Some(fill), Some(pen));
        self.elements +=
            &format!("<circle cx=\"{x:.2}\" cy=\"{y:.2}\" r=\"{radius:.2}\"{paint}/>\n");
    }

    /// Black lines of text, whose middle is at the position's height.
    pub(crate) fn text(&mut self, lines: &[impl AsRef<str>], at: Position, anchor: Anchor) {
        self.text_in(Colour::BLACK, lines, at, anchor);
    }

    pub(crate) fn text_in(
        &mut self,
        colour: Colour,
        lines: &[impl AsRef<str>],
        (x, y): Position,
        anchor: Anchor,
    ) {
        let anchor = match anchor {
            Anchor::Start => "",
            Anchor::Middle => " text-anchor=\"middle\"",
            Anchor::End => " text-anchor=\"end\"",
        };
        let first = y + 0.35 * font::SIZE - font::LINE * (lines.len() as f64 - 1.0) / 2.0;
        for (index, line) in lines.iter().enumerate() {
            self.characters.extend(escape::terminal(line.as_ref()).chars());
            let (y, text) = (first + font::LINE * index as f64, escape::xml(line.as_ref()));
            self.elements += &format!(
                "<text x=\"{x:.2}\" y=\"{y:.2}\" fill=\"{colour}\"{anchor}>{text}</text>\n"
            );
        }
    }

    /// Text that reads upwards.
    pub(crate) fn upright_text(&mut self, lines: &[String], (x, y): Position, anchor: Anchor) {
        self.elements += &format!("<g transform=\"rotate(-90 {x:.2} {y:.2})\">");
        self.text(lines, (x, y), anchor);
        self.elements += "</g>\n";
    }

    /// Adds a paragraph beneath all else.
    pub(crate) fn append(&mut self, text: &str, x: f64, anchor: Anchor) {
        let room = match anchor {
            Anchor::Middle => 2.0 * x.min(self.width - x),
            _ => self.width - x,
        };
        let lines = font::wrap(text, room - 2.0, 4);
        let height = font::LINE * lines.len() as f64;
        self.text(&lines, (x, self.height + height / 2.0), anchor);
        self.height += height;
    }

    /// A browser shows the tooltip over what is drawn.
    pub(crate) fn with_tooltip(&mut self, tooltip: &str, draw: impl FnOnce(&mut Self)) {
        self.elements += &format!("<g><title>{}</title>", escape::xml(tooltip));
        draw(self);
        self.elements += "</g>\n";
    }

    /// An inner `svg` clips, and needs no id that another figure on the page might share.
    pub(crate) fn clipped(&mut self, area: Rectangle, draw: impl FnOnce(&mut Self)) {
        let Rectangle { left, top, right, bottom } = area;
        let (width, height) = (right - left, bottom - top);
        self.elements += &format!(
            "<svg x=\"{left:.2}\" y=\"{top:.2}\" width=\"{width:.2}\" height=\"{height:.2}\" \
             viewBox=\"{left:.2} {top:.2} {width:.2} {height:.2}\">"
        );
        draw(self);
        self.elements += "</svg>\n";
    }

    fn shape(&mut self, tag: &str, points: &[Position], fill: Option<Colour>, pen: Option<Pen>) {
        let points = points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).dedup().join(" ");
        self.elements += &format!("<{tag} points=\"{points}\"{}/>\n", paint(fill, pen));
    }
}

fn paint(fill: Option<Colour>, pen: Option<Pen>) -> String {
    let mut paint = fill.map_or(String::new(), |colour| format!(" fill=\"{colour}\""));
    if let Some(Pen { colour, width, dashes }) = pen {
        paint += &format!(" stroke=\"{colour}\" stroke-width=\"{width}\"");
        if !dashes.is_empty() {
            paint += &format!(" stroke-dasharray=\"{}\"", dashes.iter().join(" "));
        }
    }
    paint
}
