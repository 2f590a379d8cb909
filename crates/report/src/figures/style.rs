//! What all figures share.

use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, TextAnchor};

use crate::{escape, grouped};

/// Okabe and Ito's, which readers with any common colour blindness tell apart.
pub(super) const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#000000", "#999999"];
pub(super) const WIDTH: f64 = 960.0;
const MAX_CHARACTERS: usize = 64;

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

pub(super) fn name(text: &str) -> String {
    label(text, MAX_CHARACTERS)
}

/// The library would take text between dollar signs for a formula.
fn label(text: &str, most: usize) -> String {
    let cut = if text.chars().count() > most {
        text.chars().take(most - 1).chain(['…']).collect()
    } else {
        text.to_string()
    };
    escape::terminal(&cut).replace('$', "\\$")
}

/// In full, never as a power of ten.
pub(super) fn plain_ticks() -> TickFormat {
    let show = |value: f64| {
        if value.abs() >= 1000.0 {
            grouped(value)
        } else {
            ((value * 1e6).round() / 1e6).to_string()
        }
    };
    TickFormat::Custom(std::sync::Arc::new(show))
}

/// Whether the values span so much that only a logarithmic axis shows them all.
pub(super) fn needs_log(values: impl Iterator<Item = f64>) -> bool {
    let (least, most) = values.fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), value| {
        (least.min(value), most.max(value))
    });
    least > 0.0 && most > 20.0 * least
}

pub(super) fn text(
    content: &str,
    (x, y): (f64, f64),
    size: u32,
    anchor: TextAnchor,
    colour: &str,
) -> Primitive {
    Primitive::Text {
        x,
        y,
        content: label(content, usize::MAX),
        size,
        anchor,
        rotate: None,
        bold: false,
        color: Some(colour.into()),
    }
}

pub(super) fn rectangle(
    (x, y): (f64, f64),
    (width, height): (f64, f64),
    colour: &str,
) -> Primitive {
    Primitive::Rect {
        x,
        y,
        width,
        height,
        fill: colour.into(),
        stroke: None,
        stroke_width: None,
        opacity: None,
    }
}
