//! Encodes one column of a row group in memory, so that any thread can, and the file takes it whole.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type};
use pqshake_model::ColumnType;

use super::Field;
use crate::Value;

static PROPERTIES: LazyLock<Arc<WriterProperties>> = LazyLock::new(|| {
    let builder = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    // Counts are small, so their differences pack as well as a dictionary would, and much sooner.
    let counts = Field::all().filter(|field| field.column_type() == ColumnType::Int);
    let builder = counts.fold(builder, |builder, field| {
        builder
            .set_column_dictionary_enabled(field.name().into(), false)
            .set_column_encoding(field.name().into(), Encoding::DELTA_BINARY_PACKED)
    });
    Arc::new(builder.build())
});

/// What Parquet calls a column chunk.
#[derive(Debug)]
pub(super) struct Chunk {
    bytes: Bytes,
    metadata: ColumnCloseResult,
}

/// Takes a column's values, in as many batches as need be.
pub(super) struct Encoder<'a>(ColumnWriter<'a>);

impl Chunk {
    pub(super) fn encode(
        column: ColumnDescPtr,
        write: impl FnOnce(&mut Encoder) -> Result<()>,
    ) -> Result<Self> {
        let mut out = TrackedWrite::new(Vec::new());
        let metadata = {
            let pages = Box::new(SerializedPageWriter::new(&mut out));
            let mut encoder = Encoder(get_column_writer(column, PROPERTIES.clone(), pages));
            write(&mut encoder)?;
            encoder.0.close()?
        };
        Ok(Self { bytes: out.into_inner()?.into(), metadata })
    }

    /// With one value throughout. Most columns are so, and alike from cell to cell, so these are kept.
    pub(super) fn constant(column: ColumnDescPtr, value: &Value, rows: usize) -> Result<Arc<Self>> {
        const MAX_KEPT: usize = 4096;
        type Key = (String, usize, String);
        static KEPT: LazyLock<Mutex<HashMap<Key, Arc<Chunk>>>> = LazyLock::new(Mutex::default);
        let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);

        let key = (column.name().into(), rows, format!("{value:?}"));
        if let Some(chunk) = kept().get(&key) {
            return Ok(chunk.clone());
        }
        let chunk = Arc::new(Self::encode(column, |encoder| match value.as_text() {
            Some(text) => encoder.texts(std::iter::repeat_n(Some(text.into()), rows)),
            None => encoder.values(std::iter::repeat_n(value, rows)),
        })?);
        let mut kept = kept();
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        kept.insert(key, chunk.clone());
        Ok(chunk)
    }
}

impl Encoder<'_> {
    pub(super) fn values<'a>(&mut self, values: impl Iterator<Item = &'a Value>) -> Result<()> {
        match &mut self.0 {
            ColumnWriter::BoolColumnWriter(column) => write(column, values.map(Value::as_bool)),
            ColumnWriter::Int64ColumnWriter(column) => write(column, values.map(Value::as_int)),
            ColumnWriter::DoubleColumnWriter(column) => write(column, values.map(Value::as_float)),
            _ => self.texts(values.map(|value| value.as_text().map(ByteArray::from))),
        }
    }

    /// NaN stands for null.
    pub(super) fn numbers(&mut self, numbers: &[f64]) -> Result<()> {
        let levels = Vec::from_iter(numbers.iter().map(|number| i16::from(!number.is_nan())));
        let mut present = numbers.to_vec();
        if levels.contains(&0) {
            present.retain(|number| !number.is_nan());
        }
        let written = match &mut self.0 {
            ColumnWriter::DoubleColumnWriter(column) => {
                column.write_batch(&present, Some(&levels), None)
            }
            ColumnWriter::Int64ColumnWriter(column) => {
                let counts = Vec::from_iter(present.into_iter().map(|count| count as i64));
                column.write_batch(&counts, Some(&levels), None)
            }
            _ => unreachable!("the column holds no numbers"),
        };
        written.map(drop)
    }

    pub(super) fn texts(&mut self, texts: impl Iterator<Item = Option<ByteArray>>) -> Result<()> {
        match &mut self.0 {
            ColumnWriter::ByteArrayColumnWriter(column) => write(column, texts),
            _ => unreachable!("the column holds no text"),
        }
    }
}

pub(super) fn schema(
    columns: impl Iterator<Item = (String, ColumnType)>,
) -> Result<SchemaDescriptor> {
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
    let columns = columns.collect::<Result<_>>()?;
    Ok(SchemaDescriptor::new(
        Type::group_type_builder("sample").with_fields(columns).build()?.into(),
    ))
}

pub(super) fn begin_file<W: Write + Send>(
    out: W,
    schema: &SchemaDescriptor,
) -> Result<SerializedFileWriter<W>> {
    SerializedFileWriter::new(out, schema.root_schema_ptr(), PROPERTIES.clone())
}

pub(super) fn append_row_group<'a, W: Write + Send>(
    file: &mut SerializedFileWriter<W>,
    chunks: impl Iterator<Item = &'a Chunk>,
) -> Result<()> {
    let mut group = file.next_row_group()?;
    for chunk in chunks {
        group.append_column(&chunk.bytes, chunk.metadata.clone())?;
    }
    group.close().map(drop)
}

fn write<T: DataType>(
    column: &mut ColumnWriterImpl<T>,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let (mut present, mut levels) = (Vec::new(), Vec::new());
    for value in values {
        levels.push(i16::from(value.is_some()));
        present.extend(value);
    }
    column.write_batch(&present, Some(&levels), None).map(drop)
}
