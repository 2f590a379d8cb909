use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ColumnType::{Int, Text};
use crate::declaration::axes;
use crate::{
    Chain, Invalid, Keyword, Scope, TransportKind, Value, describe_bytes, keywords, parse_bytes,
    parse_count,
};

const MAX_RESPONSE_BYTES: u32 = 16 << 20;
const MAX_SCTS: u8 = 20;

axes! {
    /// The axes that decide what a handshake's endpoints compute and write.
    #[derive(Eq, Hash)]
    pub struct TlsSetup {
        group: String = String::new();
        sig: String = String::new();
        /// The start of the fingerprint of the user's leaf, whose twin the chain is.
        cert: Option<String> = None;
        /// QUIC carries TLS's messages with no records, and adds to the hellos.
        transport: TransportKind = TransportKind::Tcp => {
            list("transport", "KINDS", Keyword::parse).example("quic").not_profiled().scope(Scope::All)
                .help("tcp, or quic, which HTTP/3 runs on [default: tcp]")
                .label(|transport| transport.title().into())
        };
        handshake: HandshakeKind = HandshakeKind::default() => {
            list("handshake", "KINDS", str::parse).example("retry+mutual")
                .help("full, resumed, retry (after a wrong guess of the group) or mutual; + combines them [default: full]")
                .label(HandshakeKind::to_string).scope(Scope::All)
        };
        chain: Chain = Chain::Web => {
            list("chain", "CHAINS", str::parse).example("mldsa44>sig")
                .help("leaf: one certificate. web: a leaf with two SCTs, and an intermediate. Or each level's signature from the root, as in 'mldsa87>mldsa65>sig', where sig is the swept one [default: web]")
                .label(|_| String::new())
        };
        /// `None` is the chain's usual number.
        scts: Option<u8> = None => {
            list_with(
                "scts", "COUNTS",
                |text| parse_count(text, 0..=MAX_SCTS).map(Some),
                |scts| scts.map_or("usual".into(), |scts| scts.to_string())
            ).example("3")
                .help("Signed certificate timestamps in the leaf [default: the chain's own]")
                .label(|scts| format!("{} SCTs", scts.unwrap_or_default()))
                .column("scts", Int, |tls| tls.sct_count().into())
        };
        ocsp: bool = false => {
            toggles("ocsp").example("on").help("Staple an OCSP response").label(|_| "OCSP".into())
        };
        hello: Hello = Hello::Minimal => {
            list("hello", "SIZES", Keyword::parse).example("browser")
                .help("minimal, or browser: with an X25519 share too, and padded to Chrome's size [default: minimal]")
                .label(|hello| format!("{hello} hello"))
        };
        /// The groups that the client sends shares for beside its own; or before a retry, instead of it.
        key_shares: Vec<String> = Vec::new() => {
            list_with(
                "key-shares", "GROUPS",
                |text| Ok(text.split('+').filter(|name| *name != "none").map(String::from).collect()),
                |names| if names.is_empty() { "none".into() } else { names.join("+") }
            ).example("x448+secp256r1")
                .help("More key shares to send, joined by +, or none; before a retry, the wrong guesses [default: none]")
                .label(|names| format!("shares {}", names.join("+")))
                .column("key_shares", Text, |tls| Value::unless_empty(tls.key_shares.join("+")))
        };
        /// The bytes of the body that answers a request; `None` if no request is made.
        response: Option<u32> = None => {
            list_with(
                "response", "SIZES",
                |text| (text != "none").then(|| parse_bytes(text, MAX_RESPONSE_BYTES)).transpose(),
                |bytes| bytes.map_or("none".into(), describe_bytes)
            ).example("16KiB").not_profiled()
                .help("Follow the handshake with a request, and a response of this size, such as 16KiB [default: none]")
                .label(|bytes| format!("{} B response", bytes.unwrap_or_default()))
                .column("response_bytes", Int, |tls| tls.response.into())
        };
        flush: Flush = Flush::Openssl => {
            list("flush", "POLICIES", Keyword::parse).example("push")
                .help("openssl: stock buffering. push: also after ServerHello and Certificate. flight: one write per flight [default: openssl]")
                .label(|_| String::new()).scope(Scope::OwnServer).only_over(TransportKind::Tcp)
        };
    }
}

impl TlsSetup {
    /// Every other axis has its default.
    pub fn new(group: &str, sig: &str) -> Self {
        Self { group: group.into(), sig: sig.into(), ..Self::default() }
    }

    /// The signature of each level of the chain that names one, and the swept one.
    pub fn sigs(&self) -> impl Iterator<Item = &String> {
        let levels = if let Chain::Levels(levels) = &self.chain { &levels[..] } else { &[] };
        levels.iter().chain([&self.sig])
    }

    /// The negotiated group, and every other one that the client sends a share for.
    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.key_shares.iter().chain([&self.group])
    }

    pub fn sct_count(&self) -> u8 {
        self.scts.unwrap_or(if self.chain == Chain::Leaf { 0 } else { 2 })
    }
}

impl fmt::Display for TlsSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, sig, chain, flush, .. } = self;
        let twin = self.cert.iter().map(|cert| format!("twin of {cert}"));
        let labels = twin.chain(Self::axes().iter().filter_map(|axis| axis.label(self)));
        let labels: String = labels.map(|label| format!(", {label}")).collect();
        let flush = if self.transport == TransportKind::Tcp {
            format!(", {flush} flush")
        } else {
            String::new()
        };
        write!(f, "{group} + {sig} ({chain} chain{flush}{labels})")
    }
}

/// How a handshake departs from a first one, in one round, that authenticates only the server.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct HandshakeKind {
    /// The server sends a HelloRetryRequest.
    pub retry: bool,
    pub resumed: bool,
    /// The client sends a certificate.
    pub mutual: bool,
}

impl fmt::Display for HandshakeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.retry, "retry"), (self.resumed, "resumed"), (self.mutual, "mutual")];
        let parts: Vec<&str> = parts.iter().filter(|(is, _)| *is).map(|(_, name)| *name).collect();
        f.pad(&if parts.is_empty() { "full".into() } else { parts.join("+") })
    }
}

impl FromStr for HandshakeKind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const WORDS: [&str; 4] = ["full", "resumed", "retry", "mutual"];
        let mut kind = Self::default();
        for part in text.split('+').map(str::trim) {
            match part.to_lowercase().as_str() {
                "full" => {}
                "retry" => kind.retry = true,
                "resumed" => kind.resumed = true,
                "mutual" => kind.mutual = true,
                _ => return Err(Invalid::unknown("kind of handshake", part, WORDS)),
            }
        }
        if kind.resumed && (kind.mutual || text.to_lowercase().contains("full")) {
            return Err(Invalid::new(
                "a resumed handshake sends no certificates; give resumed, or retry+resumed",
            ));
        }
        Ok(kind)
    }
}

keywords! {
    #[derive(Default)]
    Hello, "ClientHello" {
        /// Only what the handshake needs.
        #[default]
        Minimal = "minimal",
        /// With an X25519 share as well, and padded to a browser's size.
        Browser = "browser",
    }
}

keywords! {
    /// When an endpoint hands its handshake messages to the socket.
    Flush, "flush policy" {
        /// Whenever OpenSSL's 4,096-byte buffer fills, and at the end of a flight.
        Openssl = "openssl",
        /// Also after ServerHello and after Certificate.
        Push = "push",
        /// Once per flight.
        Flight = "flight",
    }
}
