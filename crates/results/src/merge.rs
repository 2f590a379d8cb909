//! Joins the shards of one run into the folder that the whole run would have written.

use std::path::PathBuf;

use pqshake_model::shell_word;

use crate::error::Result;
use crate::layout::Part;
use crate::{FolderWriter, Manifest, Results, ResultsError, Shard, simulated_setups};

/// All the shards of one run, each finished, in order.
#[derive(Debug)]
pub struct Shards(Vec<Results>);

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("{0} is no shard; merge takes the folders of runs with --shard")]
    NoShard(PathBuf),
    #[error("{0} and {1} differ in their {2}, so they are not shards of one run")]
    Unrelated(PathBuf, PathBuf, String),
    #[error("shard {0} is given twice, as {1} and {2}; keep one")]
    Duplicate(Shard, PathBuf, PathBuf),
    #[error("missing: shard {0}; name its folder too, or run it")]
    Missing(String),
    #[error(
        "shard {0} is unfinished, or has lost a cell; finish it with: pqshake run --resume --out {out}", out = shell_word(.1.display())
    )]
    Unfinished(Shard, PathBuf),
    #[error(transparent)]
    Results(#[from] ResultsError),
}

impl Shards {
    pub fn open(folders: &[PathBuf]) -> Result<Self, MergeError> {
        let mut shards: Vec<(Shard, Results)> = Vec::new();
        for folder in folders {
            let results = Results::open(folder)?;
            let shard =
                results.manifest.shard.ok_or_else(|| MergeError::NoShard(folder.clone()))?;
            for (other_shard, other) in &shards {
                if let Some(what) = difference(&other.manifest, &results.manifest) {
                    return Err(MergeError::Unrelated(other.folder.clone(), folder.clone(), what));
                }
                if *other_shard == shard {
                    return Err(MergeError::Duplicate(shard, other.folder.clone(), folder.clone()));
                }
            }
            if let Some(damage) = results.damage.iter().flatten().next() {
                return Err(ResultsError::damaged(folder, &folder.join(damage.0), *damage.1).into());
            }
            // This also finds the faults of a shard that is too old to have checksums.
            if !Results::open_to_resume(folder)?.is_finished() {
                return Err(MergeError::Unfinished(shard, folder.clone()));
            }
            shards.push((shard, results));
        }
        let count = shards.first().map_or(1, |(shard, _)| shard.count);
        let missing: Vec<String> = (1..=count)
            .filter(|index| shards.iter().all(|(shard, _)| shard.index != *index))
            .map(|index| Shard { index, count }.to_string())
            .collect();
        if !missing.is_empty() {
            return Err(MergeError::Missing(missing.join(", ")));
        }
        shards.sort_by_key(|(shard, _)| shard.index);
        let shards = Self(shards.into_iter().map(|(_, results)| results).collect());
        shards.check_transcripts().map(|()| shards)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Results> {
        self.0.iter()
    }

    /// Its warnings are left for the caller, who can now judge the whole run.
    pub fn merge_into(&self, writer: &FolderWriter) -> Result<Results> {
        let mut merged = Results::begun(writer.folder().into(), self.manifest());
        for shard in &self.0 {
            let copy = |parts: &[Part], id: usize| writer.copy(&shard.folder, parts, id);
            (0..shard.cells.len()).try_for_each(|id| copy(&[Part::Transcripts], id))?;
            for (planned, result) in shard.finished() {
                copy(&Part::OF_CELL, planned.id)?;
                merged.cells[planned.id] = Some(result.clone());
            }
            for (planned, result) in shard.timed() {
                copy(&Part::OF_PRIMITIVE, planned.id)?;
                merged.primitives[planned.id] = Some(result.clone());
            }
            for (planned, result) in shard.profiled() {
                copy(&[Part::Profile], planned.id)?;
                merged.profiles[planned.id] = Some(result.clone());
            }
        }
        writer.save_traces(&self.0[0].traces())?;
        if let Some(text) = Results::plan_text(&self.0[0].folder)? {
            writer.save_plan_file(&text)?;
        }
        Ok(merged)
    }

    fn manifest(&self) -> Manifest {
        let mut merged = Manifest { shard: None, ..self.0[0].manifest.clone() };
        for manifest in self.0[1..].iter().map(|shard| &shard.manifest) {
            merged.format_version = merged.format_version.min(manifest.format_version);
            merged.started = merged.started.min(manifest.started.clone());
            if manifest.environment != merged.environment
                && !merged.other_environments.contains(&manifest.environment)
            {
                merged.other_environments.push(manifest.environment.clone());
            }
            for (name, settings) in &manifest.programs {
                merged.programs.entry(name.clone()).or_default().extend(settings.clone());
            }
            merged.errors.extend(manifest.errors.clone());
            merged.primitive_errors.extend(manifest.primitive_errors.clone());
            merged.profile_errors.extend(manifest.profile_errors.clone());
        }
        merged.errors.sort_by_key(|error| error.cell);
        merged
    }

    /// Simulated cells compare only if they replay the same recordings.
    fn check_transcripts(&self) -> Result<(), MergeError> {
        let plan = &self.0[0].manifest.plan;

        for setup in simulated_setups(&plan.cells) {
            let read =
                |shard: &Results| Some((shard.folder.clone(), shard.recording(&setup).ok()??));
            let mut copies = self.0.iter().filter_map(read);
            if let Some((folder, first)) = copies.next()
                && let Some((other, _)) = copies.find(|(_, copy)| *copy != first)
            {
                return Err(MergeError::Unrelated(folder, other, "transcripts".into()));
            }
        }
        Ok(())
    }
}

fn difference(first: &Manifest, second: &Manifest) -> Option<String> {
    let count = |manifest: &Manifest| manifest.shard.map(|shard| shard.count);
    let clashing = first.programs_run().find(|(name, own)| {
        second
            .programs_run()
            .any(|(other, theirs)| other == *name && own.get("version") != theirs.get("version"))
    });
    let programs = clashing.map(|(name, _)| format!("versions of {name}"));
    [
        (first.plan != second.plan, "plans"),
        (first.redefined(&second.algorithms).is_some(), "schemes"),
        (first.seed != second.seed, "seeds"),
        (count(first) != count(second), "numbers of shards"),
        (first.environment.versions != second.environment.versions, "versions"),
        (programs.is_some(), programs.as_deref().unwrap_or_default()),
        (
            first.recorded_on != second.recorded_on || first.recorded_at != second.recorded_at,
            "transcripts",
        ),
    ]
    .into_iter()
    .find_map(|(differs, what)| differs.then(|| what.into()))
}
