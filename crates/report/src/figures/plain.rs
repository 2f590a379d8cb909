//! Figures of any numbers, for a study to choose from. Each is `None` with nothing to draw.

use kuva::plot::LinePlot;
use kuva::plot::scatter::ScatterPlot;
use kuva::render::plots::Plot;
use kuva::render::render::render_multiple;

use super::style::{self, COLOURS};
use super::{Figure, bars, curves, maps};

/// A name, and its value of each kind.
type Row = (String, Vec<Option<f64>>);

impl Figure {
    pub fn lines(
        title: &str,
        setting: &str,
        axes: [&str; 2],
        lines: Vec<curves::Series>,
    ) -> Option<Self> {
        Some(Self::new("lines", String::new(), curves::curves(title, setting, axes, lines, true)?))
    }

    /// Stacked. A row that lacks a value is left out.
    pub fn bars(
        title: &str,
        setting: &str,
        axis: &str,
        kinds: &[String],
        rows: Vec<Row>,
    ) -> Option<Self> {
        let whole = |(name, values): Row| Some((name, values.into_iter().collect::<Option<_>>()?));
        let rows: Vec<_> = rows.into_iter().filter_map(whole).collect();
        (!rows.is_empty()).then(|| {
            Self::new("bars", String::new(), bars::stacked(title, setting, axis, kinds, rows))
        })
    }

    pub fn dots(
        title: &str,
        setting: &str,
        axis: &str,
        kinds: &[String],
        rows: Vec<Row>,
    ) -> Option<Self> {
        rows.iter().flat_map(|(_, values)| values).flatten().next()?;
        let rows = rows.into_iter().map(|(name, values)| {
            (name, values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
        });
        Some(Self::new(
            "dots",
            String::new(),
            maps::dots(title, setting, axis, kinds, rows.collect()),
        ))
    }

    /// Each pair is the published figure and ours.
    pub fn against_published(
        title: &str,
        setting: &str,
        value: &str,
        pairs: &[(f64, f64)],
    ) -> Option<Self> {
        let is_drawable = |number: f64| number > 0.0 && number.is_finite();
        let pairs: Vec<(f64, f64)> =
            pairs.iter().copied().filter(|(x, y)| is_drawable(*x) && is_drawable(*y)).collect();
        let all = || pairs.iter().flat_map(|(x, y)| [*x, *y]);
        let (least, most) = (all().reduce(f64::min)?, all().reduce(f64::max)?);
        let is_wide = style::needs_log(all());
        let plots = vec![
            Plot::Line(
                LinePlot::new().with_data([(least, least), (most, most)]).with_color(COLOURS[7]),
            ),
            Plot::Scatter(
                ScatterPlot::new().with_data(pairs).with_color(COLOURS[0]).with_size(2.5),
            ),
        ];
        let layout = style::layout(&plots, title, setting, &format!("Published {value}"))
            .with_y_label(format!("Our {value}"))
            .with_tick_format(style::plain_ticks());
        let scene =
            render_multiple(plots, if is_wide { layout.with_log_x().with_log_y() } else { layout });
        Some(Self::new("agreement", "A dot on the line is the published figure.".into(), scene))
    }
}
