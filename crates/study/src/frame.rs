//! A table whose columns are found by name.

use std::collections::HashMap;

use pqshake_model::Invalid;
use pqshake_report::{Selector, group_by, join, value_label};
use pqshake_results::{Estimate, Table, Value};

/// The prefix of a column that holds a paper's figures.
const PUBLISHED: &str = "published_";

#[derive(Debug, Clone, Default)]
pub(crate) struct Frame {
    columns: HashMap<String, usize>,
    rows: Vec<Vec<Value>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    frame: &'a Frame,
    pub(crate) index: usize,
}

impl Frame {
    pub(crate) fn new(Table { columns, rows }: Table) -> Self {
        Self { columns: columns.into_iter().zip(0..).collect(), rows }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.rows.len()).map(|index| Row { frame: self, index })
    }

    pub(crate) fn select(&self, selector: &Selector) -> Result<Vec<Row<'_>>, Invalid> {
        self.require(selector.columns())?;
        Ok(self.rows().filter(|row| row.is_in(selector)).collect())
    }

    pub(crate) fn has(&self, column: &str) -> bool {
        self.columns.contains_key(column)
    }

    /// An empty frame has no columns to check against.
    pub(crate) fn require<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), Invalid> {
        let missing = columns.into_iter().find(|column| !self.has(column) && !self.rows.is_empty());
        let Some(column) = missing else { return Ok(()) };
        Err(Invalid(format!(
            "the results have no column {column:?}; see summary.csv for the names"
        )))
    }

    pub(crate) fn set(&mut self, index: usize, column: &str, value: Value) {
        let next = self.columns.len();
        let column = *self.columns.entry(column.into()).or_insert(next);
        let row = &mut self.rows[index];
        row.resize(row.len().max(column + 1), Value::Null);
        row[column] = value;
    }

    pub(crate) fn set_published(&mut self, index: usize, column: &str, number: f64) {
        self.set(index, &format!("{PUBLISHED}{column}"), number.into());
    }

    /// Adds a column with its interval, or replaces it.
    pub(crate) fn derive(&mut self, column: &str, of: impl Fn(Row) -> Estimate) {
        let estimates = Vec::from_iter(self.rows().map(of));
        for (index, Estimate { value, low, high }) in estimates.into_iter().enumerate() {
            for (ending, number) in [("", value), ("_low", low), ("_high", high)] {
                self.set(index, &format!("{column}{ending}"), Value::rounded(number));
            }
        }
    }

    /// A frame of the rows at these indices, which may repeat.
    pub(crate) fn pick(&self, indices: impl Iterator<Item = usize>) -> Self {
        let rows = indices.map(|index| self.rows[index].clone()).collect();
        Self { columns: self.columns.clone(), rows }
    }
}

impl<'a> Row<'a> {
    pub(crate) fn get(self, column: &str) -> &'a Value {
        let column = self.frame.columns.get(column);
        column.and_then(|column| self.frame.rows[self.index].get(*column)).unwrap_or(&Value::Null)
    }

    /// `None` for a column that the frame lacks.
    pub(crate) fn find(self, column: &str) -> Option<&'a Value> {
        self.frame.has(column).then(|| self.get(column))
    }

    pub(crate) fn is_in(self, selector: &Selector) -> bool {
        selector.matches(|column| self.get(column))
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

    /// A figure that was published with no interval is taken as exact.
    pub(crate) fn published_estimate(self, column: &str) -> Option<Estimate> {
        let value = Some(self.published(column)?);
        let [low, high] =
            ["low", "high"].map(|end| self.published(&format!("{column}_{end}")).or(value));
        Some(Estimate { value, low, high })
    }

    pub(crate) fn has_interval(self, column: &str) -> bool {
        self.frame.has(&format!("{column}_low"))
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

/// Groups the rows by their values in these columns.
pub(crate) fn split<'a>(rows: &[Row<'a>], columns: &[String]) -> Vec<(Vec<String>, Vec<Row<'a>>)> {
    group_by(rows.iter().copied(), |row| row.texts(columns))
}

/// Such as `kyber512, 5% loss`.
pub(crate) fn labels(columns: &[String], texts: &[String]) -> String {
    join(columns.iter().zip(texts).map(|(column, text)| value_label(column, text)), ", ")
}
