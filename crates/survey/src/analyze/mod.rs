//! Captures into rows and a results folder, in one pass.

mod adoption;
mod inputs;
mod pools;
mod rows;
mod spool;
mod warnings;

use std::ops::ControlFlow;

pub use adoption::Adoption;
pub use inputs::Input;
use pools::Pools;
use pqshake_algorithms::Catalogue;
use pqshake_capture::{Analysis, Connection, Totals};
use pqshake_model::{Observer, Result};
use pqshake_results::{CsvWriter, FolderWriter, Results, ResultsError, RunStatus};
use pqshake_runner::about_run;
pub use rows::{Row, columns, columns_for_people};
use warnings::Tally;

pub struct Request {
    pub inputs: Vec<Input>,
    pub per_server: bool,
    pub counts_adoption: bool,
    pub confidence: f64,
}

/// Shows `visit` each connection that may be TLS 1.3, and stops early if it asks to.
pub fn run(
    request: Request,
    folder: &FolderWriter,
    observer: &dyn Observer,
    mut visit: impl FnMut(Row) -> ControlFlow<()>,
) -> Result<(Results, Option<Adoption>)> {
    let (catalogue, mut tally) = (Catalogue::built_in(), Tally::default());
    let mut adoption = request.counts_adoption.then(|| Adoption::new(&catalogue));
    let mut pools = Pools::new(folder, &catalogue, request.per_server, request.confidence);
    let mut file = folder.begin_connections()?;
    let path = file.path().to_owned();
    let unsaved = |error| ResultsError::writing(&path, error);
    let mut saved = CsvWriter::new(&mut file, &columns()).map_err(unsaved)?;

    let mut take = |connection: Connection, file: &str| {
        tally.add(&connection);
        if let Some(adoption) = &mut adoption {
            adoption.add(&connection);
        }
        if !connection.kind.may_be_tls_13() {
            return Ok(ControlFlow::Continue(()));
        }
        let row = Row::new(&connection, file, &catalogue);
        saved.write(&row.values).map_err(unsaved)?;
        pools.add(&connection).map(|()| visit(row))
    };
    let mut outcome = Ok(ControlFlow::Continue(()));
    let (totals, mut warnings) = read_all(request.inputs, |connection, file| {
        outcome = take(connection, file);
        match outcome {
            Ok(flow) if !observer.is_cancelled() => flow,
            _ => ControlFlow::Break(()),
        }
    })?;
    let is_whole = outcome?.is_continue() && !observer.is_cancelled();
    saved.finish().map_err(unsaved)?;
    file.commit()?;

    let mut results = pools.finish()?;
    warnings.extend(warnings::about_totals(&totals).chain(tally.warnings()));
    warnings.extend(
        (!is_whole).then(|| "reading stopped early, so these results cover only a part".into()),
    );
    warnings.extend(about_run(&results));
    if let Some(adoption) = &adoption {
        warnings.extend(adoption.warnings());
        folder.save_tables(&[("adoption.csv", adoption.table())])?;
    }
    let manifest = &mut results.manifest;
    manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    manifest.connections =
        tally.kinds.into_iter().map(|(kind, count)| (kind.name().into(), count)).collect();
    manifest.skipped_packets =
        totals.skipped.0.into_iter().map(|(reason, count)| (reason.to_string(), count)).collect();
    manifest.warnings = warnings;
    folder.save(&results)?;
    Ok((results, adoption))
}

/// Shows `visit` each connection and the name of the file that it began in, until it asks to stop.
/// Also gives the warnings about single files.
fn read_all(
    mut inputs: Vec<Input>,
    mut visit: impl FnMut(Connection, &str) -> ControlFlow<()>,
) -> Result<(Totals, Vec<String>)> {
    let (mut analysis, mut names, mut warnings) = (Analysis::default(), Vec::new(), Vec::new());
    let mut flow = ControlFlow::Continue(());
    while flow.is_continue()
        && let Some(input) = Input::take_next(&mut inputs, &analysis)
    {
        let name = input.name();
        if names.contains(&name) {
            warnings.push(format!("{name}: it is named twice, so its handshakes count twice"));
        }
        names.push(name.clone());
        let reading = analysis.read(input.into_capture()?, |connection| {
            let file = &names[connection.file];
            flow = visit(connection, file);
            flow
        });
        warnings.extend(warnings::about_file(&reading).map(|warning| format!("{name}: {warning}")));
    }
    let totals = analysis.finish(|connection| {
        flow?;
        let file = &names[connection.file];
        visit(connection, file)
    });
    Ok((totals, warnings))
}
