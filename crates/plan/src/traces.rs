//! Reads the recorded links that a plan's cells name.

use std::path::Path;

use pqshake_model::{Error, Result, Trace};
use pqshake_results::{Plan, Results};

use crate::files::read_trace;

/// Each is read once however many cells have it, and not at all if `stored` has one of that name.
pub(crate) fn read_all(plan: &mut Plan, stored: &[Trace]) -> Result<()> {
    let mut known = stored.to_vec();
    for trace in plan.traces_mut() {
        if let Some(read) = known.iter().find(|read| read.name == trace.name) {
            trace.clone_from(read);
        } else {
            *trace = read(&trace.name)?;
            known.push(trace.clone());
        }
    }
    Ok(())
}

pub(crate) fn read(name: &str) -> Result<Trace> {
    Trace::parse(name, &read_trace(Path::new(name))?).map_err(|why| Error::at(name, why))
}

/// The copies that a results folder keeps, if this is the plan file that was saved with it.
pub(crate) fn stored_beside(plan_file: &Path) -> Vec<Trace> {
    let folder = plan_file.parent().filter(|folder| Results::plan_file(folder) == plan_file);
    let results =
        folder.and_then(|folder| Results::open_to_resume(&Path::new(".").join(folder)).ok());
    results.map_or_else(Vec::new, |results| results.traces())
}
