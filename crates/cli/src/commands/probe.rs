use std::path::PathBuf;

use itertools::Itertools;
use pqshake_algorithms::{Kind, Role};
use pqshake_model::{Error, Invalid, Keyword, Metric, Nanos, Result, TransportKind, positive_time};
use pqshake_plan::parse_confidence;
use pqshake_report::{Section, Topic, describe_tally, join, plural, verdict_section};
use pqshake_results::{Assessment, HostVerdict, Results};
use pqshake_runner::new_folder;
use pqshake_sockets::Load;
use pqshake_survey::probe::{self, HostList, Request, Target, Workload, read_hosts};

use super::connect::{ConnectFlags, warn_of_blocking};
use super::present::conclude;
use super::values::{Providers, parse_protocol, select};
use crate::Console;
use crate::printer::OutputFlags;
use crate::printer::Printer;

const LOAD: &str = "Load (only on servers of your own)";
const EXAMPLES: &str = "Examples:
  pqshake probe https://www.example.com
  pqshake probe www.example.com --transport tcp,quic
  pqshake probe mail.example.com:587 --starttls smtp
  # Exit with status 3 unless every server in the file is ready
  pqshake probe --hosts fleet.txt --require ready
  # Take the servers from nmap
  nmap -p 443 -oX - 192.0.2.0/28 | pqshake probe --hosts - --per-host --format csv
  # Put load on a server of your own
  pqshake probe localhost:8443 --insecure --connections 8 --duration 10s";

/// Check whether real servers are ready for post-quantum key exchange
///
/// Each server is sent a ClientHello like a browser's. It gets a verdict, such as ready or
/// classical, and a remedy if it needs one. Each key exchange is then timed with it.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A name or address, with port 443 unless one is given, or an https:// URL
    #[arg(value_name = "HOST:PORT", required_unless_present = "hosts", conflicts_with = "hosts")]
    target: Option<Target>,
    /// A file with a server on each line, and after it any name to send by SNI; or nmap's output. - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["connections", "duration", "arrival_rate"])]
    hosts: Option<PathBuf>,
    /// Print one short row for each host, and a tally [default for the table of --hosts]
    #[arg(long)]
    per_host: bool,
    /// Print a row for each host and group, with its times [default in all other cases]
    #[arg(long, conflicts_with = "per_host")]
    per_group: bool,
    /// Exit with status 3 if a host's verdict is not among these, and otherwise with 0. The verdicts are ready, not-preferred, classical,
    /// needs-client-certificate, unverified, tls1.2-only, inconsistent, breaks-on-large-hello, unreachable
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = HostVerdict::parse)]
    require: Vec<HostVerdict>,
    /// tcp, quic, or tcp,quic for a verdict and times over each, at the same port number
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "tcp", value_parser = TransportKind::parse)]
    transport: Vec<TransportKind>,
    /// The key exchanges to time, each offered on its own; see `pqshake list groups`
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "X25519MLKEM768")]
    groups: Vec<String>,
    /// The classical group to compare with, or none [default: x25519, unless --groups has one]
    #[arg(long, value_name = "NAME")]
    control: Option<String>,
    /// Signatures to ask for, each on its own [default: the server's choice]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    sigs: Vec<String>,
    /// Timed handshakes per group, after one to warm up
    #[arg(long, value_name = "N", default_value = "6", value_parser = clap::value_parser!(u64).range(1..=1_000_000),
          conflicts_with_all = ["connections", "duration", "arrival_rate"])]
    samples: u64,
    /// The protocols to offer, such as h2,http/1.1 [default: those two for a URL, h3 over QUIC, otherwise none]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = parse_protocol)]
    alpn: Option<Vec<String>>,
    #[command(flatten)]
    connect: ConnectFlags,
    /// Handshakes under way at once [default: 1, or 64 with --arrival-rate]
    #[arg(long, value_name = "N", help_heading = LOAD, value_parser = clap::value_parser!(u16).range(1..=4096))]
    connections: Option<u16>,
    /// How long to load the server with each group [default: 10s]
    #[arg(long, value_name = "TIME", help_heading = LOAD, value_parser = positive_time)]
    duration: Option<Nanos>,
    /// Begin this many handshakes a second, and time each from its scheduled start
    #[arg(long, value_name = "R", help_heading = LOAD, value_parser = parse_arrival_rate)]
    arrival_rate: Option<f64>,
    /// The time to show: connect_ms (TCP), handshake_ms (TLS) or total_ms (both)
    #[arg(long, value_name = "NAME", default_value = "total_ms", value_parser = parse_metric)]
    metric: Metric,
    /// Confidence level of the intervals
    #[arg(long, value_name = "PERCENT", default_value = "95%", value_parser = parse_confidence)]
    confidence: f64,
    /// With --hosts: how many servers to probe at a time. No port gets more than 4 connections at once
    #[arg(long, value_name = "N", default_value = "1024", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Where results go [default: a new folder under pqshake-results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    providers: Providers,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let catalogue = arguments.providers.catalogue(console)?;
    let connect = &arguments.connect;
    let HostList { targets, warnings } = match &arguments.hosts {
        Some(path) => read_hosts(path, connect.sni.as_deref(), connect.starttls)?,
        None => {
            let targets = arguments.target.iter().map(|target| connect.complete(target)).collect();
            HostList { targets, warnings: Vec::new() }
        }
    };
    let groups = select(&catalogue, Role::Group, &arguments.groups)?;
    let find = |name| catalogue.find(Role::Group, name).map_err(|why| Error::at("--control", why));
    let control = match arguments.control.as_deref() {
        Some("none") => None,
        None if groups.iter().any(|group| group.kind == Kind::Classical) => None,
        name => Some(find(name.unwrap_or("x25519"))?),
    };
    if control.is_some_and(|control| control.kind != Kind::Classical) {
        return Err(Error::at("--control", "it must be a classical group, such as secp256r1"));
    }

    let request = Request {
        control: control.filter(|control| groups.iter().all(|group| group.name != control.name)),
        groups,
        sigs: select(&catalogue, Role::Sig, &arguments.sigs)?,
        transports: arguments.transport.iter().copied().unique().collect(),
        connect: connect.resolve(arguments.alpn.clone())?,
        workload: workload(arguments),
        metric: arguments.metric,
        confidence: arguments.confidence,
        jobs: arguments.jobs.into(),
        catalogue: &catalogue,
    };
    console.catch_signals()?;
    probe::check(&request, console)?;
    probe::check_transports(&request, &targets)?;
    let folder = new_folder(arguments.out.as_deref())?;
    console.warn(&warnings);
    warn_of_blocking(&targets, console);
    let (results, errors) = probe::run(&request, &targets, &folder, console)?;

    console.saved(&results);

    let (printer, is_list) = (arguments.output.printer(console), arguments.hosts.is_some());
    let is_per_host =
        arguments.per_host || (is_list && !arguments.per_group && !printer.format.is_data());
    let printed = if is_per_host {
        print_hosts(&results, &printer)
    } else {
        print_groups(&results, &printer)
    };
    if !is_per_host {
        errors.iter().for_each(|error| console.error(error));
    }
    conclude(&results, console);
    printed?;
    let failed = plural(errors.len() as u64, "cell");
    match errors.first() {
        _ if console.is_cancelled() => {
            let (done, all) =
                (count_servers(&results.hosts()), plural(targets.len() as u64, "host"));
            Err(Error::Interrupted(format!(
                "what was measured is saved, with verdicts for {done} of {all}"
            )))
        }
        _ if !arguments.require.is_empty() => require(&results, &arguments.require),
        None => Ok(()),
        Some(_) if is_per_host => Err(Error::Failed(String::from(
            "some hosts could not be timed with each of --groups; add --require ready for an exit status that follows the verdicts",
        ))),
        Some(_) => Err(Error::Failed(format!("{failed} failed"))),
    }
}

/// The warnings about times are left to the results, as the times are.
fn print_hosts(results: &Results, printer: &Printer) -> Result<()> {
    printer.print(printer.topic(Topic::Hosts, results)?)?;
    if printer.format.is_data() {
        printer.console.log(describe_tally(results));
    }
    printer.console.warn(results.faults());
    Ok(())
}

fn print_groups(results: &Results, printer: &Printer) -> Result<()> {
    let hosts = results.hosts();
    let verdicts = match count_servers(&hosts) {
        1 => hosts.iter().map(|(server, it)| verdict_section(server, it)).collect(),
        _ => vec![Section::note(describe_tally(results))],
    };
    if printer.format.is_data() {
        printer.print_summary(results)?;
        let lines = verdicts.iter().flat_map(|it| it.caption.iter().chain(&it.findings));
        lines.for_each(|line| printer.console.log(line));
    } else {
        printer.print([verdicts, printer.topic(Topic::Summary, results)?].concat())?;
    }
    printer.console.warn(results.warnings());
    Ok(())
}

fn require(results: &Results, verdicts: &[HostVerdict]) -> Result<()> {
    let hosts = results.hosts();
    match count_servers(hosts.iter().filter(|(_, it)| !verdicts.contains(&it.verdict))) {
        0 => Ok(()),
        others => Err(Error::Missed(format!(
            "the verdict is not {} for {others} of {}",
            join(verdicts, " or "),
            plural(count_servers(&hosts) as u64, "host")
        ))),
    }
}

/// A server has an assessment for each transport.
fn count_servers<'a>(hosts: impl IntoIterator<Item = &'a (&'a str, &'a Assessment)>) -> usize {
    hosts.into_iter().unique_by(|(server, _)| server).count()
}

fn workload(arguments: &Arguments) -> Workload {
    let Arguments { connections, duration, arrival_rate, samples, .. } = *arguments;
    if connections.is_none() && duration.is_none() && arrival_rate.is_none() {
        return Workload::Samples(samples);
    }
    let connections = connections.unwrap_or(arrival_rate.map_or(1, |_| 64)).into();
    Workload::Load(Load { connections, arrival_rate }, duration.unwrap_or(Nanos::secs(10)))
}

fn parse_arrival_rate(text: &str) -> Result<f64, Invalid> {
    let rate = text.trim_end_matches("/s").parse().ok().filter(|rate| (0.01..=1e6).contains(rate));
    rate.ok_or_else(|| Invalid::new("give handshakes a second, from 0.01 to 1000000"))
}

fn parse_metric(text: &str) -> Result<Metric, Invalid> {
    let seen = Some(Metric::parse_loosely(text)?)
        .filter(|metric| [Metric::Connect, Metric::Handshake, Metric::Total].contains(metric));
    seen.ok_or_else(|| Invalid::new("a client sees only connect_ms, handshake_ms and total_ms"))
}
