//! Servers as users name them.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;
use pqshake_model::{Error, Invalid, Result, parse_count};
use pqshake_plan::read_text;

const MAX_HOSTS: usize = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub(super) host: String,
    port: u16,
    pub is_url: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    V4,
    V6,
}

impl Target {
    /// Reads a server from each line, and drops duplicates.
    pub fn read_list(path: &Path) -> Result<Vec<Self>> {
        let (mut targets, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for (number, line) in (1..).zip(read_text(path)?.lines()) {
            let text = line.split('#').next().unwrap_or_default().trim();
            if !text.is_empty() {
                let target: Self = text.parse().map_err(|problem| {
                    Error::at(&format!("{}, line {number}", path.display()), problem)
                })?;
                if seen.insert(target.to_string()) {
                    targets.push(target);
                }
            }
        }
        if !(1..=MAX_HOSTS).contains(&targets.len()) {
            return Err(Error::at(
                &path.display().to_string(),
                format!("it names {} servers; give 1 to {MAX_HOSTS}, one to a line", targets.len()),
            ));
        }
        Ok(targets)
    }

    /// Gives at least one address, in the resolver's order.
    pub(super) fn addresses(&self, family: Option<Family>) -> Result<Vec<SocketAddr>, String> {
        let all = (&*self.host, self.port)
            .to_socket_addrs()
            .map_err(|error| format!("cannot look up {}: {error}", self.host))?;
        let wants_v4 = family.map(|family| family == Family::V4);
        let addresses =
            all.filter(|each| wants_v4.is_none_or(|v4| each.is_ipv4() == v4)).collect_vec();
        if addresses.is_empty() {
            Err(format!("{} has no address of that family", self.host))
        } else {
            Ok(addresses)
        }
    }
}

impl FromStr for Target {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (authority, is_url) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => {
                (rest.split(['/', '?', '#']).next().unwrap_or_default(), true)
            }
            Some(_) => {
                return Err(Invalid::new(
                    "only an https:// URL names a TLS server; or give HOST:PORT",
                ));
            }
            None => (text, false),
        };
        if authority.contains('@') {
            return Err(Invalid::new("a handshake needs no user or password; leave them out"));
        }
        let (host, port) = match authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, "")) => (host, None),
            Some((host, rest)) => (host, Some(rest.strip_prefix(':').unwrap_or("?"))),
            None if authority.parse::<Ipv6Addr>().is_ok() => (authority, None),
            None => authority
                .rsplit_once(':')
                .map_or((authority, None), |(host, port)| (host, Some(port))),
        };
        let port = port.map_or(Ok(443), |port| parse_count(port, 1..=u16::MAX));
        let port =
            port.map_err(|problem| Invalid(format!("the port {problem}; give one HOST:PORT")))?;
        Ok(Self { host: parse_host(host)?.to_lowercase(), port, is_url })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Checks a host name that goes into a ClientHello or a certificate.
pub fn parse_host(text: &str) -> Result<String, Invalid> {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_*".contains(&byte))
    };
    match name.parse::<std::net::IpAddr>().is_ok()
        || (name.len() <= 253 && name.split('.').all(is_label))
    {
        true => Ok(name.into()),
        false if !name.is_ascii() => {
            Err(Invalid(format!("{text:?} is not ASCII; give the name's xn-- form")))
        }
        false => Err(Invalid(format!("{text:?} is no host name or IP address"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_addresses_and_urls_are_read() {
        for (text, read) in [
            ("Example.com.", "example.com:443"),
            ("10.0.0.1:8443", "10.0.0.1:8443"),
            ("::1", "[::1]:443"),
            ("[::1]:4433", "[::1]:4433"),
            ("HTTPS://[::1]/a:b?c", "[::1]:443"),
            ("https://a.example:444#x", "a.example:444"),
        ] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), read);
        }
        for text in
            ["", "http://a", "a:0", "a:b", "a b", "[::1]4433", "https://u:p@a", "a,b", "é.example"]
        {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
