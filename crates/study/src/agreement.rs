//! How close our figures are to a published table's.

use pqshake_model::{Invalid, Percent};
use pqshake_report::{Chart, ChartKind, Figure, Point, as_percent, column_label, exact};
use pqshake_results::{Results, Value, quantile};
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::selector::Selector;
use crate::view::provenance;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agreement {
    title: String,
    #[serde(default)]
    pub(crate) from: Source,
    #[serde(default, rename = "where")]
    selector: Selector,
    value: String,
    /// The tolerance, as a fraction of the published figure.
    #[serde(deserialize_with = "percent")]
    within: f64,
    /// An absolute tolerance in the value's own unit. The larger of the two applies.
    #[serde(default)]
    or: f64,
    /// How to read the result.
    note: Option<String>,
}

/// The figures that an agreement compares.
pub(crate) struct Tally<'a> {
    agreement: &'a Agreement,
    provenance: String,
    /// Theirs and ours, which is infinite where too many handshakes timed out.
    pairs: Vec<(f64, f64)>,
}

/// Reads `"5%"` as 0.05.
pub(crate) fn percent<'de, D: serde::Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    String::deserialize(input)?.parse().map(Percent::fraction).map_err(serde::de::Error::custom)
}

impl Agreement {
    /// `None` if the results have none of the table's cells.
    pub(crate) fn tally(&self, data: &Data) -> Result<Option<Tally<'_>>, Invalid> {
        let frame = data.frame(self.from);
        let rows = frame.require([&self.value]).and_then(|()| self.selector.select(frame));
        let mut rows = rows.map_err(|problem| {
            Invalid(format!("{}: not compared, because {problem}.", self.title))
        })?;
        // A value that is missing although nothing failed cannot be measured with this server.
        rows.retain(|row| row.number(&self.value).is_some() || row.number("failures") > Some(0.0));
        let pairs = Vec::from_iter(rows.iter().filter_map(|row| {
            Some((row.published(&self.value)?, row.number(&self.value).unwrap_or(f64::INFINITY)))
        }));
        let provenance = provenance(&rows);
        Ok((!pairs.is_empty()).then_some(Tally { agreement: self, provenance, pairs }))
    }
}

impl Tally<'_> {
    pub(crate) fn row(&self, is_for_people: bool) -> Vec<(&'static str, Value)> {
        let Agreement { title, value, within, or, .. } = self.agreement;
        let agrees =
            |(theirs, ours): &&(f64, f64)| (ours - theirs).abs() <= (within * theirs).max(*or);
        let mut ratios: Vec<f64> = self.pairs.iter().map(|(theirs, ours)| ours / theirs).collect();
        ratios.sort_by(f64::total_cmp);
        let percent = as_percent(*within);
        let two_digits = |number: Option<f64>| match is_for_people {
            true => number.map(|number| format!("{number:.2}")).into(),
            false => Value::rounded(number),
        };
        vec![
            ("table", Value::text(title)),
            ("value", Value::text(value)),
            ("tolerance", if *or > 0.0 { format!("{percent} or {or}") } else { percent }.into()),
            ("agreeing", self.pairs.iter().filter(agrees).count().into()),
            ("cells", self.pairs.len().into()),
            ("ratio", two_digits(quantile(&ratios, 0.5))),
            ("order", two_digits(rank_correlation(&self.pairs))),
        ]
    }

    pub(crate) fn note(&self) -> Option<String> {
        Some(format!("{}: {}", self.agreement.title, self.agreement.note.as_ref()?))
    }

    pub(crate) fn figure(&self, results: &Results) -> Option<Figure> {
        let Agreement { title, value, .. } = self.agreement;
        let label = column_label(value);
        let [x, y] = ["published", "ours"].map(|whose| format!("{label}, {whose}"));
        let mut chart = Chart::new(ChartKind::Agreement, title, x, y);
        chart.provenance = self.provenance.clone();
        chart.notes.push("A dot on the line is the published figure.".into());
        chart
            .points
            .extend(self.pairs.iter().map(|(theirs, ours)| Point::new(*theirs, exact(*ours))));
        chart.figure(results)
    }
}

/// Spearman's coefficient. `None` if either side is constant.
fn rank_correlation(pairs: &[(f64, f64)]) -> Option<f64> {
    let (theirs, ours): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let [theirs, ours] = [theirs, ours].map(|values| {
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        // Ties share their mean rank, and ranks are centred on zero.
        let rank = |value: &f64| {
            (sorted.partition_point(|other| other < value)
                + sorted.partition_point(|other| other <= value)) as f64
                - sorted.len() as f64
        };
        values.iter().map(rank).collect::<Vec<f64>>()
    });
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(product(&theirs, &ours) / (product(&theirs, &theirs) * product(&ours, &ours)).sqrt())
        .filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rank_correlation_sees_only_order() {
        assert_eq!(rank_correlation(&[(1.0, 10.0), (2.0, 11.0), (3.0, f64::INFINITY)]), Some(1.0));
        assert_eq!(rank_correlation(&[(1.0, 3.0), (2.0, 2.0), (3.0, 1.0)]), Some(-1.0));
        assert_eq!(rank_correlation(&[(1.0, 1.0), (2.0, 3.0), (3.0, 2.0)]), Some(0.5));
        assert_eq!(rank_correlation(&[(1.0, 5.0), (2.0, 5.0)]), None);
    }
}
