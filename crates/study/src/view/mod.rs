//! One of a paper's tables or figures, redrawn from our results.

mod chart;
mod table;

use pqshake_model::{Invalid, Metric};
use pqshake_report::{Chapter, Chart, ChartKind, Section, Selector, join, unique};
use pqshake_results::Results;
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::frame::{labels, split};
use crate::provenance::Provenance;
use crate::statistic::{of_metric, statistic};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct View {
    title: String,
    #[serde(default)]
    pub(crate) from: Source,
    #[serde(default, rename = "where")]
    selector: Selector,
    /// A table or figure for each of these columns' values.
    #[serde(default)]
    split: Vec<String>,
    rows: Vec<String>,
    /// A column of the table, or a point of a line, for each of this column's values.
    across: Option<String>,
    values: Vec<String>,
    #[serde(default = "only_a_table")]
    show: Vec<Shape>,
    #[serde(default)]
    intervals: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    Table,
    Lines,
    Bars,
    Dots,
}

fn only_a_table() -> Vec<Shape> {
    vec![Shape::Table]
}

impl View {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let problem = if self.rows.is_empty() || self.values.is_empty() {
            "it needs rows and values"
        } else if self.show.contains(&Shape::Lines) && self.across.is_none() {
            "lines need `across`, a column for their x axis"
        } else {
            return Ok(());
        };
        Err(Invalid(format!("the view {:?}: {problem}", self.title)))
    }

    /// The view with `metric` substituted for the metrics that it names, unless it names that one.
    pub(crate) fn of_metric(&self, metric: Metric) -> Self {
        if self.values.iter().any(|column| statistic(column, metric).is_some()) {
            return self.clone();
        }
        let values = unique(self.values.iter().map(|column| of_metric(column, metric)));
        Self { values, ..self.clone() }
    }

    pub(crate) fn chapter(&self, data: &Data, results: &Results) -> Chapter {
        let mut chapter = Chapter::new(&self.title, vec![], vec![]);
        if let Err(problem) = self.fill(&mut chapter, data, results) {
            let note = format!("{}: not shown, because {problem}.", self.title);
            chapter.sections.push(Section::note(note));
        }
        chapter
    }

    fn fill(&self, chapter: &mut Chapter, data: &Data, results: &Results) -> Result<(), Invalid> {
        let frame = data.frame(self.from);
        frame
            .require(self.split.iter().chain(&self.rows).chain(&self.across).chain(&self.values))?;
        let places = Vec::from_iter(self.rows.iter().chain(&self.across).cloned());
        for (key, rows) in split(&frame.select(&self.selector)?, &self.split) {
            if split(&rows, &places).len() < rows.len() {
                return Err(Invalid::new(
                    "several results share a row and column; add the axis in which they differ to its `split`",
                ));
            }
            let part = labels(&self.split, &key);
            let provenance = Provenance::of(&rows).describe();
            for shape in &self.show {
                let (kind, file_stem) = match shape {
                    Shape::Table => {
                        let setting = join([&part, &provenance], "; ");
                        chapter.sections.push(self.section(&rows, &setting));
                        continue;
                    }
                    Shape::Lines => (ChartKind::Lines, "lines"),
                    Shape::Bars => (ChartKind::Stack, "bars"),
                    Shape::Dots => (ChartKind::Dots, "dots"),
                };
                let (title, provenance) = (join([&self.title, &part], ": "), provenance.clone());
                let chart = Chart { title, provenance, ..self.chart(&rows, kind) };
                chapter.figures.extend(chart.figure(results).map(|it| it.named(file_stem)));
            }
        }
        Ok(())
    }
}
