//! The command line: a file per command.

mod advise;
mod analyze;
mod certs;
mod compare;
mod doctor;
mod explain;
mod export;
mod flags;
mod list;
mod merge;
mod present;
mod probe;
mod profile;
mod report;
mod run;
mod serve;
mod shell;
mod speed;
mod study;
mod values;
mod verify;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use pqshake_report::terminal_text;
use pqshake_results::Results;

use crate::error::Error;
pub(crate) use values::parse_host;
use values::{FORMAT_HELP, parse_format};

/// Tells what post-quantum TLS 1.3 costs: handshake latency, bytes and CPU
#[derive(Parser)]
#[command(name = "pqshake", version, max_term_width = 100, after_help = "Start with: pqshake run")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Advise(advise::Arguments),
    Study(study::Arguments),
    List(list::Arguments),
    Speed(speed::Arguments),
    Profile(profile::Arguments),
    Probe(probe::Arguments),
    Serve(serve::Arguments),
    Certs(certs::Arguments),
    Analyze(analyze::Arguments),
    Report(report::Arguments),
    Explain(explain::Arguments),
    Compare(compare::Arguments),
    Export(export::Arguments),
    Merge(merge::Arguments),
    Verify(verify::Arguments),
    Doctor(doctor::Arguments),
    Completions(shell::Completions),
    #[command(hide = true)]
    ManPages(shell::ManPages),
}

pub(crate) fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(arguments) => run::execute(arguments),
        Command::Study(arguments) => study::execute(arguments),
        Command::Merge(arguments) => merge::execute(&arguments),
        Command::List(arguments) => list::execute(&arguments),
        Command::Speed(arguments) => speed::execute(arguments),
        Command::Probe(arguments) => probe::execute(&arguments),
        Command::Serve(arguments) => serve::execute(&arguments),
        Command::Certs(arguments) => certs::execute(&arguments),
        Command::Analyze(arguments) => analyze::execute(&arguments),
        Command::Profile(arguments) => profile::execute(arguments),
        Command::Report(arguments) => report::execute(&arguments),
        Command::Explain(arguments) => explain::execute(&arguments),
        Command::Compare(arguments) => compare::execute(&arguments),
        Command::Advise(arguments) => advise::execute(arguments),
        Command::Verify(arguments) => verify::execute(arguments),
        Command::Completions(arguments) => shell::print_completions(&arguments),
        Command::ManPages(arguments) => shell::write_man_pages(&arguments),
        Command::Doctor(arguments) => doctor::execute(&arguments),
        Command::Export(arguments) => export::execute(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {error}"));
            ExitCode::from(error.exit_status())
        }
    }
}

/// Writes a line to standard error, which unlike `eprintln!` may be closed.
pub(crate) fn tell(line: impl std::fmt::Display) {
    // It may hold a file's name, or text from the wire.
    let _ = writeln!(io::stderr(), "{}", terminal_text(&line.to_string()));
}

fn tell_warnings(results: &Results) {
    results.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
}

/// Of what is missing from the folder, or damaged in it.
fn tell_faults(results: &Results) {
    results.faults().iter().for_each(|fault| tell(format_args!("warning: {fault}")));
}

/// Gives `content` standard output. A reader that leaves early, as `head` does, is no error.
pub(crate) fn print(
    content: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    match content(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
