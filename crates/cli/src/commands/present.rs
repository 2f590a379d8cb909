//! What the user sees at the end of a run.

use pqshake_model::{Error, Metric, Result, shell_word};
use pqshake_report::{Destination, Format, PAGE, Report, plural, write_results};
use pqshake_results::{FolderWriter, Results};
use pqshake_study::{Outcome, Study};

use crate::terminal::{log, print, warn};

/// Prints the results of a finished run, then its warnings and errors.
pub(super) fn present(results: &Results, format: Format) -> Result<()> {
    let (manifest, folder) = (&results.manifest, results.folder.display());
    let study = study_outcome(results, None)?;
    match &study {
        Some(outcome) if !format.is_data() => print(|out| Ok(outcome.write(out, format)?))?,
        _ if format.is_data() || manifest.shard.is_none() => {
            print(|out| Ok(write_results(out, format, results)?))?
        }
        _ => {}
    }
    warn(results.warnings());
    for error in pqshake_runner::describe_errors(manifest) {
        log(format_args!("error: {error}"));
    }
    let kinds = [
        ("run", results.cells.len()),
        ("speed", results.primitives.len()),
        ("profile", results.profiles.len()),
    ];
    for (kind, _) in kinds.iter().filter(|(_, count)| *count > 0 && format.is_data()).skip(1) {
        log(format_args!(
            "The {kind} experiments have other columns, and are in {folder}/{kind}.csv"
        ));
    }
    match (manifest.shard, study) {
        (Some(shard), _) => log(format_args!(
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

/// `None` unless these are all the results of a study. Its views show `metric`, if one is given.
pub(super) fn study_outcome(results: &Results, metric: Option<Metric>) -> Result<Option<Outcome>> {
    let path = Results::plan_file(&results.folder);
    let text = Results::plan_text(&results.folder)?;
    let Some(text) = text.filter(|_| results.manifest.shard.is_none()) else { return Ok(None) };
    let study =
        Study::in_plan(&text).map_err(|problem| Error::at(&path.display().to_string(), problem))?;
    let Some(mut study) = study else { return Ok(None) };
    study.metric = metric.or(study.metric);
    Ok(Some(study.outcome(results)?))
}

fn save_study(results: &Results, outcome: Outcome) -> Result<()> {
    let tables = outcome.tables.iter().filter(|(_, table)| !table.rows.is_empty());
    FolderWriter::reopen(&results.folder)?.save_tables(&Vec::from_iter(tables.cloned()))?;
    let mut report = Report::of_method(results);
    outcome.lead(&mut report);
    report
        .save(results, &Destination { page: results.folder.join(PAGE), has_attachments: true })?;
    let (folder, figures) = (results.folder.display(), plural(report.figure_count(), "figure"));
    log(format_args!("Results are in {folder}, with {PAGE}, tables.tex and {figures}"));
    Ok(())
}

/// Says where a command's results are, having added their page if that is quick.
pub(super) fn conclude(results: &Results) {
    const MAX_CELLS: usize = 500;
    const MAX_SAMPLES: u64 = 200_000;
    let folder = results.folder.display();
    // The page of a list of hosts has no figures.
    if (results.cells.len() > MAX_CELLS && results.hosts().is_empty())
        || results.finished().any(|(_, result)| result.summary.samples > MAX_SAMPLES)
    {
        let command = format!("pqshake report {}", shell_word(&folder));
        return log(format_args!("Results are in {folder}; for figures, run: {command}"));
    }
    // A profile's flame graphs are its point.
    let to = Destination {
        page: results.folder.join(PAGE),
        has_attachments: !results.profiles.is_empty(),
    };
    let written =
        Report::of(results).map_err(Error::from).and_then(|report| Ok(report.save(results, &to)?));
    match written {
        Ok(()) => log(format_args!("Results are in {folder}, with {PAGE}")),
        Err(error) => log(format_args!("Results are in {folder}, but with no report: {error}")),
    }
}
