use std::fs::File;
use std::ops::ControlFlow;
use std::path::PathBuf;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field as Stored;
use pqshake_model::{Keyword, Outcome};

use super::Field;
use crate::error::At;
use crate::{ResultsError, Value};

/// Reads one cell's samples, a row or a column at a time.
pub struct SampleReader {
    parquet: SerializedFileReader<File>,
    path: PathBuf,
}

impl SampleReader {
    pub(crate) fn open(path: PathBuf) -> Result<Self, ResultsError> {
        let parquet =
            SerializedFileReader::new(File::open(&path).reading(&path)?).reading(&path)?;
        Ok(Self { parquet, path })
    }

    /// Two threads cannot share a reader, since it has one place in the file.
    pub(crate) fn another(&self) -> Result<Self, ResultsError> {
        Self::open(self.path.clone())
    }

    /// Shows `visit` each sample's values for `columns`; null for one that the file lacks.
    pub fn for_each_row<B>(
        &self,
        columns: &[String],
        mut visit: impl FnMut(&[Value]) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, ResultsError> {
        let stored = self.parquet.metadata().file_metadata().schema_descr().columns();
        let places: Vec<Option<usize>> = stored
            .iter()
            .map(|column| columns.iter().position(|name| name == column.name()))
            .collect();
        let mut values = vec![Value::Null; columns.len()];
        for row in self.parquet.get_row_iter(None).reading(&self.path)? {
            for ((_, field), place) in
                row.reading(&self.path)?.into_columns().into_iter().zip(&places)
            {
                let Some(place) = *place else { continue };
                values[place] = match field {
                    Stored::Bool(value) => Value::Bool(value),
                    Stored::Long(value) => Value::Int(value),
                    Stored::Double(value) => Value::Float(value),
                    Stored::Str(value) => Value::Text(value),
                    _ => Value::Null,
                };
            }
            if let stop @ ControlFlow::Break(_) = visit(&values) {
                return Ok(stop);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// One value per sample. Null reads as infinity, which ranks above every time.
    pub(crate) fn numbers(&self, field: Field) -> Result<Vec<f64>, ResultsError> {
        self.column(field, |reader, rows, out| match reader {
            ColumnReader::DoubleColumnReader(reader) => {
                read(reader, rows, out, |value| value.copied().unwrap_or(f64::INFINITY))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, out, |value| value.map_or(f64::INFINITY, |count| *count as f64))
            }
            _ => Err(ParquetError::General(format!("{} holds no numbers", field.name()))),
        })
    }

    /// Whether each sample's handshake completed.
    pub(crate) fn completions(&self) -> Result<Vec<bool>, ResultsError> {
        let complete = Outcome::Complete.name().as_bytes();
        self.column(Field::Outcome, |reader, rows, out| match reader {
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, rows, out, |value| value.is_some_and(|text| text.data() == complete))
            }
            _ => Err(ParquetError::General("outcome holds no text".into())),
        })
    }

    fn column<T>(
        &self,
        field: Field,
        read_chunk: impl Fn(ColumnReader, usize, &mut Vec<T>) -> ParquetResult<()>,
    ) -> Result<Vec<T>, ResultsError> {
        let (name, metadata) = (field.name(), self.parquet.metadata().file_metadata());
        let place =
            metadata.schema_descr().columns().iter().position(|column| column.name() == name);
        let place = place.ok_or_else(|| format!("it has no column {name}")).reading(&self.path)?;
        let mut values = Vec::new();
        for index in 0..self.parquet.num_row_groups() {
            let group = self.parquet.get_row_group(index).reading(&self.path)?;
            let reader = group.get_column_reader(place).reading(&self.path)?;
            read_chunk(reader, group.metadata().num_rows() as usize, &mut values)
                .reading(&self.path)?;
        }
        Ok(values)
    }
}

fn read<T: DataType, U>(
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    out: &mut Vec<U>,
    convert: impl Fn(Option<&T::T>) -> U,
) -> ParquetResult<()> {
    let (mut levels, mut present) = (Vec::new(), Vec::new());
    reader.read_records(rows, Some(&mut levels), None, &mut present)?;
    let mut present = present.iter();
    out.extend(levels.iter().map(|level| convert(if *level > 0 { present.next() } else { None })));
    Ok(())
}
