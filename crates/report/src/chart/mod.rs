//! Charts of any numbers. Reports, studies and `plot` all describe theirs as a [`Chart`].

mod algorithms;
pub(crate) mod axes;
pub(crate) mod caption;
mod categories;
mod curves;
mod data;
mod distribution;
mod heat;
pub(crate) mod legend;
pub(crate) mod marks;
mod picture;
mod point;
pub(crate) mod ruler;
pub(crate) mod style;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use pqshake_model::{Invalid, Keyword};
use pqshake_results::Results;

use crate::section::partial_note;
use crate::{Figure, Size};
use algorithms::Algorithms;
use picture::Picture;
pub use point::{Place, Point, Spread, estimate_of, exact};

pqshake_model::keywords! {
    ChartKind, "kind" {
        Lines = "lines",
        /// Side by side, if there are several series.
        Bars = "bars",
        /// The series end to end in one bar.
        Stack = "stack",
        Dots = "dots",
        /// Its points need a [`Spread`].
        Boxes = "boxes",
        /// These two take their points from [`Chart::distribution`].
        Cdf = "cdf",
        Ccdf = "ccdf",
        /// x gives the columns, the series the rows, and y the colour.
        Heat = "heat",
        Scatter = "scatter",
        /// A scatter with like axes, and the line on which x equals y.
        Agreement = "agreement",
    }
}

pqshake_model::keywords! {
    #[derive(Default)]
    Scale, "scale" {
        #[default]
        Auto = "auto",
        Linear = "linear",
        /// It is linear all the same if a value is not above zero.
        Log = "log",
    }
}

/// The ends of an axis, where they are not left to the data.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Axis {
    /// With its unit.
    pub label: String,
    pub scale: Scale,
    pub limits: Limits,
    /// Whether all panels have one range of numbers.
    pub is_shared: bool,
}

#[derive(Debug, Clone)]
pub struct Chart {
    pub kind: ChartKind,
    /// The caption's first sentence. It is not drawn.
    pub title: String,
    /// Such as `simulated (sim)`, for the caption and the data.
    pub provenance: String,
    /// Further sentences for the caption.
    pub notes: Vec<String>,
    pub x: Axis,
    pub y: Axis,
    /// Panels, series and categories are shown in the order in which they first appear.
    pub points: Vec<Point>,
    /// Names or words of names, each with what the picture has in its place.
    pub renames: Vec<(String, String)>,
    /// Whether a line of only one point is level across its panel, as a reference for the others.
    pub has_references: bool,
    /// `None` is a column's width, or the page's if that is too little.
    pub size: Option<Size>,
}

impl Chart {
    pub fn new(
        kind: ChartKind,
        title: impl ToString,
        x_label: impl ToString,
        y_label: impl ToString,
    ) -> Self {
        let [x, y] = [x_label.to_string(), y_label.to_string()]
            .map(|label| Axis { label, ..Axis::default() });
        let (title, provenance) = (title.to_string(), String::new());
        Self {
            kind,
            title,
            provenance,
            notes: vec![],
            x,
            y,
            points: vec![],
            renames: vec![],
            has_references: false,
            size: None,
        }
    }

    /// `None` if there is nothing to draw. The results give the algorithms and the confidence level.
    pub fn figure(mut self, results: &Results) -> Option<Figure> {
        let manifest = &results.manifest;
        self.notes.extend(partial_note(results));
        let mut figure =
            self.figure_with(Algorithms::of(&manifest.algorithms), manifest.plan.confidence)?;
        if results.partial().is_some() {
            figure.mark_partial();
        }
        Some(figure)
    }

    fn figure_with(self, algorithms: Algorithms, confidence: f64) -> Option<Figure> {
        self.points.iter().find(|point| point.y.value.or(point.published).is_some())?;
        let (kind, data, size) = (self.kind, self.data(), self.size);
        let picture = Picture::new(self, &algorithms);
        let (caption, size) = (picture.caption(confidence), size.unwrap_or_else(|| picture.size()));
        Some(Figure::new(kind.name(), caption, data, size, move |canvas, extra| {
            picture.draw(canvas, extra)
        }))
    }
}

impl ChartKind {
    /// Whether x is names, and not numbers.
    pub(crate) fn has_categories(self) -> bool {
        matches!(self, Self::Bars | Self::Stack | Self::Dots | Self::Boxes | Self::Heat)
    }

    /// What a distribution's y axis shows.
    pub(crate) fn share_label(self) -> &'static str {
        if self == Self::Ccdf { "Not yet finished (%)" } else { "Finished (%)" }
    }

    pub(crate) fn is_distribution(self) -> bool {
        matches!(self, Self::Cdf | Self::Ccdf)
    }
}

impl Default for Axis {
    fn default() -> Self {
        Self {
            label: String::new(),
            scale: Scale::Auto,
            limits: Limits::default(),
            is_shared: true,
        }
    }
}

impl Limits {
    fn contains(&self, value: f64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }
}

impl FromStr for Limits {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let end = |text: &str| match text {
            "" => Some(None),
            _ => text.parse().ok().filter(|end: &f64| end.abs() < 1e15).map(Some),
        };
        let limits = text
            .split_once(':')
            .and_then(|(min, max)| Some(Self { min: end(min)?, max: end(max)? }));
        let is_in_order =
            |limits: &Self| limits.min.zip(limits.max).is_none_or(|(min, max)| min < max);
        limits.filter(is_in_order).ok_or_else(|| {
            Invalid(format!("{text:?} is no range such as 0:500, 0: or :500, in the axis's unit and with the lower end first"))
        })
    }
}
