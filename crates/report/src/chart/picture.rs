//! A chart with its names and styles settled, and what all kinds draw alike.

use std::collections::HashMap;

use pqshake_model::without_variant;

use super::algorithms::{Algorithms, DECLARED_MARK};
use super::axes::Panel;
use super::legend::{self, Swatch};
use super::ruler::Span;
use super::style::Style;
use super::{Axis, Chart, ChartKind, Limits, Place, Point, marks};
use crate::drawing::{Canvas, Colour, Length, Position, Size, font};
use crate::{escape, group_by, unique};

pub(super) struct Picture {
    pub(super) chart: Chart,
    pub(super) series: Vec<String>,
    /// By the name of a series; or if there is only one, of a category or a panel that is an algorithm's.
    styles: HashMap<String, Style>,
    styled_by: fn(&Point) -> String,
    /// What is written for each name.
    labels: HashMap<String, String>,
    pub(super) has_declared: bool,
}

impl Picture {
    pub(super) fn new(chart: Chart, algorithms: &Algorithms) -> Self {
        let keys: [fn(&Point) -> String; 3] = [
            |point| if let Place::Category(name) = &point.x { name.clone() } else { String::new() },
            |point| point.panel.clone(),
            |point| point.series.clone(),
        ];
        let names = keys.map(|key| unique(chart.points.iter().map(key)));
        let series = names[2].clone();
        let has_lines = chart.kind == ChartKind::Lines || chart.kind.is_distribution();
        let own_styles = |key: usize| Some((key, algorithms.own_styles(&names[key])?));
        let (key, styles) = ((0..2).find_map(own_styles).filter(|_| series.len() == 1))
            .unwrap_or_else(|| (2, algorithms.styles(&series, has_lines)));
        let styles = names[key].iter().cloned().zip(styles).collect();

        let renamed =
            |name: &str| chart.renames.iter().find(|(old, _)| old == name).map(|it| it.1.clone());
        let mark = |is_declared: bool| String::from_iter(is_declared.then_some(DECLARED_MARK));
        let has_declared = |name: &String| algorithms.has_declared(name);
        let word = |piece: &str| {
            let word = without_variant(piece.trim_end_matches([' ', ',']));
            renamed(word).unwrap_or(word.into())
                + &mark(algorithms.has_declared(word))
                + &piece[word.len()..]
        };
        let label = |name: &String| match renamed(name) {
            Some(new) => escape::terminal(&new) + &mark(has_declared(name)),
            None => escape::terminal(&String::from_iter(name.split_inclusive(' ').map(word))),
        };
        let labels = names.iter().flatten().map(|name| (name.clone(), label(name))).collect();
        let has_declared = names.iter().flatten().any(has_declared);
        Self { chart, series, styles, styled_by: keys[key], labels, has_declared }
    }

    /// A column's width, unless the marks would be crowded or the figure very tall.
    pub(super) fn size(&self) -> Size {
        const TALL: f64 = 380.0;
        let height = |width: Length| {
            let mut canvas = Canvas::new(width.0);
            self.draw(&mut canvas, 0.0);
            canvas.height
        };
        let columns = unique(self.chart.points.iter().map(Point::category)).len();
        let is_crowded = match self.chart.kind {
            ChartKind::Heat => {
                font::widest(&self.series) + 24.0 * columns as f64 > Length::COLUMN.0
            }
            ChartKind::Lines if columns > 12 && self.series.len() > 4 => true,
            _ => self.series.len() > 10,
        };
        let is_tall = || {
            let in_column = height(Length::COLUMN);
            in_column > TALL && in_column > 1.2 * height(Length::PAGE)
        };
        Size::of_width(if is_crowded || is_tall() { Length::PAGE } else { Length::COLUMN })
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, extra_height: f64) {
        legend::draw(canvas, &self.legend());
        match self.chart.kind {
            ChartKind::Heat => self.draw_heat(canvas, extra_height),
            kind if kind.has_categories() => self.draw_categories(canvas, extra_height),
            _ => self.draw_curves(canvas, extra_height),
        }
    }

    fn legend(&self) -> Vec<(Swatch, String)> {
        let Chart { kind, points, .. } = &self.chart;
        let entry = |(index, name): (usize, &String)| {
            let style = *self.styles.get(name).filter(|_| !name.is_empty())?;
            let swatch = match kind {
                ChartKind::Heat => return None,
                ChartKind::Bars | ChartKind::Stack => Swatch::Bar(style.colour(), index),
                ChartKind::Lines | ChartKind::Cdf | ChartKind::Ccdf => Swatch::Line(style),
                _ => Swatch::Marker(style),
            };
            Some((swatch, self.label(name)))
        };
        let is_unfinished =
            |it: &Point| it.x == f64::INFINITY.into() || it.extent().any(f64::is_infinite);
        let has_published =
            *kind != ChartKind::Heat && points.iter().any(|it| it.published.is_some());
        let keys = [
            has_published.then(|| (Swatch::Cross, "published".into())),
            points.iter().any(is_unfinished).then(|| (Swatch::Unfinished, "did not finish".into())),
            self.has_declared.then(|| (Swatch::Sign(DECLARED_MARK), "declared".into())),
        ];
        self.series.iter().enumerate().filter_map(entry).chain(keys.into_iter().flatten()).collect()
    }

    pub(super) fn panels(&self) -> Vec<(String, Vec<&Point>)> {
        let panels = group_by(&self.chart.points, |point| &point.panel);
        panels.into_iter().map(|(name, points)| (self.label(name), points)).collect()
    }

    pub(super) fn label(&self, name: &str) -> String {
        self.labels.get(name).map_or(name, String::as_str).into()
    }

    pub(super) fn style(&self, point: &Point) -> Style {
        self.styles[&(self.styled_by)(point)]
    }

    /// The span of a panel's points, or of all if the axis is shared.
    pub(super) fn span(
        &self,
        axis: &Axis,
        own: &[&Point],
        values: impl Fn(&[&Point]) -> Vec<f64>,
    ) -> Span {
        let all = Vec::from_iter(&self.chart.points);
        let values = values(if axis.is_shared { &all } else { own });
        let mut span = Span::of(values.iter().copied(), axis);
        span.lanes = values.contains(&f64::INFINITY).into();
        span
    }

    /// Only the user's limits can leave a mark outside its panel.
    pub(super) fn within(
        &self,
        canvas: &mut Canvas,
        panel: &Panel,
        draw: impl FnOnce(&mut Canvas),
    ) {
        match [self.chart.x.limits, self.chart.y.limits] == [Limits::default(); 2] {
            true => draw(canvas),
            false => canvas.clipped(panel.area(), draw),
        }
    }
}

/// Draws a point's error bar, but for a half that is shorter than `hidden`. `at` places a value,
/// and `up` is the direction in which values grow.
pub(super) fn error_bar(
    canvas: &mut Canvas,
    point: &Point,
    at: impl Fn(f64) -> Position,
    up: Position,
    colour: Colour,
    hidden: f64,
) {
    let Some(from) = point.y.value.filter(|_| point.has_interval()).map(&at) else { return };
    for (bound, sign) in [(point.y.low, -1.0), (point.y.high, 1.0)] {
        match bound.filter(|bound| bound.is_finite()).map(&at) {
            Some(to) if (to.0 - from.0).hypot(to.1 - from.1) <= hidden => {}
            Some(to) => marks::whisker(canvas, from, to, colour),
            None => marks::arrow(canvas, from, (sign * up.0, sign * up.1), colour),
        }
    }
}
