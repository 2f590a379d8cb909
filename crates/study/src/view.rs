//! One of a paper's tables or figures, redrawn from our results.

use pqshake_model::{Invalid, Metric};
use pqshake_report::{Chapter, Chart, ChartKind, Point, column_label, estimate_of, Section, grouped, join, or_dash, significant, unique};
use pqshake_results::{Estimate, Results, Table, Value};
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::frame::{Row, label, labels, split};
use crate::provenance::Provenance;
use crate::selector::Selector;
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

/// One table's worth of results.
struct Grid<'a> {
    /// Each one's heading, the `across` value that it stands for, and its column of the results.
    columns: Vec<(String, Option<f64>, &'a str)>,
    rows: Vec<(Vec<String>, Vec<Option<Row<'a>>>)>,
    is_ambiguous: bool,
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
        for (key, rows) in split(&self.selector.select(frame)?, &self.split) {
            let grid = self.grid(&rows);
            if grid.is_ambiguous {
                return Err(Invalid::new(
                    "several results share a row and column; add the axis in which they differ to its `split`",
                ));
            }
            let setting =
                &join([labels(&self.split, &key), Provenance::of(&rows).describe()], "; ");
            for shape in &self.show {
                let kind = match shape {
                    Shape::Table => {
                        chapter.sections.push(self.section(&grid, setting));
                        continue;
                    }
                    Shape::Lines => ChartKind::Lines,
                    Shape::Bars => ChartKind::Stack,
                    Shape::Dots => ChartKind::Dots,
                };
                let title = join([self.title.clone(), labels(&self.split, &key)], ": ");
                let chart =
                    Chart { title, provenance: Provenance::of(&rows).describe(), ..self.chart(&grid, kind) };
                chapter.figures.extend(chart.figure(results));
            }
        }
        Ok(())
    }

    fn grid<'a>(&'a self, rows: &[Row<'a>]) -> Grid<'a> {
        let across = Vec::from_iter(self.across.clone());
        let (stops, mut columns) = (split(rows, &across), Vec::new());
        for (key, members) in &stops {
            let at = self.across.as_ref().and_then(|column| members[0].number(column));
            columns.extend(self.values.iter().map(|value| {
                let heading = match (&self.across, self.values.len()) {
                    (None, _) => value.clone(),
                    (Some(_), 1) => key[0].clone(),
                    (Some(column), _) => format!("{value}, {}", label(column, &key[0])),
                };
                (heading, at, value.as_str())
            }));
        }
        let mut is_ambiguous = false;
        let mut grid_rows = Vec::new();
        for (key, members) in split(rows, &self.rows) {
            let found = split(&members, &across);
            is_ambiguous |= found.iter().any(|(_, rows)| rows.len() > 1);
            let at = |stop| found.iter().find(|(key, _)| key == stop).map(|(_, rows)| rows[0]);
            let entries = stops.iter().flat_map(|(stop, _)| vec![at(stop); self.values.len()]);
            grid_rows.push((key, entries.collect()));
        }
        Grid { columns, rows: grid_rows, is_ambiguous }
    }

    fn section(&self, grid: &Grid, setting: &str) -> Section {
        let interval =
            |Estimate { value, low, high }| match self.intervals && (low, high) != (value, value) {
                true => format!(" [{} to {}]", or_dash(low), or_dash(high)),
                false => String::new(),
            };
        let entry = |row: &Option<Row>, column: &str| {
            let Some(row) = *row else { return Value::Null };
            let published = row.published(column);
            let (mut text, theirs) = match row.get(column) {
                Value::Int(count) => (grouped(*count as f64), published.map(grouped)),
                Value::Float(rank) if column.ends_with("_rank") => (grouped(*rank), None),
                Value::Null | Value::Float(_) => {
                    (or_dash(row.number(column)), published.map(significant))
                }
                other => (other.to_string(), None),
            };
            text += &interval(row.estimate(column));
            let their_interval = row.published_estimate(column).map(interval).unwrap_or_default();
            text.extend(theirs.map(|theirs| format!(" ({theirs}{their_interval})")));
            Value::Text(text)
        };
        let row = |(key, found): &(Vec<String>, Vec<Option<Row>>)| {
            let entries =
                found.iter().zip(&grid.columns).map(|(row, (_, _, column))| entry(row, column));
            key.iter().map(Value::text).chain(entries).collect()
        };
        let headings = grid.columns.iter().map(|(heading, ..)| heading);
        let columns = self.rows.iter().chain(headings).cloned().collect();
        let table = Table { columns, rows: grid.rows.iter().map(row).collect() };
        let mut caption = format!("{}: {setting}.", self.title);
        if let (Some(across), [value]) = (&self.across, &self.values[..]) {
            caption += &format!(" {value} by {across}.");
        }
        let mut entries = grid.rows.iter().flat_map(|(_, found)| found.iter().zip(&grid.columns));
        let has_published =
            entries.any(|(row, (.., column))| row.is_some_and(|it| it.published(column).is_some()));
        let legend = [
            self.intervals.then_some("[ ]: the confidence interval."),
            has_published.then_some("( ): as published."),
        ];
        let legend = Some(join(legend.iter().flatten(), " ")).filter(|text| !text.is_empty());
        Section { table, legend: Vec::from_iter(legend), ..Section::note(caption) }
    }

    fn chart(&self, grid: &Grid, kind: ChartKind) -> Chart {
        let (across, is_lines) =
            (self.across.as_deref().unwrap_or_default(), kind == ChartKind::Lines);
        let mut y_label = column_label(&self.values[0]);
        if self.values.len() > 1 {
            y_label.text = "Value".into();
        }
        let mut chart =
            Chart::new(kind, "", column_label(if is_lines { across } else { "" }), y_label);
        for (key, found) in &grid.rows {
            for (row, (_, at, column)) in found.iter().zip(&grid.columns) {
                let Some(row) = *row else { continue };
                let (name, y) =
                    (labels(&self.rows, key), estimate_of(column, |name| row.find(name)));
                let value = join((self.values.len() > 1).then(|| column_label(column).text), "");
                let point = match at.filter(|_| is_lines) {
                    Some(x) => Point { series: name, panel: value, ..Point::new(x, y) },
                    None => {
                        let series = join([value, label(across, &row.text(across))], ", ");
                        Point { series, ..Point::new(name, y) }
                    }
                };
                chart.points.push(Point { published: row.published(column), ..point });
            }
        }
        chart
    }
}
