//! The grid of panels and their axes. Every text is measured first, so none is cut off.

use itertools::Itertools;

use super::ruler::{OVERHANG, Ruler, Span};
use crate::drawing::{Anchor, Canvas, Colour, Pen, Position, Rectangle, font};

pub(super) const UNFINISHED: Colour = Colour(0xe4e4e4);
const SPINE: Pen = Pen::solid(Colour::BLACK, 0.5);
/// For the line of zero, or of equality.
pub(super) const REFERENCE: Pen = Pen::solid(Colour(0x777777), 0.5);
pub(super) const GRID: Pen = Pen::solid(Colour(0xdedede), 0.35);
const TICK: f64 = 2.5;
/// From an axis to its ticks' labels.
const LABEL_GAP: f64 = TICK + 1.5;
const PANEL_GAP: f64 = 10.0;
const MIN_PANEL_WIDTH: f64 = 84.0;
const MIN_PANEL_HEIGHT: f64 = 40.0;
const MAX_LINES: usize = 3;
const MAX_LEVEL_LINES: usize = 5;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Domain {
    Numbers(Span),
    /// With the least room that each takes.
    Names(Vec<String>, f64),
}

pub(crate) struct Grid {
    pub(crate) x_label: String,
    pub(crate) y_label: String,
    /// Each one's heading, and its x and y.
    pub(crate) panels: Vec<(String, Domain, Domain)>,
}

/// Where a panel's data goes.
pub(crate) struct Panel {
    /// Its lower left corner.
    origin: Position,
    pub(crate) x: Ruler,
    pub(crate) y: Ruler,
}

impl Domain {
    /// The least width that it takes along the bottom, with each name on at most two lines.
    pub(super) fn level_width(&self) -> f64 {
        let Domain::Names(names, room) = self else { return MIN_PANEL_WIDTH };
        let width = |name: &String| {
            let splits =
                name.match_indices(' ').map(|(at, _)| font::widest([&name[..at], &name[at + 1..]]));
            splits.fold(font::width(name), f64::min)
        };
        names.len() as f64 * names.iter().map(|name| width(name) + 4.0).fold(*room, f64::max)
    }

    /// `extra` is added to its natural height.
    fn upright(&self, canvas_width: f64, height: f64, extra: f64) -> Ruler {
        match self {
            Domain::Numbers(span) => {
                let band = super::ruler::LANE * span.lanes as f64;
                Ruler::of_numbers(*span, (height + extra).max(MIN_PANEL_HEIGHT) + band, false)
            }
            Domain::Names(names, room) => {
                // Names get up to half of the width, and less if they must be wrapped anyway.
                let longest_word = font::widest(names.iter().flat_map(|name| name.split(' ')));
                let limit = match font::widest(names) <= 0.5 * canvas_width {
                    true => 0.5 * canvas_width,
                    false => longest_word.clamp(0.42 * canvas_width, 0.5 * canvas_width),
                };
                let wrap = |name: &String| font::wrap(name, limit, MAX_LINES);
                let labels = Vec::from_iter(names.iter().map(wrap));
                let text =
                    font::LINE * labels.iter().map(Vec::len).max().unwrap_or(0).max(1) as f64;
                let (count, gap) = (names.len() as f64, if text > font::LINE { 3.0 } else { 0.0 });
                let length = (count * room.max(text + gap) + extra).max(count * text);
                Ruler::of_names(labels, length, false)
            }
        }
    }

    /// And whether its labels must stand upright to fit.
    fn level(&self, length: f64) -> (Ruler, bool) {
        match self {
            Domain::Numbers(span) => (Ruler::of_numbers(*span, length, true), false),
            Domain::Names(names, _) => {
                let pitch = length / names.len() as f64;
                let fits = |name: &String| {
                    font::widest(name.split(' ')) <= pitch - 3.0
                        && font::wrap(name, pitch - 3.0, usize::MAX).len() <= MAX_LEVEL_LINES
                };
                let is_upright = !names.iter().all(fits);
                // Where even upright names would touch, only some are written.
                let every = if is_upright { (font::SIZE / pitch).ceil() as usize } else { 1 };
                let lines = ((pitch / font::LINE) as usize).clamp(1, MAX_LINES);
                let label = |(index, name): (usize, &String)| match is_upright {
                    _ if index % every.max(1) != 0 => Vec::new(),
                    true => font::wrap(name, 100.0, lines),
                    false => font::wrap(name, pitch - 3.0, MAX_LEVEL_LINES),
                };
                (
                    Ruler::of_names(names.iter().enumerate().map(label).collect(), length, true),
                    is_upright,
                )
            }
        }
    }
}

impl Grid {
    /// Draws all but the data, beneath what the canvas holds.
    pub(crate) fn draw(&self, canvas: &mut Canvas, extra_height: f64) -> Vec<Panel> {
        let shares_y = self.panels.iter().map(|(_, _, y)| y).all_equal();
        let layouts = (1..=self.panels.len()).map(|rows| self.panels.len().div_ceil(rows)).dedup();
        let mut layouts =
            layouts.map(|columns| self.layout(canvas.width, columns, shares_y, extra_height));
        let min_width =
            self.panels.iter().map(|(_, x, _)| x.level_width()).fold(MIN_PANEL_WIDTH, f64::max);
        let fits = |layout: &Layout| layout.columns == 1 || layout.width >= min_width;
        let Some(Layout { columns, left, width, step, y_label, rulers }) = layouts.find(fits)
        else {
            return Vec::new();
        };

        let (mut panels, mut top): (Vec<Panel>, _) = (Vec::new(), None);
        for (row, rulers) in self.panels.chunks(columns).zip(rulers.chunks(columns)) {
            let headings =
                Vec::from_iter(row.iter().map(|(it, ..)| font::wrap(it, width, MAX_LINES)));
            let lines = headings.iter().map(Vec::len).max().unwrap_or(0);
            let row_top = canvas.height + 3.0 + (font::LINE + 1.5) * lines as f64;
            top.get_or_insert(row_top);
            for (column, ((_, x, _), y)) in row.iter().zip(rulers).enumerate() {
                let origin = (left + step * column as f64, row_top + y.length);
                let heading_y = row_top - 1.5 - font::LINE * headings[column].len() as f64 / 2.0;
                canvas.text(&headings[column], (origin.0 + width / 2.0, heading_y), Anchor::Middle);
                let (x, is_upright) = x.level(width);
                let panel = Panel { origin, x, y: y.clone() };
                panel.draw_frame(canvas);
                if column == 0 || !shares_y {
                    for (at, lines) in &y.ticks {
                        canvas.text(lines, panel.along(-LABEL_GAP, *at), Anchor::End);
                    }
                }
                let depth = level_labels(canvas, &panel.x, origin, is_upright);
                canvas.height = canvas.height.max(origin.1 + depth);
                panels.push(panel);
            }
        }
        let bottom = panels.iter().map(|panel| panel.origin.1).fold(0.0, f64::max);
        let middle =
            (1.0 + font::LINE * y_label.len() as f64 / 2.0, (top.unwrap_or(0.0) + bottom) / 2.0);
        canvas.upright_text(&y_label, middle, Anchor::Middle);
        canvas.height += 1.0;
        // Centred beneath the panels, but moved left if it is wider than they are.
        let half = (font::width(&self.x_label) / 2.0 + 2.0).min(canvas.width / 2.0);
        canvas.append(
            &self.x_label,
            ((left + canvas.width) / 2.0).min(canvas.width - half),
            Anchor::Middle,
        );
        panels
    }

    fn layout(&self, canvas_width: f64, columns: usize, shares_y: bool, extra: f64) -> Layout {
        let rows = self.panels.len().div_ceil(columns) as f64;
        let tallest = if rows > 1.0 { 95.0 } else { 145.0 };
        let height = (0.54 * canvas_width / columns as f64).clamp(78.0, tallest);
        let height = if rows == 1.0 { height.max(100.0) } else { height };
        let upright = |(_, _, y): &(_, _, Domain)| y.upright(canvas_width, height, extra / rows);
        let rulers = Vec::from_iter(self.panels.iter().map(upright));
        let ticks = rulers.iter().flat_map(|ruler| &ruler.ticks).flat_map(|(_, lines)| lines);
        let ticks = font::widest(ticks) + LABEL_GAP;
        let total: f64 = rulers.iter().step_by(columns).map(|ruler| ruler.length).sum();
        let y_label = font::wrap_evenly(&self.y_label, total + 6.0, MAX_LINES);
        let left = 3.0 + font::LINE * y_label.len() as f64 + ticks;
        let gap = if shares_y { PANEL_GAP } else { ticks + 6.0 };
        let step = (canvas_width - left - OVERHANG - 0.5 + gap) / columns as f64;
        Layout { columns, left, width: step - gap, step, y_label, rulers }
    }
}

struct Layout {
    columns: usize,
    left: f64,
    /// Of one panel, and from one panel to the next.
    width: f64,
    step: f64,
    y_label: Vec<String>,
    rulers: Vec<Ruler>,
}

/// Draws the ticks and labels of a level ruler that starts at `origin`. Returns how deep they reach.
pub(super) fn level_labels(
    canvas: &mut Canvas,
    ruler: &Ruler,
    (left, y): Position,
    is_upright: bool,
) -> f64 {
    let mut depth: f64 = 0.0;
    for at in ruler.minor_ticks() {
        canvas.line(&[(left + at, y), (left + at, y + TICK / 2.0)], SPINE);
    }
    for (at, lines) in &ruler.ticks {
        let (x, height) = (left + at, font::LINE * lines.len() as f64);
        canvas.line(&[(x, y), (x, y + TICK)], SPINE);
        match is_upright {
            true => canvas.upright_text(lines, (x, y + LABEL_GAP), Anchor::End),
            false => canvas.text(lines, (x, y + LABEL_GAP - 1.0 + height / 2.0), Anchor::Middle),
        }
        depth = depth.max(if is_upright { font::widest(lines) + 1.0 } else { height - 1.0 });
    }
    LABEL_GAP + depth
}

impl Panel {
    /// The position of a value on each axis.
    pub(crate) fn at(&self, x: f64, y: f64) -> Position {
        self.along(self.x.at(x), self.y.at(y))
    }

    /// The position that lies this far along each axis.
    pub(super) fn along(&self, x: f64, y: f64) -> Position {
        (self.origin.0 + x, self.origin.1 - y)
    }

    pub(super) fn area(&self) -> Rectangle {
        Rectangle::between(self.origin, self.along(self.x.length, self.y.length))
    }

    fn draw_frame(&self, canvas: &mut Canvas) {
        let (width, height) = (self.x.length, self.y.length);
        for (at, _) in self.x.ticks.iter().filter(|_| !self.x.has_names) {
            canvas.line(&[self.along(*at, 0.0), self.along(*at, height)], GRID);
        }
        // Beside a name, a tick would read as a minus sign.
        for (at, _) in self.y.ticks.iter().filter(|_| !self.y.has_names) {
            canvas.line(&[self.along(0.0, *at), self.along(width, *at)], GRID);
            canvas.line(&[self.along(-TICK, *at), self.along(0.0, *at)], SPINE);
        }
        for at in self.y.minor_ticks() {
            canvas.line(&[self.along(-TICK / 2.0, at), self.along(0.0, at)], SPINE);
        }
        for (band, corner) in [
            (self.x.band(), self.along(width - self.x.band(), 0.0)),
            (self.y.band(), self.along(0.0, height - self.y.band())),
        ] {
            if band > 0.0 {
                canvas.fill(Rectangle::between(corner, self.along(width, height)), UNFINISHED);
            }
        }
        canvas.line(&[self.along(0.0, height), self.origin, self.along(width, 0.0)], SPINE);
    }
}
