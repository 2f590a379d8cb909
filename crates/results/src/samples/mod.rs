//! Every sample of a cell, in one Parquet file that also names the cell's axes.

mod columns;
mod encoding;
mod guard;
mod reader;
mod shared_file;
mod writer;

pub(crate) use columns::{COUNTS, Field, HOST};
pub use columns::{Medians, sample_column_type, sample_columns};
pub use reader::SampleReader;
pub(crate) use writer::write_rows;
pub use writer::{Batch, ROW_GROUP, RowGroup, RowGroupEncoder, SampleWriter};
