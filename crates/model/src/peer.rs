//! Who makes each side of a handshake.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Side, Sides, TlsSetup};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeerKind {
    /// The linked OpenSSL, in this process.
    #[default]
    Own,
    /// Also in this process.
    Rustls,
    Nginx,
    Command,
    /// A real server's address, as the user named it or a capture shows it; `None` for several
    /// servers.
    Observed(Option<String>),
}

impl PeerKind {
    pub fn name(&self) -> Option<&str> {
        match self {
            PeerKind::Own => Some("pqshake"),
            PeerKind::Rustls => Some("rustls"),
            PeerKind::Nginx => Some("nginx"),
            PeerKind::Command => Some("command"),
            PeerKind::Observed(address) => address.as_deref(),
        }
    }

    /// Accepts only the peers that a run can start on that side.
    pub fn parse(side: Side, text: &str) -> Result<Self, Invalid> {
        let mut all = vec![PeerKind::Own, PeerKind::Rustls, PeerKind::Nginx, PeerKind::Command];
        all.retain(|kind| side == Side::Server || *kind != PeerKind::Nginx);
        let found = all.iter().find(|each| each.name() == Some(&text.to_lowercase())).cloned();
        let names = all.iter().filter_map(PeerKind::name);
        found.ok_or_else(|| Invalid::unknown(&side.to_string(), text, names))
    }

    /// Whether it is another program, of which only the wire and the process can be seen.
    pub fn is_process(&self) -> bool {
        matches!(self, PeerKind::Nginx | PeerKind::Command)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Peer {
    pub kind: PeerKind,
    /// The command line, with its placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The path of the template for its configuration file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
}

/// All that a recording depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    #[serde(flatten)]
    pub tls: TlsSetup,
    #[serde(default, skip_serializing_if = "are_own")]
    pub peers: Sides<Peer>,
}

impl Setup {
    /// The sides that are other programs.
    pub fn processes(&self) -> impl Iterator<Item = (Side, &Peer)> {
        let peers = Side::BOTH.into_iter().map(|side| (side, &self.peers[side]));
        peers.filter(|(_, peer)| peer.kind.is_process())
    }

    /// With pqshake's own peer in place of each other program.
    pub fn in_process(self) -> Self {
        let or_own = |peer: Peer| if peer.kind.is_process() { Peer::default() } else { peer };
        Self { peers: self.peers.map(or_own), ..self }
    }

    /// Such as `, client rustls`, for each peer that is not pqshake's own.
    pub fn describe_peers(&self) -> String {
        let others = Side::BOTH.into_iter().filter(|side| self.peers[*side].kind != PeerKind::Own);
        let describe = |side| Some(format!(", {side} {}", self.peers[side].kind.name()?));
        others.filter_map(describe).collect()
    }
}

impl From<TlsSetup> for Setup {
    fn from(tls: TlsSetup) -> Self {
        Self { tls, peers: Sides::default() }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.tls, self.describe_peers())
    }
}

fn are_own(peers: &Sides<Peer>) -> bool {
    *peers == Sides::default()
}
