//! The files to analyse, in the order in which they continue each other.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use pqshake_capture::{Analysis, Capture};
use pqshake_model::{Error, Nanos, Result};

/// A file that is known to be a capture.
pub struct Input {
    path: PathBuf,
    /// A pipe cannot be opened twice, and a thousand files cannot all stay open.
    opened: Option<Capture<'static>>,
    /// The time of its first packet, which is not known for a pipe.
    start: Option<Nanos>,
}

impl Input {
    pub fn check(path: &Path) -> Result<Self> {
        let capture = open(path)?;
        let is_pipe = path == "-" || !path.is_file();
        let (opened, start) = if is_pipe { (Some(capture), None) } else { (None, capture.start()) };
        Ok(Self { path: path.into(), opened, start })
    }

    /// Takes the file that is to be read next. A shell lists `x10` before `x2`, and a ring of files
    /// begins anywhere, so the given order counts only where the times agree with it.
    pub(super) fn take_next(inputs: &mut Vec<Self>, analysis: &Analysis) -> Option<Self> {
        let succession = |index: usize| analysis.succession(inputs[index].start);
        let best =
            (0..inputs.len()).min_by_key(|index| (succession(*index), inputs[*index].start))?;
        Some(inputs.remove(best))
    }

    pub(super) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(super) fn into_capture(self) -> Result<Capture<'static>> {
        self.opened.map_or_else(|| open(&self.path), Ok)
    }
}

fn open(path: &Path) -> Result<Capture<'static>> {
    let capture = match path == "-" {
        true => Capture::open(io::stdin()),
        false => File::open(path).map_err(Into::into).and_then(Capture::open),
    };
    capture.map_err(|problem| Error::at(&path.display().to_string(), problem))
}
