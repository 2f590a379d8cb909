//! The Rust interface. Plans are TOML and columns have their names, as on the command line, so
//! that it grows with them and never has to change.

use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use pqshake_cli::{Terminal, tools};
use pqshake_plan::Request;
use pqshake_results::{Table, Value, sample_columns};

/// Runs a plan, given as the text of a plan file, and saves its results in the folder `out`.
///
/// It fails if any cell could not run; [`Results::open`] then still gives the others. Progress goes
/// to standard error.
pub fn run(plan: &str, out: impl AsRef<Path>) -> Result<Results, Error> {
    let request = Request::of_text(plan, out.as_ref())?;
    let results = pqshake_runner::run(&request, &tools::from_environment(), &Terminal::default())?;
    match pqshake_runner::describe_errors(&results.manifest) {
        errors if errors.is_empty() => Ok(Results::of(results)),
        errors => Err(Error(errors.join("; "))),
    }
}

/// A results folder.
#[derive(Debug)]
pub struct Results {
    stored: pqshake_results::Results,
    warnings: Vec<String>,
}

impl Results {
    /// Opens what this or any earlier release saved.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::of(
            pqshake_results::Results::open(folder.as_ref()).map_err(pqshake_model::Error::from)?,
        ))
    }

    /// The rows of `summary.csv`.
    pub fn summary(&self) -> Vec<Row> {
        let Table { columns, rows } = self.stored.main_table();
        let columns: Arc<[String]> = columns.into();
        rows.into_iter().map(|values| Row { columns: columns.clone(), values }).collect()
    }

    /// Shows `visit` every handshake, as `pqshake export` prints them.
    pub fn for_each_sample(&self, mut visit: impl FnMut(&Row)) -> Result<(), Error> {
        let mut row = Row { columns: sample_columns().into(), values: Vec::new() };
        for (planned, _) in self.stored.finished() {
            let visited = self.stored.samples(planned).and_then(|samples| {
                samples.for_each_row::<()>(&row.columns.clone(), |values| {
                    values.clone_into(&mut row.values);
                    visit(&row);
                    ControlFlow::Continue(())
                })
            });
            let _ = visited.map_err(pqshake_model::Error::from)?;
        }
        Ok(())
    }

    /// What makes some of the numbers doubtful, each with its remedy. The first says so if the
    /// results are partial.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn of(stored: pqshake_results::Results) -> Self {
        Self { warnings: stored.warnings(), stored }
    }
}

/// One cell of a summary, or one sample.
#[derive(Debug, Clone)]
pub struct Row {
    columns: Arc<[String]>,
    values: Vec<Value>,
}

impl Row {
    /// The names of its columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// `None` if there is no such column, or it is empty or holds no number.
    pub fn number(&self, column: &str) -> Option<f64> {
        self.value(column)?.as_number()
    }

    /// Any value, as text. `None` if there is no such column, or it is empty.
    pub fn text(&self, column: &str) -> Option<String> {
        self.value(column).filter(|value| **value != Value::Null).map(Value::to_string)
    }

    fn value(&self, column: &str) -> Option<&Value> {
        self.values.get(self.columns.iter().position(|name| name == column)?)
    }
}

/// What went wrong, and how to fix it.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<pqshake_model::Error> for Error {
    fn from(error: pqshake_model::Error) -> Self {
        Self(error.to_string())
    }
}
