//! Servers as users name them.

use std::fmt;
use std::net::{Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::str::FromStr;

use itertools::Itertools;
use pqshake_model::{Invalid, Keyword, Outcome, TransportKind, parse_count};
use pqshake_sockets::{Failure, Proxy, Stage, StartTls};

/// A name's later addresses are not probed.
const MAX_ADDRESSES: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    /// A name, or an address with any zone.
    pub(super) host: String,
    port: Option<u16>,
    /// The name that its entry in a list gives it.
    pub(super) own_name: Option<String>,
    /// The name that all hosts without one are given.
    common_name: Option<String>,
    pub(super) starttls: Option<StartTls>,
    /// Whether it was given as an https:// URL.
    pub(super) is_web: bool,
    /// Whether its scheme must be shown, to tell it from another entry of its list.
    pub(super) shows_scheme: bool,
    pub(super) transport: TransportKind,
}

#[derive(Debug, PartialEq)]
pub struct HostList {
    pub targets: Vec<Target>,
    /// What was left out, or may be missing.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    V4,
    V6,
}

impl Target {
    /// Fills in what the target does not say itself.
    pub fn with_defaults(self, name: Option<&str>, starttls: Option<StartTls>) -> Self {
        let starttls = self.starttls.or(starttls.filter(|_| !self.is_web));
        Self { common_name: name.map(String::from), starttls, ..self }
    }

    pub fn starttls(&self) -> Option<StartTls> {
        self.starttls
    }

    /// The same port number, over this transport.
    pub(super) fn over(&self, transport: TransportKind) -> Self {
        Self { transport, ..self.clone() }
    }

    pub(super) fn is_quic(&self) -> bool {
        self.transport == TransportKind::Quic
    }

    /// The protocols to offer, if the user names none.
    pub(super) fn default_alpn(&self) -> &'static [&'static str] {
        match self.transport {
            TransportKind::Quic => &["h3"],
            TransportKind::Tcp if self.is_web => &["h2", "http/1.1"],
            TransportKind::Tcp => &[],
        }
    }

    /// The name that is sent, and that the certificate must be for.
    pub(super) fn name(&self) -> &str {
        let without_zone = self.host.split('%').next().unwrap_or_default();
        self.own_name.as_deref().or(self.common_name.as_deref()).unwrap_or(without_zone)
    }

    pub(super) fn port(&self) -> u16 {
        self.port.or(self.starttls.map(StartTls::default_port)).unwrap_or(443)
    }

    pub(super) fn authority(&self) -> String {
        let (host, port) = (&self.host, self.port());
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// Gives at least one address, in the resolver's order. A proxy looks the host up itself, so
    /// it is then the one address.
    pub(super) fn addresses(
        &self,
        family: Option<Family>,
        proxy: Option<&Proxy>,
    ) -> Result<Vec<SocketAddr>, Failure> {
        let (stage, name) =
            proxy.map_or((Stage::Lookup, &self.host), |it| (Stage::Proxy, &it.authority));
        let failure = |reason| Failure::new(stage, Outcome::Unreachable, reason);
        let all = match proxy {
            Some(proxy) => proxy.authority.to_socket_addrs().map(Vec::from_iter),
            None => self.look_up(),
        };
        let all = all.map_err(|error| failure(format!("cannot look up {name}: {error}")))?;
        let wants_v4 = family.map(|family| family == Family::V4);
        let wanted = all.into_iter().filter(|each| wants_v4.is_none_or(|v4| each.is_ipv4() == v4));
        let mut addresses = wanted.unique().take(MAX_ADDRESSES).collect_vec();
        if proxy.is_some() {
            // Proxies seldom listen on IPv6 alone.
            addresses = addresses.into_iter().min_by_key(SocketAddr::is_ipv6).into_iter().collect();
        }
        match addresses.is_empty() {
            true => Err(failure(format!("{name} has no address of that family"))),
            false => Ok(addresses),
        }
    }

    fn look_up(&self) -> std::io::Result<Vec<SocketAddr>> {
        let Some((address, zone)) = zoned(&self.host) else {
            return (&*self.host, self.port()).to_socket_addrs().map(Vec::from_iter);
        };
        // The C library takes an interface's name only with a link-local address.
        let index = zone.parse().or_else(|_| nix::net::if_::if_nametoindex(zone))?;
        Ok(vec![SocketAddrV6::new(address, self.port(), 0, index).into()])
    }
}

impl FromStr for Target {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (scheme, authority) = match text.split_once("://") {
            // A URL escapes the mark of a zone (RFC 6874).
            Some((scheme, rest)) => {
                let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
                (Some(scheme.to_lowercase()), &*authority.replacen("%25", "%", 1))
            }
            None => (None, text),
        };
        let is_web = scheme.as_deref() == Some("https");
        let protocol = |scheme: String| {
            StartTls::parse(&scheme.replace("postgresql", "postgres")).or(Err(Invalid::new(
                "a URL must begin with https://, or for STARTTLS with smtp, imap, pop3, ldap, postgres or mysql; or give HOST:PORT",
            )))
        };
        let starttls = scheme.filter(|_| !is_web).map(protocol).transpose()?;
        if authority.contains('@') {
            return Err(Invalid::new("a handshake needs no user or password; leave them out"));
        }
        let is_ipv6 = authority.parse::<Ipv6Addr>().is_ok() || zoned(authority).is_some();
        let (host, port) = match authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, "")) => (host, None),
            Some((host, rest)) => (host, Some(rest.strip_prefix(':').unwrap_or("?"))),
            None if is_ipv6 => (authority, None),
            None => authority
                .rsplit_once(':')
                .map_or((authority, None), |(host, port)| (host, Some(port))),
        };
        let port = port.map(|port| parse_count(port, 1..=u16::MAX)).transpose();
        let port =
            port.map_err(|problem| Invalid(format!("the port {problem}; give one HOST:PORT")))?;
        let host = match zoned(host) {
            Some((address, zone)) => format!("{address}%{zone}"),
            None => parse_host(host)?.to_lowercase(),
        };
        Ok(Self {
            host,
            port,
            own_name: None,
            common_name: None,
            starttls,
            is_web,
            shows_scheme: false,
            transport: TransportKind::Tcp,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.starttls.map(StartTls::name).or(self.is_web.then_some("https"));
        scheme
            .iter()
            .filter(|_| self.shows_scheme)
            .try_for_each(|scheme| write!(f, "{scheme}://"))?;
        f.write_str(&self.authority())?;
        self.own_name.iter().try_for_each(|name| write!(f, " {name}"))
    }
}

/// An IPv6 address and its zone, as in `fe80::1%eth0`.
fn zoned(host: &str) -> Option<(Ipv6Addr, &str)> {
    let (address, zone) = host.split_once('%')?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    Some((address.parse().ok()?, zone)).filter(|_| !zone.is_empty() && zone.bytes().all(is_plain))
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
            ("[::1%lo]:443", "[::1%lo]:443"),
            ("FE80::1%Eth0", "[fe80::1%Eth0]:443"),
            ("https://[fe80::1%25eth0]:444/", "[fe80::1%eth0]:444"),
            ("smtp://mail.example", "mail.example:25"),
            ("postgresql://db.example/shop", "db.example:5432"),
        ] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), read);
        }
        for text in [
            "",
            "http://a",
            "a:0",
            "a:b",
            "a b",
            "[::1]4433",
            "https://u:p@a",
            "a,b",
            "[::1%]",
            "a%lo",
            "é.example",
        ] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
