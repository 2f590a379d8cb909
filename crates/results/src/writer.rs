//! Writing a results folder. Each file appears whole or not at all, by write and rename.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use pqshake_model::Recording;

use crate::error::At;
use crate::folder::{MANIFEST, PLAN, Part, SPEED, SUMMARY};
use crate::samples::write_rows;
use crate::speed::{SAMPLE_COLUMNS, sample_rows};
use crate::{
    CellResult, Manifest, Plan, PlannedCell, PlannedPrimitive, PrimitiveResult, ProfileResult,
    Results, ResultsError, SampleWriter, Timelines, Timings,
};

/// The sole writer of a folder, for as long as it lives.
#[derive(Debug)]
pub struct FolderWriter {
    folder: PathBuf,
    _lock: File,
}

impl FolderWriter {
    /// Makes the folder, or takes an empty one.
    pub fn create(folder: &Path) -> Result<Self, ResultsError> {
        if folder.is_file() {
            return Err("it is a file; name a new or empty folder").writing(folder);
        }
        fs::create_dir_all(folder).writing(folder)?;
        let writer = Self::reopen(folder)?;
        if folder.join(MANIFEST).exists() && Results::open(folder).is_ok() {
            return Err(ResultsError::HoldsResults(folder.into()));
        }
        if fs::read_dir(folder).writing(folder)?.next().is_some() {
            return Err(ResultsError::Occupied(folder.into()));
        }
        Ok(writer)
    }

    /// Takes a folder that already holds a run.
    pub fn reopen(folder: &Path) -> Result<Self, ResultsError> {
        let lock = File::open(folder).writing(folder)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(ResultsError::Busy(folder.into())),
            // Some network file systems cannot lock, which is no reason to refuse them.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self { folder: folder.into(), _lock: lock }),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Saves the manifest and the summary.
    pub fn save(&self, results: &Results) -> Result<(), ResultsError> {
        write(self.folder.join(MANIFEST), |out| {
            serde_json::to_writer_pretty(&mut *out, &results.manifest)?;
            out.write_all(b"\n")
        })?;
        if !results.primitives.is_empty() {
            write(self.folder.join(SPEED), |out| results.speed_table().write_csv(out))?;
        }
        if !results.profiles.is_empty() {
            write(self.folder.join("profile.csv"), |out| results.profile_table().write_csv(out))?;
        }
        write(self.folder.join(SUMMARY), |out| results.main_table().write_csv(out))
    }

    pub fn save_plan_file(&self, text: &str) -> Result<(), ResultsError> {
        write(self.folder.join(PLAN), |out| out.write_all(text.as_bytes()))
    }

    pub fn save_recording(&self, plan: &Plan, recording: &Recording) -> Result<(), ResultsError> {
        let id = plan.first_cell_with(&recording.setup);
        id.map_or(Ok(()), |id| self.save_json(Part::Transcripts, id, recording))
    }

    pub fn begin_samples(
        &self,
        plan: &Plan,
        planned: &PlannedCell,
    ) -> Result<SampleWriter, ResultsError> {
        let path = Part::Samples.path(&self.folder, planned.id);
        SampleWriter::create(path, &plan.experiments[planned.experiment], planned)
    }

    pub fn begin_capture(&self, planned: &PlannedCell) -> Result<Output, ResultsError> {
        Output::create(Part::Capture.path(&self.folder, planned.id))
    }

    pub fn begin_key_log(&self, planned: &PlannedCell) -> Result<Output, ResultsError> {
        Output::create(Part::KeyLog.path(&self.folder, planned.id))
    }

    /// The rows that `analyze` prints.
    pub fn begin_connections(&self) -> Result<Output, ResultsError> {
        Output::create(self.folder.join("connections.csv"))
    }

    /// For an engine that writes a cell's captures itself.
    pub fn capture_folder(&self, planned: &PlannedCell) -> Result<PathBuf, ResultsError> {
        let folder = Part::CaptureFolder.path(&self.folder, planned.id);
        fs::create_dir_all(&folder).writing(&folder).map(|()| folder)
    }

    /// Marks the cell as finished, so its samples must be saved first.
    pub fn save_cell(
        &self,
        id: usize,
        result: &CellResult,
        timelines: &Timelines,
    ) -> Result<(), ResultsError> {
        self.save_json(Part::Timelines, id, timelines)?;
        self.save_json(Part::Cell, id, result)
    }

    pub fn save_primitive(
        &self,
        manifest: &Manifest,
        planned: &PlannedPrimitive,
        timings: &[Timings],
        result: &PrimitiveResult,
    ) -> Result<(), ResultsError> {
        let rows = sample_rows(manifest, planned, timings);
        write_rows(Part::Timings.path(&self.folder, planned.id), &SAMPLE_COLUMNS, &rows)?;
        self.save_json(Part::Primitive, planned.id, result)
    }

    pub fn save_profile(&self, id: usize, result: &ProfileResult) -> Result<(), ResultsError> {
        self.save_json(Part::Profile, id, result)
    }

    fn save_json(
        &self,
        part: Part,
        id: usize,
        value: &impl serde::Serialize,
    ) -> Result<(), ResultsError> {
        write(part.path(&self.folder, id), |out| Ok(serde_json::to_writer(out, value)?))
    }
}

/// The file appears whole or not at all, and its folder is made if need be.
pub fn save_file(path: PathBuf, bytes: &[u8]) -> Result<(), ResultsError> {
    write(path, |out| out.write_all(bytes))
}

fn write(
    path: PathBuf,
    content: impl FnOnce(&mut Output) -> io::Result<()>,
) -> Result<(), ResultsError> {
    let mut out = Output::create(path)?;
    content(&mut out).writing(out.path())?;
    out.commit()
}

/// A file that appears only when it is committed.
#[derive(Debug)]
pub struct Output {
    file: BufWriter<File>,
    pending: PendingFile,
}

impl Output {
    pub(crate) fn create(path: PathBuf) -> Result<Self, ResultsError> {
        PendingFile::create(path)
            .map(|(pending, file)| Self { file: BufWriter::new(file), pending })
    }

    pub fn path(&self) -> &Path {
        self.pending.path()
    }

    pub fn commit(self) -> Result<(), ResultsError> {
        let file = self.file.into_inner().writing(self.pending.path())?;
        self.pending.commit(file)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A file being written under a hidden name, which readers of Parquet folders pass over.
#[derive(Debug)]
pub(crate) struct PendingFile {
    path: PathBuf,
    hidden: PathBuf,
}

impl PendingFile {
    pub(crate) fn create(path: PathBuf) -> Result<(Self, File), ResultsError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let hidden = path.with_file_name(format!(".{name}.part"));
        path.parent().map_or(Ok(()), fs::create_dir_all).writing(&path)?;
        let file = File::create(&hidden).writing(&path)?;
        Ok((Self { path, hidden }, file))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn commit(self, file: File) -> Result<(), ResultsError> {
        file.sync_data().and_then(|()| fs::rename(&self.hidden, &self.path)).writing(&self.path)
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        // After a commit there is nothing to remove.
        let _ = fs::remove_file(&self.hidden);
    }
}
