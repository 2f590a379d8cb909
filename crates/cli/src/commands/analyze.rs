use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use pqshake_model::{Error, Result};
use pqshake_plan::parse_confidence;
use pqshake_report::{Format, RowWriter, describe_connections};
use pqshake_results::{RunStatus, Value};
use pqshake_runner::new_folder;
use pqshake_survey::analyze::{self, Input, Request, Row};

use super::present::conclude;
use crate::Console;
use crate::printer::OutputFlags;
use crate::printer::Printer;
use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  pqshake analyze traffic.pcapng
  pqshake analyze --summary monday.pcap.gz
  # How many connections offer a post-quantum group, and how many get one?
  pqshake analyze --adoption traffic.pcapng
  tcpdump -w - -c 100000 port 443 | pqshake analyze - --format csv";

/// Time the TLS 1.3 handshakes in packet captures
///
/// It reads TCP and QUIC, and needs no keys.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// pcap or pcapng, gzipped or not; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print a row per transport, group and kind of handshake, instead of one per connection
    #[arg(long)]
    summary: bool,
    /// Print a row per server and name, with the shares of its connections that offered and negotiated a post-quantum group
    #[arg(long, conflicts_with = "summary")]
    adoption: bool,
    /// Keep each server's handshakes apart in the summary
    #[arg(long)]
    per_server: bool,
    /// Confidence level of the intervals
    #[arg(long, value_name = "PERCENT", default_value = "95%", value_parser = parse_confidence)]
    confidence: f64,
    /// Where results go [default: a new folder under pqshake-results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let Arguments { summary, adoption, per_server, confidence, .. } = *arguments;
    let inputs = arguments.files.iter().map(|path| Input::check(path)).collect::<Result<_, _>>()?;
    let printer = arguments.output.printer(console);
    let format = printer.format;
    let shown = (!summary && !adoption).then(|| ShownColumns::of(&printer)).transpose()?;
    let folder = new_folder(arguments.out.as_deref())?;
    console.catch_signals()?;
    let request = Request { inputs, per_server, counts_adoption: adoption, confidence };
    let run = |visit: &mut dyn FnMut(Row) -> ControlFlow<()>| {
        analyze::run(request, &folder, console, visit)
    };
    let (results, adoption) = match shown {
        None => run(&mut |_| ControlFlow::Continue(()))?,
        Some(shown) => print_rows(format, &shown, run)?,
    };
    console.saved(&results);

    let has_overview = summary && (format.is_data() || !results.cells.is_empty());
    let printed = match adoption {
        Some(adoption) => printer.print_either(|| adoption.table(), || vec![adoption.section()]),
        None if has_overview => printer.print_summary(&results),
        None => Ok(()),
    };
    if !has_overview || format.is_data() {
        describe_connections(&results.manifest).into_iter().for_each(|line| console.log(line));
    }
    console.warn(results.warnings());
    conclude(&results, console);
    match results.manifest.status {
        RunStatus::Unfinished if console.is_cancelled() => {
            Err(Error::Interrupted("what was read is saved".into()))
        }
        _ => printed,
    }
}

struct ShownColumns {
    names: Vec<String>,
    /// Among the columns for people, if the format has them, followed by those for programs.
    /// `None` if none were chosen.
    positions: Option<Vec<usize>>,
}

impl ShownColumns {
    fn of(printer: &Printer) -> Result<Self> {
        let is_data = printer.format.is_data();
        let usual = if is_data { analyze::columns() } else { analyze::columns_for_people() };
        if printer.columns.is_empty() {
            return Ok(Self { names: usual, positions: None });
        }
        let all = if is_data { usual } else { [usual, analyze::columns()].concat() };
        let positions = printer.positions(&all)?;
        Ok(Self { names: pick(&all, &positions), positions: Some(positions) })
    }

    fn values(&self, row: Row, format: Format) -> Vec<Value> {
        match (&self.positions, format.is_data()) {
            (None, true) => row.values,
            (None, false) => row.for_people(),
            (Some(positions), true) => pick(&row.values, positions),
            (Some(positions), false) => pick(&[row.for_people(), row.values].concat(), positions),
        }
    }
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|at| items[*at].clone()).collect()
}

/// Prints each row as `analysis` finds it. A reader that leaves early stops the analysis.
fn print_rows<T>(
    format: Format,
    shown: &ShownColumns,
    analysis: impl FnOnce(&mut dyn FnMut(Row) -> ControlFlow<()>) -> Result<T>,
) -> Result<T> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut writer = RowWriter::new(&mut out, format, &shown.names)?;
    let (mut written, mut has_rows) = (Ok(()), false);
    let results = analysis(&mut |row| {
        has_rows = true;
        written = writer.write(&shown.values(row, format));
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let finished =
        written.and_then(|()| if has_rows || format.is_data() { writer.finish() } else { Ok(()) });
    print(|_| Ok(finished.and_then(|()| out.flush())?))?;
    Ok(results)
}
