use std::ops::ControlFlow;
use std::path::PathBuf;

use pqshake_model::{Error, Result};
use pqshake_report::{Format, RowWriter, write_table};
use pqshake_results::{Results, ResultsError, SampleReader, sample_columns, timing_columns};

use super::values::{FORMAT_HELP, parse_format};
use crate::terminal::{log, print, warn};

/// Print every sample of saved results, one to a row
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A results folder
    dir: PathBuf,
    /// The timings of primitives, from a run that also has handshakes
    #[arg(long)]
    speed: bool,
    #[arg(long, default_value = "csv", value_parser = parse_format, help = FORMAT_HELP)]
    format: Format,
}

pub(super) fn execute(arguments: &Arguments) -> Result<()> {
    let results = Results::open(&arguments.dir)?;
    let has_no_samples = results.cells.is_empty() && results.primitives.is_empty();
    if has_no_samples && !results.profiles.is_empty() && !arguments.speed {
        log("note: a profile keeps no samples, so these are its rows");
        warn(results.faults());
        return print(|out| Ok(write_table(out, arguments.format, &results.profile_table())?));
    }
    if arguments.speed && results.primitives.is_empty() {
        return Err(Error::at(
            "--speed",
            "this run timed no primitives; leave the flag out for its handshakes",
        ));
    }
    let wants_timings = arguments.speed || results.cells.is_empty();
    let files = || -> Box<dyn Iterator<Item = Result<SampleReader, ResultsError>>> {
        match wants_timings {
            true => Box::new(results.timed().map(|(planned, _)| results.timings(planned))),
            false => Box::new(results.finished().map(|(planned, _)| results.samples(planned))),
        }
    };
    // A damaged file should be found before half the rows are out.
    files().try_for_each(|file| file.map(drop))?;
    warn(results.faults());
    let columns = if wants_timings { timing_columns() } else { sample_columns() };
    print(|out| {
        let mut writer = RowWriter::new(out, arguments.format, &columns)?;
        for file in files() {
            let flow = file?.for_each_row(&columns, |row| {
                writer.write(row).map_or_else(ControlFlow::Break, ControlFlow::Continue)
            })?;
            if let ControlFlow::Break(error) = flow {
                return Err(error.into());
            }
        }
        Ok(writer.finish()?)
    })
}
