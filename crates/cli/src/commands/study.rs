use std::ffi::OsString;
use std::path::Path;

use pqshake_model::{Error, Invalid, Result};
use pqshake_plan::{Request, Tables, read_text};
use pqshake_study::STUDIES;

use super::flags::Flags;
use super::run::{RunKeys, run_request, with_quick_warning, with_sbatch_options};
use crate::Console;
use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  pqshake study tzinos-2022 --quick
  # Live handshakes with a real nginx, in place of simulated ones
  pqshake study souvatzidaki-2025 --engine kernel --server nginx
  # Start a study of your own from a copy
  pqshake study standards --print-plan > mine.toml
  pqshake study mine.toml";

/// Rerun a paper's experiments, and compare its figures and conclusions with yours
///
/// A study is a plan file that also holds the paper's figures. It takes the flags of `run`, which
/// override the plan. A flag marked [axis] takes a list with commas. Each combination of the lists'
/// values is a cell, and gets one row of results.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A name from `pqshake list studies`, or an edited copy of its plan
    #[arg(value_name = "NAME|FILE")]
    study: String,
    /// Run every experiment with fewer samples, for a first look
    #[arg(long)]
    quick: bool,
    /// Print the plan, to edit, and run nothing
    #[arg(long)]
    print_plan: bool,
    #[command(flatten)]
    flags: Flags<RunKeys>,
    /// With --on slurm: options for sbatch
    #[arg(last = true, value_name = "OPTIONS")]
    sbatch: Vec<OsString>,
    #[arg(skip)]
    pub(super) tables: Tables,
}

pub(super) fn execute(
    Arguments { study, quick, print_plan, flags, sbatch, tables }: Arguments,
    console: &dyn Console,
) -> Result<()> {
    let names = STUDIES.iter().map(|(name, _)| *name);
    let is_file = Path::new(&study).exists() || study.contains(['.', '/']);
    let text = match STUDIES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&study)) {
        Some((_, text)) => text.to_string(),
        None if is_file => read_text(Path::new(&study))?,
        None => return Err(Error::Input(Invalid::unknown("study", &study, names).0)),
    };
    let idle = flags.0.entries().find(|(key, _)| print_plan && !key.shapes_results());
    if let Some((key, _)) = idle {
        return Err(flags.0.error(key.name, "--print-plan runs nothing; drop one of them"));
    }
    let is_as_written = !quick && !flags.0.shapes_results();
    let request =
        with_sbatch_options(Request::of_study(&study, &text, quick, &tables, flags.0)?, sbatch)?;
    if print_plan {
        return print(|out| {
            Ok(out.write_all(if is_as_written { &text } else { &request.plan_text }.as_bytes())?)
        });
    }
    run_request(&with_quick_warning(request), console)
}
