use pqshake_model::Result;
use pqshake_plan::{Key, Kind, Request};

use super::flags::{Flags, KeySet};
use super::run::run_request;
use crate::Console;

const EXAMPLES: &str = "Examples:
  pqshake speed --groups x25519,mlkem768 --sigs ecdsa-p256,mldsa44
  # Two implementations of one algorithm
  pqshake speed --groups mlkem768,mlkem768@liboqs";

/// Time key generation, encapsulation, signing and verification, without TLS
///
/// With no algorithms named, it times all of them, which takes some minutes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(flatten)]
    flags: Flags<SpeedKeys>,
}

pub(super) fn execute(arguments: Arguments, console: &dyn Console) -> Result<()> {
    run_request(&Request::of_kind(Kind::Speed, arguments.flags.0)?, console)
}

struct SpeedKeys;

impl KeySet for SpeedKeys {
    const HAS_AXES: bool = false;

    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        let own_help = [
            ("groups", "Key exchanges, or sets such as all and level3+; see `pqshake list kems`"),
            ("sigs", "Signatures, or sets; see `pqshake list sigs`"),
            (
                "samples",
                "Samples per operation [default: what fits a tenth of a second, from 3 to 2000]",
            ),
            ("level", "Keep only algorithms at this security level; 1 includes 2"),
        ];
        let shared =
            ["stack", "provider", "schemes", "confidence", "out", "resume", "format", "columns"]
                .into_iter()
                .filter_map(Key::named);
        let own = own_help.into_iter().filter_map(|(name, help)| Some((Key::named(name)?, help)));
        own.chain(shared.map(|key| (key, key.help)))
    }
}
