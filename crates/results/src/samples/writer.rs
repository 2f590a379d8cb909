use std::path::PathBuf;
use std::sync::Arc;

use parquet::data_type::ByteArray;
use parquet::errors::Result as ParquetResult;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use pqshake_model::{ColumnType, Keyword, Outcome, Sample};
use rayon::prelude::*;

use super::encoding::{Chunk, append_row_group, begin_file, schema};
use super::{Field, HOST};
use crate::error::{At, Result};
use crate::{AXES, Experiment, Output, PlannedCell, SampleReader, Sampling, Value};

/// How many samples are saved at a time: few enough to stay in the processor's cache.
pub const ROW_GROUP: u64 = 16_384;

/// Writes one cell's samples. The file appears only once it is whole.
pub struct SampleWriter {
    parquet: SerializedFileWriter<Output>,
    encoder: Arc<RowGroupEncoder>,
    sampling: Sampling,
}

/// Does the slow part of writing, on any thread.
pub struct RowGroupEncoder {
    path: PathBuf,
    schema: SchemaDescriptor,
    axes: Vec<Value>,
    host: Value,
}

/// Some samples, by column.
pub struct Batch {
    rows: usize,
    /// As [`Field::numbers`] gives them.
    columns: Vec<Vec<f64>>,
}

pub struct RowGroup(Vec<Arc<Chunk>>);

impl SampleWriter {
    pub(crate) fn create(
        out: Output,
        experiment: &Experiment,
        planned: &PlannedCell,
    ) -> Result<Self> {
        let path = out.path().to_owned();
        let axes = AXES.iter().map(|axis| (axis.name.to_string(), axis.column_type));
        let fields = Field::all().map(|field| (field.name(), field.column_type()));
        let schema =
            schema(axes.chain(fields).chain([(HOST.into(), ColumnType::Text)])).writing(&path)?;
        let parquet = begin_file(out, &schema).writing(&path)?;
        let axes = AXES.iter().map(|axis| axis.value(experiment, planned)).collect();
        let host = Value::Text(crate::this_host());
        let encoder = Arc::new(RowGroupEncoder { path, schema, axes, host });
        let sampling = Sampling { loss: planned.cell.network.loss, ..Sampling::default() };
        Ok(Self { parquet, encoder, sampling })
    }

    pub fn encoder(&self) -> Arc<RowGroupEncoder> {
        self.encoder.clone()
    }

    pub fn append(&mut self, group: &RowGroup) -> Result<()> {
        append_row_group(&mut self.parquet, group.0.iter().map(Arc::as_ref))
            .writing(&self.encoder.path)
    }

    /// Lets `read` have the samples while the disk takes them.
    pub fn finish<T>(self, read: impl FnOnce(SampleReader) -> Result<T>) -> Result<T> {
        let mut out = self.parquet.into_inner().writing(&self.encoder.path)?;
        let mut reader = SampleReader::open(out.flushed()?.into())?;
        reader.sampling = self.sampling;
        std::thread::scope(|scope| {
            let commit = std::thread::Builder::new().spawn_scoped(scope, || out.commit());
            let (commit, value) = (commit.writing(&self.encoder.path)?, read(reader));
            commit.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(value)
        })
    }
}

impl Batch {
    pub fn of(samples: &[Sample]) -> Self {
        Self {
            rows: samples.len(),
            columns: Field::all().map(|field| field.numbers(samples)).collect(),
        }
    }
}

impl RowGroupEncoder {
    pub fn encode(&self, batches: &[Batch]) -> Result<RowGroup> {
        let rows = batches.iter().map(|batch| batch.rows).sum();
        let constant = |position: usize, value: &Value| {
            Chunk::constant(self.schema.column(position), value, rows)
        };
        let axes = self.axes.iter().enumerate().map(|(position, value)| constant(position, value));
        let fields = Vec::from_iter(Field::all()).into_par_iter().enumerate();
        let fields = fields.map(|(index, field)| {
            let parts = Vec::from_iter(batches.iter().map(|batch| &batch.columns[index][..]));
            let position = self.axes.len() + index;
            match sole_number(&parts) {
                Some(number) => constant(position, &field.value(number)),
                None => encode(self.schema.column(position), field, &parts).map(Arc::new),
            }
        });
        let host = constant(self.schema.num_columns() - 1, &self.host);
        let chunks = axes.chain(fields.collect::<Vec<_>>()).chain([host]);
        chunks.collect::<ParquetResult<_>>().map(RowGroup).writing(&self.path)
    }
}

/// Writes a whole file from rows that are few enough to be held.
pub(crate) fn write_rows(
    out: Output,
    columns: &[(&str, ColumnType)],
    rows: &[Vec<Value>],
) -> Result<()> {
    let path = out.path().to_owned();
    let write_all = || {
        let schema = schema(columns.iter().map(|(name, kind)| (name.to_string(), *kind)))?;
        let chunk = |index: usize| {
            let values = rows.iter().map(|row| &row[index]);
            Chunk::encode(schema.column(index), |encoder| encoder.values(values))
        };
        let chunks = (0..columns.len()).map(chunk).collect::<ParquetResult<Vec<_>>>()?;
        let mut file = begin_file(out, &schema)?;
        append_row_group(&mut file, chunks.iter())?;
        file.into_inner()
    };
    write_all().writing(&path)?.commit()
}

/// The number that all the parts hold throughout, if there is one.
fn sole_number(parts: &[&[f64]]) -> Option<f64> {
    let first = *parts.first()?.first()?;
    let differs = |part: &&[f64]| {
        part.iter().fold(0, |bits, number| bits | (number.to_bits() ^ first.to_bits())) != 0
    };
    (!parts.iter().any(differs)).then_some(first)
}

fn encode(column: ColumnDescPtr, field: Field, parts: &[&[f64]]) -> ParquetResult<Chunk> {
    Chunk::encode(column, |encoder| {
        if let Field::Outcome = field {
            let names = Vec::from_iter(Outcome::ALL.iter().map(|it| ByteArray::from(it.name())));
            let outcomes = parts.iter().copied().flatten();
            return encoder.texts(outcomes.map(|outcome| names.get(*outcome as usize).cloned()));
        }
        parts.iter().try_for_each(|part| encoder.numbers(part))
    })
}
