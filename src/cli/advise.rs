use std::path::PathBuf;

use pqshake_advise::{Budget, Question, audience};
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Cell, Chain, Error, Metric, Observer, Percent, Result, shell_word};
use pqshake_plan::{Definitions, Key, Layer, Request};
use pqshake_report::{Format, write_table};
use pqshake_survey::probe::{self, Target, Workload};

use super::connect::ConnectFlags;
use super::flags::{Flags, KeySet};
use super::values::select;
use crate::terminal::{Terminal, log, print, warn};

const NETWORK_KEYS: [&str; 4] = ["network", "rtt", "loss", "rate"];
/// These flags are passed unchanged to the matching `run`.
const PASSED_KEYS: [&str; 10] = [
    "cert",
    "scts",
    "ocsp",
    "hello",
    "response",
    "mtu",
    "tcp",
    "client-cpu-scale",
    "server-cpu-scale",
    "seed",
];
const EXAMPLES: &str = "Examples:
  pqshake advise
  pqshake advise --cert fullchain.pem --network 3g --level 3 --resumed 40%
  pqshake advise www.example.com --audience users.csv --budget 'p95<=300ms'";

/// Tell what going post-quantum costs your service, and what to change
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Take the chain from this server, instead of from --cert
    #[arg(value_name = "HOST:PORT", conflicts_with = "cert")]
    target: Option<Target>,
    /// The NIST security level that is required
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u8).range(1..=5))]
    level: u8,
    /// The share of connections that resume
    #[arg(long, value_name = "PERCENT", default_value = "0%")]
    resumed: Percent,
    /// Your users' networks, as CSV with the columns name, rtt, loss, rate and share
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = NETWORK_KEYS)]
    audience: Option<PathBuf>,
    /// Mark each option against a limit such as 'p95<=300ms', and exit 3 if no post-quantum one meets it
    #[arg(long)]
    budget: Option<Budget>,
    #[command(flatten)]
    connect: ConnectFlags,
    #[command(flatten)]
    flags: Flags<AdviseKeys>,
}

pub(super) fn execute(arguments: Arguments) -> Result<()> {
    let (mut layer, observer) = (arguments.flags.0, Terminal::with_signals()?);
    let audience = arguments.audience.as_deref().map(audience::read).transpose()?;
    if audience.is_none() && NETWORK_KEYS.iter().all(|key| layer.text(key).is_none()) {
        layer.give("network", "lte");
    }
    layer.give("hello", &layer.text("hello").unwrap_or("browser".into()));
    layer.give("groups", "x25519");
    let quoted = |key: &&str| Some(format!(" --{key} {}", shell_word(layer.text(key)?)));
    let mut run_flags: String =
        NETWORK_KEYS.iter().chain(&PASSED_KEYS).filter_map(quoted).collect();
    if let Some(target) = &arguments.target {
        // The flags are checked before there is any traffic.
        Request::new(None, layer.clone())?;
        take_from_server(target, &arguments.connect, &mut layer, &observer)?;
        run_flags += " --cert CHAIN.pem";
    }
    let Request { plan, definitions, seed, format, mut warnings, .. } = Request::new(None, layer)?;
    let today = plan.cells[0].cell.clone();
    if plan.cells.iter().any(|planned| {
        Cell { network: today.network.clone(), ..planned.cell.clone() } != today
            || planned.cell.network.mtu != today.network.mtu
    }) {
        return Err(Error::Input(
            "advise blends several networks, but takes one value for everything else".into(),
        ));
    }
    if let Chain::Levels(_) = today.tls.chain {
        return Err(Error::at("--chain", "give leaf or web, or your own chain with --cert"));
    }
    let share = 1.0 / plan.cells.len() as f64;
    let equal = || plan.cells.iter().map(|planned| (planned.cell.network.clone(), share)).collect();
    warnings.extend(audience.iter().flat_map(|audience| audience.warnings.clone()));
    let mut networks: Vec<_> = audience.map_or_else(equal, |audience| audience.networks);
    networks.iter_mut().for_each(|(network, _)| network.mtu = today.network.mtu);
    let Arguments { level, budget, resumed, .. } = arguments;
    let (resumed, metric) = (resumed.fraction(), plan.experiments[0].metric);
    let question =
        Question { today, networks, definitions, level, resumed, budget, metric, seed, run_flags };
    let advice = pqshake_advise::advise(&question, &observer)?;

    print(|out| {
        if format.is_data() {
            return Ok(write_table(out, format, &advice.table())?);
        }
        advice.section().write(out, format)?;
        let indent = match format {
            Format::Markdown => "    ",
            Format::Latex => "% ",
            _ => "",
        };
        writeln!(out)?;
        Ok(advice.configuration().iter().try_for_each(|line| writeln!(out, "{indent}{line}"))?)
    })?;
    warn(&warnings);
    match budget.filter(|_| advice.misses_budget()) {
        Some(budget) => Err(Error::Missed(format!("no post-quantum option meets {budget}"))),
        None => Ok(()),
    }
}

fn take_from_server(
    target: &Target,
    connect: &ConnectFlags,
    layer: &mut Layer,
    observer: &dyn Observer,
) -> Result<()> {
    const HYBRID: &str = "X25519MLKEM768";
    let catalogue = Catalogue::built_in();
    let request = probe::Request {
        groups: select(
            &catalogue,
            Role::Group,
            &["x25519", "secp256r1", HYBRID].map(String::from),
        )?,
        control: None,
        sigs: Vec::new(),
        connect: connect.resolve(None)?,
        workload: Workload::Samples(0),
        metric: Metric::Total,
        confidence: 0.95,
        jobs: 1,
        catalogue: &catalogue,
    };
    let profile = probe::profile(&request, &connect.complete(target), observer)?;
    let (chain, groups) = (profile.chain, vec![profile.group]);
    if groups.iter().any(|group| group == HYBRID) {
        log(format_args!(
            "note: {target} already takes {HYBRID}; `today` is what its other clients get"
        ));
    }
    layer.give(
        "groups",
        groups.iter().find(|group| *group != HYBRID).map_or("x25519", String::as_str),
    );
    if let Some(own) =
        Definitions::with_certificates(catalogue.clone(), &chain, &target.to_string())?.own
    {
        let unused = (own.sent().len() < chain.len()).then(|| format!("{target} sends certificates that clients do not need, such as its root; they are left out here"));
        warn(&unused);
        layer.give("cert", &own.pem());
    }
    Ok(())
}

struct AdviseKeys;

impl KeySet for AdviseKeys {
    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        let own = [
            ("cert", "Your own chain, in PEM, DER or PKCS#7; no private key is needed"),
            (
                "network",
                "Presets, which share the users equally; see `pqshake list networks` [default: lte]",
            ),
            ("chain", "Without a chain of your own: leaf or web [default: web]"),
            ("hello", "minimal or browser [default: browser]"),
            (
                "format",
                "table, markdown or latex: the advice. csv or json: a row for each option and remedy [default: table]",
            ),
        ];
        let shared = NETWORK_KEYS
            .into_iter()
            .chain(PASSED_KEYS)
            .chain(["initcwnd"])
            .filter(move |name| own.iter().all(|(other, _)| other != name));
        let own = own.into_iter().filter_map(|(name, help)| Some((Key::named(name)?, help)));
        own.chain(shared.filter_map(Key::named).map(|key| (key, key.help)))
    }
}
