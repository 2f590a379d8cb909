//! Captures into rows and a results folder, in one pass.

mod pools;
mod rows;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use pqshake_algorithms::Catalogue;
use pqshake_capture::{Capture, Connection, Flaw, MOST_OPEN_FLOWS, Reading};
use pqshake_report::{Format, RowWriter, grouped, plural};
use pqshake_results::{FolderWriter, Results, ResultsError, RunStatus};

use crate::error::Error;
use crate::runner::{Interrupt, about_run};
use pools::Pools;

pub(crate) struct Request {
    pub(crate) inputs: Vec<Input>,
    /// How to print a row per connection, if at all.
    pub(crate) rows: Option<Format>,
    pub(crate) per_server: bool,
    pub(crate) confidence: f64,
}

/// A file that is known to be a capture.
pub(crate) struct Input {
    path: PathBuf,
    /// A pipe cannot be opened twice, and a thousand files cannot all stay open.
    opened: Option<Capture<'static>>,
}

impl Input {
    pub(crate) fn check(path: &Path) -> Result<Self, Error> {
        let capture = open(path)?;
        Ok(Self {
            path: path.into(),
            opened: Some(capture).filter(|_| path == "-" || !path.is_file()),
        })
    }
}

pub(crate) fn run(
    request: Request,
    folder: &FolderWriter,
    interrupt: &Interrupt,
) -> Result<Results, Error> {
    let (catalogue, mut counts, mut warnings) =
        (Catalogue::built_in(), BTreeMap::new(), Vec::new());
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

    let mut outcome = Ok(());
    for Input { path, opened } in request.inputs {
        let name = path.display().to_string();
        let mut take = |connection: Connection| {
            *counts.entry(connection.kind).or_default() += 1;
            if connection.kind.may_be_tls_13() {
                let row = rows::row(&connection, &name, &catalogue);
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
        if outcome.is_ok() && !interrupt.is_requested() {
            let reading = opened.map_or_else(|| open(&path), Ok)?.analyze(|connection| {
                outcome = take(connection);
                if outcome.is_ok() && !interrupt.is_requested() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            warnings.extend(about_reading(&reading).map(|warning| format!("{name}: {warning}")));
        }
    }
    let is_whole = outcome.is_ok() && !interrupt.is_requested();
    let has_rows = counts.keys().any(|kind| kind.may_be_tls_13());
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
    warnings.extend(
        (!is_whole).then(|| "reading stopped early, so these results cover only a part".into()),
    );
    warnings.extend(about_run(&results));
    let manifest = &mut results.manifest;
    manifest.status = if is_whole { RunStatus::Finished } else { RunStatus::Unfinished };
    manifest.connections =
        counts.into_iter().map(|(kind, count)| (kind.name().into(), count)).collect();
    manifest.warnings = warnings;
    folder.save(&results)?;
    Ok(results)
}

fn open(path: &Path) -> Result<Capture<'static>, Error> {
    let capture = match path == "-" {
        true => Capture::open(io::stdin()),
        false => File::open(path).map_err(Into::into).and_then(Capture::open),
    };
    capture.map_err(|problem| Error::at(&path.display().to_string(), problem))
}

fn about_reading(reading: &Reading) -> impl Iterator<Item = String> {
    let packets = plural(reading.packets, "packet");
    let links: Vec<String> = reading.unknown_links.iter().take(5).map(i32::to_string).collect();
    [
        reading.flaw.map(|flaw| match flaw {
            Flaw::CutOff => format!("it is cut off after {packets}, and only those are analysed"),
            Flaw::Damaged => format!("it is damaged after {packets}, and only those are analysed; `pcapfix` may recover more"),
        }),
        (reading.snapped > 0).then(|| {
            format!("its snap length cut {} short, which leaves their handshakes partial; capture with `-s 0`", plural(reading.snapped, "packet"))
        }),
        (!links.is_empty()).then(|| {
            format!("packets of link type {} were passed over; capture on an Ethernet, loopback or `any` interface", links.join(", "))
        }),
        (reading.crowded_out > 0).then(|| {
            format!(
                "{} were given up, since at most {} with 48 MiB of data can be open at once; filter the capture to TLS's ports",
                plural(reading.crowded_out, "connection"),
                grouped(MOST_OPEN_FLOWS as f64)
            )
        }),
    ]
    .into_iter()
    .flatten()
}
