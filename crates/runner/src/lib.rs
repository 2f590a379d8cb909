//! Runs a plan: records each algorithm pair, then runs each cell and saves it as it finishes.

mod cell_output;
mod context;
mod diagnosis;
mod engines;
mod environment;
mod forecast;
mod interleave;
mod libraries;
mod live;
mod operations;
mod prepare;
mod profile;
mod programs;
mod record;
mod run;
mod schedule;
mod simulate;
mod slurm;
mod speed;
mod start;
mod start_order;
mod threads;
mod transcripts;
mod wakeups;
mod warnings;

pub use diagnosis::{diagnose, remedied};
pub use environment::{describe_algorithm, new_manifest, this_environment};
pub use forecast::{Forecast, forecast};
pub use programs::command_flags;
pub use run::{inspect, merge, run, run_recorded};
pub use start::new_folder;
pub use threads::{cores, on_threads, thread_pool};
pub use transcripts::{Recorded, Recordings, record_fresh};
pub use warnings::{GENERIC_CURVES, about_algorithms, about_run, describe_errors};
