//! One command, running beside Python.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use pqshake_cli::{Call, exit_status};
use pqshake_model::{Error, Result};
use pyo3::prelude::*;

use crate::column::Column;
use crate::console::{Record, Recorder};
use crate::folder::Folder;
use crate::{Installation, failure, in_own_pool};

#[pyclass(frozen, module = "pqshake._native")]
pub(crate) struct Job(Arc<Shared>);

struct Shared {
    recorder: Recorder,
    ending: Mutex<Option<Result<()>>>,
    has_ended: Condvar,
}

/// All that a command said and left.
#[pyclass(frozen, get_all, module = "pqshake._native")]
pub(crate) struct Outcome {
    /// The command line's exit status.
    status: u8,
    message: String,
    /// Those that `notes` did not give.
    notes: Vec<String>,
    errors: Vec<String>,
    warnings: Vec<String>,
    table: Vec<Py<Column>>,
    folder: Option<Py<Folder>>,
}

#[pymethods]
impl Job {
    /// `tables` is a JSON object.
    #[new]
    fn start(
        words: Vec<OsString>,
        flags: Vec<(String, Vec<OsString>)>,
        last: Vec<OsString>,
        tables: &str,
        installation: Installation,
        uses_terminal: bool,
    ) -> PyResult<Self> {
        let tables = serde_json::from_str(tables)
            .map_err(|error| failure(Error::at("the plan's tables", error)))?;
        let call = Call { words, flags, last, tables };
        let recorder = Recorder::new(installation.tools(), uses_terminal);
        let job =
            Arc::new(Shared { recorder, ending: Mutex::default(), has_ended: Condvar::new() });
        let own = Arc::clone(&job);
        std::thread::Builder::new().name("pqshake".into()).spawn(move || {
            let work = AssertUnwindSafe(|| in_own_pool(|| call.execute(&own.recorder)));
            let panicked =
                |_| Err(Error::Failed("pqshake has a bug; standard error says where".into()));
            let ending = catch_unwind(work).unwrap_or_else(panicked);
            *own.ending.lock().unwrap_or_else(PoisonError::into_inner) = Some(ending);
            own.has_ended.notify_all();
        })?;
        Ok(Self(job))
    }

    /// Says whether the command ended within that time.
    fn wait(&self, py: Python, seconds: f64) -> bool {
        py.detach(|| {
            let ending = self.0.ending.lock().unwrap_or_else(PoisonError::into_inner);
            let waited = self.0.has_ended.wait_timeout_while(
                ending,
                Duration::from_secs_f64(seconds),
                |it| it.is_none(),
            );
            waited.unwrap_or_else(PoisonError::into_inner).0.is_some()
        })
    }

    /// It stops at the next point where no finished work is lost.
    fn cancel(&self) {
        self.0.recorder.cancel();
    }

    /// For each stage under way, the share that is done and a line about it.
    fn stages(&self) -> Vec<(f64, String)> {
        let record = self.0.recorder.record();
        record.stages.iter().filter_map(|stage| Some(stage.upgrade()?.status())).collect()
    }

    /// Those since the last call.
    fn notes(&self) -> Vec<String> {
        std::mem::take(&mut self.0.recorder.record().notes)
    }

    /// To be asked once, when the command has ended.
    fn outcome(&self, py: Python) -> PyResult<Outcome> {
        let (status, message) = match &*self.0.ending.lock().unwrap_or_else(PoisonError::into_inner)
        {
            Some(Err(error)) => (exit_status(error), error.to_string()),
            _ => (0, String::new()),
        };
        let Record { notes, warnings, errors, table, results, .. } =
            std::mem::take(&mut *self.0.recorder.record());
        let columns = py.detach(|| Column::all_of(&table.unwrap_or_default()));
        let table =
            columns.into_iter().map(|column| Py::new(py, column)).collect::<PyResult<_>>()?;
        let folder = results.map(|results| Py::new(py, Folder::of(results))).transpose()?;
        Ok(Outcome { status, message, notes, errors, warnings, table, folder })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
    }
}
