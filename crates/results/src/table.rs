//! Rows of typed values, before any format is chosen.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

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

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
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

impl Value {
    pub fn text(text: impl ToString) -> Self {
        Value::Text(text.to_string())
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self { Some(*value) } else { None }
    }

    pub(crate) fn as_int(&self) -> Option<i64> {
        if let Value::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Value::Float(value) = self { Some(*value) } else { None }
    }

    /// Whole or not.
    pub fn as_number(&self) -> Option<f64> {
        self.as_float().or(self.as_int().map(|count| count as f64))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(value) = self { Some(value) } else { None }
    }

    /// To six decimals, which for milliseconds is the clock's last digit.
    pub fn rounded(number: Option<f64>) -> Self {
        number.map(|number| (number * 1e6).round() / 1e6 + 0.0).into()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => Ok(()),
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Float(value) => value.fmt(f),
            Value::Text(value) => value.fmt(f),
        }
    }
}

macro_rules! value_from {
    ($($type:ty => $convert:expr,)+) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )+};
}

value_from! {
    bool => Value::Bool,
    f64 => Value::Float,
    String => Value::Text,
    &str => Value::text,
    u8 => |value| Value::Int(i64::from(value)),
    u32 => |value| Value::Int(i64::from(value)),
    u64 => |value| Value::Int(value as i64),
    usize => |value| Value::Int(value as i64),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}
