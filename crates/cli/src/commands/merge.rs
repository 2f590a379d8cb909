use std::path::PathBuf;

use pqshake_model::{Error, Result};
use pqshake_results::Shards;

use super::present::present;
use crate::Console;
use crate::printer::OutputFlags;

const EXAMPLES: &str = "Examples:
  pqshake run --sigs ecdsa-p256,mldsa44 --network lte,5g --record-only --out recorded
  pqshake run --replay recorded --shard 1/2 --out shard-1
  pqshake run --replay recorded --shard 2/2 --out shard-2
  pqshake merge shard-1 shard-2 --out whole";

/// Join the parts of a run that was split among machines
///
/// Each part is a shard, made by `pqshake run --shard`. All must be of the same run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Every shard's folder, in any order; they are left as they are
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// Where the results go [default: a new folder under pqshake-results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let shards =
        Shards::open(&arguments.shards).map_err(|error| Error::Input(error.to_string()))?;
    let folder = pqshake_runner::new_folder(arguments.out.as_deref())?;
    present(&pqshake_runner::merge(&shards, &folder)?, &arguments.output.printer(console))
}
