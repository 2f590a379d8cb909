//! Charts whose x is names: bars, stacks, dots and boxes. They stand upright if the names fit
//! beneath them, and otherwise lie in rows.

use super::axes::{Domain, GRID, Grid, Panel, REFERENCE};
use super::picture::{Picture, error_bar};
use super::ruler::Ruler;
use super::{Axis, ChartKind, Point, Scale, Spread, marks};
use crate::drawing::{Anchor, Canvas, Colour, Pen, Position, Rectangle, font};
use crate::{group_by, unique};

/// Between one category's marks and the next one's.
const GAP: f64 = 4.0;
const MAX_THICKNESS: f64 = 20.0;
/// About what an upright chart's y axis takes.
const Y_AXIS_WIDTH: f64 = 45.0;

/// The strip of a panel that one mark has to itself.
struct Lane<'a> {
    panel: &'a Panel,
    is_upright: bool,
    /// How far along the names' axis its middle is.
    middle: f64,
    thickness: f64,
}

impl Picture {
    pub(super) fn draw_categories(&self, canvas: &mut Canvas, extra_height: f64) {
        let (chart, panels) = (&self.chart, self.panels());
        let categories = Vec::from_iter(panels.iter().map(|(_, points)| self.categories(points)));
        let most = |(_, points): &(_, Vec<&Point>)| {
            group_by(points, |point| point.category()).iter().map(|(_, own)| own.len()).max()
        };
        let lanes = panels.iter().filter_map(most).max().unwrap_or(1);
        let (lanes, thickness) = match chart.kind {
            ChartKind::Stack => (1, 8.0),
            ChartKind::Dots => (lanes, 3.5),
            _ => (lanes, if lanes > 1 { 6.0 } else { 9.0 }),
        };
        let names = |names: &Vec<String>| {
            let labels = names.iter().map(|name| self.label(name)).collect();
            Domain::Names(labels, GAP + thickness * lanes as f64)
        };
        let is_upright =
            categories.iter().all(|it| names(it).level_width() <= canvas.width - Y_AXIS_WIDTH);
        let domains = |((heading, points), categories): (&(String, Vec<&Point>), _)| {
            let (names, numbers) = (names(categories), self.numbers(points));
            let (x, y) = if is_upright { (names, numbers) } else { (numbers, names) };
            (heading.clone(), x, y)
        };
        let [x, y] = [&chart.x, &chart.y].map(|axis| axis.label.clone());
        let (x_label, y_label) = if is_upright { (x, y) } else { (y, x) };
        let grid = Grid {
            x_label,
            y_label,
            panels: panels.iter().zip(&categories).map(domains).collect(),
        };

        let frames = grid.draw(canvas, extra_height);
        for ((panel, (_, points)), categories) in frames.iter().zip(&panels).zip(&categories) {
            let names = if is_upright { &panel.x } else { &panel.y };
            let step = names.at(1.0) - names.at(0.0);
            let room = (step.abs() - GAP).min(0.8 * step.abs()).max(thickness * lanes as f64);
            let thickness = (room.min(0.9 * step.abs()) / lanes as f64).min(MAX_THICKNESS);
            self.within(canvas, panel, |canvas| {
                let values = if is_upright { &panel.y } else { &panel.x };
                if values.limits()[0] < 0.0 && values.shows(0.0) {
                    let ends = [0.0, names.length]
                        .map(|middle| Lane { panel, is_upright, middle, thickness }.at(0.0));
                    canvas.line(&ends, REFERENCE);
                }
                for (name, mut own) in group_by(points.iter().copied(), |point| point.category()) {
                    own.sort_by_key(|point| self.series_index(point));
                    let index = categories.iter().position(|it| *it == name).unwrap_or(0);
                    let whole =
                        Lane { panel, is_upright, middle: names.at(index as f64), thickness };
                    // A series keeps its place beside the others, unless they are too many for that.
                    let has_places = self.series.len() == lanes;
                    let count = if has_places { lanes } else { own.len() };
                    let lane = |(nth, point): (usize, &&Point)| {
                        let place = if has_places { self.series_index(point) } else { nth };
                        let offset = (place as f64 - (count - 1) as f64 / 2.0) * thickness;
                        Lane { middle: whole.middle + step.signum() * offset, ..whole }
                    };
                    if chart.kind == ChartKind::Stack {
                        self.draw_bar(canvas, &whole, &own);
                        continue;
                    }
                    if chart.kind != ChartKind::Bars && index > 0 {
                        let between = Lane { middle: whole.middle - step / 2.0, ..whole };
                        let ends = [0.0, whole.values().length].map(|end| between.along(end, 0.0));
                        canvas.line(&ends, GRID);
                    }
                    for (lane, point) in own.iter().enumerate().map(lane).zip(&own) {
                        match chart.kind {
                            ChartKind::Bars => self.draw_bar(canvas, &lane, &[point]),
                            _ => self.draw_dot(canvas, &lane, point),
                        }
                    }
                }
            });
        }
    }

    /// A panel has every category, so that all line up; but only its own if it lacks most.
    pub(super) fn categories(&self, points: &[&Point]) -> Vec<String> {
        let mut all = unique(self.chart.points.iter().map(Point::category));
        let own = unique(points.iter().map(|point| point.category()));
        if 2 * own.len() <= all.len() {
            all.retain(|name| own.contains(name));
        }
        all
    }

    fn series_index(&self, point: &Point) -> usize {
        self.series.iter().position(|name| *name == point.series).unwrap_or(0)
    }

    fn numbers(&self, own: &[&Point]) -> Domain {
        let (kind, y) = (self.chart.kind, &self.chart.y);
        if matches!(kind, ChartKind::Dots | ChartKind::Boxes) {
            let values =
                |points: &[&Point]| points.iter().flat_map(|point| point.extent()).collect();
            return Domain::Numbers(self.span(y, own, values));
        }
        let is_log = y.scale == Scale::Log;
        let values = |points: &[&Point]| {
            let mut values = Vec::from_iter((!is_log).then_some(0.0));
            for (_, mut parts) in group_by(points, |point| (&point.panel, point.category())) {
                parts.sort_by_key(|point| self.series_index(point));
                let mut sums = [0.0; 2];
                for part in parts {
                    values.extend(part.extent().map(|value| sums[0] + value));
                    values.extend(part.published.map(|value| sums[1] + value));
                    if kind == ChartKind::Stack {
                        sums = [
                            sums[0] + part.y.value.unwrap_or(0.0),
                            sums[1] + part.published.unwrap_or(0.0),
                        ];
                    }
                }
            }
            values
        };
        let axis = Axis { scale: if is_log { Scale::Log } else { Scale::Linear }, ..y.clone() };
        Domain::Numbers(self.span(&axis, own, values).grounded())
    }

    /// One bar, of these parts end to end. A part that did not finish is an outline that runs into the band.
    fn draw_bar(&self, canvas: &mut Canvas, lane: &Lane, parts: &[&Point]) {
        let (mut sum, mut start, mut ends) = (0.0, lane.values().base(), Vec::new());
        for part in parts {
            let Some(value) = part.y.value else { continue };
            let (end, colour) = (lane.values().at(sum + value), self.style(part).colour());
            let area = lane.area(start, end, 0.46);
            if part.has_timed_out() {
                canvas.polygon(
                    &area.corners(),
                    None,
                    Some(Pen { colour, width: 0.6, dashes: &[1.5, 1.2] }),
                );
                break;
            }
            marks::bar(canvas, area, colour, self.series_index(part));
            ends.push((part, sum));
            (sum, start) = (sum + value, end);
        }
        for (part, before) in ends {
            error_bar(canvas, part, |value| lane.at(before + value), lane.up(), Colour::BLACK, 0.5);
        }
        let mut published = 0.0;
        for value in parts.iter().map_while(|part| part.published) {
            published += value;
            marks::cross(canvas, lane.at(published), Colour::BLACK);
        }
        if parts.iter().all(|part| part.y.value.is_none()) {
            lane.say_missing(canvas);
        }
    }

    /// A dot, or a box if the point has a spread.
    fn draw_dot(&self, canvas: &mut Canvas, lane: &Lane, point: &Point) {
        let (style, along) = (self.style(point), |value| lane.values().at(value));
        let colour = style.colour();
        match (point.y.value, point.spread) {
            (None, _) => lane.say_missing(canvas),
            (Some(value), None) => {
                error_bar(canvas, point, |value| lane.at(value), lane.up(), colour, marks::RADIUS);
                marks::marker(canvas, lane.at(value), style);
            }
            (Some(median), Some(Spread([min, p25, p75, p95, p99]))) => {
                marks::whisker(canvas, lane.at(p25), lane.at(min), colour);
                marks::whisker(canvas, lane.at(p75), lane.at(p95), colour);
                marks::marker(canvas, lane.at(p99), style);
                let quartiles = lane.area(along(p25), along(p75), 0.38).corners();
                canvas.polygon(&quartiles, Some(colour.tint(0.15)), Some(Pen::solid(colour, 0.5)));
                if let Some((low, high)) = point.y.low.zip(point.y.high) {
                    canvas.fill(lane.area(along(low), along(high), 0.38), colour.tint(0.5));
                }
                let across =
                    [-0.44, 0.44].map(|side| lane.along(along(median), side * lane.thickness));
                canvas.line(&across, Pen::solid(colour, 1.0));
            }
        }
        if let Some(published) = point.published {
            if let Some(own) = point.y.value.filter(|value| value.is_finite()) {
                let pen = Pen { colour, width: 0.35, dashes: &[0.7, 0.9] };
                canvas.line(&[lane.at(own), lane.at(published)], pen);
            }
            marks::cross(canvas, lane.at(published), colour);
        }
    }
}

impl Lane<'_> {
    fn values(&self) -> &Ruler {
        if self.is_upright { &self.panel.y } else { &self.panel.x }
    }

    fn up(&self) -> Position {
        if self.is_upright { (0.0, -1.0) } else { (1.0, 0.0) }
    }

    fn at(&self, value: f64) -> Position {
        self.along(self.values().at(value), 0.0)
    }

    fn along(&self, distance: f64, aside: f64) -> Position {
        match self.is_upright {
            true => self.panel.along(self.middle + aside, distance),
            false => self.panel.along(distance, self.middle + aside),
        }
    }

    /// Between two distances, reaching this share of its thickness to each side.
    fn area(&self, from: f64, to: f64, share: f64) -> Rectangle {
        let [from, to] = [from, to].map(|end| end.clamp(-1.0, self.values().length + 1.0));
        Rectangle::between(
            self.along(from, -share * self.thickness),
            self.along(to, share * self.thickness),
        )
    }

    /// So that no value is not taken for zero. Too thin a lane has only the caption's word.
    fn say_missing(&self, canvas: &mut Canvas) {
        let (text, at) = (["n/a".to_string()], self.along(3.0, 0.0));
        match self.is_upright {
            _ if self.thickness < font::SIZE - 1e-6 => {}
            true => canvas.upright_text(&text, at, Anchor::Start),
            false => canvas.text(&text, at, Anchor::Start),
        }
    }
}
