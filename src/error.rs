use std::io;

use pqshake_model::EngineError;
use pqshake_report::SaveError;
use pqshake_results::ResultsError;

/// Why a command did not end well. Each kind has its exit status.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// Bad usage or input, found before any work.
    #[error("{0}")]
    Input(String),
    /// Some of the work could not be done.
    #[error("{0}")]
    Failed(String),
    /// The work was done, and a threshold was not met.
    #[error("{0}")]
    Missed(String),
    #[error("interrupted; {0}")]
    Interrupted(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    /// Bad input, and the flag or line that it came from.
    pub(crate) fn at(origin: &str, problem: impl std::fmt::Display) -> Self {
        Error::Input(format!("{origin}: {problem}"))
    }

    pub(crate) fn exit_status(&self) -> u8 {
        match self {
            Error::Failed(_) | Error::Output(_) => 1,
            Error::Input(_) => 2,
            Error::Missed(_) => 3,
            Error::Interrupted(_) => 130,
        }
    }
}

impl From<ResultsError> for Error {
    fn from(error: ResultsError) -> Self {
        match error {
            ResultsError::Write { .. } => Error::Failed(error.to_string()),
            _ => Error::Input(error.to_string()),
        }
    }
}

impl From<SaveError> for Error {
    fn from(error: SaveError) -> Self {
        match error {
            SaveError::Occupied(..) => Error::at("--out", error),
            _ => Error::Failed(error.to_string()),
        }
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        Error::Failed(error.0)
    }
}
