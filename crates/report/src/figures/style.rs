//! What all figures share.

use kuva::plot::LinePlot;
use kuva::plot::scatter::{MarkerShape, ScatterPlot};
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, TextAnchor};

use crate::lists::min_max;
use crate::{escape, grouped};

/// Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
pub(super) const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#000000", "#999999"];
pub(super) const WIDTH: f64 = 960.0;
const MAX_CHARACTERS: usize = 64;
const MARKERS: [MarkerShape; 3] = [MarkerShape::Circle, MarkerShape::Square, MarkerShape::Triangle];

pub(super) fn layout(plots: &[Plot], title: &str, setting: &str, x_label: &str) -> Layout {
    let title =
        label(&format!("{title}: {setting}").chars().take(200).collect::<String>(), usize::MAX);
    Layout::auto_from_plots(plots)
        .with_width(WIDTH)
        .with_height(440.0)
        .with_title(title)
        .with_title_size(15)
        .with_title_wrap(100)
        .with_x_label(x_label)
}

/// Names the rows from the top down. The last is at 1 on the y axis.
pub(super) fn with_rows<'a>(
    layout: Layout,
    names: impl DoubleEndedIterator<Item = &'a String>,
    row_height: f64,
) -> Layout {
    let names: Vec<String> = names.rev().map(|text| name(text)).collect();
    let count = names.len() as f64;
    let layout = layout.with_y_categories(names).with_y_axis_min(0.5).with_y_axis_max(count + 0.5);
    layout.with_height((130.0 + row_height * count).max(210.0))
}

pub(super) fn colour(series: usize) -> &'static str {
    COLOURS[series % COLOURS.len()]
}

/// Dashes tell lines apart in greyscale, and where they overlap.
pub(super) fn line(series: usize, legend: &str, points: Vec<(f64, f64)>) -> Plot {
    let line = LinePlot::new().with_data(points).with_color(colour(series));
    let line = line.with_stroke_width(2.0).with_legend(name(legend));
    Plot::Line(match series % 3 {
        0 => line,
        1 => line.with_dashed(),
        _ => line.with_dotted(),
    })
}

pub(super) fn markers(
    series: usize,
    legend: &str,
    points: impl Iterator<Item = (f64, f64)>,
) -> ScatterPlot {
    let plot = ScatterPlot::new().with_data(points).with_legend(name(legend)).with_size(5.0);
    plot.with_color(colour(series)).with_marker(MARKERS[series % MARKERS.len()])
}

pub(super) fn name(text: &str) -> String {
    label(text, MAX_CHARACTERS)
}

/// Truncates and escapes text. The library would read text between dollar signs as a formula.
fn label(text: &str, max_chars: usize) -> String {
    let cut = if text.chars().count() > max_chars {
        text.chars().take(max_chars - 1).chain(['…']).collect()
    } else {
        text.to_string()
    };
    escape::terminal(&cut).replace('$', "\\$")
}

/// Writes ticks in full, never as powers of ten.
pub(super) fn plain_ticks() -> TickFormat {
    let show = |value: f64| match value.abs() {
        1000.0.. => grouped(value),
        _ => ((value * 1e6).round() / 1e6).to_string(),
    };
    TickFormat::Custom(std::sync::Arc::new(show))
}

/// Whether the values span so much that only a logarithmic axis shows them all.
pub(super) fn needs_log(values: impl Iterator<Item = f64>) -> bool {
    min_max(values).is_some_and(|(min, max)| min > 0.0 && max > 20.0 * min)
}

pub(super) fn text(
    content: &str,
    (x, y): (f64, f64),
    size: u32,
    anchor: TextAnchor,
    colour: &str,
) -> Primitive {
    let (content, color) = (label(content, usize::MAX), Some(colour.into()));
    Primitive::Text { x, y, content, size, anchor, rotate: None, bold: false, color }
}

pub(super) fn rectangle(
    (x, y): (f64, f64),
    (width, height): (f64, f64),
    colour: &str,
) -> Primitive {
    let fill = colour.into();
    Primitive::Rect { x, y, width, height, fill, stroke: None, stroke_width: None, opacity: None }
}
