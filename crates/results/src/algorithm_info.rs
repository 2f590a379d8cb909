//! What results say of each algorithm that they used.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_model::{Nanos, Operation, PeerKind, Value, without_variant};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlgorithmInfo {
    pub name: String,
    pub role: String,
    pub kind: String,
    pub level: u8,
    pub status: String,
    pub implementation: String,
    pub code: String,
    /// A hybrid's classical and post-quantum halves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// The bytes of its public key, and of its ciphertext or longest signature. Older results lack them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sizes: Option<[usize; 2]>,
    /// For a scheme of the user's own, or a hybrid of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<SchemeOrigin>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SchemeOrigin {
    #[serde(rename = "declared_ns")]
    Declared(BTreeMap<Operation, Nanos>),
    /// The fingerprint is the file's SHA-256, if it was loaded.
    Library { prefix: String, fingerprint: Option<String> },
}

impl AlgorithmInfo {
    /// The library that ran it in these peers, and which kind of its code, if that is the catalogue's.
    pub fn run_by(&self, peers: &[&PeerKind]) -> (String, Option<String>) {
        let library = |peer: &&PeerKind| match peer {
            PeerKind::Rustls => "aws-lc",
            // A command can have a scheme of the user's only from pqshake's module.
            PeerKind::Command if self.origin.is_none() => "command",
            _ => &self.implementation,
        };
        let libraries = peers.iter().map(library).dedup().join("/");
        let code = (libraries == self.implementation).then(|| self.code.clone());
        (libraries, code)
    }

    /// Whether it, or a half of it, is only sizes and times from a plan.
    pub fn is_declared(&self) -> bool {
        self.declared_times().is_some()
    }

    pub fn declared_times(&self) -> Option<&BTreeMap<Operation, Nanos>> {
        match &self.origin {
            Some(SchemeOrigin::Declared(times)) => Some(times),
            _ => None,
        }
    }

    pub(crate) fn is_redefined_by(&self, other: &Self) -> bool {
        use SchemeOrigin::Library;
        let has_same_origin = match (&self.origin, &other.origin) {
            (None, None) => return false,
            (
                Some(Library { prefix: a, fingerprint: x }),
                Some(Library { prefix: b, fingerprint: y }),
            ) => a == b && x.as_ref().zip(y.as_ref()).is_none_or(|(x, y)| x == y),
            (a, b) => a == b,
        };
        !has_same_origin || self.sizes != other.sizes
    }
}

/// The summary's columns for the sizes and declared times of a cell's group and signature.
pub(crate) fn scheme_columns([group, sig]: [Option<&AlgorithmInfo>; 2]) -> Vec<(String, Value)> {
    use Operation::{Decaps, Encaps, Keygen, Sign, Verify};
    let mut columns = Vec::new();
    for (role, info, output, operations) in [
        ("group", group, "ciphertext", &[Keygen, Encaps, Decaps][..]),
        ("sig", sig, "signature", &[Sign, Verify]),
    ] {
        let scheme = info.map(|info| without_variant(&info.name));
        columns.push((format!("{role}_scheme"), scheme.into()));
        for (index, name) in ["public_key", output].into_iter().enumerate() {
            let bytes = info.and_then(|info| info.sizes).map(|sizes| sizes[index]);
            columns.push((format!("{role}_{name}_bytes"), bytes.into()));
        }
        for operation in operations {
            let time = info.and_then(|info| info.declared_times()?.get(operation));
            let name = format!("{role}_{}_ms", operation.in_full());
            columns.push((name, time.map(|time| time.as_ms()).into()));
        }
    }
    columns
}
