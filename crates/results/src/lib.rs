//! The results folder, and the statistics that summarise its samples.

pub mod analyses;
mod axes;
mod change;
mod compare;
mod error;
mod folder;
mod manifest;
mod merge;
mod observed;
mod profile;
mod samples;
mod shard;
mod speed;
mod stats;
mod summary;
mod summary_table;
mod table;
mod waits;
mod writer;

pub use axes::{AXES, Axis};
pub use change::Change;
pub use compare::{Compared, Comparison, Question, Statistic};
pub use error::ResultsError;
pub use folder::Results;
pub use manifest::{
    AlgorithmInfo, CellError, Environment, Experiment, FORMAT_VERSION, Manifest, Plan, PlannedCell,
    RunStatus, this_host,
};
pub use merge::{MergeError, Shards};
pub use observed::{Captured, Negotiated, Observed, Probed, Rates, SentCertificate, Source};
pub use profile::{PlannedProfile, ProfileResult, SideProfile};
pub use samples::{SampleReader, SampleWriter, sample_columns};
pub use shard::{Portion, Shard};
pub use speed::{OperationResult, PlannedPrimitive, PrimitiveResult, Timings, timing_columns};
pub use stats::{Estimate, Statistics, quantile};
pub use summary::{CellResult, Medians, Summary, Timeline, Timelines};
pub use table::{Table, Value, csv_field};
pub use waits::{Cause, Wait};
pub use writer::{FolderWriter, Output, save_file};
