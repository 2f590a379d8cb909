//! The results folder, and the statistics that summarise its samples.

mod axes;
mod change;
mod error;
mod folder;
mod manifest;
mod observed;
mod samples;
mod speed;
mod stats;
mod summary;
mod summary_table;
mod table;
mod writer;

pub use axes::{AXES, Axis};
pub use change::Change;
pub use error::ResultsError;
pub use folder::Results;
pub use manifest::{
    AlgorithmInfo, CellError, Environment, Experiment, FORMAT_VERSION, Manifest, Plan, PlannedCell,
    RunStatus,
};
pub use observed::{Captured, Negotiated, Observed, Probed, Rates, SentCertificate, Source};
pub use samples::{SampleReader, SampleWriter, sample_columns};
pub use speed::{OperationResult, PlannedPrimitive, PrimitiveResult, Timings, timing_columns};
pub use stats::{Estimate, Statistics, quantile};
pub use summary::{CellResult, Medians, Summary, Timeline, Timelines};
pub use table::{Table, Value, csv_field};
pub use writer::{FolderWriter, Output};
