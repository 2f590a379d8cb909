//! Opening a folder to finish its run, in which whatever is damaged or missing counts as not done.
//!
//! Nothing is deleted here. A file is replaced only once its cell is being redone.

use std::collections::HashMap;
use std::path::Path;

use crate::error::Result;
use crate::folder::{audit, parse_manifest, read_if_present, read_manifest, read_text};
use crate::layout::{BACKUP, MANIFEST, PLAN, Part};
use crate::{PlannedCell, Results, ResultsError, SampleReader};

impl Results {
    pub fn open_to_resume(folder: &Path) -> Result<Self> {
        let manifest = or_backup(folder, MANIFEST, read_manifest, parse_manifest)?;
        let mut results = Self::audited(folder, manifest)?;
        let Self { cells, primitives, profiles, .. } = &results;
        let cells = results.read_intact(Part::Cell, cells.len());
        let primitives = results.read_intact(Part::Primitive, primitives.len());
        let profiles = results.read_intact(Part::Profile, profiles.len());
        (results.cells, results.primitives, results.profiles) = (cells, primitives, profiles);

        // A cell is redone with its recording, or a replay would no longer give its samples.
        let mut is_recorded = HashMap::new();
        let mut is_whole = |planned: &PlannedCell| {
            let setup = planned.cell.recorded_setup();
            let has_recording = || matches!(results.recording(&setup), Ok(Some(_)));
            *is_recorded.entry(setup.clone()).or_insert_with(has_recording)
                && Part::OF_CELL.iter().all(|part| results.intact(*part, planned.id).is_ok())
                && results.timelines(planned).is_ok()
                && results.is_readable(results.samples(planned))
        };
        let cells = results.finished().map(|(planned, _)| planned);
        let cells: Vec<usize> = cells.filter(|each| !is_whole(each)).map(|each| each.id).collect();
        let primitives = results.timed().map(|(planned, _)| planned);
        let primitives = primitives.filter(|each| !results.is_readable(results.timings(each)));
        let primitives: Vec<usize> = primitives.map(|each| each.id).collect();
        cells.into_iter().for_each(|id| results.cells[id] = None);
        primitives.into_iter().for_each(|id| results.primitives[id] = None);
        Ok(results)
    }

    /// Checks the files again, once damaged ones may have been replaced.
    pub fn recheck(&mut self) -> Result<()> {
        if self.damage.as_ref().is_none_or(|damage| !damage.is_empty()) {
            self.damage = audit(&self.folder)?;
        }
        Ok(())
    }

    /// Like [`Results::plan_text`], but from the backup if the file is damaged.
    pub fn plan_text_to_resume(folder: &Path) -> Result<Option<String>> {
        or_backup(folder, PLAN, read_text, |_, bytes| {
            Ok(Some(String::from_utf8_lossy(bytes).into()))
        })
    }

    /// Without a checksum, only reading a file shows whether it can be read.
    fn is_readable(&self, file: Result<SampleReader>) -> bool {
        file.is_ok_and(|file| self.damage.is_some() || file.read_through().is_ok())
    }
}

/// If a file and its backup both fail their checksums and yet agree, the checksums are at fault.
fn or_backup<T>(
    folder: &Path,
    name: &str,
    read_checked: impl Fn(&Path, &Path) -> Result<T>,
    parse: impl Fn(&Path, &[u8]) -> Result<T>,
) -> Result<T> {
    let (path, backup) = (folder.join(name), Path::new(BACKUP).join(name));
    let error = match read_checked(folder, Path::new(name)) {
        Err(error @ ResultsError::Newer { is_damaged: false, .. }) => return Err(error),
        Err(error) => error,
        intact => return intact,
    };
    let Some(copy) = read_if_present(&folder.join(&backup))? else { return Err(error) };
    read_checked(folder, &backup).or_else(|_| match read_if_present(&path)? {
        Some(own) if own == copy => parse(&path, &own),
        _ => Err(ResultsError::Read { path, cause: "its backup is damaged too".into() }),
    })
}
