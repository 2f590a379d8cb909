use std::ops::ControlFlow;
use std::path::PathBuf;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field as Stored;
use parquet::schema::types::Type;
use pqshake_model::{Keyword, Outcome};

use super::Field;
use super::guard::guarded;
use super::shared_file::SharedFile;
use crate::error::{At, Result};
use crate::{Sampling, Value};

/// Reads one cell's samples, a row or a column at a time.
pub struct SampleReader {
    parquet: SerializedFileReader<SharedFile>,
    path: PathBuf,
    /// The values of columns that the file may be too old to have.
    pub(crate) defaults: Vec<(&'static str, Value)>,
    pub sampling: Sampling,
}

impl SampleReader {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let parquet = guarded(&path, || SerializedFileReader::new(SharedFile::open(&path)?))?;
        Ok(Self { parquet, path, defaults: Vec::new(), sampling: Sampling::default() })
    }

    /// Refuses another cell's file, or one that lost rows, which only this shows without a checksum.
    pub(crate) fn check(&self, (column, owner): (&str, Value), rows: Option<u64>) -> Result<()> {
        let groups = self.parquet.metadata().row_groups().iter();
        let stored = groups.map(|group| i128::from(group.num_rows())).sum::<i128>();
        let first =
            self.for_each_row(&[column.into()], |row| ControlFlow::Break(row[0] == owner))?;
        match rows.is_none_or(|rows| stored == rows.into()) && first != ControlFlow::Break(false) {
            true => Ok(()),
            false => Err("its rows are not those of its cell").reading(&self.path),
        }
    }

    /// Shows `visit` each sample's values for `columns`. One that the file lacks has its default.
    pub fn for_each_row<B>(
        &self,
        columns: &[String],
        mut visit: impl FnMut(&[Value]) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        let position_of = |name: &str| columns.iter().position(|wanted| wanted == name);
        let schema = self.parquet.metadata().file_metadata().schema();
        let stored = schema.get_fields().iter().filter(|field| position_of(field.name()).is_some());
        let stored: Vec<_> = stored.cloned().collect();
        let positions: Vec<usize> =
            stored.iter().filter_map(|field| position_of(field.name())).collect();
        let default = |name: &String| self.defaults.iter().find(|(known, _)| known == name);
        let mut values: Vec<Value> = columns
            .iter()
            .map(|name| default(name).map_or(Value::Null, |each| each.1.clone()))
            .collect();
        let mut rows = guarded(&self.path, || {
            let projection = Type::group_type_builder(schema.name()).with_fields(stored).build()?;
            self.parquet.get_row_iter(Some(projection))
        })?;
        while let Some(row) = guarded(&self.path, || rows.next().transpose())? {
            for ((_, field), position) in row.into_columns().into_iter().zip(&positions) {
                values[*position] = match field {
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

    /// Reads every value.
    pub(crate) fn read_through(&self) -> Result<()> {
        guarded(&self.path, || self.parquet.get_row_iter(None)?.try_for_each(|row| row.map(drop)))
    }

    /// One value per sample. Null reads as infinity, which ranks above every time.
    pub(crate) fn numbers(&self, field: Field) -> Result<Vec<f64>> {
        self.column(field, Some(f64::INFINITY), |reader, rows, out| match reader {
            ColumnReader::DoubleColumnReader(reader) => read(reader, rows, out, |value| {
                value.copied().filter(|it| !it.is_nan()).unwrap_or(f64::INFINITY)
            }),
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, out, |value| value.map_or(f64::INFINITY, |count| *count as f64))
            }
            _ => Err(ParquetError::General(format!("{} holds no numbers", field.name()))),
        })
    }

    /// Whether each sample's handshake completed.
    pub(crate) fn completions(&self) -> Result<Vec<bool>> {
        let complete = Outcome::Complete.name().as_bytes();
        self.column(Field::Outcome, None, |reader, rows, out| match reader {
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, rows, out, |value| value.is_some_and(|text| text.data() == complete))
            }
            _ => Err(ParquetError::General("outcome holds no text".into())),
        })
    }

    /// A column that the file is too old to have is `absent` throughout.
    fn column<T: Clone>(
        &self,
        field: Field,
        absent: Option<T>,
        read_chunk: impl Fn(ColumnReader, usize, &mut Vec<T>) -> ParquetResult<()>,
    ) -> Result<Vec<T>> {
        let (name, metadata) = (field.name(), self.parquet.metadata().file_metadata());
        let position =
            metadata.schema_descr().columns().iter().position(|column| column.name() == name);
        guarded(&self.path, || {
            // A damaged file must not ask for more memory than any real one needs.
            let mut values = Vec::with_capacity((metadata.num_rows() as usize).min(1 << 27));
            for index in 0..self.parquet.num_row_groups() {
                let group = self.parquet.get_row_group(index)?;
                let rows = group.metadata().num_rows() as usize;
                let end = values.len() + rows;
                match (position, &absent) {
                    (Some(position), _) => {
                        read_chunk(group.get_column_reader(position)?, rows, &mut values)?
                    }
                    (None, Some(absent)) => values.resize(end, absent.clone()),
                    (None, None) => {}
                }
                if values.len() != end {
                    return Err(ParquetError::General(format!("it lacks values of {name}")));
                }
            }
            Ok(values)
        })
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
    if present.len() == levels.len() {
        out.extend(present.iter().map(|value| convert(Some(value))));
    } else if present.is_empty() {
        out.extend(levels.iter().map(|_| convert(None)));
    } else {
        let mut present = present.iter();
        let values = levels.iter().map(|level| if *level > 0 { present.next() } else { None });
        out.extend(values.map(convert));
    }
    Ok(())
}
