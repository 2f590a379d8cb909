use pqshake_model::Result;
use pqshake_plan::{KEYS, Key, Kind, Request};

use super::flags::{Flags, KeySet};
use super::run::run_request;
use crate::Console;

const EXAMPLES: &str = "Examples:
  pqshake profile --groups x25519,mlkem768 --sigs rsa:2048,mldsa44 --chain leaf";

/// Show where a handshake's CPU time and memory go, by step and by library
///
/// Client and server run over loopback. The results folder gets a flame graph for each. A flag
/// marked [axis] takes a list with commas, and each combination of the values is profiled.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(flatten)]
    flags: Flags<ProfileKeys>,
}

pub(super) fn execute(arguments: Arguments, console: &dyn Console) -> Result<()> {
    run_request(&Request::of_kind(Kind::Profile, arguments.flags.0)?, console)
}

struct ProfileKeys;

impl KeySet for ProfileKeys {
    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        let own = [
            "cert",
            "level",
            "provider",
            "schemes",
            "confidence",
            "out",
            "resume",
            "format",
            "columns",
        ];
        let axes = KEYS.iter().filter(|key| key.is_axis() && key.is_for(Kind::Profile));
        let duration = Key::named("duration")
            .map(|key| (key, "How long to run each combination. Half of that is timed, and half is sampled for the flame graphs [default: 2s]"));
        axes.chain(own.into_iter().filter_map(Key::named))
            .map(|key| (key, key.help))
            .chain(duration)
    }
}
