use std::path::PathBuf;

use openssl_probe::ProbeResult;
use pqshake_algorithms::{Kind, Role};
use pqshake_model::{Error, Invalid, Metric, Nanos, Observer, Result, positive_time};
use pqshake_plan::parse_confidence;
use pqshake_report::{Format, plural, write_results};
use pqshake_runner::new_folder;
use pqshake_sockets::Load;
use pqshake_survey::probe::{self, ConnectOptions, Family, Request, Target, Workload, parse_host};
use pqshake_tls::Trust;

use super::present::conclude;
use super::values::{FORMAT_HELP, Providers, parse_format, parse_protocol, select};
use crate::terminal::{Terminal, log, print, warn};

const LOAD: &str = "Load (only on servers of your own)";
const EXAMPLES: &str = "Examples:
  pqshake probe https://www.example.com
  pqshake probe localhost:4433 --cafile root.pem --groups mlkem768,hqc128 --samples 200
  pqshake probe --hosts fleet.txt --format csv
  pqshake probe localhost:4433 --insecure --connections 8 --duration 10s";

/// Time handshakes with a real server, for each key exchange
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A name or address, with port 443 unless one is given, or an https:// URL
    #[arg(value_name = "HOST:PORT", required_unless_present = "hosts", conflicts_with = "hosts")]
    target: Option<Target>,
    /// A file of servers, one to a line; # begins a comment
    #[arg(long, value_name = "FILE", conflicts_with_all = ["connections", "duration", "arrival_rate"])]
    hosts: Option<PathBuf>,
    /// Key exchanges, or sets; each is offered on its own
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
    /// The protocols to offer, such as h2,http/1.1 [default: those two for a URL, otherwise none]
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
    /// connect_ms, handshake_ms or total_ms
    #[arg(long, value_name = "NAME", default_value = "total_ms", value_parser = parse_metric)]
    metric: Metric,
    /// Confidence level of the intervals
    #[arg(long, value_name = "PERCENT", default_value = "95%", value_parser = parse_confidence)]
    confidence: f64,
    /// With --hosts: how many servers to probe at a time
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Where results go [default: a new folder under pqshake-results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    providers: Providers,
    #[arg(long, default_value = "table", value_parser = parse_format, help = FORMAT_HELP)]
    format: Format,
}

/// How to connect to a server, and whether to trust it.
#[derive(clap::Args)]
pub(super) struct ConnectFlags {
    /// The name to send, and to check the certificate against [default: the host]
    #[arg(long, alias = "servername", value_name = "NAME", value_parser = parse_host)]
    sni: Option<String>,
    /// The certificates to trust [default: the system's roots]
    #[arg(long, value_name = "FILE")]
    cafile: Option<PathBuf>,
    /// Go on when the server's chain or name does not verify
    #[arg(long)]
    insecure: bool,
    /// Use only IPv4
    #[arg(short = '4', long, conflicts_with = "ipv6")]
    ipv4: bool,
    /// Use only IPv6
    #[arg(short = '6', long)]
    ipv6: bool,
    /// Time limit for each handshake with the server
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive_time)]
    timeout: Nanos,
}

impl ConnectFlags {
    pub(super) fn resolve(&self, alpn: Vec<String>) -> Result<ConnectOptions> {
        let roots = self.cafile.as_deref().map(pqshake_plan::read_certificates).transpose()?;
        let family =
            [(self.ipv4, Family::V4), (self.ipv6, Family::V6)].into_iter().find(|(is, _)| *is);
        let ProbeResult { cert_file: system_file, cert_dir: system_folders } =
            openssl_probe::probe();
        let trust = Trust { roots, system_file, system_folders, is_insecure: self.insecure };
        let family = family.map(|(_, family)| family);
        Ok(ConnectOptions { sni: self.sni.clone(), alpn, trust, family, timeout: self.timeout })
    }
}

pub(super) fn execute(arguments: &Arguments) -> Result<()> {
    let catalogue = arguments.providers.catalogue()?;
    let targets = match &arguments.hosts {
        Some(path) => Target::read_list(path)?,
        None => Vec::from_iter(arguments.target.clone()),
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
    let are_urls = targets.iter().all(|target| target.is_url);
    let for_urls = || if are_urls { vec!["h2".into(), "http/1.1".into()] } else { Vec::new() };
    let request = Request {
        control: control.filter(|control| groups.iter().all(|group| group.name != control.name)),
        groups,
        sigs: select(&catalogue, Role::Sig, &arguments.sigs)?,
        connect: arguments.connect.resolve(arguments.alpn.clone().unwrap_or_else(for_urls))?,
        workload: workload(arguments),
        metric: arguments.metric,
        confidence: arguments.confidence,
        jobs: arguments.jobs.into(),
        catalogue: &catalogue,
    };
    let (folder, observer) = (new_folder(arguments.out.as_deref())?, Terminal::with_signals()?);
    let (results, errors) = probe::run(&request, &targets, &folder, &observer)?;

    print(|out| Ok(write_results(out, arguments.format, &results)?))?;
    warn(results.warnings());
    errors.iter().for_each(|error| log(format_args!("error: {error}")));
    conclude(&results);
    match errors.len() as u64 {
        _ if observer.is_cancelled() => {
            Err(Error::Interrupted("what was measured is saved".into()))
        }
        0 => Ok(()),
        failed => Err(Error::Failed(format!("{} failed", plural(failed, "cell")))),
    }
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
