//! What the user sees at the end of a run.

use pqshake_report::{Format, Report, plural, write_results};
use pqshake_results::{Results, save_file};
use pqshake_study::{Outcome, Study};

use super::report::{PAGE, conclude, save_attachments, save_page};
use super::{print, tell, tell_warnings};
use crate::error::Error;
use crate::files::read_text;
use crate::runner;

/// Prints the results of a finished run, and tells of all that went amiss.
pub(super) fn present(results: &Results, format: Format) -> Result<(), Error> {
    let (manifest, folder) = (&results.manifest, results.folder.display());
    let study = study_outcome(results)?;
    match &study {
        Some(outcome) if !format.is_data() => print(|out| Ok(outcome.write(out, format)?))?,
        _ if format.is_data() || manifest.shard.is_none() => {
            print(|out| Ok(write_results(out, format, results)?))?
        }
        _ => {}
    }
    tell_warnings(results);
    for error in runner::describe_errors(manifest) {
        tell(format_args!("error: {error}"));
    }
    let kinds = [
        ("run", results.cells.len()),
        ("speed", results.primitives.len()),
        ("profile", results.profiles.len()),
    ];
    for (kind, _) in kinds.iter().filter(|(_, count)| *count > 0 && format.is_data()).skip(1) {
        tell(format_args!(
            "The {kind} experiments have other columns, and are in {folder}/{kind}.csv"
        ));
    }
    match (manifest.shard, study) {
        (Some(shard), _) => tell(format_args!(
            "Shard {shard}, with {}, is in {folder}; `pqshake merge` joins the shards",
            plural(results.completion().0 as u64, "cell")
        )),
        (None, Some(outcome)) => save_study(results, outcome)?,
        (None, None) => conclude(results),
    }
    match manifest.failures() as u64 {
        0 => Ok(()),
        failed => Err(Error::Failed(format!("{} could not run", plural(failed, "cell")))),
    }
}

/// `None` unless these are all the results of a study.
pub(super) fn study_outcome(results: &Results) -> Result<Option<Outcome>, Error> {
    let path = Results::plan_file(&results.folder);
    if !path.exists() || results.manifest.shard.is_some() {
        return Ok(None);
    }
    let study = Study::in_plan(&read_text(&path)?)
        .map_err(|problem| Error::at(&path.display().to_string(), problem))?;
    Ok(study.map(|study| study.outcome(results)).transpose()?)
}

fn save_study(results: &Results, outcome: Outcome) -> Result<(), Error> {
    for (name, table) in outcome.tables.iter().filter(|(_, table)| !table.rows.is_empty()) {
        let mut csv = Vec::new();
        table.write_csv(&mut csv)?;
        save_file(results.folder.join(name), &csv)?;
    }
    let mut report = Report::of_method(results);
    outcome.lead(&mut report);
    save_page(&report, &results.folder.join(PAGE))?;
    let figures = save_attachments(&report, &results.folder)?;
    tell(format_args!(
        "Results are in {}, with {PAGE}, tables.tex and {}",
        results.folder.display(),
        plural(figures, "figure")
    ));
    Ok(())
}
