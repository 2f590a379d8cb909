//! What a run was asked to do.

use std::path::PathBuf;

use pqshake_model::{Error, Result};
use pqshake_report::{ColumnChoice, Format};
use pqshake_results::{Plan, Shard};

use crate::{Cluster, Consent, Definitions, Layer, RecordingBudget};

/// Everything that a run was asked to do.
#[derive(Debug)]
pub struct Request {
    pub plan: Plan,
    /// A plan file that asks for the same cells and samples.
    pub plan_text: String,
    pub definitions: Definitions,
    pub seed: u64,
    pub recording_budget: RecordingBudget,
    pub jobs: Option<usize>,
    pub out: Option<Folder>,
    pub replay: Option<Folder>,
    pub resume: bool,
    pub dry_run: bool,
    pub record_only: bool,
    pub shard: Option<Shard>,
    pub cluster: Option<Cluster>,
    pub format: Format,
    pub columns: ColumnChoice,
    pub consent: Consent,
    /// Warnings about the input.
    pub warnings: Vec<String>,
}

/// A folder that the user named, and the flag or line that named it.
#[derive(Debug, Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub origin: String,
}

impl Folder {
    pub fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::at(&self.origin, problem)
    }

    pub(crate) fn named(layer: &Layer, key: &str) -> Result<Option<Self>> {
        let path = layer.one(key, |text| Ok(PathBuf::from(text)))?;
        Ok(path.map(|path| Self { path, origin: layer.origin(key) }))
    }
}
