//! Servers as users name them.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;

use pqshake_model::{Invalid, parse_count};

use crate::cli::parse_host;
use crate::error::Error;
use crate::files::read_text;

const MAX_HOSTS: usize = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Target {
    pub(super) host: String,
    port: u16,
    pub(crate) is_url: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Family {
    V4,
    V6,
}

impl Target {
    /// Each server once.
    pub(crate) fn read_list(path: &Path) -> Result<Vec<Self>, Error> {
        let (mut targets, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for (number, line) in (1..).zip(read_text(path)?.lines()) {
            let text = line.split('#').next().unwrap_or_default().trim();
            if !text.is_empty() {
                let target: Self = text.parse().map_err(|problem| {
                    Error::at(&format!("{}, line {number}", path.display()), problem)
                })?;
                targets.extend(seen.insert(target.to_string()).then_some(target));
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

    /// At least one, in the resolver's order.
    pub(super) fn addresses(&self, family: Option<Family>) -> Result<Vec<SocketAddr>, String> {
        let all = (&*self.host, self.port)
            .to_socket_addrs()
            .map_err(|error| format!("cannot look up {}: {error}", self.host))?;
        let addresses: Vec<_> = all
            .filter(|address| {
                family.is_none_or(|family| address.is_ipv4() == (family == Family::V4))
            })
            .collect();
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
