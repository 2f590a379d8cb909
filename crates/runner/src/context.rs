use pqshake_model::{EngineError, Observer, Progress};
use pqshake_results::{FolderWriter, Manifest, ResultsError};

/// What all the cells of a run share.
pub(crate) struct Run<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) folder: &'a FolderWriter,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) progress: &'a dyn Progress,
}

/// Why a cell has no result.
pub(crate) enum Stop {
    Interrupted,
    CannotRun(String),
    CannotSave(ResultsError),
}

impl From<ResultsError> for Stop {
    fn from(error: ResultsError) -> Self {
        Stop::CannotSave(error)
    }
}

impl From<EngineError> for Stop {
    fn from(error: EngineError) -> Self {
        Stop::CannotRun(error.0)
    }
}
