//! What the user sees at the end of a run.

use pqshake_model::{Error, Metric, Result, shell_word};
use pqshake_report::{Destination, PAGE, Report, plural};
use pqshake_results::{FolderWriter, Results};
use pqshake_study::{Outcome, Study};

use crate::Console;
use crate::printer::Printer;

/// Prints the results of a finished run, then its warnings and errors.
pub(super) fn present(results: &Results, printer: &Printer) -> Result<()> {
    let (manifest, folder) = (&results.manifest, results.folder.display());
    let Printer { console, format, .. } = *printer;
    let study = study_outcome(results, None)?;
    let printed = match &study {
        Some(outcome) if !format.is_data() => printer.print(outcome.sections(format)),
        _ if format.is_data() || manifest.shard.is_none() => printer.print_summary(results),
        _ => Ok(()),
    };
    console.warn(results.warnings());
    for error in pqshake_runner::describe_errors(manifest) {
        console.error(&error);
    }
    let kinds = [
        ("run", results.cells.len()),
        ("speed", results.primitives.len()),
        ("profile", results.profiles.len()),
    ];
    for (kind, _) in kinds.iter().filter(|(_, count)| *count > 0 && format.is_data()).skip(1) {
        console.log(format_args!(
            "The {kind} experiments have other columns, and are in {folder}/{kind}.csv"
        ));
    }
    match (manifest.shard, study) {
        (Some(shard), _) => console.log(format_args!(
            "Shard {shard}, with {}, is in {folder}; `pqshake merge` joins the shards",
            plural(results.completion().0 as u64, "cell")
        )),
        (None, Some(outcome)) => save_study(results, outcome, console)?,
        (None, None) => conclude(results, console),
    }
    match manifest.failures() as u64 {
        0 => printed,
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

fn save_study(results: &Results, outcome: Outcome, console: &dyn Console) -> Result<()> {
    let tables = outcome.tables.iter().filter(|(_, table)| !table.rows.is_empty());
    FolderWriter::reopen(&results.folder)?.save_tables(&Vec::from_iter(tables.cloned()))?;
    let mut report = Report::of_method(results);
    outcome.lead(&mut report);
    report
        .save(results, &Destination { page: results.folder.join(PAGE), has_attachments: true })?;
    let (folder, figures) = (results.folder.display(), plural(report.figure_count(), "figure"));
    console.log(format_args!("Results are in {folder}, with {PAGE}, tables.tex and {figures}"));
    Ok(())
}

/// Says where a command's results are, having added their page if that is quick.
pub(super) fn conclude(results: &Results, console: &dyn Console) {
    const MAX_CELLS: usize = 500;
    const MAX_SAMPLES: u64 = 200_000;
    let folder = results.folder.display();
    // The page of a list of hosts has no figures.
    if (results.cells.len() > MAX_CELLS && results.hosts().is_empty())
        || results.finished().any(|(_, result)| result.summary.samples > MAX_SAMPLES)
    {
        let command = format!("pqshake report {}", shell_word(&folder));
        return console.log(format_args!("Results are in {folder}; for figures, run: {command}"));
    }
    // A profile's flame graphs are its point.
    let to = Destination {
        page: results.folder.join(PAGE),
        has_attachments: !results.profiles.is_empty(),
    };
    let written =
        Report::of(results).map_err(Error::from).and_then(|report| Ok(report.save(results, &to)?));
    match written {
        Ok(()) => console.log(format_args!("Results are in {folder}, with {PAGE}")),
        Err(error) => {
            console.log(format_args!("Results are in {folder}, but with no report: {error}"))
        }
    }
}
