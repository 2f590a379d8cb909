//! Every sample of a cell, in one Parquet file that also names the cell's axes.

mod columns;
mod guard;
mod reader;
mod writer;

pub(crate) use columns::{COUNTS, Field, HOST};
pub use columns::{Medians, sample_column_type, sample_columns};
pub use reader::SampleReader;
pub(crate) use writer::write_rows;
pub use writer::{ROW_GROUP, SampleWriter};
