//! The results folder, and the statistics that summarise its samples.

mod algorithm_info;
pub mod analyses;
mod assessment;
mod atomic;
mod axes;
mod change;
mod checksums;
mod compare;
mod diagnosis;
mod error;
mod folder;
mod host_tables;
mod layout;
mod manifest;
mod merge;
mod observed;
mod output;
mod plan;
mod profile;
mod profile_table;
mod resume;
mod samples;
mod shard;
mod speed;
mod speed_table;
mod stats;
mod summary;
mod summary_table;
mod table;
mod waits;
mod warnings;
mod writer;

pub use algorithm_info::{AlgorithmInfo, SchemeOrigin};
pub use assessment::{Assessment, Finding, HostProfile, HostVerdict};
pub use atomic::save_file;
pub use axes::{AXES, Axis};
pub use change::Change;
pub use checksums::sha256;
pub use compare::{Basis, Compared, Comparison, Gate, Question, Statistic, Subject, Verdict};
pub use diagnosis::{Diagnosis, Remedy};
pub use error::{Damage, ResultsError};
pub use folder::Results;
pub use layout::FORMAT_VERSION;
pub use manifest::{CellError, Environment, Manifest, RunStatus, program_name, this_host};
pub use merge::{MergeError, Shards};
pub use observed::{Captured, Negotiated, Observed, Probed, Rates, SentCertificate, Source};
pub use output::Output;
pub use plan::{
    Experiment, Plan, PlannedCell, PlannedPrimitive, PlannedProfile, distinct_setups,
    simulated_setups,
};
pub use pqshake_model::Value;
pub use profile::{ProfileResult, SideProfile};
pub use samples::{
    Batch, Medians, ROW_GROUP, RowGroup, RowGroupEncoder, SampleReader, SampleWriter,
    sample_column_type, sample_columns,
};
pub use shard::{Portion, Shard};
pub use speed::{OperationResult, PrimitiveResult, Timings, timing_columns};
pub use stats::{
    Component, Estimate, Estimator, Mixture, Sampling, Statistics, quantile, share_interval,
};
pub use summary::{CellResult, Summary, Timeline, Timelines};
pub use table::{CsvWriter, Table};
pub use waits::{Cause, Wait};
pub use writer::FolderWriter;
