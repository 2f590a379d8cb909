//! The results folder, and the statistics that summarise its samples.

pub mod analyses;
mod axes;
mod change;
mod checksums;
mod compare;
mod error;
mod folder;
mod layout;
mod manifest;
mod merge;
mod observed;
mod output;
mod profile;
mod resume;
mod samples;
mod shard;
mod speed;
mod stats;
mod summary;
mod summary_table;
mod table;
mod waits;
mod warnings;
mod writer;

pub use axes::{AXES, Axis};
pub use change::Change;
pub use checksums::{Damage, sha256};
pub use compare::{Basis, Compared, Comparison, Gate, Question, Statistic, Subject, Verdict};
pub use error::ResultsError;
pub use folder::Results;
pub use manifest::{
    AlgorithmInfo, CellError, Environment, Experiment, FORMAT_VERSION, Manifest, Plan, PlannedCell,
    RunStatus, distinct_setups, program_name, simulated_setups, this_host,
};
pub use merge::{MergeError, Shards};
pub use observed::{Captured, Negotiated, Observed, Probed, Rates, SentCertificate, Source};
pub use output::{Output, save_file};
pub use pqshake_model::Value;
pub use profile::{PlannedProfile, ProfileResult, SideProfile};
pub use samples::{SampleReader, SampleWriter, sample_columns};
pub use shard::{Portion, Shard};
pub use speed::{OperationResult, PlannedPrimitive, PrimitiveResult, Timings, timing_columns};
pub use stats::{Estimate, Estimator, ROUNDS, Recordings, Sampling, Shifts, Statistics, quantile};
pub use summary::{CellResult, Medians, Summary, Timeline, Timelines};
pub use table::{Table, csv_field};
pub use waits::{Cause, Wait};
pub use writer::FolderWriter;
