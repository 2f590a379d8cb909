//! Reading a results folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pqshake_model::{Invalid, Recording, Setup, Trace};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::checksums::{Checksums, sha256};
use crate::error::{At, Result};
use crate::layout::{ADVICE, BACKUP, MANIFEST, PLAN, Part, stored_files, trace_path};
use crate::samples::HOST;
use crate::{
    AXES, CellResult, Damage, Experiment, FORMAT_VERSION, Manifest, PlannedCell, PlannedPrimitive,
    PlannedProfile, PrimitiveResult, ProfileResult, ResultsError, SampleReader, Sampling, Shard,
    Summary, Timelines,
};

/// A results folder as it stands, finished or not.
#[derive(Debug, Clone)]
pub struct Results {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// Indexed like the plan's cells; `None` for a cell that has not finished.
    pub cells: Vec<Option<CellResult>>,
    pub primitives: Vec<Option<PrimitiveResult>>,
    pub profiles: Vec<Option<ProfileResult>>,
    /// By their paths within the folder; `None` if it has no checksums. Reading one is an error.
    pub damage: Option<BTreeMap<PathBuf, Damage>>,
    /// Whether the intervals were recomputed from the samples, instead of read as stored.
    pub has_fresh_intervals: bool,
    /// The name of the one experiment whose results are listed, if not all are.
    pub chosen_experiment: Option<String>,
}

impl Results {
    /// Checks every stored file. It fails if the manifest or a cell's statistics are damaged.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut results = Self::audited(folder, read_manifest(folder, Path::new(MANIFEST))?)?;
        results.cells = results.read_all(Part::Cell, results.cells.len())?;
        results.primitives = results.read_all(Part::Primitive, results.primitives.len())?;
        results.profiles = results.read_all(Part::Profile, results.profiles.len())?;
        Ok(results)
    }

    /// Whether the folder holds a run, whole or not.
    pub fn is_at(folder: &Path) -> bool {
        let is_manifest = |path: PathBuf| {
            std::fs::read(path).is_ok_and(|json| serde_json::from_slice::<Version>(&json).is_ok())
        };
        is_manifest(folder.join(MANIFEST)) || is_manifest(folder.join(BACKUP).join(MANIFEST))
    }

    /// The results of a run in which nothing has finished yet.
    pub fn begun(folder: PathBuf, manifest: Manifest) -> Self {
        let plan = &manifest.plan;
        Self {
            folder,
            cells: vec![None; plan.cells.len()],
            primitives: vec![None; plan.primitives.len()],
            profiles: vec![None; plan.profiles.len()],
            damage: Some(BTreeMap::new()),
            has_fresh_intervals: false,
            chosen_experiment: None,
            manifest,
        }
    }

    /// How many cells, primitives and profiles are finished, and how many the folder is to hold.
    pub fn completion(&self) -> (usize, usize) {
        let done = self.cells.iter().flatten().count()
            + self.primitives.iter().flatten().count()
            + self.profiles.iter().flatten().count();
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

    pub fn pending_primitives(&self) -> impl Iterator<Item = &PlannedPrimitive> {
        self.manifest.plan.primitives.iter().filter(|planned| self.primitives[planned.id].is_none())
    }

    pub fn pending_profiles(&self) -> impl Iterator<Item = &PlannedProfile> {
        self.manifest.plan.profiles.iter().filter(|planned| self.profiles[planned.id].is_none())
    }

    pub fn finished(&self) -> impl Iterator<Item = (&PlannedCell, &CellResult)> {
        let cells = self.manifest.plan.cells.iter().zip(&self.cells);
        let cells = cells.filter(|(planned, _)| self.is_chosen(planned.experiment));
        cells.filter_map(|(planned, result)| Some((planned, result.as_ref()?)))
    }

    pub fn timed(&self) -> impl Iterator<Item = (&PlannedPrimitive, &PrimitiveResult)> {
        let primitives = self.manifest.plan.primitives.iter().zip(&self.primitives);
        let primitives = primitives.filter(|(planned, _)| self.is_chosen(planned.experiment));
        primitives.filter_map(|(planned, result)| Some((planned, result.as_ref()?)))
    }

    pub fn profiled(&self) -> impl Iterator<Item = (&PlannedProfile, &ProfileResult)> {
        let profiles = self.manifest.plan.profiles.iter().zip(&self.profiles);
        let profiles = profiles.filter(|(planned, _)| self.is_chosen(planned.experiment));
        profiles.filter_map(|(planned, result)| Some((planned, result.as_ref()?)))
    }

    /// From now on, only the results of this experiment are listed.
    pub fn choose_experiment(&mut self, name: &str) -> Result<(), Invalid> {
        let names = self.manifest.plan.experiments.iter().map(|experiment| &*experiment.name);
        if names.clone().all(|known| known != name) {
            return Err(Invalid::unknown("experiment", name, names));
        }
        self.chosen_experiment = Some(name.into());
        Ok(())
    }

    fn is_chosen(&self, experiment: usize) -> bool {
        let name = &self.manifest.plan.experiments[experiment].name;
        self.chosen_experiment.as_ref().is_none_or(|chosen| chosen == name)
    }

    pub fn experiment(&self, planned: &PlannedCell) -> &Experiment {
        &self.manifest.plan.experiments[planned.experiment]
    }

    /// The same for two cells that differ only in these axes, or in what they are called.
    pub fn context(&self, planned: &PlannedCell, except: &[&str]) -> String {
        let axes = AXES.iter().filter(|axis| !except.contains(&axis.name) && !axis.is_a_name());
        axes.map(|axis| format!("{}\n", axis.value(self.experiment(planned), planned))).collect()
    }

    /// A column that an older file lacks has the value that the cell's summary has.
    pub fn samples(&self, planned: &PlannedCell) -> Result<SampleReader> {
        let (experiment, result) = (self.experiment(planned), self.cells[planned.id].as_ref());
        let mut reader = SampleReader::open(self.intact(Part::Samples, planned.id)?)?;
        reader.check(("cell", planned.id.into()), result.map(|result| result.summary.samples))?;
        let host = self.manifest.host_or_own(result.map_or(&None, |result| &result.host));
        let axes = AXES.iter().map(|axis| (axis.name, axis.value(experiment, planned)));
        reader.defaults = axes.chain([(HOST, host.into())]).collect();
        reader.sampling = self.sampling(planned);
        Ok(reader)
    }

    pub fn timings(&self, planned: &PlannedPrimitive) -> Result<SampleReader> {
        let result = self.primitives[planned.id].as_ref();
        let mut reader = SampleReader::open(self.intact(Part::Timings, planned.id)?)?;
        let count = result.map(|result| {
            result.operations.iter().fold(0, |sum: u64, each| sum.saturating_add(each.samples))
        });
        reader.check(("algorithm", planned.algorithm.as_str().into()), count)?;
        let host = self.manifest.host_or_own(result.map_or(&None, |result| &result.host));
        reader.defaults = vec![(HOST, host.into())];
        Ok(reader)
    }

    pub fn timelines(&self, planned: &PlannedCell) -> Result<Timelines> {
        let path = Part::Timelines.path(&self.folder, planned.id);
        let timelines = self.read(Part::Timelines, planned.id)?;
        timelines.ok_or_else(|| ResultsError::damaged(&self.folder, &path, Damage::Missing))
    }

    pub fn recording(&self, setup: &Setup) -> Result<Option<Recording>> {
        let Some(id) = self.manifest.plan.first_cell_with(setup) else { return Ok(None) };
        self.intact(Part::Transcripts, id)?;
        match self.read::<Recording>(Part::Transcripts, id)? {
            Some(recording) if recording.setup != *setup || !recording.is_sound() => {
                Err("its transcripts do not add up")
                    .reading(&Part::Transcripts.path(&self.folder, id))
            }
            recording => Ok(recording),
        }
    }

    /// The folder's copies of its traces. One that is lost or damaged is left out.
    pub fn traces(&self) -> Vec<Trace> {
        let read = |trace: &Trace| {
            let text = std::fs::read_to_string(trace_path(&self.folder, trace)).ok()?;
            Trace::parse(&trace.name, &text).ok().filter(|copy| copy == trace)
        };
        self.manifest.plan.traces().filter_map(read).collect()
    }

    /// Recomputes every interval from the samples, at this level.
    pub fn at_confidence(mut self, level: f64) -> Result<Self> {
        if level == self.manifest.plan.confidence && !self.has_outdated_intervals() {
            return Ok(self);
        }
        let cells: Vec<&PlannedCell> = self.finished().map(|(planned, _)| planned).collect();
        let summary =
            |planned: &PlannedCell| Ok((planned.id, Summary::of(&self.samples(planned)?, level)?));
        let summaries: Result<Vec<_>> = cells.into_par_iter().map(summary).collect();
        for (id, summary) in summaries? {
            self.cells[id].iter_mut().for_each(|result| result.summary = summary.clone());
        }
        for planned in &self.manifest.plan.primitives {
            let Some(mut result) = self.primitives[planned.id].clone() else { continue };
            let reader = self.timings(planned)?;
            for each in &mut result.operations {
                each.us = reader.operation(&each.operation, level)?;
            }
            self.primitives[planned.id] = Some(result);
        }
        if level != self.manifest.plan.confidence {
            self.profiles.iter_mut().flatten().for_each(|result| result.set_confidence(level));
        }
        self.manifest.plan.confidence = level;
        self.has_fresh_intervals = true;
        Ok(self)
    }

    /// A plan file that asks for the same run again.
    pub fn plan_file(folder: &Path) -> PathBuf {
        folder.join(PLAN)
    }

    /// The text of that file, checked; `None` if the folder never had one.
    pub fn plan_text(folder: &Path) -> Result<Option<String>> {
        read_text(folder, Path::new(PLAN))
    }

    /// What `advise` saved for people, checked; `None` if the results are not its.
    pub fn advice_text(folder: &Path) -> Result<Option<String>> {
        read_text(folder, Path::new(ADVICE))
    }

    pub(crate) fn sampling(&self, planned: &PlannedCell) -> Sampling {
        let result = self.cells[planned.id].as_ref();
        let is_played = !planned.cell.is_live() && !planned.cell.engine.only_observes();
        let recordings = result.filter(|_| is_played).map(|result| result.recordings as usize);
        Sampling { recordings, loss: planned.cell.network.loss, ..Sampling::default() }
    }

    /// Checks the folder's files against their checksums, and reads none of them yet.
    pub(crate) fn audited(folder: &Path, manifest: Manifest) -> Result<Self> {
        Ok(Self { damage: audit(folder)?, ..Self::begun(folder.into(), manifest) })
    }

    fn read_all<T: DeserializeOwned>(&self, part: Part, count: usize) -> Result<Vec<Option<T>>> {
        (0..count).map(|id| self.read(part, id)).collect()
    }

    /// A file that cannot be read counts as absent.
    pub(crate) fn read_intact<T: DeserializeOwned>(
        &self,
        part: Part,
        count: usize,
    ) -> Vec<Option<T>> {
        (0..count).map(|id| self.read(part, id).unwrap_or_default()).collect()
    }

    /// The part's path, unless it is damaged or missing.
    pub(crate) fn intact(&self, part: Part, id: usize) -> Result<PathBuf> {
        self.intact_file(&part.path(Path::new(""), id))
    }

    /// Likewise for any file or folder, by its path within the results.
    pub fn intact_file(&self, name: &Path) -> Result<PathBuf> {
        // Paths sort by their components, so a folder's files follow the folder's own name.
        let next = self.damage.as_ref().and_then(|damage| damage.range(name.to_owned()..).next());
        match next.filter(|(damaged, _)| damaged.starts_with(name)) {
            Some((damaged, damage)) => {
                Err(ResultsError::damaged(&self.folder, &self.folder.join(damaged), *damage))
            }
            None => Ok(self.folder.join(name)),
        }
    }

    /// `None` if there is no such file.
    fn read<T: DeserializeOwned>(&self, part: Part, id: usize) -> Result<Option<T>> {
        let path = part.path(&self.folder, id);
        let Some(json) = read_if_present(&path)? else { return Ok(None) };
        self.intact(part, id)?;
        serde_json::from_slice(&json).reading(&path).map(Some)
    }
}

#[derive(Deserialize)]
struct Version {
    format_version: u64,
}

pub(crate) fn audit(folder: &Path) -> Result<Option<BTreeMap<PathBuf, Damage>>> {
    // A run that is still going on lists a file before it appears, so the list is read last.
    let present = stored_files(folder);
    Ok(Checksums::read(folder)?.map(|checksums| checksums.audit(folder, &present)))
}

pub(crate) fn read_manifest(folder: &Path, name: &Path) -> Result<Manifest> {
    let path = folder.join(name);
    let json = read_if_present(&path)?;
    let damage = check(folder, name, json.as_deref())?;
    let version = json.as_deref().and_then(|json| serde_json::from_slice::<Version>(json).ok());
    let version = version.map(|version| version.format_version);
    if let Some(version) = version.filter(|version| *version > FORMAT_VERSION) {
        return Err(ResultsError::Newer { path, version, is_damaged: damage.is_some() });
    }
    if let Some(damage) = damage {
        return Err(ResultsError::damaged(folder, &path, damage));
    }
    parse_manifest(&path, &json.ok_or_else(|| ResultsError::NotResults(folder.into()))?)
}

pub(crate) fn parse_manifest(path: &Path, json: &[u8]) -> Result<Manifest> {
    let manifest: Manifest = serde_json::from_slice(json).reading(path)?;
    let is_sound = manifest.is_sound() && manifest.shard.is_none_or(Shard::is_sound);
    is_sound.then_some(manifest).ok_or("its plan contradicts itself").reading(path)
}

pub(crate) fn read_text(folder: &Path, name: &Path) -> Result<Option<String>> {
    let path = folder.join(name);
    let bytes = read_if_present(&path)?;
    match check(folder, name, bytes.as_deref())? {
        Some(damage) => Err(ResultsError::damaged(folder, &path, damage)),
        None => bytes.map(String::from_utf8).transpose().reading(&path),
    }
}

fn check(folder: &Path, name: &Path, bytes: Option<&[u8]>) -> Result<Option<Damage>> {
    Ok(Checksums::read(folder)?.and_then(|checksums| checksums.judge(name, bytes.map(sha256))))
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        bytes => bytes.reading(path).map(Some),
    }
}
