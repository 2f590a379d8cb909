//! A table's columns as arrays that NumPy can take over.

use std::collections::HashMap;

use pqshake_model::{ColumnType, Value};
use pqshake_results::{Table, sample_column_type};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

#[pyclass(module = "pqshake._native")]
pub(crate) struct Column {
    #[pyo3(get)]
    name: String,
    /// `None` until it has a value.
    column_type: Option<ColumnType>,
    /// NaN where a value is missing, and for text its place among `labels`. Counts are far below
    /// where a float stops being exact.
    numbers: Vec<f64>,
    #[pyo3(get)]
    labels: Vec<String>,
    places: HashMap<String, usize>,
}

#[pymethods]
impl Column {
    /// `None` if it has no value, and no declared type.
    #[getter]
    fn kind(&self) -> Option<&'static str> {
        Some(match self.column_type.or_else(|| sample_column_type(&self.name))? {
            ColumnType::Bool => "bool",
            ColumnType::Int => "int",
            ColumnType::Float => "float",
            ColumnType::Text => "text",
        })
    }

    /// The numbers, which are given only once so that a large table is never held twice.
    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let numbers = std::mem::take(&mut self.numbers);
        PyByteArray::new_with(py, size_of_val(&*numbers), |bytes| {
            for (bytes, number) in bytes.chunks_exact_mut(size_of::<f64>()).zip(&numbers) {
                bytes.copy_from_slice(&number.to_ne_bytes());
            }
            Ok(())
        })
    }
}

impl Column {
    pub(crate) fn named(name: &str) -> Self {
        let (numbers, labels, places) = Default::default();
        Self { name: name.into(), column_type: None, numbers, labels, places }
    }

    /// A column that has both text and numbers becomes text.
    pub(crate) fn all_of(table: &Table) -> Vec<Self> {
        let column = |(index, name): (usize, &String)| {
            let (mut column, values) =
                (Self::named(name), table.rows.iter().map(|row| &row[index]));
            if values.clone().any(|value| value.as_text().is_some()) {
                column.column_type = Some(ColumnType::Text);
            }
            values.for_each(|value| column.push(value));
            column
        };
        table.columns.iter().enumerate().map(column).collect()
    }

    pub(crate) fn push(&mut self, value: &Value) {
        use ColumnType::{Bool, Float, Int, Text};
        let (column_type, number) = match (self.column_type, value) {
            (known, Value::Null) => (known, f64::NAN),
            (_, Value::Text(text)) => (Some(Text), self.place_of(text)),
            (Some(Text), other) => (Some(Text), self.place_of(&other.to_string())),
            (known, Value::Bool(truth)) => (known.or(Some(Bool)), f64::from(*truth)),
            (known, Value::Int(count)) => (known.or(Some(Int)), *count as f64),
            (_, Value::Float(number)) => (Some(Float), *number),
        };
        self.column_type = column_type;
        self.numbers.push(number);
    }

    fn place_of(&mut self, text: &str) -> f64 {
        if !self.places.contains_key(text) {
            self.places.insert(text.into(), self.labels.len());
            self.labels.push(text.into());
        }
        self.places[text] as f64
    }
}
