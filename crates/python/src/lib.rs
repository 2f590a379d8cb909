//! `pqshake._native`: the commands and the results folder, for the package in `python/`.
//!
//! Nothing here calls Python. A command runs on threads of its own, and Python asks how it is doing,
//! so Python's signal handlers and other threads run as usual.

mod column;
mod console;
mod folder;
mod job;

use std::ffi::OsString;
use std::path::PathBuf;

use pqshake_model::{Error, Result, Tools};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(
    _native,
    Failure,
    PyException,
    "Its arguments are an exit status and a message."
);

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Failure, column::Column, folder::Folder, job::Job, job::Outcome, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Where the wheel's command and its provider module are.
#[derive(FromPyObject)]
struct Installation(Option<PathBuf>, PathBuf);

impl Installation {
    fn tools(self) -> Tools {
        pqshake_cli::tools::of_installation(self.0, vec![self.1])
    }
}

/// The `pqshake` command. Gives its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, installation: Installation) -> u8 {
    py.detach(|| pqshake_cli::main(arguments, installation.tools()))
}

/// Gives parallel work threads of its own. The process's usual pool has none left once Python has
/// forked, as `multiprocessing` does.
fn in_own_pool<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    pqshake_runner::thread_pool(None)?.install(work)
}

fn failure(error: Error) -> PyErr {
    Failure::new_err((pqshake_cli::exit_status(&error), error.to_string()))
}
