use pqshake_model::{Engine, EngineError, Observer, Progress, Recording, Tools};
use pqshake_plan::Request;
use pqshake_results::{FolderWriter, Manifest, PlannedCell, ResultsError};

/// What every stage of a run works with.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) request: &'a Request,
    pub(crate) tools: &'a Tools,
    pub(crate) folder: &'a FolderWriter,
    pub(crate) observer: &'a dyn Observer,
}

pub(crate) type ReadyCell<'a> = (&'a PlannedCell, &'a Recording);

/// What all the cells on one engine share.
pub(crate) struct Run<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) folder: &'a FolderWriter,
    pub(crate) engine: &'a dyn Engine,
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
