use std::path::PathBuf;

use pqshake_report::{plural, write_results};
use pqshake_results::RunStatus;

use super::flags::{Flags, KeySet};
use super::report::conclude;
use super::{print, tell, tell_warnings};
use crate::error::Error;
use crate::plan::{KEYS, Key, Request};
use crate::runner::{self, Interrupt};

const EXAMPLES: &str = "Examples:
  pqshake run
  pqshake run --groups x25519,X25519MLKEM768 --sigs ecdsa-p256,mldsa44 --rtt 50ms --loss 0,1%,5%
  pqshake run --sigs mldsa65 --network lte --initcwnd 10,20 --format csv";

/// Run handshakes for every combination of algorithms and networks
///
/// With no arguments, compares classical, hybrid and post-quantum handshakes on everyday networks.
/// Once an axis is named, the run has exactly the cells named, and an unnamed network is ideal.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A plan file, whose keys are the flags' names; flags override it
    #[arg(value_name = "PLAN.toml")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<RunKeys>,
}

pub(super) fn execute(arguments: Arguments) -> Result<(), Error> {
    carry_out(&Request::new(arguments.plan.as_deref(), arguments.flags.0)?)
}

/// Runs the request, prints its results, and tells of all that went amiss.
pub(super) fn carry_out(request: &Request) -> Result<(), Error> {
    let results = runner::run(request, &Interrupt::on_signals()?)?;
    let manifest = &results.manifest;
    let is_whole = manifest.status == RunStatus::Finished;
    if is_whole {
        print(|out| Ok(write_results(out, request.format, &results)?))?;
    }
    tell_warnings(&results);
    for error in runner::describe_errors(manifest) {
        tell(format_args!("error: {error}"));
    }
    let folder = results.folder.display();
    if !is_whole {
        let (done, all) = results.completion();
        return Err(Error::Interrupted(format!(
            "{done} of {all} cells are saved. Finish with: pqshake run --resume --out {folder}"
        )));
    }
    let kinds = [
        ("run", results.cells.len()),
        ("speed", results.primitives.len()),
        ("profile", results.profiles.len()),
    ];
    for (kind, _) in
        kinds.iter().filter(|(_, count)| *count > 0 && request.format.is_data()).skip(1)
    {
        tell(format_args!(
            "The {kind} experiments have other columns, and are in {folder}/{kind}.csv"
        ));
    }
    conclude(&results);
    match manifest.failures() as u64 {
        0 => Ok(()),
        failed => Err(Error::Failed(format!("{} could not run", plural(failed, "cell")))),
    }
}

pub(super) struct RunKeys;

impl KeySet for RunKeys {
    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        KEYS.iter().map(|key| (key, key.help))
    }
}
