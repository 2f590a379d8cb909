use pqshake_model::{Error, Result};
use pqshake_plan::{KEYS, Key, Request};
use pqshake_report::{Format, plural};
use pqshake_verify::Effort;

use super::flags::{Flags, KeySet};
use crate::Console;
use crate::printer::Printer;
use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  pqshake verify --quick
  # Only the case that you care about
  pqshake verify --groups X25519MLKEM768 --sigs mldsa44 --rtt 40ms --loss 2%";

/// Check the simulator against this machine's real Linux TCP
///
/// Each cell, a combination of algorithms and network, is both simulated and run live: with no
/// loss, with every single packet and some pairs lost, and with random loss. It exits with status 3
/// if the two differ by more than the tolerance.
///
/// A flag marked [axis] takes a list with commas. With no axis, it covers a server's reply from one
/// segment to 100 kB, short and long round trips, slow, uneven and recorded links, offloads, IPv6,
/// BBR, every --flush policy, and QUIC.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Check fewer cells, with fewer samples
    #[arg(long)]
    quick: bool,
    /// Pairs of lost packets to try in each cell [default: 30]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=100_000))]
    pairs: Option<u64>,
    /// Print the simulated and the live packets for each case in which they differ
    #[arg(long)]
    timelines: bool,
    #[command(flatten)]
    flags: Flags<VerifyKeys>,
}

pub(super) fn execute(arguments: Arguments, console: &dyn Console) -> Result<()> {
    let usual = if arguments.quick { Effort::QUICK } else { Effort::FULL };
    let request = Request::with_default_plan(
        usual.plan,
        pqshake_verify::built_in_traces(),
        arguments.flags.0,
    )?;
    let effort = Effort { pairs: arguments.pairs.unwrap_or(usual.pairs), ..usual };
    console.catch_signals()?;
    let verdict = pqshake_verify::run(&request, effort, console.tools(), console)?;
    Printer::of_request(console, &request).keeping_work().print_either(
        || verdict.section(Format::Csv).table,
        || vec![verdict.section(request.format)],
    )?;
    if arguments.timelines && request.format == Format::Table {
        print(|out| Ok(verdict.write_disagreements(out)?))?;
    }
    match verdict.failures() {
        0 => Ok(()),
        failed => Err(Error::Missed(format!(
            "sim and kernel differ past the tolerance in {}",
            plural(failed, "check")
        ))),
    }
}

struct VerifyKeys;

impl KeySet for VerifyKeys {
    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        KEYS.iter().filter_map(|key| match key.name {
            "engine" | "wifi" | "distance" | "quic" | "datagram" | "initial-rtt"
            | "amplification" | "client-device" | "server-device" => None,
            "loss" => Some((key, "Rates of random loss to try [default: 1%,5%,10%]")),
            "samples" => {
                Some((key, "Live handshakes per cell and rate of random loss [default: 500]"))
            }
            "tcp" | "nagle" | "cert" | "key" | "server-config" | "client-config" | "seed"
            | "provider" | "schemes" | "format" | "columns" => Some((key, key.help)),
            _ => key.is_axis().then_some((key, key.help)),
        })
    }
}
