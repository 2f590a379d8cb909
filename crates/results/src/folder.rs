//! The layout of a results folder, and reading one.

use std::path::{Path, PathBuf};

use pqshake_model::{Recording, TlsSetup};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::At;
use crate::{
    CellResult, Experiment, FORMAT_VERSION, Manifest, PlannedCell, PlannedPrimitive,
    PrimitiveResult, ProfileResult, ResultsError, SampleReader, Shard, Summary, Timelines,
};

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const PLAN: &str = "plan.toml";
pub(crate) const SUMMARY: &str = "summary.csv";
pub(crate) const SPEED: &str = "speed.csv";

/// The kinds of file that each cell, or each recording, has one of.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Part {
    /// Written last: a cell that has one is finished.
    Cell,
    Samples,
    Timelines,
    Capture,
    KeyLog,
    /// For an engine that writes a capture per sample.
    CaptureFolder,

    /// Numbered by the first cell that uses it.
    Transcripts,
    /// Like `Cell` and `Samples`, for an algorithm that was timed on its own.
    Primitive,
    Timings,
    Profile,
}

impl Part {
    pub(crate) fn path(self, folder: &Path, id: usize) -> PathBuf {
        let (name, extension) = match self {
            Part::Cell => ("cells", "json"),
            Part::Samples => ("samples", "parquet"),
            Part::Capture => ("captures", "pcapng"),
            Part::CaptureFolder => ("captures", ""),
            Part::KeyLog => ("captures", "keylog"),
            Part::Timelines => ("timelines", "json"),
            Part::Transcripts => ("transcripts", "json"),
            Part::Primitive => ("primitives", "json"),
            Part::Timings => ("timings", "parquet"),
            Part::Profile => ("profiles", "json"),
        };
        folder.join(name).join(format!("{id:05}")).with_extension(extension)
    }
}

/// A results folder as it stands, finished or not.
#[derive(Debug, Clone)]
pub struct Results {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// By the plan's cell numbers; `None` for a cell that has not finished.
    pub cells: Vec<Option<CellResult>>,
    pub primitives: Vec<Option<PrimitiveResult>>,
    pub profiles: Vec<Option<ProfileResult>>,
}

impl Results {
    pub fn open(folder: &Path) -> Result<Self, ResultsError> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let path = folder.join(MANIFEST);
        let version: Version =
            read_json(&path)?.ok_or_else(|| ResultsError::NotResults(folder.into()))?;
        if version.format_version > FORMAT_VERSION {
            return Err(ResultsError::Newer {
                path: folder.into(),
                version: version.format_version,
            });
        }
        let manifest = read_json::<Manifest>(&path)?.filter(|manifest| {
            manifest.plan.is_sound() && manifest.shard.is_none_or(Shard::is_sound)
        });
        let manifest = manifest.ok_or("its plan contradicts itself").reading(&path)?;
        let cells = read_all(folder, Part::Cell, manifest.plan.cells.len())?;
        let primitives = read_all(folder, Part::Primitive, manifest.plan.primitives.len())?;
        let profiles = read_all(folder, Part::Profile, manifest.plan.profiles.len())?;
        Ok(Self { folder: folder.into(), manifest, cells, primitives, profiles })
    }

    /// With nothing finished yet.
    pub fn begun(folder: PathBuf, manifest: Manifest) -> Self {
        let plan = &manifest.plan;
        Self {
            folder,
            cells: vec![None; plan.cells.len()],
            primitives: vec![None; plan.primitives.len()],
            profiles: vec![None; plan.profiles.len()],
            manifest,
        }
    }

    /// How many cells, primitives and profiles are finished, and how many the folder is to hold.
    pub fn completion(&self) -> (usize, usize) {
        let done = self.finished().count() + self.timed().count() + self.profiled().count();
        (done, self.manifest.portion().count(&self.manifest.plan))
    }

    /// The cells that are still to run in this folder.
    pub fn pending(&self) -> Vec<&PlannedCell> {
        let portion = self.manifest.portion();
        let cells = self.manifest.plan.cells.iter();
        cells
            .filter(|planned| portion.cells[planned.id] && self.cells[planned.id].is_none())
            .collect()
    }

    pub fn finished(&self) -> impl Iterator<Item = (&PlannedCell, &CellResult)> {
        let cells = self.manifest.plan.cells.iter().zip(&self.cells);
        cells.filter_map(|(planned, result)| Some((planned, result.as_ref()?)))
    }

    pub fn experiment(&self, planned: &PlannedCell) -> &Experiment {
        &self.manifest.plan.experiments[planned.experiment]
    }

    pub fn samples(&self, planned: &PlannedCell) -> Result<SampleReader, ResultsError> {
        SampleReader::open(Part::Samples.path(&self.folder, planned.id))
    }

    pub fn timings(&self, planned: &PlannedPrimitive) -> Result<SampleReader, ResultsError> {
        SampleReader::open(Part::Timings.path(&self.folder, planned.id))
    }

    pub fn timelines(&self, planned: &PlannedCell) -> Result<Timelines, ResultsError> {
        Ok(read_json(&Part::Timelines.path(&self.folder, planned.id))?.unwrap_or_default())
    }

    pub fn recording(&self, setup: &TlsSetup) -> Result<Option<Recording>, ResultsError> {
        let Some(id) = self.manifest.plan.first_cell_with(setup) else { return Ok(None) };
        let path = Part::Transcripts.path(&self.folder, id);
        match read_json::<Recording>(&path)? {
            Some(recording) if recording.setup != *setup || !recording.is_sound() => {
                Err("its transcripts do not add up").reading(&path)
            }
            recording => Ok(recording),
        }
    }

    /// With every interval at another level, worked out anew from the samples.
    pub fn at_confidence(mut self, level: f64) -> Result<Self, ResultsError> {
        if level == self.manifest.plan.confidence {
            return Ok(self);
        }
        let cells: Vec<&PlannedCell> = self.finished().map(|(planned, _)| planned).collect();
        let summary =
            |planned: &PlannedCell| Ok((planned.id, Summary::of(&self.samples(planned)?, level)?));
        let summaries: Result<Vec<_>, ResultsError> = cells.into_par_iter().map(summary).collect();
        for (id, summary) in summaries? {
            self.cells[id].iter_mut().for_each(|result| result.summary = summary.clone());
        }
        for planned in &self.manifest.plan.primitives {
            for place in
                0..self.primitives[planned.id].as_ref().map_or(0, |result| result.operations.len())
            {
                let reader = SampleReader::open(Part::Timings.path(&self.folder, planned.id))?;
                let Some(result) = &mut self.primitives[planned.id] else { continue };
                result.operations[place].us =
                    reader.operation(&result.operations[place].operation, level)?;
            }
        }
        self.manifest.plan.confidence = level;
        Ok(self)
    }

    /// A plan file that asks for the same run again.
    pub fn plan_file(folder: &Path) -> PathBuf {
        folder.join(PLAN)
    }
}

fn read_all<T: DeserializeOwned>(
    folder: &Path,
    part: Part,
    count: usize,
) -> Result<Vec<Option<T>>, ResultsError> {
    (0..count).map(|id| read_json(&part.path(folder, id))).collect()
}

/// `None` if there is no such file.
fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ResultsError> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        bytes => serde_json::from_slice(&bytes.reading(path)?).reading(path).map(Some),
    }
}
