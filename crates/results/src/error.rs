use std::fmt::Display;
use std::path::{Path, PathBuf};

use pqshake_model::shell_word;

use crate::layout::{BACKUP, FORMAT_VERSION, PLAN};

#[derive(Debug, Clone, thiserror::Error)]
pub enum ResultsError {
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: String },
    #[error("cannot read {path}: {cause}; it may be damaged, so restore it or run again")]
    Read { path: PathBuf, cause: String },
    #[error("{path} {damage}{}; {remedy}", if *damage == Damage::Missing { "" } else { ", so one of them is damaged" })]
    Damaged { path: PathBuf, damage: Damage, remedy: String },
    #[error("{0} is not a results folder: it has no manifest.json")]
    NotResults(PathBuf),
    #[error(
        "{path} is in results format {version}, and this pqshake reads up to {FORMAT_VERSION}; \
         upgrade pqshake{}",
        if *is_damaged { ", or restore the file: it does not match its checksum, and may be damaged" } else { "" }
    )]
    Newer { path: PathBuf, version: u64, is_damaged: bool },
    #[error("{0} already holds results; name a new folder, or add --resume to finish that run")]
    HoldsResults(PathBuf),
    #[error("{0} holds other files, which are never overwritten; name a new or empty folder")]
    Occupied(PathBuf),
    #[error("another pqshake is writing to {0}; wait for it to end")]
    Busy(PathBuf),
}

impl ResultsError {
    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Write { path: path.into(), cause: cause.to_string() }
    }

    pub(crate) fn damaged(folder: &Path, path: &Path, damage: Damage) -> Self {
        let resume =
            format!("redo it with: pqshake run --resume --out {}", shell_word(folder.display()));
        let remedy = format!(
            "restore it, or {}",
            if Self::can_resume(folder) { &resume } else { "run again" }
        );
        Self::Damaged { path: path.into(), damage, remedy }
    }

    /// Probes and captures have no plan.
    pub(crate) fn can_resume(folder: &Path) -> bool {
        folder.join(PLAN).exists() || folder.join(BACKUP).join(PLAN).exists()
    }
}

/// Attaches the path to an error of any library.
pub(crate) trait At<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|cause| ResultsError::Read { path: path.into(), cause: cause.to_string() })
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|cause| ResultsError::writing(path, cause))
    }
}

impl From<ResultsError> for pqshake_model::Error {
    fn from(error: ResultsError) -> Self {
        match error {
            ResultsError::Write { .. } => Self::Failed(error.to_string()),
            _ => Self::Input(error.to_string()),
        }
    }
}

pqshake_model::keywords! {
    /// What is wrong with a stored file.
    Damage, "damage" {
        Changed = "does not match its checksum in SHA256SUMS",
        Missing = "is missing",
        Unlisted = "has no checksum in SHA256SUMS",
    }
}

pub(crate) type Result<T, E = ResultsError> = std::result::Result<T, E>;
