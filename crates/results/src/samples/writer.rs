use std::path::PathBuf;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use pqshake_model::{ColumnType, Keyword, Outcome, Sample};

use super::{Field, HOST};
use crate::error::{At, Result};
use crate::{AXES, Experiment, Output, PlannedCell, SampleReader, Sampling, Value};

/// How many samples are saved at a time: few enough to stay in the processor's cache.
pub const ROW_GROUP: u64 = 16_384;

/// Writes one cell's samples. The file appears only once it is whole.
pub struct SampleWriter {
    parquet: SerializedFileWriter<Output>,
    path: PathBuf,
    axes: Vec<Value>,
    sampling: Sampling,
}

impl SampleWriter {
    pub(crate) fn create(
        out: Output,
        experiment: &Experiment,
        planned: &PlannedCell,
    ) -> Result<Self> {
        let axes = AXES.iter().map(|axis| (axis.name.to_string(), axis.column_type));
        let fields = Field::all().map(|field| (field.name(), field.column_type()));
        let (path, parquet) =
            begin(out, axes.chain(fields).chain([(HOST.into(), ColumnType::Text)]))?;
        let axes = AXES.iter().map(|axis| axis.value(experiment, planned)).collect();
        let sampling = Sampling { loss: planned.cell.network.loss, ..Sampling::default() };
        Ok(Self { parquet, path, axes, sampling })
    }

    /// Adds the samples as one row group.
    pub fn append(&mut self, samples: &[Sample]) -> Result<()> {
        write_row_group(&mut self.parquet, &self.axes, samples).writing(&self.path)
    }

    pub fn finish(self) -> Result<SampleReader> {
        self.parquet.into_inner().writing(&self.path)?.commit()?;
        let mut reader = SampleReader::open(self.path)?;
        reader.sampling = self.sampling;
        Ok(reader)
    }
}

/// Writes a whole file from rows that are few enough to be held.
pub(crate) fn write_rows(
    out: Output,
    columns: &[(&str, ColumnType)],
    rows: &[Vec<Value>],
) -> Result<()> {
    let (path, mut parquet) =
        begin(out, columns.iter().map(|(name, kind)| (name.to_string(), *kind)))?;
    let mut write_all = || {
        let mut group = parquet.next_row_group()?;
        for (index, (_, column_type)) in columns.iter().enumerate() {
            let column = group.next_column()?.ok_or_else(missing)?;
            let values = rows.iter().map(|row| &row[index]);
            match column_type {
                ColumnType::Bool => write::<BoolType>(column, values.map(Value::as_bool)),
                ColumnType::Int => write::<Int64Type>(column, values.map(Value::as_int)),
                ColumnType::Float => write::<DoubleType>(column, values.map(Value::as_float)),
                ColumnType::Text => write::<ByteArrayType>(
                    column,
                    values.map(|value| value.as_text().map(ByteArray::from)),
                ),
            }?;
        }
        group.close()
    };
    write_all().writing(&path)?;
    parquet.into_inner().writing(&path)?.commit()
}

fn begin(
    out: Output,
    columns: impl Iterator<Item = (String, ColumnType)>,
) -> Result<(PathBuf, SerializedFileWriter<Output>)> {
    let path = out.path().to_owned();
    let parquet =
        schema(columns).and_then(|schema| SerializedFileWriter::new(out, schema, properties()));
    let parquet = parquet.writing(&path)?;
    Ok((path, parquet))
}

fn missing() -> ParquetError {
    ParquetError::General("the schema lacks a column".into())
}

fn write_row_group(
    parquet: &mut SerializedFileWriter<Output>,
    axes: &[Value],
    samples: &[Sample],
) -> ParquetResult<()> {
    let mut group = parquet.next_row_group()?;

    let rows = samples.len();
    for (axis, value) in AXES.iter().zip(axes) {
        let column = group.next_column()?.ok_or_else(missing)?;
        match axis.column_type {
            ColumnType::Bool => write_repeated::<BoolType>(column, value.as_bool(), rows),
            ColumnType::Int => write_repeated::<Int64Type>(column, value.as_int(), rows),
            ColumnType::Float => write_repeated::<DoubleType>(column, value.as_float(), rows),
            ColumnType::Text => {
                write_repeated::<ByteArrayType>(column, value.as_text().map(ByteArray::from), rows)
            }
        }?;
    }
    for field in Field::all() {
        let column = group.next_column()?.ok_or_else(missing)?;
        let numbers = samples.iter().map(|sample| field.number(sample));
        match field.column_type() {
            ColumnType::Float => write::<DoubleType>(column, numbers),
            ColumnType::Text => {
                let name = |outcome: &Outcome| ByteArray::from(outcome.name());
                let names: Vec<ByteArray> = Outcome::ALL.iter().map(name).collect();
                let outcomes =
                    samples.iter().map(|sample| names.get(sample.outcome as usize).cloned());
                write::<ByteArrayType>(column, outcomes)
            }
            _ => write::<Int64Type>(column, numbers.map(|number| number.map(|count| count as i64))),
        }?;
    }
    let host = ByteArray::from(crate::this_host().as_str());
    write_repeated::<ByteArrayType>(group.next_column()?.ok_or_else(missing)?, Some(host), rows)?;
    group.close().map(drop)
}

fn write<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    values: impl ExactSizeIterator<Item = Option<T::T>>,
) -> ParquetResult<()> {
    let mut present = Vec::with_capacity(values.len());
    let mut levels = vec![0; values.len()];
    for (level, value) in levels.iter_mut().zip(values) {
        if let Some(value) = value {
            *level = 1;
            present.push(value);
        }
    }
    column.typed::<T>().write_batch(&present, Some(&levels), None)?;
    column.close()
}

fn write_repeated<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    value: Option<T::T>,
    rows: usize,
) -> ParquetResult<()> {
    const BATCH: usize = 256;
    let levels = [i16::from(value.is_some()); BATCH];
    let values = value.map_or_else(Vec::new, |value| vec![value; BATCH]);
    for start in (0..rows).step_by(BATCH) {
        let count = BATCH.min(rows - start);
        let values = &values[..count.min(values.len())];
        column.typed::<T>().write_batch(values, Some(&levels[..count]), None)?;
    }
    column.close()
}

fn schema(columns: impl Iterator<Item = (String, ColumnType)>) -> ParquetResult<Arc<Type>> {
    let columns = columns.map(|(name, column_type)| {
        let (physical, logical) = match column_type {
            ColumnType::Bool => (Physical::BOOLEAN, None),
            ColumnType::Int => (Physical::INT64, None),
            ColumnType::Float => (Physical::DOUBLE, None),
            ColumnType::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let column = Type::primitive_type_builder(&name, physical).with_logical_type(logical);
        column.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    });
    let columns = columns.collect::<ParquetResult<_>>()?;
    Type::group_type_builder("sample").with_fields(columns).build().map(Arc::new)
}

fn properties() -> Arc<WriterProperties> {
    let builder = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_column_dictionary_enabled(Field::Index.name().into(), false);
    Arc::new(builder.build())
}
