//! Rows of typed values, before any format is chosen.

use std::borrow::Cow;

use pqshake_model::Value;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// From rows that all name the same columns in the same order.
    pub fn from_named<N: Into<String>>(rows: impl IntoIterator<Item = Vec<(N, Value)>>) -> Self {
        let mut table = Table::default();
        for row in rows {
            let (names, values): (Vec<N>, Vec<Value>) = row.into_iter().unzip();
            if table.rows.is_empty() {
                table.columns = names.into_iter().map(Into::into).collect();
            }
            table.rows.push(values);
        }
        table
    }

    /// With every column that some row names, empty in the others.
    pub fn from_sparse(rows: impl IntoIterator<Item = Vec<(String, Value)>>) -> Self {
        let mut table = Table::default();
        for row in rows {
            let mut values = Vec::new();
            for (name, value) in row {
                let known = table.columns.iter().position(|column| *column == name);
                let place = known.unwrap_or(table.columns.len());
                table.columns.extend(known.is_none().then_some(name));
                values.resize(table.columns.len(), Value::Null);
                values[place] = value;
            }
            table.rows.push(values);
        }
        table.rows.iter_mut().for_each(|row| row.resize(table.columns.len(), Value::Null));
        table
    }

    pub fn write_csv(&self, out: impl std::io::Write) -> std::io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        if !self.columns.is_empty() {
            writer.write_record(&self.columns)?;
        }
        for row in &self.rows {
            writer.write_record(row.iter().map(|value| csv_field(value).into_owned()))?;
        }
        writer.flush()
    }
}

/// A value for CSV. Text that a spreadsheet would take for a formula gets an apostrophe first.
pub fn csv_field(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}").into()
        }
        Value::Text(text) => text.into(),
        other => other.to_string().into(),
    }
}
