//! A view as a table, with the published figures in brackets.

use pqshake_report::{Section, column_label, grouped, join, or_dash, significant, value_label};
use pqshake_results::{Estimate, Table, Value};

use super::View;
use crate::frame::{Row, split};

impl View {
    pub(super) fn section(&self, rows: &[Row], setting: &str) -> Section {
        let across = Vec::from_iter(self.across.clone());
        let stops = Vec::from_iter(split(rows, &across).into_iter().map(|(stop, _)| stop));
        let places = || stops.iter().flat_map(|stop| self.values.iter().map(move |it| (stop, it)));
        let line = |(key, members): (Vec<String>, Vec<Row>)| {
            let entry = |(stop, column): (&Vec<String>, &String)| {
                let row = members.iter().find(|row| row.texts(&across) == *stop);
                row.map(|row| self.entry(*row, column)).into()
            };
            key.iter().map(Value::text).chain(places().map(entry)).collect()
        };
        let headings = places().map(|(stop, column)| self.heading(stop, column));
        let table = Table {
            columns: self.rows.iter().cloned().chain(headings).collect(),
            rows: split(rows, &self.rows).into_iter().map(line).collect(),
        };
        let mut caption = format!("{}: {setting}.", self.title);
        if let (Some(across), [value]) = (&self.across, &self.values[..]) {
            caption += &format!(" {}. Columns: {}.", column_label(value), column_label(across));
        }
        let is_published = |row: &Row| self.values.iter().any(|it| row.published(it).is_some());
        let legend = [
            self.intervals.then_some("[ ]: the confidence interval."),
            rows.iter().any(is_published).then_some("( ): as published."),
        ];
        let legend = Some(join(legend.iter().flatten(), " ")).filter(|text| !text.is_empty());
        Section { table, legend: Vec::from_iter(legend), ..Section::note(caption) }
    }

    fn heading(&self, stop: &[String], column: &str) -> String {
        match (&self.across, self.values.len()) {
            (None, _) => column.into(),
            (Some(_), 1) => stop[0].clone(),
            (Some(across), _) => {
                format!("{}, {}", column_label(column), value_label(across, &stop[0]))
            }
        }
    }

    fn entry(&self, row: Row, column: &str) -> String {
        let (ours, show): (String, fn(f64) -> String) = match row.get(column) {
            Value::Int(count) => (grouped(*count as f64), grouped),
            Value::Float(rank) if column.ends_with("_rank") => (grouped(*rank), grouped),
            Value::Null | Value::Float(_) => (or_dash(row.number(column)), significant),
            other => return other.to_string(),
        };
        let interval =
            |Estimate { value, low, high }| match self.intervals && (low, high) != (value, value) {
                true => format!(" [{} to {}]", or_dash(low), or_dash(high)),
                false => String::new(),
            };
        let theirs = row
            .published_estimate(column)
            .and_then(|theirs| Some(format!(" ({}{})", show(theirs.value?), interval(theirs))));
        ours + &interval(row.estimate(column)) + &theirs.unwrap_or_default()
    }
}
