use std::path::PathBuf;

use pqshake_advise::audience::{self, Audience};
use pqshake_advise::{Budget, Countries, Pki, QUIC_KEYS, Question};
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{
    Axis, Cell, Chain, Error, Keyword, Metric, Part, Percent, Result, TransportKind, shell_word,
};
use pqshake_plan::{Definitions, Key, Layer, Request};
use pqshake_report::{Destination, PAGE};
use pqshake_results::HostProfile;
use pqshake_runner::new_folder;
use pqshake_survey::probe::{self, Target, Workload};

use super::connect::{ConnectFlags, warn_of_blocking};
use super::flags::{Flags, KeySet};
use super::values::select;
use crate::Console;
use crate::printer::Printer;
use crate::terminal::print;

const MAX_SIGS: usize = 12;
const NETWORK_KEYS: [&str; 6] = ["network", "rtt", "loss", "rate", "down-rate", "up-rate"];
/// These flags are passed unchanged to the matching `run`.
const PASSED_KEYS: [&str; 14] = [
    "cert",
    "key",
    "server",
    "server-command",
    "server-config",
    "hello",
    "response",
    "ip",
    "mtu",
    "tcp",
    "cc",
    "client-cpu-scale",
    "server-cpu-scale",
    "seed",
];

const EXAMPLES: &str = "Examples:
  pqshake advise www.example.com
  # From a chain on disk, for users of whom 40% resume a session
  pqshake advise --cert fullchain.pem --network 3g --resumed 40%
  # Exit with status 3 unless a post-quantum option adds at most 10% to the 95th percentile
  pqshake advise --countries IN:60%,BR:40% --budget 'p95<=+10%' --out advice";

/// Recommend one change for your service, with its cost and the alternatives
///
/// It starts from a live server, from your certificate chain, or else from a typical chain. It
/// simulates each option on your users' networks, and prints the lines for nginx, Apache and HAProxy.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A live server, whose groups and certificate chain are the starting point
    #[arg(value_name = "HOST:PORT", conflicts_with = "cert")]
    target: Option<Target>,
    /// The NIST security level that you need, from 1 to 5
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u8).range(1..=5))]
    level: u8,
    /// The signatures to consider for certificates [default: the smallest ML-DSA, Falcon and SLH-DSA at --level]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    sigs: Vec<String>,
    /// public, or private if you run the CA and the clients, so that ML-DSA certificates can be recommended
    #[arg(long, value_name = "KIND", default_value = "public", value_parser = Pki::parse)]
    pki: Pki,
    /// The share of connections that resume a session
    #[arg(long, value_name = "PERCENT", default_value = "0%")]
    resumed: Percent,
    /// The share of clients that are up to date, and so can take the smaller kind of Merkle Tree Certificate (mtc-landmark)
    #[arg(long, value_name = "PERCENT", default_value = "100%")]
    landmarks: Percent,
    /// Your users' networks, as CSV with the columns name, rtt, loss, rate and share
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = NETWORK_KEYS)]
    audience: Option<PathBuf>,
    /// Your users' countries, such as IN:60%,BR:40%, with networks from Measurement Lab's tests
    #[arg(long, value_name = "SHARES", conflicts_with_all = NETWORK_KEYS, conflicts_with = "audience")]
    countries: Option<Countries>,
    /// A limit on handshake time, such as 'p95<=300ms', or on what is added to today's, as in 'p95<=+50ms' or 'p95<=+10%'. Exit with status 3 if no post-quantum option meets it
    #[arg(long)]
    budget: Option<Budget>,
    /// Let only this option decide the exit status, such as 'mldsa44 certificates'
    #[arg(long, value_name = "OPTION", requires = "budget")]
    only: Option<String>,
    /// Save the results and an HTML report in this new folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    connect: ConnectFlags,
    #[command(flatten)]
    flags: Flags<AdviseKeys>,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    console.catch_signals()?;
    // The flags are checked before there is any traffic.
    let audience = arguments.audience.as_deref().map(audience::read).transpose()?;
    let (mut question, printer) = question(arguments, audience.as_ref(), None, console)?;
    let only = arguments.only.as_deref().map(|name| question.find_option(name)).transpose();
    let only = only.map_err(|problem| Error::at("--only", problem))?;
    let saves = arguments.out.is_some() || console.is_program();
    let folder = saves.then(|| new_folder(arguments.out.as_deref())).transpose()?;
    if let Some(target) = &arguments.target {
        let host = examine(
            &arguments.connect.complete(target),
            question.service.tls.transport,
            &arguments.connect,
            console,
        )?;
        question = self::question(arguments, audience.as_ref(), Some(host), console)?.0;
    }
    let advice = pqshake_advise::advise(&question, console.tools(), console)?;

    let brief = advice.brief();
    let printed = printer.print_either(|| advice.table(), || brief.sections());
    if printer.format.is_data() {
        console.warn(advice.host_warnings());
    } else {
        print(|out| Ok(brief.write_configuration(out, printer.format)?))?;
    }
    console.warn(&question.warnings);
    if let Some(folder) = folder {
        let results = advice.save(&folder, console)?;
        console.saved(&results);
        if console.is_cancelled() {
            return Err(Error::Interrupted(
                "the advice is saved, but not all of its samples".into(),
            ));
        }
        brief.report(&results).save(
            &results,
            &Destination { page: results.folder.join(PAGE), has_attachments: false },
        )?;
        console.log(format_args!(
            "Results are in {}, with {PAGE} and advice.csv",
            results.folder.display()
        ));
    }
    match (arguments.budget.filter(|_| advice.misses_budget(only.as_deref())), only) {
        (Some(budget), Some(only)) => {
            Err(Error::Missed(format!("{only:?} does not meet {budget}")))
        }
        (Some(budget), None) => {
            Err(Error::Missed(format!("no post-quantum option meets {budget}")))
        }
        (None, _) => printed,
    }
}

fn question<'a>(
    arguments: &Arguments,
    audience: Option<&Audience>,
    host: Option<HostProfile>,
    console: &'a dyn Console,
) -> Result<(Question, Printer<'a>)> {
    let (layer, run_flags, host_warnings) = layer(arguments, host.as_ref())?;
    let request = Request::new(None, layer)?;
    let printer = Printer::of_request(console, &request).keeping_work();
    let Request { plan, definitions, seed, mut warnings, .. } = request;
    warnings.extend(host_warnings);
    let service = plan.cells[0].cell.clone();
    service.check_peers().map_err(|problem| Error::Input(problem.0))?;
    let (ip, mtu) = (service.network.ip, service.network.mtu);
    let differs = |axis: &&Axis<Cell>| {
        (axis.flag.part != Part::Network || ["ip", "mtu"].contains(&axis.flag.name))
            && plan.cells.iter().any(|planned| axis.text(&planned.cell) != axis.text(&service))
    };
    if plan.cells.iter().any(|planned| {
        Cell { network: service.network.clone(), ..planned.cell.clone() } != service
            || (planned.cell.network.ip, planned.cell.network.mtu) != (ip, mtu)
    }) {
        let flag = Cell::axes()
            .iter()
            .find(differs)
            .map(|axis| format!("; give --{} one value", axis.flag.name));
        return Err(Error::Input(format!(
            "advise blends several networks, but takes one value for everything else{}",
            flag.unwrap_or_default()
        )));
    }
    if !matches!(service.tls.chain, Chain::Leaf | Chain::Web | Chain::Own) {
        let problem = "give today's: leaf or web, or your own chain with --cert; the other kinds are priced anyway";
        return Err(Error::at("--chain", problem));
    }
    let sigs = select(&definitions.catalogue, Role::Sig, &arguments.sigs)?;
    if sigs.len() > MAX_SIGS {
        let problem = format!(
            "it names {} signatures; give at most {MAX_SIGS}, or compare more with `pqshake run`",
            sigs.len()
        );
        return Err(Error::at("--sigs", problem));
    }

    let Arguments { level, budget, resumed, landmarks, pki, ref countries, .. } = *arguments;
    let mut networks = match (audience, countries) {
        (Some(audience), _) => {
            warnings.extend(audience.warnings.clone());
            audience.networks.clone()
        }
        (_, Some(countries)) => {
            budget
                .map_or(Ok(()), |budget| countries.check(budget))
                .map_err(|why| Error::at("--budget", why))?;
            warnings.extend(countries.warnings());
            countries.networks()
        }
        _ => {
            let share = 1.0 / plan.cells.len() as f64;
            plan.cells.iter().map(|planned| (planned.cell.network.clone(), share)).collect()
        }
    };
    networks.iter_mut().for_each(|(network, _)| (network.ip, network.mtu) = (ip, mtu));
    let question = Question {
        service,
        host,
        networks,
        countries: countries.clone(),
        level,
        sigs: sigs.iter().map(|sig| sig.name.clone()).collect(),
        definitions,
        pki,
        resumed: resumed.fraction(),
        landmarks: landmarks.fraction(),
        budget,
        metric: plan.experiments[0].metric,
        seed,
        run_flags,
        warnings,
    };
    Ok((question, printer))
}

/// The flags as a plan, with the host's chain; the same as flags of `run`; and warnings about that chain.
fn layer(
    arguments: &Arguments,
    host: Option<&HostProfile>,
) -> Result<(Layer, String, Vec<String>)> {
    let mut layer = arguments.flags.0.clone();
    let has_audience = arguments.audience.is_some() || arguments.countries.is_some();
    if !has_audience && NETWORK_KEYS.iter().all(|key| layer.text(key).is_none()) {
        layer.give("network", "lte");
    }
    layer.give("hello", &layer.text("hello").unwrap_or("browser".into()));
    layer.give("groups", "x25519");
    if host.is_some_and(|host| host.has_staple) && layer.text("ocsp").is_none() {
        layer.give("ocsp", "on");
    }
    let quoted = |key: &&str| Some(format!(" --{key} {}", shell_word(layer.text(key)?)));
    let run_flags: String = NETWORK_KEYS.iter().chain(&PASSED_KEYS).filter_map(quoted).collect();
    let Some(HostProfile { server, chain, .. }) = host else {
        return Ok((layer, run_flags, Vec::new()));
    };
    let own = Definitions::with_certificates(Catalogue::built_in(), chain, server)?.own;
    let unused = own.as_ref().filter(|own| own.sent().len() < chain.len()).map(|_| {
        format!("{server} sends certificates that clients do not need; they are left out of these figures")
    });
    layer.give("cert", &own.map(|own| own.pem()).unwrap_or_default());
    Ok((layer, run_flags + " --cert CHAIN.pem", Vec::from_iter(unused)))
}

fn examine(
    target: &Target,
    transport: TransportKind,
    connect: &ConnectFlags,
    console: &dyn Console,
) -> Result<HostProfile> {
    let request = probe::Request {
        groups: Vec::new(),
        control: None,
        sigs: Vec::new(),
        transports: vec![transport],
        connect: connect.resolve(None)?,
        workload: Workload::Samples(0),
        metric: Metric::Total,
        confidence: 0.95,
        jobs: 1,
        catalogue: &Catalogue::built_in(),
    };
    probe::check(&request, console)?;
    warn_of_blocking(std::slice::from_ref(target), console);
    probe::profile(&request, target, console)
}

struct AdviseKeys;

impl KeySet for AdviseKeys {
    const HAS_AXES: bool = false;

    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        let own = [
            ("cert", "Your own chain, in PEM, DER or PKCS#7; no private key is needed"),
            (
                "network",
                "Your users' networks, in equal shares; see `pqshake list networks` [default: lte]",
            ),
            (
                "chain",
                "Today's chain, if you give none: leaf (one certificate) or web (a leaf and an intermediate) [default: web]",
            ),
            ("hello", "The ClientHello: minimal, or as large as a browser's [default: browser]"),
            (
                "format",
                "table, markdown or latex: the advice. csv or json: a row for each option and remedy [default: table]",
            ),
        ];
        let shared = NETWORK_KEYS
            .into_iter()
            .chain(["scts", "ocsp"])
            .chain(PASSED_KEYS)
            .chain(["initcwnd"])
            .chain(QUIC_KEYS)
            .chain(["columns"])
            .filter(move |name| own.iter().all(|(other, _)| other != name));
        let own = own.into_iter().filter_map(|(name, help)| Some((Key::named(name)?, help)));
        own.chain(shared.filter_map(Key::named).map(|key| (key, key.help)))
    }
}
