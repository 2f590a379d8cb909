use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Chain, Invalid, keywords};

/// The axes that decide what a handshake's endpoints compute and write.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlsSetup {
    pub group: String,
    pub sig: String,
    pub chain: Chain,
    pub flush: Flush,
    #[serde(default)]
    pub handshake: HandshakeKind,
    /// The start of the fingerprint of the user's leaf, whose twin the chain is.
    #[serde(default)]
    pub cert: Option<String>,
    /// `None` is the chain's usual number.
    #[serde(default)]
    pub scts: Option<u8>,
    #[serde(default)]
    pub ocsp: bool,
    /// The groups that the client sends shares for beside its own; or before a retry, instead of it.
    #[serde(default)]
    pub key_shares: Vec<String>,
    #[serde(default)]
    pub hello: Hello,
    /// The bytes of the body that answers a request; `None` if no request is made.
    #[serde(default)]
    pub response: Option<u32>,
}

impl TlsSetup {
    /// With the default of every other axis.
    pub fn new(group: &str, sig: &str) -> Self {
        Self {
            group: group.into(),
            sig: sig.into(),
            chain: Chain::Web,
            flush: Flush::Openssl,
            handshake: HandshakeKind::default(),
            cert: None,
            scts: None,
            ocsp: false,
            key_shares: Vec::new(),
            hello: Hello::Minimal,
            response: None,
        }
    }

    pub fn sct_count(&self) -> u8 {
        self.scts.unwrap_or(if self.chain == Chain::Leaf { 0 } else { 2 })
    }

    /// Those beyond the algorithms, chain and flush policy that are off their defaults.
    pub(crate) fn later_axes(&self) -> String {
        let axes = [
            (self.handshake != HandshakeKind::default()).then(|| self.handshake.to_string()),
            self.cert.as_ref().map(|cert| format!("twin of {cert}")),
            self.scts.map(|scts| format!("{scts} SCTs")),
            self.ocsp.then(|| "OCSP".into()),
            (!self.key_shares.is_empty()).then(|| format!("shares {}", self.key_shares.join("+"))),
            (self.hello != Hello::Minimal).then(|| format!("{} hello", self.hello)),
            self.response.map(|bytes| format!("{bytes} B response")),
        ];
        axes.into_iter().flatten().map(|axis| format!(", {axis}")).collect()
    }
}

impl fmt::Display for TlsSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, sig, chain, flush, .. } = self;
        write!(f, "{group} + {sig} ({chain} chain, {flush} flush{})", self.later_axes())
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
        let mut kind = Self::default();
        for part in text.split('+').map(str::trim) {
            match part.to_lowercase().as_str() {
                "full" => {}
                "retry" => kind.retry = true,
                "resumed" => kind.resumed = true,
                "mutual" => kind.mutual = true,
                _ => {
                    return Err(Invalid::unknown(
                        "kind of handshake",
                        part,
                        ["full", "resumed", "retry", "mutual"],
                    ));
                }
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
