//! Charts of any numbers, for reports and studies. Each is `None` if there is nothing to draw.

use kuva::plot::scatter::ScatterPlot;
use kuva::plot::{BarPlot, LinePlot};
use kuva::render::plots::Plot;
use kuva::render::render::render_multiple;

use super::Figure;
use super::style::{self, COLOURS};
use crate::lists::min_max;

/// A name and its points.
pub type Series = (String, Vec<(f64, f64)>);
/// A name and its value of each kind.
pub type Row = (String, Vec<Option<f64>>);

impl Figure {
    /// If `may_be_log`, a wide range of values gets a logarithmic y axis.
    pub fn lines(
        title: &str,
        setting: &str,
        [x_label, y_label]: [&str; 2],
        series: Vec<Series>,
        may_be_log: bool,
    ) -> Option<Self> {
        series.iter().find(|(_, points)| !points.is_empty())?;
        let is_log = may_be_log
            && style::needs_log(series.iter().flat_map(|(_, points)| points).map(|(_, y)| *y));
        let mut plots = Vec::new();
        for (index, (name, mut points)) in series.into_iter().enumerate() {
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            if !points.is_empty() {
                let dots = ScatterPlot::new().with_data(points.clone()).with_size(2.5);
                plots.push(Plot::Scatter(dots.with_color(style::colour(index))));
                plots.push(style::line(index, &name, points));
            }
        }
        let layout = style::layout(&plots, title, setting, x_label).with_y_label(y_label);
        let layout = layout.with_tick_format(style::plain_ticks()).with_x_axis_min(0.0);
        let layout = if is_log { layout.with_log_y() } else { layout.with_y_axis_min(0.0) };
        Some(Self::new("lines", "", render_multiple(plots, layout)))
    }

    /// Stacked bars. A row that lacks a value is left out.
    pub fn bars(
        title: &str,
        setting: &str,
        axis: &str,
        kinds: &[String],
        mut rows: Vec<Row>,
    ) -> Option<Self> {
        rows.retain(|(_, values)| !values.contains(&None));
        rows.first()?;
        let height = (130.0 + 22.0 * rows.len() as f64).max(110.0 + 20.0 * kinds.len() as f64);
        let legend = kinds.iter().map(String::as_str).collect();
        let mut plot = BarPlot::new().with_stacked().with_horizontal(true).with_legend(legend);
        // The library puts the first bar at the bottom.
        for (name, values) in rows.into_iter().rev() {
            plot = plot.with_group(style::name(&name), values.into_iter().flatten().zip(COLOURS));
        }
        let plots = vec![Plot::Bar(plot)];
        let layout = style::layout(&plots, title, setting, axis).with_height(height);
        let layout = layout.with_x_tick_format(style::plain_ticks());
        Some(Self::new("bars", "", render_multiple(plots, layout)))
    }

    /// A row of dots for each name, for values too far apart for bars.
    pub fn dots(
        title: &str,
        setting: &str,
        axis: &str,
        kinds: &[String],
        rows: Vec<Row>,
    ) -> Option<Self> {
        let (min, _) = min_max(rows.iter().flat_map(|(_, values)| values).flatten().copied())?;
        let is_signed = min < 0.0;
        let is_drawable = |value: &f64| *value > 0.0 || (is_signed && value.is_finite());
        let plot = |(index, kind): (usize, &String)| {
            let points = rows.iter().enumerate().filter_map(|(row, (_, values))| {
                Some((values.get(index)?.filter(is_drawable)?, (rows.len() - row) as f64))
            });
            Plot::Scatter(style::markers(index, kind, points))
        };
        let plots: Vec<Plot> = kinds.iter().enumerate().map(plot).collect();
        let layout =
            style::layout(&plots, title, setting, axis).with_x_tick_format(style::plain_ticks());
        let layout = if is_signed { layout } else { layout.with_log_x() };
        let layout = style::with_rows(layout, rows.iter().map(|(name, _)| name), 20.0);
        Some(Self::new("dots", "", render_multiple(plots, layout)))
    }

    /// Each pair is the published figure and ours.
    pub fn against_published(
        title: &str,
        setting: &str,
        value: &str,
        pairs: &[(f64, f64)],
    ) -> Option<Self> {
        let is_drawable = |number: f64| number > 0.0 && number.is_finite();
        let pairs = pairs.iter().copied().filter(|(x, y)| is_drawable(*x) && is_drawable(*y));
        let (min, max) = min_max(pairs.clone().flat_map(|(x, y)| [x, y]))?;
        let diagonal = LinePlot::new().with_data([(min, min), (max, max)]).with_color(COLOURS[7]);
        let dots = ScatterPlot::new().with_data(pairs).with_color(COLOURS[0]).with_size(2.5);
        let plots = vec![Plot::Line(diagonal), Plot::Scatter(dots)];
        let layout = style::layout(&plots, title, setting, &format!("Published {value}"))
            .with_y_label(format!("Our {value}"))
            .with_tick_format(style::plain_ticks());
        let is_log = style::needs_log([min, max].into_iter());
        let layout = if is_log { layout.with_log_x().with_log_y() } else { layout };
        let caption = "A dot on the line is the published figure.";
        Some(Self::new("agreement", caption, render_multiple(plots, layout)))
    }
}
