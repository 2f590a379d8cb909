//! How close our figures are to a published table's, and how close they are without help.

use std::collections::HashMap;

use pqshake_model::{Invalid, Percent};
use pqshake_report::{
    Chart, ChartKind, Figure, Point, Selector, as_percent, column_label, exact, grouped, join,
    unique,
};
use pqshake_results::{AXES, Results, Value, quantile};
use serde::Deserialize;

use crate::comparison::Figures;
use crate::data::{Data, Source};
use crate::frame::{Frame, Row};
use crate::provenance::Provenance;
use crate::timer::Timer;
use crate::trivial::{self, Range, Rule};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agreement {
    title: String,
    #[serde(default)]
    pub(crate) from: Source,
    #[serde(default, rename = "where")]
    selector: Selector,
    pub(crate) value: String,
    /// The tolerance, as a fraction of the published figure.
    #[serde(deserialize_with = "percent")]
    within: f64,
    /// An absolute tolerance in the value's own unit. The larger of the two applies.
    #[serde(default)]
    or: f64,
    trivial: Option<Rule>,
    fitted: Option<Fitted>,
    /// How to read the result.
    note: Option<String>,
}

/// Settings that were chosen to match the table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Fitted {
    #[serde(default)]
    columns: Vec<String>,
    /// The same cells with the usual settings.
    #[serde(default)]
    without: Selector,
    /// The column that the paper's words name, where another was chosen to match its figures.
    instead_of: Option<String>,
}

/// The figures that an agreement compares.
pub(crate) struct Tally<'a> {
    agreement: &'a Agreement,
    cells: Vec<(Row<'a>, Range)>,
    /// Theirs and ours, which is infinite where too many handshakes timed out.
    pairs: Vec<(f64, f64)>,
    trivial: (String, usize),
    help: Option<Help>,
}

/// Something that the agreement owes its score to.
struct Help {
    name: String,
    /// What takes its place, and the score then. `None` if the run lacks those cells.
    without: Option<(String, usize)>,
}

/// Reads `"5%"` as 0.05.
pub(crate) fn percent<'de, D: serde::Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    String::deserialize(input)?.parse().map(Percent::fraction).map_err(serde::de::Error::custom)
}

impl Agreement {
    /// `None` if the results have none of the table's cells.
    pub(crate) fn tally<'a>(
        &'a self,
        data: &'a Data,
        timer: Option<&Timer>,
    ) -> Result<Option<Tally<'a>>, Invalid> {
        let tally = self.score(data.frame(self.from), timer).map_err(|problem| {
            Invalid(format!("{}: not compared, because {problem}.", self.title))
        })?;
        Ok(Some(tally).filter(|tally| !tally.cells.is_empty()))
    }

    fn score<'a>(&'a self, frame: &'a Frame, timer: Option<&Timer>) -> Result<Tally<'a>, Invalid> {
        frame.require([&self.value])?;
        frame.require(self.trivial.iter().flat_map(|rule| rule.sum.columns()))?;
        let timer = timer.filter(|timer| timer.rounds(&self.value));
        let (mut cells, mut pairs) = (Vec::new(), Vec::new());
        for row in frame.select(&self.selector)? {
            let Some((theirs, ours)) = row.published(&self.value).zip(ours(row, &self.value))
            else {
                continue;
            };
            let margin = (self.within * theirs.abs()).max(self.or).max(0.0);
            cells.push((row, theirs - margin..=theirs + margin));
            pairs.push((theirs, timer.map_or(ours, |timer| timer.reading(ours))));
        }
        let help = match (&self.fitted, timer) {
            (Some(fitted), _) => Some(self.help_of(fitted, frame, &cells, timer)?),
            (None, Some(_)) => {
                let score = agreeing(&cells, cells.iter().map(|(row, _)| ours(*row, &self.value)));
                Some(Help { name: "polling".into(), without: Some(("exact times".into(), score)) })
            }
            (None, None) => None,
        };
        let trivial = trivial::best(self.trivial.as_ref(), &cells);
        Ok(Tally { agreement: self, cells, pairs, trivial, help })
    }

    /// The settings are read from the rows, since flags may have changed the plan's.
    fn help_of(
        &self,
        Fitted { columns, without, instead_of }: &Fitted,
        frame: &Frame,
        cells: &[(Row, Range)],
        timer: Option<&Timer>,
    ) -> Result<Help, Invalid> {
        frame.require(columns.iter().chain(instead_of))?;
        let settings = |rows: &[Row], value: Option<&str>| {
            let setting = |column: &String| {
                format!("{column} {}", join(unique(rows.iter().map(|row| row.text(column))), "/"))
            };
            join(columns.iter().map(setting).chain(value.map(String::from)), ", ")
        };
        let axes = AXES.iter().filter(|axis| !axis.is_a_name()).map(|axis| axis.name);
        let mut same =
            Vec::from_iter(axes.chain(["algorithm", "operation", "side"]).map(String::from));
        same.retain(|column| !columns.contains(column));
        let controls: HashMap<Vec<String>, Row> =
            frame.select(without)?.into_iter().map(|row| (row.texts(&same), row)).collect();
        let rows = Vec::from_iter(cells.iter().map(|(row, _)| *row));
        let controls: Option<Vec<Row>> =
            rows.iter().map(|row| controls.get(&row.texts(&same)).copied()).collect();
        let value = instead_of.as_ref().unwrap_or(&self.value);
        let read =
            |row: &Row| ours(*row, value).map(|ms| timer.map_or(ms, |timer| timer.reading(ms)));
        let score = |rows: Vec<Row>| {
            (settings(&rows, instead_of.as_deref()), agreeing(cells, rows.iter().map(read)))
        };
        let name = settings(&rows, instead_of.as_ref().map(|_| "the column"));
        Ok(Help { name, without: controls.map(score) })
    }
}

fn ours(row: Row, column: &str) -> Option<f64> {
    Some(Figures::Ours.read(row, column)?.value.unwrap_or(f64::INFINITY))
}

fn agreeing(cells: &[(Row, Range)], ours: impl Iterator<Item = Option<f64>>) -> usize {
    let pairs = cells.iter().zip(ours);
    pairs.filter(|((_, range), ours)| ours.is_some_and(|ours| range.contains(&ours))).count()
}

impl<'a> Tally<'a> {
    /// Each row and column that it has compared.
    pub(crate) fn scored(&self) -> impl Iterator<Item = (Row<'a>, &'a str)> {
        self.cells.iter().map(|(row, _)| (*row, self.agreement.value.as_str()))
    }

    pub(crate) fn beats_trivial_model(&self) -> bool {
        self.agreeing() > self.trivial.1
    }

    pub(crate) fn row(&self) -> Vec<(&'static str, Value)> {
        let without = self.help.as_ref().and_then(|help| help.without.as_ref());
        let mut row = vec![
            ("table", Value::text(&self.agreement.title)),
            ("value", Value::text(&self.agreement.value)),
            ("tolerance", self.tolerance().into()),
            ("agreeing", self.agreeing().into()),
            ("cells", self.cells.len().into()),
            ("ratio", Value::rounded(self.ratio())),
            ("order", Value::rounded(rank_correlation(&self.pairs))),
            ("trivial_model", Value::text(&self.trivial.0)),
            ("trivial_agreeing", self.trivial.1.into()),
            ("fitted", self.help.as_ref().map(|help| &*help.name).into()),
            ("without", without.map(|(name, _)| &**name).into()),
            ("agreeing_without", without.map(|(_, score)| *score).into()),
        ];
        row.extend(self.provenance().columns());
        row
    }

    pub(crate) fn row_for_people(&self) -> Vec<(String, Value)> {
        let count = |count: usize| grouped(count as f64);
        let two_digits = |number: Option<f64>| number.map_or("-".into(), |it| format!("{it:.2}"));
        let mut row = vec![
            ("table", self.agreement.title.clone()),
            ("tolerance", self.tolerance()),
            ("agreeing", format!("{} of {}", count(self.agreeing()), count(self.cells.len()))),
            ("trivial model", format!("{}: {}", self.trivial.0, count(self.trivial.1))),
            ("ratio", two_digits(self.ratio())),
            ("order", two_digits(rank_correlation(&self.pairs))),
        ];
        if let Some(Help { name, without }) = &self.help {
            let without =
                without.as_ref().map(|(name, score)| format!("{name}: {}", count(*score)));
            row.extend([
                ("fitted", name.clone()),
                ("without", without.unwrap_or("not run".into())),
            ]);
        }
        row.into_iter().map(|(name, text)| (name.into(), Value::Text(text))).collect()
    }

    pub(crate) fn note(&self) -> Option<String> {
        Some(format!("{}: {}", self.agreement.title, self.agreement.note.as_ref()?))
    }

    pub(crate) fn figure(&self, results: &Results) -> Option<Figure> {
        let Agreement { title, value, .. } = self.agreement;
        let label = column_label(value);
        let [x, y] = ["published", "ours"].map(|whose| format!("{label}, {whose}"));
        let mut chart = Chart::new(ChartKind::Agreement, title, x, y);
        chart.provenance = self.provenance().describe();
        chart.notes.push("A dot on the line is the published figure.".into());
        let points = self.pairs.iter().map(|(theirs, ours)| Point::new(*theirs, exact(*ours)));
        chart.points.extend(points);
        chart.figure(results)
    }

    fn agreeing(&self) -> usize {
        agreeing(&self.cells, self.pairs.iter().map(|(_, ours)| Some(*ours)))
    }

    fn tolerance(&self) -> String {
        let Agreement { within, or, .. } = *self.agreement;
        match (within > 0.0, or > 0.0) {
            (true, true) => format!("{} or {or}", as_percent(within)),
            (false, true) => or.to_string(),
            (_, false) => as_percent(within),
        }
    }

    /// The median of ours over theirs.
    fn ratio(&self) -> Option<f64> {
        let pairs = self.pairs.iter().filter(|(theirs, _)| *theirs != 0.0);
        let mut ratios = Vec::from_iter(pairs.map(|(theirs, ours)| ours / theirs));
        ratios.sort_by(f64::total_cmp);
        quantile(&ratios, 0.5)
    }

    fn provenance(&self) -> Provenance {
        Provenance::of(&Vec::from_iter(self.cells.iter().map(|(row, _)| *row)))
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
