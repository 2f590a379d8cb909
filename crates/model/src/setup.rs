use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keywords;

/// The axes that decide what a handshake's endpoints compute and write.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlsSetup {
    pub group: String,
    pub sig: String,
    pub chain: Chain,
    pub flush: Flush,
    #[serde(default)]
    pub handshake: HandshakeKind,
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
        }
    }

    /// Those beyond the algorithms, chain and flush policy that are off their defaults.
    pub(crate) fn later_axes(&self) -> String {
        let axes =
            [(self.handshake != HandshakeKind::default()).then(|| self.handshake.to_string())];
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

keywords! {
    /// Which certificates the server sends.
    Chain, "chain" {
        /// One certificate.
        Leaf = "leaf",
        /// A leaf with two SCTs, and an intermediate.
        Web = "web",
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
