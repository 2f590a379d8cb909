//! Charts whose x is a number: lines, scatters and distributions.

use itertools::Itertools;

use super::axes::{Domain, Grid, Panel, REFERENCE};
use super::picture::{Picture, error_bar};
use super::ruler::{LANE, Span};
use super::{Axis, ChartKind, Place, Point, Scale, marks};
use crate::drawing::{Canvas, Pen, Position};
use crate::{group_by, unique};

/// With more series than this that time out, some share a lane of the band.
const MAX_LANES: usize = 6;

impl Picture {
    pub(super) fn draw_curves(&self, canvas: &mut Canvas, extra_height: f64) {
        let (chart, panels) = (&self.chart, self.panels());
        let timed_out = chart.points.iter().filter(|point| point.has_timed_out());
        let lanes = unique(timed_out.map(|point| point.series.as_str()));
        let domains = |(heading, points): &(String, Vec<&Point>)| {
            let [x, mut y] = self.spans(points);
            y.lanes *= lanes.len().min(MAX_LANES);
            (heading.clone(), Domain::Numbers(x), Domain::Numbers(y))
        };
        let (x_label, y_label) = (chart.x.label.clone(), chart.y.label.clone());
        let grid = Grid { x_label, y_label, panels: panels.iter().map(domains).collect() };
        for (panel, (_, points)) in grid.draw(canvas, extra_height).iter().zip(&panels) {
            self.within(canvas, panel, |canvas| {
                self.draw_reference(canvas, panel, points);
                let series = group_by(points.iter().copied(), |it| &it.series);
                for (_, own) in &series {
                    self.draw_published(canvas, panel, own);
                }
                for (index, (_, own)) in series.iter().enumerate() {
                    match chart.kind.is_distribution() {
                        true => self.draw_steps(canvas, panel, own, index),
                        false => self.draw_series(canvas, panel, own, &lanes),
                    }
                }
            });
        }
    }

    fn spans(&self, own: &[&Point]) -> [Span; 2] {
        let Axis { scale, .. } = self.chart.y;
        let (x, y) = (&self.chart.x, &self.chart.y);
        let xs = |points: &[&Point]| {
            let number =
                |point: &&Point| if let Place::Number(x) = point.x { Some(x) } else { None };
            Vec::from_iter(points.iter().filter_map(number))
        };
        let ys = |points: &[&Point]| Vec::from_iter(points.iter().flat_map(|point| point.extent()));
        match self.chart.kind {
            ChartKind::Cdf => {
                let shares = Axis { scale: Scale::Linear, ..y.clone() };
                [self.span(x, own, xs), Span::of([0.0, 100.0], &shares)]
            }
            ChartKind::Ccdf => {
                let scale = if scale == Scale::Auto { Scale::Log } else { scale };
                let shares = |points: &[&Point]| {
                    ys(points).into_iter().filter(|y| *y > 0.0).chain([10.0, 100.0]).collect()
                };
                [self.span(x, own, xs), self.span(&Axis { scale, ..y.clone() }, own, shares)]
            }
            ChartKind::Agreement => {
                let both = self.span(y, own, |points| [xs(points), ys(points)].concat());
                let mut level = both;
                level.lanes = 0;
                [level, both]
            }
            _ if self.chart.has_references => {
                let lines = |points: &[&Point]| {
                    let series = group_by(points.iter().copied(), |it| (&it.panel, &it.series));
                    series
                        .iter()
                        .filter(|(_, own)| own.len() > 1)
                        .flat_map(|(_, own)| xs(own))
                        .collect()
                };
                // On a log scale, straight lines would cross at the wrong place.
                let scale = if x.scale == Scale::Auto { Scale::Linear } else { x.scale };
                [self.span(&Axis { scale, ..x.clone() }, own, lines), self.span(y, own, ys)]
            }
            _ => [self.span(x, own, xs), self.span(y, own, ys)],
        }
    }

    /// The line of equality; or of zero, if values lie on both sides of it.
    fn draw_reference(&self, canvas: &mut Canvas, panel: &Panel, points: &[&Point]) {
        if self.chart.kind == ChartKind::Agreement {
            canvas.line(&panel.x.limits().map(|end| panel.at(end, end)), REFERENCE);
        } else if points.iter().any(|point| point.extent().any(|y| y < 0.0)) && panel.y.shows(0.0) {
            let zero = panel.y.at(0.0);
            canvas.line(&[panel.along(0.0, zero), panel.along(panel.x.length, zero)], REFERENCE);
        }
    }

    /// A line breaks at a point that has no value, or that timed out.
    fn draw_series(&self, canvas: &mut Canvas, panel: &Panel, points: &[&Point], lanes: &[&str]) {
        let style = self.style(points[0]);
        let is_reference = self.chart.has_references && points.len() == 1;
        if is_reference && let Some(y) = points[0].y.value.map(|y| panel.y.at(y)) {
            canvas.line(&[panel.along(0.0, y), panel.along(panel.x.length, y)], style.pen());
        }
        let place = |point: &Point| match point.number().filter(|x| panel.x.shows(*x)) {
            // With no place of its own, a reference has a marker at each end.
            None if is_reference => panel.x.limits().into(),
            _ => Vec::from_iter(point.number()),
        };
        let points = points.iter().flat_map(|point| place(point).into_iter().map(|x| (x, *point)));
        let points = points.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let finite = |(x, point): &(f64, &Point)| {
            Some(panel.at(*x, point.y.value.filter(|y| y.is_finite())?))
        };
        if self.chart.kind == ChartKind::Lines {
            for run in points.split(|point| finite(point).is_none()) {
                canvas.line(&Vec::from_iter(run.iter().filter_map(finite)), style.pen());
            }
        }
        for (x, point) in &points {
            error_bar(
                canvas,
                point,
                |y| panel.at(*x, y),
                (0.0, -1.0),
                style.colour(),
                marks::RADIUS,
            );
            let Some(mut at) = point.y.value.map(|y| panel.at(*x, y)) else { continue };
            if point.has_timed_out() {
                let lane = lanes.iter().position(|name| *name == point.series).unwrap_or(0);
                at.1 += LANE
                    * ((lane % MAX_LANES) as f64 - (lanes.len().min(MAX_LANES) - 1) as f64 / 2.0);
            }
            let name = point.details.iter().find(|(column, _)| column == "name");
            match name {
                Some((_, name)) => canvas
                    .with_tooltip(&name.to_string(), |canvas| marks::marker(canvas, at, style)),
                None => marks::marker(canvas, at, style),
            }
        }
    }

    /// Beneath our own marks. A faint line with the series' dashes tells whose crosses they are.
    fn draw_published(&self, canvas: &mut Canvas, panel: &Panel, points: &[&Point]) {
        let crosses =
            points.iter().filter_map(|point| Some(panel.at(point.number()?, point.published?)));
        let crosses = crosses.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let pen = self.style(points[0]).pen();
        if self.chart.kind == ChartKind::Lines {
            canvas.line(&crosses, Pen { colour: pen.colour.tint(0.6), width: 0.4, ..pen });
        }
        crosses.into_iter().for_each(|at| marks::cross(canvas, at, pen.colour));
    }

    fn draw_steps(&self, canvas: &mut Canvas, panel: &Panel, points: &[&Point], index: usize) {
        const MARKER_SPACING: f64 = 48.0;
        let (style, is_tail) = (self.style(points[0]), self.chart.kind == ChartKind::Ccdf);
        let (mut corners, mut share): (Vec<Position>, _) =
            (Vec::new(), if is_tail { 100.0 } else { 0.0 });
        for point in points {
            let (Place::Number(x), Some(y)) = (&point.x, point.y.value) else { continue };
            corners.push(panel.at(*x, share));
            // A logarithmic axis has no zero, so the tail ends level at the slowest sample.
            if y > 0.0 || panel.y.shows(0.0) {
                corners.push(panel.at(*x, y));
            }
            share = y;
        }
        canvas.line(&corners, style.pen());
        // Each series starts its markers elsewhere, so that curves which coincide can all be seen.
        let mut next = 6.0 + (index as f64 * 0.382).fract() * MARKER_SPACING;
        for (a, b) in corners.iter().tuple_windows() {
            let length = (b.0 - a.0).hypot(b.1 - a.1);
            while next < length {
                let part = next / length;
                marks::marker(canvas, (a.0 + part * (b.0 - a.0), a.1 + part * (b.1 - a.1)), style);
                next += MARKER_SPACING;
            }
            next -= length;
        }
        if let Some(end) = corners.last() {
            marks::marker(canvas, *end, style);
        }
    }
}
