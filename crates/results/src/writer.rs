//! Writing a results folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pqshake_model::{Recording, Sample, Trace};

use crate::checksums::Journal;
use crate::error::{At, Result};
use crate::layout::{
    ADVICE, ADVICE_TABLE, BACKUP, CONNECTIONS, HOSTS, MANIFEST, PLAN, PROFILE, Part, SPEED,
    SUMMARY, TALLY, files_at, trace_path,
};
use crate::samples::write_rows;
use crate::speed::{SAMPLE_COLUMNS, sample_rows};
use crate::{
    Batch, CellResult, Manifest, Observed, Output, Plan, PlannedCell, PlannedPrimitive,
    PrimitiveResult, ProfileResult, ROW_GROUP, Results, ResultsError, SampleWriter, Summary, Table,
    Timelines, Timings,
};

/// The sole writer of a folder, for as long as it lives.
#[derive(Debug)]
pub struct FolderWriter {
    folder: PathBuf,
    journal: Arc<Journal>,
    _lock: File,
}

impl FolderWriter {
    /// Makes the folder, or takes an empty one.
    pub fn create(folder: &Path) -> Result<Self> {
        if folder.is_file() {
            return Err("it is a file; name a new or empty folder").writing(folder);
        }
        fs::create_dir_all(folder).writing(folder)?;
        let writer = Self::reopen(folder)?;
        if Results::is_at(folder) {
            return Err(ResultsError::HoldsResults(folder.into()));
        }
        if fs::read_dir(folder).writing(folder)?.next().is_some() {
            return Err(ResultsError::Occupied(folder.into()));
        }
        Ok(writer)
    }

    /// Takes a folder that already holds a run.
    pub fn reopen(folder: &Path) -> Result<Self> {
        let lock = File::open(folder).writing(folder)?;
        // Some network file systems cannot lock, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(ResultsError::Busy(folder.into()));
        }
        Ok(Self { folder: folder.into(), journal: Journal::open(folder)?.into(), _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Saves the manifest and the summary.
    pub fn save(&self, results: &Results) -> Result<()> {
        let manifest = serde_json::to_string_pretty(&results.manifest).writing(&self.folder)?;
        self.save_with_backup(MANIFEST, &(manifest + "\n"))?;
        let mut tables = vec![(SUMMARY, results.main_table())];
        tables.extend((!results.primitives.is_empty()).then(|| (SPEED, results.speed_table())));
        tables.extend((!results.profiles.is_empty()).then(|| (PROFILE, results.profile_table())));
        if !results.hosts().is_empty() {
            tables.extend([(HOSTS, results.host_table()), (TALLY, results.tally_table())]);
        }
        self.save_tables(&tables)
    }

    /// Saves each table as a CSV file of that name.
    pub fn save_tables(&self, tables: &[(&str, Table)]) -> Result<()> {
        for (name, table) in tables {
            self.begin(self.folder.join(name))?.write_with(|out| table.write_csv(out))?;
        }
        self.journal.compact()
    }

    /// What `advise` prints for people, and for programs.
    pub fn save_advice(&self, json: &str, table: Table) -> Result<()> {
        self.begin(self.folder.join(ADVICE))?.write_with(|out| out.write_all(json.as_bytes()))?;
        self.save_tables(&[(ADVICE_TABLE, table)])
    }

    pub fn save_plan_file(&self, text: &str) -> Result<()> {
        self.save_with_backup(PLAN, text)
    }

    pub fn save_traces<'a>(&self, traces: impl IntoIterator<Item = &'a Trace>) -> Result<()> {
        traces.into_iter().try_for_each(|trace| {
            let out = self.begin(trace_path(&self.folder, trace))?;
            out.write_with(|out| out.write_all(trace.to_text().as_bytes()))
        })
    }

    /// Cells that played an earlier recording of this setup no longer count as finished.
    pub fn save_recording(&self, plan: &Plan, recording: &Recording) -> Result<()> {
        let Some(id) = plan.first_cell_with(&recording.setup) else { return Ok(()) };
        for planned in plan.cells.iter().filter(|planned| planned.plays(&recording.setup)) {
            self.remove(Part::Cell, planned.id)?;
        }
        self.save_json(Part::Transcripts, id, recording)
    }

    /// A cell that is being redone no longer counts as finished.
    pub fn begin_samples(&self, plan: &Plan, planned: &PlannedCell) -> Result<SampleWriter> {
        self.remove(Part::Cell, planned.id)?;
        let out = self.begin(Part::Samples.path(&self.folder, planned.id))?;
        SampleWriter::create(out, &plan.experiments[planned.experiment], planned)
    }

    /// Saves all of a cell's samples, and gives their summary.
    pub fn save_samples(
        &self,
        plan: &Plan,
        planned: &PlannedCell,
        samples: impl IntoIterator<Item = io::Result<Sample>>,
    ) -> Result<Summary> {
        let (mut writer, mut samples) =
            (self.begin_samples(plan, planned)?, samples.into_iter().peekable());
        while samples.peek().is_some() {
            let group: io::Result<Vec<Sample>> =
                samples.by_ref().take(ROW_GROUP as usize).collect();
            writer
                .append(&writer.encoder().encode(&[Batch::of(&group.writing(&self.folder)?)])?)?;
        }
        writer.finish(|samples| Summary::of(&samples, plan.confidence))
    }

    /// Saves a whole cell of handshakes that were only observed, and so have no recording or timeline.
    pub fn save_observed(
        &self,
        plan: &Plan,
        planned: &PlannedCell,
        samples: impl IntoIterator<Item = io::Result<Sample>>,
        observed: Observed,
        warnings: Vec<String>,
    ) -> Result<CellResult> {
        let summary = self.save_samples(plan, planned, samples)?;
        let result = CellResult { observed: Some(observed), ..CellResult::new(summary, warnings) };
        self.save_cell(planned.id, &result, &Timelines::default())?;
        Ok(result)
    }

    pub fn begin_capture(&self, planned: &PlannedCell) -> Result<Output> {
        self.remove(Part::Cell, planned.id)?;
        self.begin(Part::Capture.path(&self.folder, planned.id))
    }

    pub fn begin_key_log(&self, planned: &PlannedCell) -> Result<Output> {
        self.begin(Part::KeyLog.path(&self.folder, planned.id))
    }

    /// The rows that `analyze` prints.
    pub fn begin_connections(&self) -> Result<Output> {
        self.begin(self.folder.join(CONNECTIONS))
    }

    /// Makes the folder for an engine that writes a cell's captures itself.
    pub fn capture_folder(&self, planned: &PlannedCell) -> Result<PathBuf> {
        let folder = Part::CaptureFolder.path(&self.folder, planned.id);
        fs::create_dir_all(&folder).writing(&folder).map(|()| folder)
    }

    /// Marks the cell as finished, so its samples must be saved first.
    pub fn save_cell(&self, id: usize, result: &CellResult, timelines: &Timelines) -> Result<()> {
        for capture in files_at(&Part::CaptureFolder.path(&self.folder, id)) {
            self.journal.add_existing(&capture)?;
        }
        self.save_json(Part::Timelines, id, timelines)?;
        self.save_json(Part::Cell, id, result)
    }

    pub fn save_primitive(
        &self,
        manifest: &Manifest,
        planned: &PlannedPrimitive,
        timings: &[Timings],
        result: &PrimitiveResult,
    ) -> Result<()> {
        self.remove(Part::Primitive, planned.id)?;
        let out = self.begin(Part::Timings.path(&self.folder, planned.id))?;
        write_rows(out, &SAMPLE_COLUMNS, &sample_rows(manifest, planned, timings))?;
        self.save_json(Part::Primitive, planned.id, result)
    }

    pub fn save_profile(&self, id: usize, result: &ProfileResult) -> Result<()> {
        self.save_json(Part::Profile, id, result)
    }

    /// Copies those of the parts that another results folder has.
    pub(crate) fn copy(&self, from: &Path, parts: &[Part], id: usize) -> Result<()> {
        for path in parts.iter().flat_map(|part| files_at(&part.path(from, id))) {
            let name = path.strip_prefix(from).reading(&path)?;
            let mut file = File::open(&path).reading(&path)?;
            self.begin(self.folder.join(name))?
                .write_with(|out| io::copy(&mut file, out).map(drop))?;
        }
        Ok(())
    }

    fn save_with_backup(&self, name: &str, text: &str) -> Result<()> {
        for folder in [self.folder.clone(), self.folder.join(BACKUP)] {
            self.begin(folder.join(name))?.write_with(|out| out.write_all(text.as_bytes()))?;
        }
        Ok(())
    }

    fn save_json(&self, part: Part, id: usize, value: &impl serde::Serialize) -> Result<()> {
        let path = part.path(&self.folder, id);
        let json = serde_json::to_vec(value).writing(&path)?;
        self.begin(path)?.write_with(|out| out.write_all(&json))
    }

    fn remove(&self, part: Part, id: usize) -> Result<()> {
        let path = part.path(&self.folder, id);
        if path.exists() { fs::remove_file(&path).writing(&path) } else { Ok(()) }
    }

    fn begin(&self, path: PathBuf) -> Result<Output> {
        Output::create(path, self.journal.clone())
    }
}
