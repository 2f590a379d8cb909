use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Role};
use pqshake_model::TransportKind::{self, Quic, Tcp};
use pqshake_model::quic::Validation;
use pqshake_model::{Compression, Error, Flush, Invalid, Keyword, Nanos, Result, positive_time};
use pqshake_pki::{Credential, added_algorithms, check_compression};
use pqshake_plan::Definitions;
use pqshake_report::{Format, Section, grouped, plural, significant};
use pqshake_results::{Table, Value};
use pqshake_runner::cores;
use pqshake_sockets::{Listener, Served, Tally};
use pqshake_tls::{Offer, Server};

use super::certs::{ChainFlags, write_new};
use super::values::{Providers, parse_protocol, refuse_declared, select};
use crate::Console;
use crate::printer::OutputFlags;
use crate::terminal::log;

const DEFAULT_PORT: u16 = 4433;
const EXAMPLES: &str = "Examples:
  # Issue an ML-DSA chain, and write its root for clients to trust
  pqshake serve --sigs mldsa65 --root root.pem
  # Serve a chain of your own to other machines, over both transports
  pqshake serve --listen 0.0.0.0:4433 --cert fullchain.pem --key key.pem --transport tcp,quic";

/// Run a TLS 1.3 test server with any of the algorithms
///
/// It runs until Ctrl-C, and then prints the CPU time that its handshakes took. Over TCP, it
/// answers an HTTP request with what was negotiated. Over QUIC it makes only the handshake: it has
/// no HTTP/3, and closes a connection that sends data.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// An address and port, or either alone. Port 0 takes a free one
    #[arg(long, visible_alias = "port", value_name = "ADDRESS", default_value = "127.0.0.1:4433", value_parser = parse_address)]
    listen: SocketAddr,
    /// tcp, quic, or tcp,quic for both at the same port number
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "tcp", value_parser = TransportKind::parse)]
    transport: Vec<TransportKind>,
    /// How QUIC validates a client's address: none, or retry, which costs a round trip [default: none]
    #[arg(long, value_name = "KIND", value_parser = parse_validation)]
    validation: Option<Validation>,
    /// The key exchanges to accept. A hybrid that `list groups` leaves out must be named
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "all")]
    groups: Vec<String>,
    /// Signatures to issue a chain for; each client gets the first that it offers
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "ecdsa-p256")]
    sigs: Vec<String>,
    #[command(flatten)]
    chain_flags: ChainFlags,
    /// Write the issued chains' roots to this new file, for clients to trust
    #[arg(long, value_name = "FILE")]
    root: Option<PathBuf>,
    /// Present this chain, leaf first, or any chain.pem of `pqshake certs`, instead of issuing one
    #[arg(long, value_name = "FILE", requires = "key", conflicts_with_all = ["sigs", "root", "chain", "scts", "name", "known_intermediates", "cosigners", "cosigner_sig", "subtree"])]
    cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Compress the certificates for clients that offer one of these: zlib, brotli, zstd [default: none]
    #[arg(long, value_name = "METHODS", value_delimiter = ',', value_parser = Compression::parse)]
    compress: Vec<Compression>,
    /// When to write to the TCP socket: openssl, push or flight, as for `pqshake run` [default: openssl]
    #[arg(long, value_name = "POLICY", value_parser = Flush::parse)]
    flush: Option<Flush>,
    /// The protocols to accept [default: http/1.1, and h3 over QUIC]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = parse_protocol)]
    alpn: Option<Vec<String>>,
    /// Threads for each transport [default: one per core]
    #[arg(long, alias = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Stop after this long, such as 60s
    #[arg(long, value_name = "TIME", value_parser = positive_time)]
    duration: Option<Nanos>,
    #[command(flatten)]
    providers: Providers,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let transports = transports(arguments)?;
    let definitions = Definitions::of_catalogue(arguments.providers.catalogue(console)?);
    let groups = select(&definitions.catalogue, Role::Group, &arguments.groups)?;
    // Of two implementations of one algorithm, the first is served.
    let groups = groups.into_iter().unique_by(|group| group.code_point).collect_vec();
    let address = arguments.listen;
    let threads = arguments.jobs.map_or_else(cores, usize::from);
    let listener = Listener::bind(address, &transports, threads).map_err(|error| {
        Error::at("--listen", format!("cannot listen on {address}: {error}; name another"))
    })?;
    let (sigs, credentials) = credentials(arguments, &definitions)?;
    let compress = &compression(arguments, &credentials)?;
    let chain_sigs =
        credentials.iter().flat_map(|each| added_algorithms(&each.chain, &definitions.catalogue));
    let chain_sigs = &chain_sigs.collect_vec();
    refuse_declared("--cert", chain_sigs.iter().chain(&sigs).copied())?;
    let server = |&transport: &TransportKind| {
        let usual = || vec![if transport == Quic { "h3" } else { "http/1.1" }.into()];
        let alpn = &arguments.alpn.clone().unwrap_or_else(usual);
        let offer = Offer { groups: &groups, sigs: &sigs, chain_sigs, alpn, transport, compress };
        let server = Server::new(offer, &credentials, arguments.flush.unwrap_or(Flush::Openssl));
        let server = server.map_err(|error| Error::Input(error.to_string()))?;
        Ok(server.with_retry(arguments.validation == Some(Validation::Retry)))
    };
    let servers = transports.iter().map(server).collect::<Result<Vec<_>>>()?;

    console.catch_signals()?;
    let (began, tally) = (Instant::now(), Mutex::default());
    let name = |(sig, credential): (&&Algorithm, &Credential)| {
        format!("{}{}", sig.name, if credential.is_raw() { " as a raw key" } else { "" })
    };
    let names = sigs.iter().zip(&credentials).map(name).collect_vec();
    let (address, count) = (listener.address(), plural(groups.len() as u64, "group"));
    let over = transports.iter().map(|transport| transport.title()).join(" and ");
    log(format_args!("Listening on {address} with {count} and {}, over {over}", names.join(", ")));
    let last_logged = Mutex::new((Instant::now(), 0));
    let should_stop = || {
        log_progress(&tally, &last_logged);
        console.is_cancelled()
            || arguments.duration.is_some_and(|duration| began.elapsed() >= duration.into())
    };
    pqshake_sockets::serve(&servers, &listener, &tally, &should_stop)
        .map_err(|error| Error::Failed(format!("cannot serve: {error}")))?;
    let tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
    let printer = arguments.output.printer(console).keeping_work();
    printer.print(vec![section(&tally, &[groups, sigs].concat(), printer.format)])
}

/// Refuses a flag that none of the transports has.
fn transports(arguments: &Arguments) -> Result<Vec<TransportKind>> {
    let transports = arguments.transport.iter().copied().unique().collect_vec();
    if arguments.flush.is_some() && !transports.contains(&Tcp) {
        let problem = "QUIC's stack fills its own packets; drop it, or use --transport tcp";
        return Err(Error::at("--flush", problem));
    }
    if arguments.validation.is_some() && !transports.contains(&Quic) {
        return Err(Error::at("--validation", "only QUIC has it; add --transport quic"));
    }
    Ok(transports)
}

fn compression(arguments: &Arguments, credentials: &[Credential]) -> Result<Vec<Compression>> {
    let methods = arguments.compress.iter().copied().filter(|method| *method != Compression::None);
    let methods = methods.unique().collect_vec();
    for method in &methods {
        check_compression(*method).map_err(|error| Error::at("--compress", error))?;
        if credentials.iter().any(Credential::is_raw) {
            return Err(Error::at("--compress", "OpenSSL does not compress a raw key; drop it"));
        }
    }
    Ok(methods)
}

fn credentials<'a>(
    arguments: &Arguments,
    definitions: &'a Definitions,
) -> Result<(Vec<&'a Algorithm>, Vec<Credential>)> {
    let catalogue = &definitions.catalogue;
    if let Some((cert, key)) = arguments.cert.as_ref().zip(arguments.key.as_ref()) {
        let file = pqshake_plan::read_chain_file(cert)?;
        let name = file.key_name(catalogue).unwrap_or_default();
        let credential = file.with_key(pqshake_plan::read_private_key(key)?);
        // RSA keys of any size share their signature scheme.
        let sig =
            catalogue.find(Role::Sig, if name.starts_with("rsa:") { "rsa:2048" } else { &name });
        let unknown = format!("its key is {name:?}, which pqshake lacks; see `pqshake list sigs`");
        let sig = sig.map_err(|_| Error::at("--cert", unknown))?;
        return Ok((vec![sig], vec![credential]));
    }
    let sigs = select(catalogue, Role::Sig, &arguments.sigs)?;
    for (index, sig) in sigs.iter().enumerate() {
        if let Some(clash) =
            sigs[..index].iter().find(|other| other.key_type.eq_ignore_ascii_case(&sig.key_type))
        {
            let problem = format!(
                "{} and {} have one type of key, and a server holds one of each; keep one",
                clash.name, sig.name
            );
            return Err(Error::at("--sigs", problem));
        }
    }
    let identities = sigs
        .iter()
        .zip(1..=u8::MAX)
        .map(|(sig, number)| arguments.chain_flags.issue(sig, number, definitions))
        .collect::<Result<Vec<_>, _>>()?;
    let leaves = identities
        .iter()
        .filter_map(|identity| identity.levels.last())
        .map(|leaf| leaf.name.clone());
    let sigs = select(catalogue, Role::Sig, &leaves.collect_vec())?;
    if let Some(path) = &arguments.root {
        write_new(path, &identities.iter().map(|identity| identity.root_pem()).join(""), 0o644)?;
    }
    Ok((sigs, identities.into_iter().map(|identity| identity.credential).collect()))
}

fn log_progress(tally: &Mutex<Tally>, last_logged: &Mutex<(Instant, u64)>) {
    if let Ok(mut last) = last_logged.try_lock()
        && last.0.elapsed() >= Duration::from_secs(5)
        && let Ok(tally) = tally.lock()
    {
        let (count, cpu) =
            (tally.handshakes(), tally.served.values().map(|served| served.cpu).sum::<Nanos>());
        drop(tally);
        if count > std::mem::replace(&mut *last, (Instant::now(), count)).1 {
            let (each, count) =
                (significant(cpu.as_ms() / count as f64), plural(count, "handshake"));
            log(format_args!("{count} so far, at {each} ms of CPU each"));
        }
    }
}

fn section(tally: &Tally, algorithms: &[&Algorithm], format: Format) -> Section {
    let name = |tls_name: &str| {
        let known = algorithms.iter().find(|each| each.tls_name.eq_ignore_ascii_case(tls_name));
        Value::text(known.filter(|each| each.key_type != "RSA").map_or(tls_name, |each| &each.name))
    };
    let number = |value: Option<f64>| {
        if format.is_data() { Value::rounded(value) } else { value.map(significant).into() }
    };
    let row = |((group, sig, transport), served): (&(String, String, TransportKind), &Served)| {
        let ms = |fraction| number(served.quantile(fraction).map(Nanos::as_ms));
        let mean = served.cpu.as_ms() / served.count as f64;
        let [mean, rate] = [mean, 1e3 / mean].map(|value| number(Some(value)));
        vec![
            name(group),
            name(sig),
            served.count.into(),
            ms(0.5),
            ms(0.95),
            mean,
            rate,
            transport.name().into(),
        ]
    };
    let columns = "group sig handshakes server_cpu_ms server_cpu_ms_p95 server_cpu_ms_mean per_cpu_second transport";
    let describe = |(outcome, count): (_, &u64)| format!("{} {outcome}", grouped(*count as f64));
    let failures = tally.failures.iter().map(describe).collect_vec();
    if !failures.is_empty() {
        log(format_args!("Connections that made no handshake: {}", failures.join(", ")));
    }
    Section {
        caption: vec!["Median CPU time of a handshake, measured with its reads and writes; accepting and closing are left out.".into()],
        table: Table { columns: columns.split(' ').map(String::from).collect(), rows: tally.served.iter().map(row).collect() },
        ..Section::default()
    }
}

fn parse_validation(text: &str) -> Result<Validation, Invalid> {
    let kind = Validation::parse(text).ok().filter(|kind| *kind != Validation::Token);
    kind.ok_or_else(|| Invalid::new("give none or retry; this server keeps no keys for tokens"))
}

fn parse_address(text: &str) -> Result<SocketAddr, Invalid> {
    let port_alone = text.trim_start_matches(':').parse().ok().filter(|_| !text.starts_with("::"));
    let address_alone = text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    (port_alone.map(|port| (Ipv4Addr::LOCALHOST, port).into()))
        .or(address_alone.map(|address| (address, DEFAULT_PORT).into()))
        .or_else(|| text.to_socket_addrs().ok()?.min())
        .ok_or_else(|| {
            Invalid::new("give a port, an address or both, such as 0.0.0.0:4433 or [::1]:4433")
        })
}
