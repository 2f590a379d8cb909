//! Joins the shards of one run into the folder that the whole run would have written.

use std::fs;
use std::path::PathBuf;

use crate::layout::Part;
use crate::{FolderWriter, Manifest, Results, ResultsError, Shard};

/// All the shards of one run, each finished, in order.
#[derive(Debug)]
pub struct Shards(Vec<Results>);

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("{0} is no shard; merge takes the folders of runs with --shard")]
    NoShard(PathBuf),
    #[error("{0} and {1} differ in their {2}, so they are not shards of one run")]
    Strangers(PathBuf, PathBuf, &'static str),
    #[error("shard {0} is given twice, as {1} and {2}; keep one")]
    Doubled(Shard, PathBuf, PathBuf),
    #[error("missing: shard {0}; name its folder too, or run it")]
    Missing(String),
    #[error(
        "shard {0} is unfinished, or has lost a cell; finish it with: pqshake run --resume --out {1}"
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
                    return Err(MergeError::Strangers(other.folder.clone(), folder.clone(), what));
                }
                if *other_shard == shard {
                    return Err(MergeError::Doubled(shard, other.folder.clone(), folder.clone()));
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
    pub fn merge_into(&self, writer: &FolderWriter) -> Result<Results, ResultsError> {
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
            merged.ns3.extend(manifest.ns3.clone());
            merged.nginx.extend(manifest.nginx.clone());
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
        let simulated = plan.cells.iter().filter(|planned| !planned.cell.engine.is_live());
        let setups: std::collections::HashSet<_> =
            simulated.map(|planned| &planned.cell.tls).collect();
        for id in setups.into_iter().filter_map(|setup| plan.first_cell_with(setup)) {
            let read = |shard: &Results| {
                Some((
                    shard.folder.clone(),
                    fs::read(Part::Transcripts.path(&shard.folder, id)).ok()?,
                ))
            };
            let mut copies = self.0.iter().filter_map(read);
            if let Some((folder, first)) = copies.next()
                && let Some((other, _)) = copies.find(|(_, copy)| *copy != first)
            {
                return Err(MergeError::Strangers(folder, other, "transcripts"));
            }
        }
        Ok(())
    }
}

fn difference(first: &Manifest, second: &Manifest) -> Option<&'static str> {
    let count = |manifest: &Manifest| manifest.shard.map(|shard| shard.count);
    let clash = |a: &std::collections::BTreeMap<_, _>,
                 b: &std::collections::BTreeMap<String, String>| {
        a.get("version").zip(b.get("version")).is_some_and(|(a, b): (&String, _)| a != b)
    };
    [
        (first.plan != second.plan, "plans"),
        (first.seed != second.seed, "seeds"),
        (count(first) != count(second), "numbers of shards"),
        (first.environment.versions != second.environment.versions, "versions"),
        (clash(&first.ns3, &second.ns3), "versions of ns-3"),
        (clash(&first.nginx, &second.nginx), "versions of nginx"),
        (
            first.recorded_on != second.recorded_on || first.recorded_at != second.recorded_at,
            "transcripts",
        ),
    ]
    .into_iter()
    .find_map(|(differs, what)| differs.then_some(what))
}
