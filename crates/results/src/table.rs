//! Rows of typed values, before any format is chosen.

use std::io::{self, Write};

use pqshake_model::Value;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// Every row must name the same columns in the same order.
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

    /// The table has every column that some row names, empty in the other rows.
    pub fn from_sparse(rows: impl IntoIterator<Item = Vec<(String, Value)>>) -> Self {
        let mut table = Table::default();
        for row in rows {
            let mut values = Vec::new();
            for (name, value) in row {
                let known = table.columns.iter().position(|column| *column == name);
                let index = known.unwrap_or(table.columns.len());
                table.columns.extend(known.is_none().then_some(name));
                values.resize(table.columns.len(), Value::Null);
                values[index] = value;
            }
            table.rows.push(values);
        }
        table.rows.iter_mut().for_each(|row| row.resize(table.columns.len(), Value::Null));
        table
    }

    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut writer = CsvWriter::new(out, &self.columns)?;
        self.rows.iter().try_for_each(|row| writer.write(row))?;
        writer.finish()
    }
}

pub struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
    /// Reused for every field, since `analyze` writes millions.
    field: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W, columns: &[String]) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        if !columns.is_empty() {
            writer.write_record(columns).map_err(io_cause)?;
        }
        Ok(Self { writer, field: Vec::new() })
    }

    /// Text that a spreadsheet would take for a formula gets an apostrophe first.
    pub fn write(&mut self, row: &[Value]) -> io::Result<()> {
        const FORMULA_MARKS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
        for value in row {
            self.field.clear();
            if value.as_text().is_some_and(|text| text.starts_with(FORMULA_MARKS)) {
                self.field.push(b'\'');
            }
            write!(self.field, "{value}")?;
            self.writer.write_field(&self.field).map_err(io_cause)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(io_cause)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Unwraps the I/O error, so that the caller can recognise a closed pipe.
fn io_cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}
