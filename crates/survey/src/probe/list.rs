//! A list of hosts: one to a line, or nmap's output.

use std::path::Path;

use itertools::Itertools;
use pqshake_model::{Error, Invalid, Result};
use pqshake_plan::read_list;
use pqshake_sockets::StartTls;

use super::{HostList, Target, nmap, parse_host};

const MAX_HOSTS: usize = 10_000;

/// Drops duplicates. `name` and `starttls` are for the hosts that have none of their own.
pub fn read_hosts(path: &Path, name: Option<&str>, starttls: Option<StartTls>) -> Result<HostList> {
    let origin =
        if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let text = read_list(path)?;
    let HostList { targets, warnings } = match nmap::read(&text, name.is_none()) {
        Some(scan) => scan.map_err(|problem| Error::at(&origin, problem))?,
        None => HostList { targets: lines(&text, &origin)?, warnings: Vec::new() },
    };
    let targets = targets.into_iter().map(|target| target.with_defaults(name, starttls));
    let mut targets =
        targets.unique_by(|it| (it.to_string(), it.is_web, it.starttls)).collect_vec();
    let counts = targets.iter().map(Target::to_string).counts();
    for target in &mut targets {
        target.shows_scheme = counts[&target.to_string()] > 1;
    }
    if !(1..=MAX_HOSTS).contains(&targets.len()) {
        let problem =
            format!("it names {} servers; give 1 to {MAX_HOSTS}, one to a line", targets.len());
        return Err(Error::at(&origin, [problem].into_iter().chain(warnings).join("; ")));
    }
    let warnings = warnings.iter().map(|warning| format!("{origin}: {warning}")).collect();
    Ok(HostList { targets, warnings })
}

fn lines(text: &str, origin: &str) -> Result<Vec<Target>> {
    let target = |(number, line): (usize, &str)| {
        let words = line.split('#').next().unwrap_or_default().split_whitespace().collect_vec();
        let (host, name) = words.split_first()?;
        Some(
            entry(host, name)
                .map_err(|problem| Error::at(&format!("{origin}, line {number}"), problem)),
        )
    };
    (1..).zip(text.lines()).filter_map(target).collect()
}

fn entry(host: &str, name: &[&str]) -> Result<Target, Invalid> {
    const FORM: &str = "give one HOST:PORT to a line, and after a space any name to send";
    if host.contains([',', ';']) && !host.contains("://") {
        return Err(Invalid(format!("{host:?} has several columns or hosts; {FORM}")));
    }
    let mut target: Target = host.parse()?;
    target.own_name = match name {
        [] => None,
        [name] if !is_port_or_address(name) => Some(parse_host(name)?.to_lowercase()),
        _ => return Err(Invalid(format!("{:?} is not one name; {FORM}", name.join(" ")))),
    };
    Ok(target)
}

fn is_port_or_address(word: &str) -> bool {
    word.contains(':') || word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}
