//! The command line: a file per command.

mod advise;
mod analyze;
mod call;
mod certs;
mod compare;
mod connect;
mod doctor;
mod explain;
mod export;
mod flags;
mod help;
mod list;
mod merge;
mod plot;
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

use std::ffi::OsString;

pub use call::Call;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use pqshake_model::{Error, Result, Tools};

use crate::{Console, Terminal};

const EXAMPLES: &str = "Examples:
  # What do post-quantum handshakes cost on everyday networks?
  pqshake run
  # Is my server ready, and what should I change?
  pqshake probe www.example.com
  pqshake advise www.example.com
  # The flags of one command
  pqshake run --help";

/// Tells what post-quantum TLS 1.3 costs: handshake latency, bytes and CPU
#[derive(Parser)]
#[command(name = "pqshake", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Probe(probe::Arguments),
    Advise(advise::Arguments),
    Study(study::Arguments),
    Plot(Box<plot::Arguments>),
    Report(report::Arguments),
    Explain(explain::Arguments),
    Compare(compare::Arguments),
    Export(export::Arguments),
    List(list::Arguments),
    Speed(speed::Arguments),
    Profile(profile::Arguments),
    Analyze(analyze::Arguments),
    Serve(serve::Arguments),
    Certs(certs::Arguments),
    Merge(merge::Arguments),
    Verify(verify::Arguments),
    Doctor(doctor::Arguments),
    Completions(shell::Completions),
    #[command(hide = true)]
    ManPages(shell::ManPages),
}

/// Does what the arguments ask, of which the first is the program's name. Gives the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>, tools: Tools) -> u8 {
    let terminal = Terminal::new(tools);
    let matches = command_line().get_matches_from(arguments);
    let cli = Cli::from_arg_matches(&matches)
        .unwrap_or_else(|error| error.format(&mut command_line()).exit());
    let Err(error) = execute(cli.command, &terminal) else { return 0 };
    terminal.error(&error.to_string());
    exit_status(&error)
}

pub fn exit_status(error: &Error) -> u8 {
    match error {
        Error::Failed(_) | Error::Output(_) => 1,
        Error::Input(_) => 2,
        Error::Missed(_) => 3,
        Error::Interrupted(_) => 130,
    }
}

fn command_line() -> clap::Command {
    help::arrange(Cli::command())
}

fn execute(command: Command, console: &dyn Console) -> Result<()> {
    match command {
        Command::Run(arguments) => run::execute(arguments, console),
        Command::Study(arguments) => study::execute(arguments, console),
        Command::Merge(arguments) => merge::execute(&arguments, console),
        Command::List(arguments) => list::execute(&arguments, console),
        Command::Speed(arguments) => speed::execute(arguments, console),
        Command::Probe(arguments) => probe::execute(&arguments, console),
        Command::Serve(arguments) => serve::execute(&arguments, console),
        Command::Certs(arguments) => certs::execute(&arguments, console),
        Command::Analyze(arguments) => analyze::execute(&arguments, console),
        Command::Profile(arguments) => profile::execute(arguments, console),
        Command::Report(arguments) => report::execute(&arguments, console),
        Command::Plot(arguments) => plot::execute(*arguments, console),
        Command::Explain(arguments) => explain::execute(&arguments, console),
        Command::Compare(arguments) => compare::execute(&arguments, console),
        Command::Advise(arguments) => advise::execute(&arguments, console),
        Command::Verify(arguments) => verify::execute(arguments, console),
        Command::Completions(arguments) => shell::print_completions(&arguments, command_line()),
        Command::ManPages(arguments) => shell::write_man_pages(&arguments, command_line()),
        Command::Doctor(arguments) => doctor::execute(&arguments, console),
        Command::Export(arguments) => export::execute(&arguments, console),
    }
}
