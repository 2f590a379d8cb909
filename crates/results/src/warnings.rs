//! What a reader must know about a folder as it stands, beside the warnings that its run saved.

use pqshake_model::shell_word;

use crate::layout::CHECKSUMS;
use crate::{Results, ResultsError, RunStatus, Sampling, Statistics, Value};

/// The first format that has checksums, and whose intervals allow for rare loss and few recordings.
const CHECKED_FORMAT: u64 = 2;

impl Results {
    /// Every warning about the folder and its numbers, each with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        let outdated = self.has_outdated_intervals().then(|| {
            format!(
                "an earlier release stored these intervals, and those of the mean, the deviation \
                 and the tails may be too narrow; `pqshake report {} --confidence 95%` works them \
                 out anew",
                shell_word(self.folder.display())
            )
        });
        [self.faults(), Vec::from_iter(outdated), self.manifest.warnings.clone()].concat()
    }

    /// What is missing from the folder, or damaged in it.
    pub fn faults(&self) -> Vec<String> {
        self.partial().into_iter().chain(self.damage_warnings()).collect()
    }

    /// Whether the run ended, and each of its cells is here or could not run.
    pub fn is_finished(&self) -> bool {
        let (done, all) = self.completion();
        self.manifest.status == RunStatus::Finished && done + self.manifest.failures() >= all
    }

    /// Says so if the folder holds less than its whole plan.
    pub fn partial(&self) -> Option<String> {
        let (manifest, (done, all)) = (&self.manifest, self.completion());
        let is_unfinished = !self.is_finished();
        let mut reasons = Vec::from_iter(manifest.shard.map(|shard| {
            format!("this is shard {shard}, which `pqshake merge` joins with the others")
        }));
        if manifest.failures() > 0 {
            reasons.push(format!("{} of {all} cells could not run", manifest.failures()));
        }
        if is_unfinished && done < all {
            reasons.push(format!("the run is unfinished, with {done} of {all} cells"));
        } else if is_unfinished {
            reasons.push("the run is unfinished".into());
        }
        let remedy = match is_unfinished && ResultsError::can_resume(&self.folder) {
            true => "; `pqshake run --resume` finishes it",
            false => "",
        };
        (!reasons.is_empty())
            .then(|| format!("partial results: {}{remedy}", reasons.join(", and ")))
    }

    pub fn damage_warnings(&self) -> Vec<String> {
        const MAX_NAMED: usize = 10;
        let Some(damage) = &self.damage else {
            let is_expected = self.manifest.format_version >= CHECKED_FORMAT;
            let path = self.folder.join(CHECKSUMS);
            return Vec::from_iter(is_expected.then(|| {
                format!("{} is missing, so damage would go unseen; restore it", path.display())
            }));
        };
        let named = damage.iter().take(MAX_NAMED).map(|(name, damage)| {
            ResultsError::damaged(&self.folder, &self.folder.join(name), *damage).to_string()
        });
        let more = damage.len().saturating_sub(MAX_NAMED);
        let more = (more > 0).then(|| {
            format!(
                "{more} more files are damaged or missing; `sha256sum -c {CHECKSUMS}` names them"
            )
        });
        named.chain(more).collect()
    }

    pub(crate) fn has_outdated_intervals(&self) -> bool {
        self.manifest.format_version < CHECKED_FORMAT && !self.has_fresh_intervals
    }

    /// A row's `warnings`: its own, why some of its intervals are empty, and `partial`.
    pub(crate) fn row_warnings(
        &self,
        own: &[String],
        (statistics, sampling, samples): (&Statistics, Sampling, u64),
        partial: &Option<String>,
    ) -> Value {
        let unbounded = sampling.warning(statistics, samples);
        let unbounded = unbounded.filter(|_| !self.has_outdated_intervals());
        let all: Vec<&str> =
            own.iter().chain(&unbounded).chain(partial).map(String::as_str).collect();
        (!all.is_empty()).then(|| all.join(" | ")).into()
    }
}
