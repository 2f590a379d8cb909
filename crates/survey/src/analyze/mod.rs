//! Captures into rows and a results folder, in one pass.

mod inputs;
mod pools;
mod rows;
mod spool;
mod warnings;

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

pub use inputs::Input;
use pools::Pools;
use pqshake_algorithms::Catalogue;
use pqshake_capture::{Analysis, Connection, Totals};
use pqshake_model::{Error, Observer};
use pqshake_report::{Format, RowWriter};
use pqshake_results::{FolderWriter, Results, ResultsError, RunStatus};
use pqshake_runner::about_run;
use warnings::Tally;

pub struct Request {
    pub inputs: Vec<Input>,
    /// How to print a row per connection, if at all.
    pub rows: Option<Format>,
    pub per_server: bool,
    pub confidence: f64,
}

pub fn run(
    request: Request,
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<Results, Error> {
    let (catalogue, mut tally) = (Catalogue::built_in(), Tally::default());
    let mut pools = Pools::new(folder, &catalogue, request.per_server, request.confidence);
    let (mut out, mut file) = (BufWriter::new(io::stdout().lock()), folder.begin_connections()?);
    let path = file.path().to_owned();
    let unsaved = |error| Error::from(ResultsError::writing(&path, error));
    let (all_columns, few_columns) = (rows::columns(), rows::columns_for_people());
    let mut saved = RowWriter::new(&mut file, Format::Csv, &all_columns).map_err(unsaved)?;
    let columns =
        if request.rows.is_some_and(Format::is_data) { &all_columns } else { &few_columns };
    let mut printed =
        request.rows.map(|format| RowWriter::new(&mut out, format, columns)).transpose()?;

    let mut take = |connection: Connection, file: &str| {
        tally.add(&connection);
        if connection.kind.may_be_tls_13() {
            let row = rows::row(&connection, file, &catalogue);
            saved.write(&row).map_err(unsaved)?;
            pools.add(&connection)?;
            match (&mut printed, request.rows) {
                (Some(printed), Some(format)) if format.is_data() => printed.write(&row)?,
                (Some(printed), _) => {
                    printed.write(&rows::row_for_people(&connection, &catalogue))?
                }
                (None, _) => {}
            }
        }
        Ok::<_, Error>(())
    };
    let mut outcome = Ok(());
    let (totals, mut warnings) = read_all(request.inputs, |connection, file| {
        outcome = take(connection, file);
        if outcome.is_ok() && !observer.is_cancelled() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    let is_whole = outcome.is_ok() && !observer.is_cancelled();
    let has_rows = tally.kinds.keys().any(|kind| kind.may_be_tls_13());
    let printed = printed.filter(|_| has_rows || request.rows.is_some_and(Format::is_data));
    match outcome
        .and_then(|()| Ok(printed.map_or(Ok(()), RowWriter::finish)?))
        .and_then(|()| Ok(out.flush()?))
    {
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {}
        other => other?,
    }
    saved.finish().map_err(unsaved)?;
    file.commit()?;

    let mut results = pools.finish()?;
    warnings.extend(warnings::about_totals(&totals).chain(tally.warnings()));
    warnings.extend(
        (!is_whole).then(|| "reading stopped early, so these results cover only a part".into()),
    );
    warnings.extend(about_run(&results));
    let manifest = &mut results.manifest;
    manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    manifest.connections =
        tally.kinds.into_iter().map(|(kind, count)| (kind.name().into(), count)).collect();
    manifest.skipped_packets =
        totals.skipped.0.into_iter().map(|(reason, count)| (reason.to_string(), count)).collect();
    manifest.warnings = warnings;
    folder.save(&results)?;
    Ok(results)
}

/// Shows `visit` each connection and the name of the file that it began in, until it asks to stop.
/// Also gives the warnings about single files.
fn read_all(
    mut inputs: Vec<Input>,
    mut visit: impl FnMut(Connection, &str) -> ControlFlow<()>,
) -> Result<(Totals, Vec<String>), Error> {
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
