//! One of a paper's tables or figures, redrawn from our results.

use pqshake_model::{Invalid, Keyword, Metric};
use pqshake_report::{Chapter, Figure, Section, grouped, significant};
use pqshake_results::{Table, Value};
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::frame::{Row, label, labels, split};
use crate::selector::Selector;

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

    /// With the same statistics of `metric` in place of those of other times, unless it shows
    /// that one already.
    pub(crate) fn of_metric(&self, metric: Metric) -> Self {
        let statistic = |column: &str, metric: Metric| {
            column
                .strip_prefix(metric.name())
                .filter(|rest| rest.starts_with('_'))
                .map(String::from)
        };
        if self.values.iter().any(|column| statistic(column, metric).is_some()) {
            return self.clone();
        }
        let mut values = Vec::new();
        for column in &self.values {
            let own = Metric::ALL.iter().find_map(|other| statistic(column, *other));
            let column = own.map_or(column.clone(), |statistic| format!("{metric}{statistic}"));
            if !values.contains(&column) {
                values.push(column);
            }
        }
        Self { values, ..self.clone() }
    }

    pub(crate) fn chapter(&self, data: &Data) -> Chapter {
        let mut chapter = Chapter { title: self.title.clone(), ..Chapter::default() };
        if let Err(problem) = self.fill(&mut chapter, data) {
            chapter.sections.push(Section {
                caption: vec![format!("{}: not shown, because {problem}.", self.title)],
                ..Section::default()
            });
        }
        chapter
    }

    fn fill(&self, chapter: &mut Chapter, data: &Data) -> Result<(), Invalid> {
        let frame = data.frame(self.from);
        frame
            .require(self.split.iter().chain(&self.rows).chain(&self.across).chain(&self.values))?;
        for (key, rows) in split(&self.selector.select(frame)?, &self.split) {
            let grid = self.grid(&rows);
            if grid.is_ambiguous {
                return Err(Invalid::new(
                    "several results fall in one place; add the axis that parts them to its `split`",
                ));
            }
            let setting = [labels(&self.split, &key), provenance(&rows)].join("; ");
            let setting = setting.trim_start_matches("; ");
            for shape in &self.show {
                match shape {
                    Shape::Table => chapter.sections.push(self.section(&grid, setting)),
                    Shape::Lines => chapter.figures.extend(self.lines(&grid, setting)),
                    Shape::Bars | Shape::Dots => {
                        chapter.figures.extend(self.row_figure(&grid, setting, *shape))
                    }
                }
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
        let rows = split(rows, &self.rows).into_iter().map(|(key, members)| {
            let found = split(&members, &across);
            is_ambiguous |= found.iter().any(|(_, rivals)| rivals.len() > 1);
            let at = |stop: &Vec<String>| {
                found.iter().find(|(key, _)| key == stop).map(|(_, rows)| rows[0])
            };
            (key, stops.iter().flat_map(|(stop, _)| vec![at(stop); self.values.len()]).collect())
        });
        Grid { columns, rows: rows.collect(), is_ambiguous }
    }

    fn section(&self, grid: &Grid, setting: &str) -> Section {
        let mut has_published = false;
        let mut entry = |row: &Option<Row>, column: &str| {
            let Some(row) = *row else { return Value::Null };
            let show = |number: Option<f64>| number.map_or("-".into(), significant);
            let published = row.published(column);
            has_published |= published.is_some();
            let (mut text, theirs) = match row.get(column) {
                Value::Int(count) => (grouped(*count as f64), published.map(grouped)),
                Value::Float(rank) if column.ends_with("_rank") => (grouped(*rank), None),
                Value::Null | Value::Float(_) => {
                    (show(row.number(column)), published.map(significant))
                }
                other => (other.to_string(), None),
            };
            let estimate = row.estimate(column);
            if self.intervals && (estimate.low, estimate.high) != (estimate.value, estimate.value) {
                text += &format!(" [{} to {}]", show(estimate.low), show(estimate.high));
            }
            Value::Text(text + &theirs.map_or(String::new(), |theirs| format!(" ({theirs})")))
        };
        let row = |(key, found): &(Vec<String>, Vec<Option<Row>>)| {
            let entries =
                found.iter().zip(&grid.columns).map(|(row, (_, _, column))| entry(row, column));
            key.iter().map(Value::text).chain(entries).collect()
        };
        let table = Table {
            columns: self
                .rows
                .iter()
                .chain(grid.columns.iter().map(|(heading, ..)| heading))
                .cloned()
                .collect(),
            rows: grid.rows.iter().map(row).collect(),
        };
        let by = self
            .across
            .as_ref()
            .filter(|_| self.values.len() == 1)
            .map(|across| format!(" {} by {across}.", self.values[0]));
        let legend = [
            (self.intervals, "[ ]: the confidence interval."),
            (has_published, "( ): as published."),
        ];
        let legend: Vec<&str> =
            legend.into_iter().filter_map(|(is_needed, text)| is_needed.then_some(text)).collect();
        Section {
            caption: vec![format!("{}: {setting}.{}", self.title, by.unwrap_or_default())],
            table,
            legend: Vec::from_iter((!legend.is_empty()).then(|| legend.join(" "))),
            findings: Vec::new(),
        }
    }

    fn lines(&self, grid: &Grid, setting: &str) -> Vec<Figure> {
        let figure = |value: &String| {
            let line = |(key, found): &(Vec<String>, Vec<Option<Row>>)| {
                let own =
                    found.iter().zip(&grid.columns).filter(|(_, (_, _, column))| column == value);
                (
                    labels(&self.rows, key),
                    own.filter_map(|(row, (_, at, _))| at.zip((*row)?.number(value))).collect(),
                )
            };
            Figure::lines(
                &self.title,
                setting,
                [self.across.as_ref()?, value],
                grid.rows.iter().map(line).collect(),
            )
        };
        self.values.iter().filter_map(figure).collect()
    }

    fn row_figure(&self, grid: &Grid, setting: &str, shape: Shape) -> Option<Figure> {
        let across = self.across.as_deref().filter(|_| self.values.len() == 1).unwrap_or_default();
        let kinds: Vec<String> = grid
            .columns
            .iter()
            .map(
                |(heading, at, _)| {
                    if at.is_some() { label(across, heading) } else { heading.clone() }
                },
            )
            .collect();
        let row = |(key, found): &(Vec<String>, Vec<Option<Row>>)| {
            let numbers =
                found.iter().zip(&grid.columns).map(|(row, (_, _, column))| (*row)?.number(column));
            (labels(&self.rows, key), numbers.collect())
        };
        let draw = if shape == Shape::Bars { Figure::bars } else { Figure::dots };
        let axis = self.values.join(if shape == Shape::Bars { " + " } else { ", " });
        draw(&self.title, setting, &axis, &kinds, grid.rows.iter().map(row).collect())
    }
}

/// Such as `simulated (sim)`.
pub(crate) fn provenance(rows: &[Row]) -> String {
    use pqshake_model::EngineKind;
    let engines = split(rows, &["engine".into()]).into_iter().map(|(name, _)| {
        match EngineKind::parse(&name[0]) {
            Ok(engine) => format!("{} ({engine})", engine.provenance()),
            Err(_) => "measured".into(),
        }
    });
    engines.collect::<Vec<_>>().join(" and ")
}
