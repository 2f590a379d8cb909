use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Invalid;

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
    /// It is resumed, and the request goes as 0-RTT data.
    #[serde(default)]
    pub early: bool,
}

impl fmt::Display for HandshakeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resumed = if self.early { "early" } else { "resumed" };
        let parts = [(self.retry, "retry"), (self.resumed, resumed), (self.mutual, "mutual")];
        let parts: Vec<&str> = parts.iter().filter(|(is, _)| *is).map(|(_, name)| *name).collect();
        f.pad(&if parts.is_empty() { "full".into() } else { parts.join("+") })
    }
}

impl FromStr for HandshakeKind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const WORDS: [&str; 5] = ["full", "resumed", "early", "retry", "mutual"];
        let mut kind = Self::default();
        for part in text.split('+').map(str::trim) {
            match part.to_lowercase().as_str() {
                "full" => {}
                "retry" => kind.retry = true,
                "resumed" => kind.resumed = true,
                "early" => (kind.resumed, kind.early) = (true, true),
                "mutual" => kind.mutual = true,
                _ => return Err(Invalid::unknown("kind of handshake", part, WORDS)),
            }
        }
        if kind.early && kind.retry {
            return Err(Invalid::new(
                "a HelloRetryRequest rejects early data; give early, or retry+resumed",
            ));
        }
        if kind.resumed && (kind.mutual || text.to_lowercase().contains("full")) {
            return Err(Invalid::new(
                "a resumed handshake sends no certificates; give resumed, early, or retry+resumed",
            ));
        }
        Ok(kind)
    }
}
