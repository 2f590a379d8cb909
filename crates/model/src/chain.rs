use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Invalid;

/// Which certificates the server sends.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Chain {
    /// One certificate.
    Leaf,
    /// A leaf with two SCTs, and an intermediate.
    Web,
    /// A twin of the user's chain: the same names and extensions, with the swept signature
    /// throughout.
    Own,
    /// The algorithm of each level's key, from the root to the leaf.
    Levels(Vec<String>),
    /// A standalone Merkle Tree Certificate: a leaf with an inclusion proof and cosignatures.
    Mtc,
    /// A landmark-relative one, with no cosignatures, for a client that has its subtree's hash.
    MtcLandmark,
    /// The public key alone, which the client has pinned (RFC 7250).
    Raw,
}

impl Chain {
    /// Stands for the swept signature.
    pub const SWEPT: &str = "sig";
    pub const MAX_LEVELS: usize = 10;
    /// What `Mtc` and `MtcLandmark` follow.
    pub const MTC_DRAFT: &str = "draft-ietf-plants-merkle-tree-certs-07";

    pub fn is_mtc(&self) -> bool {
        matches!(self, Chain::Mtc | Chain::MtcLandmark)
    }

    /// Whether its leaf is signed by a CA's key, and so can have SCTs and a staple.
    pub fn is_signed(&self) -> bool {
        !self.is_mtc() && *self != Chain::Raw
    }

    /// The user's own chain is taken to have some.
    pub fn has_intermediates(&self) -> bool {
        match self {
            Chain::Levels(levels) => levels.len() > 2,
            other => matches!(other, Chain::Web | Chain::Own),
        }
    }

    /// The leaf's algorithm, if no level has the swept one.
    pub fn fixed_leaf(&self) -> Option<&str> {
        match self {
            Chain::Levels(levels) if levels.iter().all(|level| level != Self::SWEPT) => {
                levels.last().map(String::as_str)
            }
            _ => None,
        }
    }
}

impl FromStr for Chain {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let level = |name| if Self::SWEPT.eq_ignore_ascii_case(name) { Self::SWEPT } else { name };
        let levels: Vec<String> =
            text.split('>').map(str::trim).map(level).map(String::from).collect();
        match (text.to_lowercase().as_str(), levels.len()) {
            ("leaf", _) => Ok(Chain::Leaf),
            ("web", _) => Ok(Chain::Web),
            ("own", _) => Ok(Chain::Own),
            ("mtc", _) => Ok(Chain::Mtc),
            ("mtc-landmark", _) => Ok(Chain::MtcLandmark),
            ("raw", _) => Ok(Chain::Raw),
            (_, 1) => Err(Invalid(format!(
                "{}; or name each level from the root, in quotes, as in 'mldsa87>mldsa65>sig'",
                Invalid::unknown("chain", text, ["leaf", "web", "mtc", "mtc-landmark", "raw"])
            ))),
            _ if levels.iter().any(String::is_empty) => {
                Err(Invalid(format!("{text:?} has a level with no name; look for a stray >")))
            }
            (_, ..=Self::MAX_LEVELS) => Ok(Chain::Levels(levels)),
            _ => Err(Invalid(format!("a chain may have {} levels at most", Self::MAX_LEVELS))),
        }
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Chain::Leaf => f.pad("leaf"),
            Chain::Web => f.pad("web"),
            Chain::Own => f.pad("own"),
            Chain::Mtc => f.pad("mtc"),
            Chain::MtcLandmark => f.pad("mtc-landmark"),
            Chain::Raw => f.pad("raw"),
            Chain::Levels(levels) => f.pad(&levels.join(">")),
        }
    }
}

impl TryFrom<String> for Chain {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl From<Chain> for String {
    fn from(chain: Chain) -> Self {
        chain.to_string()
    }
}
