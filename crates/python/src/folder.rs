//! A results folder, for Python to read.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use pqshake_advise::Brief;
use pqshake_model::{Error, Result};
use pqshake_report::{ColumnChoice, Format, Section, Topic};
use pqshake_results::analyses::Analyses;
use pqshake_results::{AXES, Results, SampleReader, sample_columns, timing_columns};
use pyo3::prelude::*;

use crate::column::Column;
use crate::{failure, in_own_pool};

#[pyclass(frozen, module = "pqshake._native")]
pub(crate) struct Folder(Results);

/// The columns' names in order; the columns that have one value for each cell; the number of each
/// cell's samples; and the columns that have one value for each sample.
type Samples = (Vec<String>, Vec<Column>, Vec<u64>, Vec<Column>);

#[pymethods]
impl Folder {
    #[new]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| in_own_pool(|| Ok(Self::of(Results::open(&path)?)))).map_err(failure)
    }

    #[getter]
    fn path(&self) -> &Path {
        &self.0.folder
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn summary(&self, py: Python) -> Vec<Column> {
        py.detach(|| Column::all_of(&self.0.main_table()))
    }

    /// What the command line prints for people.
    fn overview(&self, py: Python) -> PyResult<String> {
        let text = || -> Result<String> {
            let sections = match Brief::stored_in(&self.0)? {
                Some(brief) => brief.sections(),
                None => Topic::Summary.sections(Analyses { results: &self.0 })?,
            };
            let mut text = Vec::new();
            Section::write_all(&mut text, Format::Table, &sections)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        };
        py.detach(text).map_err(failure)
    }

    /// The path of one of the folder's files, unless that is damaged.
    fn intact(&self, name: PathBuf) -> PyResult<PathBuf> {
        self.0.intact_file(&name).map_err(|error| failure(error.into()))
    }

    /// What `export` prints: the handshakes, or else the timings. No `columns` means all.
    fn samples(&self, py: Python, columns: Vec<String>, timings: bool) -> PyResult<Samples> {
        let (results, timings) =
            (&self.0, timings || self.0.cells.is_empty() && !self.0.primitives.is_empty());
        let all = if timings { timing_columns() } else { sample_columns() };
        let chosen = ColumnChoice::new(&columns).positions(&all);
        let chosen = chosen.map_err(|problem| failure(Error::at("columns", problem)))?;
        let names = Vec::from_iter(chosen.into_iter().map(|index| all[index].clone()));
        let is_fixed = |name: &String| !timings && AXES.iter().any(|axis| axis.name == name);
        let (fixed, varying): (Vec<String>, Vec<String>) =
            names.iter().cloned().partition(is_fixed);
        let [mut fixed, mut varying] = [fixed, varying].map(Gathered::new);

        let readers: Box<dyn Iterator<Item = _>> =
            match timings {
                true => {
                    Box::new(results.timed().map(|(planned, _)| Ok((results.timings(planned)?, 0))))
                }
                false => Box::new(results.finished().map(|(planned, result)| {
                    Ok((results.samples(planned)?, result.summary.samples))
                })),
            };
        let mut counts = Vec::new();
        for reader in readers {
            let (reader, count): (SampleReader, u64) = reader.map_err(failure)?;
            if fixed.read(py, &reader, 1)? > 0 {
                counts.push(count);
            }
            varying.read(py, &reader, u64::MAX)?;
        }
        Ok((names, fixed.columns, counts, varying.columns))
    }
}

impl Folder {
    /// Python may change its working directory before it reads the samples.
    pub(crate) fn of(results: Results) -> Self {
        let folder = std::path::absolute(&results.folder).unwrap_or(results.folder.clone());
        Self(Results { folder, ..results })
    }
}

struct Gathered {
    names: Vec<String>,
    columns: Vec<Column>,
}

impl Gathered {
    fn new(names: Vec<String>) -> Self {
        Self { columns: names.iter().map(|name| Column::named(name)).collect(), names }
    }

    /// Adds the reader's first rows, and says how many. Now and then it looks for a Ctrl-C.
    fn read(&mut self, py: Python, reader: &SampleReader, limit: u64) -> PyResult<u64> {
        const ROWS_BETWEEN_CHECKS: u64 = 50_000;
        let mut rows = 0;
        if self.names.is_empty() {
            return Ok(rows);
        }
        py.check_signals()?;
        let flow = py.detach(|| {
            reader.for_each_row(&self.names, |row| {
                self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                rows += 1;
                let is_due = rows % ROWS_BETWEEN_CHECKS == 0;
                match if is_due { Python::attach(|py| py.check_signals()) } else { Ok(()) } {
                    Ok(()) if rows < limit => ControlFlow::Continue(()),
                    outcome => ControlFlow::Break(outcome),
                }
            })
        });
        flow.map_err(|error| failure(error.into()))?.break_value().transpose()?;
        Ok(rows)
    }
}
