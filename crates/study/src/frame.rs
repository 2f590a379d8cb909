//! A table whose columns are found by name.

use std::collections::HashMap;

use pqshake_model::Invalid;
use pqshake_results::{Estimate, Table, Value};

/// Begins the name of a column that holds a paper's figures.
const PUBLISHED: &str = "published_";

#[derive(Debug, Clone, Default)]
pub(crate) struct Frame {
    places: HashMap<String, usize>,
    rows: Vec<Vec<Value>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    frame: &'a Frame,
    pub(crate) place: usize,
}

impl Frame {
    pub(crate) fn new(Table { columns, rows }: Table) -> Self {
        Self { places: columns.into_iter().zip(0..).collect(), rows }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.rows.len()).map(|place| Row { frame: self, place })
    }

    pub(crate) fn has(&self, column: &str) -> bool {
        self.places.contains_key(column)
    }

    /// An empty frame has no columns to check against.
    pub(crate) fn require<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), Invalid> {
        match columns.into_iter().find(|column| !self.has(column) && !self.rows.is_empty()) {
            Some(column) => Err(Invalid(format!(
                "the results have no column {column:?}; see summary.csv for the names"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn set(&mut self, place: usize, column: &str, value: Value) {
        let next = self.places.len();
        let column = *self.places.entry(column.into()).or_insert(next);
        let row = &mut self.rows[place];
        row.resize(row.len().max(column + 1), Value::Null);
        row[column] = value;
    }

    pub(crate) fn set_published(&mut self, place: usize, column: &str, number: f64) {
        self.set(place, &format!("{PUBLISHED}{column}"), number.into());
    }

    /// These rows, in this order, as often as they are named.
    pub(crate) fn pick(&self, places: impl Iterator<Item = usize>) -> Self {
        Self {
            places: self.places.clone(),
            rows: places.map(|place| self.rows[place].clone()).collect(),
        }
    }
}

impl<'a> Row<'a> {
    pub(crate) fn get(self, column: &str) -> &'a Value {
        let value = self
            .frame
            .places
            .get(column)
            .and_then(|column| self.frame.rows[self.place].get(*column));
        value.unwrap_or(&Value::Null)
    }

    pub(crate) fn text(self, column: &str) -> String {
        self.get(column).to_string()
    }

    pub(crate) fn texts(self, columns: &[String]) -> Vec<String> {
        columns.iter().map(|column| self.text(column)).collect()
    }

    pub(crate) fn number(self, column: &str) -> Option<f64> {
        self.get(column).as_number()
    }

    pub(crate) fn published(self, column: &str) -> Option<f64> {
        self.number(&format!("{PUBLISHED}{column}"))
    }

    /// A column with no interval is exact.
    pub(crate) fn estimate(self, column: &str) -> Estimate {
        let value = self.number(column);
        let [low, high] = ["low", "high"]
            .map(|end| format!("{column}_{end}"))
            .map(|name| if self.frame.has(&name) { self.number(&name) } else { value });
        Estimate { value, low, high }
    }
}

/// Into sets with one text each in these columns, in order of first appearance.
pub(crate) fn split<'a>(rows: &[Row<'a>], columns: &[String]) -> Vec<(Vec<String>, Vec<Row<'a>>)> {
    let (mut places, mut sets) = (HashMap::new(), Vec::<(Vec<String>, Vec<Row>)>::new());
    for row in rows {
        let key = row.texts(columns);
        let place = *places.entry(key.clone()).or_insert(sets.len());
        sets.extend((place == sets.len()).then(|| (key, Vec::new())));
        sets[place].1.push(*row);
    }
    sets
}

/// A column's value as people say it, such as `5% loss`.
pub(crate) fn label(column: &str, text: &str) -> String {
    match column {
        _ if text.is_empty() => String::new(),
        "loss_percent" => format!("{text}% loss"),
        "rtt_ms" => format!("{text}ms RTT"),
        "distance_m" => format!("{text}m"),
        "group_level" | "sig_level" | "level" => format!("level {text}"),
        "flush" | "initcwnd" => format!("{column} {text}"),
        _ => text.into(),
    }
}

pub(crate) fn labels(columns: &[String], texts: &[String]) -> String {
    let labels = columns.iter().zip(texts).map(|(column, text)| label(column, text));
    labels.filter(|label| !label.is_empty()).collect::<Vec<_>>().join(", ")
}
