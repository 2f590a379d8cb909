//! The caption: what a chart shows, how its numbers came about, and how to read its marks.

use super::algorithms::DECLARED_MARK;
use super::picture::Picture;
use super::{ChartKind, Place, Point};
use crate::columns::capitalised;
use crate::{as_percent, join, plural};

impl Picture {
    pub(super) fn caption(&self, confidence: f64) -> String {
        let (chart, level) = (&self.chart, as_percent(confidence));
        let count = |test: &dyn Fn(&Point) -> bool| {
            chart.points.iter().filter(|it| test(it)).count() as u64
        };
        let when = |test: &dyn Fn(&Point) -> bool, text: &str| {
            if count(test) > 0 { text.into() } else { String::new() }
        };
        let counted = |test: &dyn Fn(&Point) -> bool, text: &str| {
            when(test, &format!("{text} {}", plural(count(test), "point")))
        };
        let intervals = match chart.kind {
            ChartKind::Heat => {
                format!("The data beside the figure has {level} confidence intervals")
            }
            ChartKind::Boxes => format!("A dark band is the median's {level} confidence interval"),
            ChartKind::Stack => {
                format!("An error bar is the {level} confidence interval of the part that it ends")
            }
            _ => format!(
                "Error bars, where large enough to be seen, are {level} confidence intervals"
            ),
        };
        let has_arrows = !matches!(chart.kind, ChartKind::Heat | ChartKind::Boxes);
        let is_outside = |point: &Point| {
            let is_out = |value: Option<f64>, limits: super::Limits| {
                value.is_some_and(|it| it.is_finite() && !limits.contains(it))
            };
            is_out(point.y.value, chart.y.limits) || is_out(point.number(), chart.x.limits)
        };
        let explanations = [
            when(&|_| chart.has_references, "A level line is a series that has only one value"),
            when(
                &|it| it.spread.is_some(),
                "A box has the quartiles and the median, its whiskers reach the minimum and the p95, and the marker is the p99",
            ),
            when(&Point::has_interval, &intervals),
            when(
                &|it| has_arrows && it.has_interval() && !it.y.is_bounded(),
                "An arrow marks a side that the samples cannot bound",
            ),
            counted(
                &|it| {
                    it.y.value.is_some()
                        && !it.is_exact()
                        && !it.has_timed_out()
                        && !it.has_interval()
                },
                "The samples give no interval for",
            ),
            when(
                &|it| it.extent().any(f64::is_infinite),
                "∞ stands for a value among the handshakes that timed out or failed",
            ),
            when(
                &|it| it.x == Place::Number(f64::INFINITY),
                "A curve that runs on to ∞ has that share of handshakes time out or fail",
            ),
            counted(&|it| it.y.value.is_none(), "There is no value for"),
            when(&is_outside, "Some values lie beyond the ends of an axis"),
            when(
                &|it| it.published.is_some() && chart.kind != ChartKind::Heat,
                "× is the published value",
            ),
            when(&|_| self.has_declared, &format!("{DECLARED_MARK} marks a declared scheme")),
        ];
        let opening = [chart.title.clone(), capitalised(&chart.provenance)];
        let sentences = opening.into_iter().chain(chart.notes.iter().cloned()).chain(explanations);
        join(sentences.map(|text| sentence(&text)), " ")
    }
}

/// With a full stop, unless it has one.
pub(crate) fn sentence(text: &str) -> String {
    let text = text.trim();
    if text.is_empty() || text.ends_with(['.', '?', '!']) {
        text.into()
    } else {
        format!("{text}.")
    }
}
