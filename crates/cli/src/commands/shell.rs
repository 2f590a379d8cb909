//! Completions and manual pages, both made from the command line's one definition.

use std::path::PathBuf;

use clap::Command;
use pqshake_model::{Error, Result};

use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  source <(pqshake completions bash)
  pqshake completions zsh > _pqshake";

/// Print a script with which your shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Completions {
    /// The shell that will read it
    shell: clap_complete::Shell,
}

/// Write a manual page for each command
#[derive(clap::Args)]
pub(super) struct ManPages {
    /// The folder to write them to
    dir: PathBuf,
}

pub(super) fn print_completions(arguments: &Completions, mut command: Command) -> Result<()> {
    // The library panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "pqshake", &mut script);
    print(|out| Ok(out.write_all(&script)?))
}

pub(super) fn write_man_pages(ManPages { dir }: &ManPages, command: Command) -> Result<()> {
    let written =
        std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(command, dir));
    written.map_err(|error| Error::at(&dir.display().to_string(), error))
}
