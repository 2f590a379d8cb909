use std::ops::ControlFlow;
use std::path::PathBuf;

use pqshake_model::{Error, Keyword, Result};
use pqshake_plan::COLUMNS_HELP;
use pqshake_report::{Format, RowWriter, Section};
use pqshake_results::{Results, ResultsError, SampleReader, sample_columns, timing_columns};

use crate::Console;
use crate::printer::{FORMAT_HELP, Printer};
use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  pqshake run --groups X25519MLKEM768 --rtt 50ms --loss 2% --out results
  pqshake export results > samples.csv
  pqshake export results --columns group,total_ms,server_bytes --format json";

/// Print every handshake of saved results, one to a row
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A results folder
    dir: PathBuf,
    /// Print the timings of key generation, signing and so on, from a run that has handshakes too
    #[arg(long)]
    speed: bool,
    #[arg(long, default_value = "csv", value_parser = Format::parse, help = FORMAT_HELP)]
    format: Format,
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help = COLUMNS_HELP)]
    columns: Vec<String>,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let results = Results::open(&arguments.dir)?;
    let printer = Printer::new(console, arguments.format, &arguments.columns);
    let has_no_samples = results.cells.is_empty() && results.primitives.is_empty();
    if has_no_samples && !results.profiles.is_empty() && !arguments.speed {
        console.log("note: a profile keeps no samples, so these are its rows");
        console.warn(results.faults());
        return printer.print(vec![Section::of(results.profile_table())]);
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
    console.warn(results.faults());
    let all = if wants_timings { timing_columns() } else { sample_columns() };
    let columns = Vec::from_iter(printer.positions(&all)?.into_iter().map(|at| all[at].clone()));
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
