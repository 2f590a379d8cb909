use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use pqshake_model::{Error, Observer, Result};
use pqshake_plan::parse_confidence;
use pqshake_report::{Format, RowWriter, describe_connections, write_results, write_table};
use pqshake_results::RunStatus;
use pqshake_runner::new_folder;
use pqshake_survey::analyze::{self, Input, Request, Row};

use super::present::conclude;
use super::values::{FORMAT_HELP, parse_format};
use crate::terminal::{Terminal, log, print, warn};

const EXAMPLES: &str = "Examples:
  pqshake analyze traffic.pcapng
  pqshake analyze --summary monday.pcap.gz tuesday.pcap.gz
  pqshake analyze --adoption traffic.pcapng
  tcpdump -w - -c 100000 port 443 | pqshake analyze - --format csv";

/// Time the TLS 1.3 handshakes in packet captures, over TCP and QUIC, without keys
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
    #[arg(long, default_value = "table", value_parser = parse_format, help = FORMAT_HELP)]
    format: Format,
}

pub(super) fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { summary, adoption, per_server, confidence, format, .. } = *arguments;
    let inputs = arguments.files.iter().map(|path| Input::check(path)).collect::<Result<_, _>>()?;
    let (folder, observer) = (new_folder(arguments.out.as_deref())?, Terminal::with_signals()?);
    let request = Request { inputs, per_server, counts_adoption: adoption, confidence };
    let run = |visit: &mut dyn FnMut(Row) -> ControlFlow<()>| {
        analyze::run(request, &folder, &observer, visit)
    };
    let (results, adoption) = match summary || adoption {
        true => run(&mut |_| ControlFlow::Continue(()))?,
        false => print_rows(format, run)?,
    };
    if let Some(adoption) = adoption {
        print(|out| match format.is_data() {
            true => Ok(write_table(out, format, &adoption.table())?),
            false => Ok(adoption.section().write(out, format)?),
        })?;
    }

    let has_overview = summary && (format.is_data() || !results.cells.is_empty());
    if has_overview {
        print(|out| Ok(write_results(out, format, &results)?))?;
    }
    if !has_overview || format.is_data() {
        describe_connections(&results.manifest).into_iter().for_each(log);
    }
    warn(results.warnings());
    conclude(&results);
    match results.manifest.status {
        RunStatus::Unfinished if observer.is_cancelled() => {
            Err(Error::Interrupted("what was read is saved".into()))
        }
        _ => Ok(()),
    }
}

/// Prints each row as `analysis` finds it. A reader that leaves early stops the analysis.
fn print_rows<T>(
    format: Format,
    analysis: impl FnOnce(&mut dyn FnMut(Row) -> ControlFlow<()>) -> Result<T>,
) -> Result<T> {
    let columns = if format.is_data() { analyze::columns() } else { analyze::columns_for_people() };
    let mut out = BufWriter::new(io::stdout().lock());
    let mut writer = RowWriter::new(&mut out, format, &columns)?;
    let (mut written, mut has_rows) = (Ok(()), false);
    let results = analysis(&mut |row| {
        has_rows = true;
        written = writer.write(&if format.is_data() { row.values } else { row.for_people() });
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let finished =
        written.and_then(|()| if has_rows || format.is_data() { writer.finish() } else { Ok(()) });
    print(|_| Ok(finished.and_then(|()| out.flush())?))?;
    Ok(results)
}
