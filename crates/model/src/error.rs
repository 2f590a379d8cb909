use std::io;

/// Why an operation failed. Each kind has its exit status.
#[derive(Debug, thiserror::Error)]
pub enum Error {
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
    pub fn at(origin: &str, problem: impl std::fmt::Display) -> Self {
        Error::Input(format!("{origin}: {problem}"))
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        Error::Failed(error.0)
    }
}

/// Why cells could not run. A handshake that the network defeats is a sample, not an error.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);

pub type Result<T, E = Error> = std::result::Result<T, E>;
