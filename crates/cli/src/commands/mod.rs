//! The command line: a file per command.

mod advise;
mod analyze;
mod certs;
mod compare;
mod connect;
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

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use pqshake_model::Error;

use crate::terminal::log;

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

pub fn main() -> ExitCode {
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
        Command::Advise(arguments) => advise::execute(&arguments),
        Command::Verify(arguments) => verify::execute(arguments),
        Command::Completions(arguments) => shell::print_completions(&arguments, Cli::command()),
        Command::ManPages(arguments) => shell::write_man_pages(&arguments, Cli::command()),
        Command::Doctor(arguments) => doctor::execute(&arguments),
        Command::Export(arguments) => export::execute(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(format_args!("error: {error}"));
            ExitCode::from(match error {
                Error::Failed(_) | Error::Output(_) => 1,
                Error::Input(_) => 2,
                Error::Missed(_) => 3,
                Error::Interrupted(_) => 130,
            })
        }
    }
}
