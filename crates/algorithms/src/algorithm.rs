use pqshake_model::keywords;

use crate::{Backend, KeyParameter, Native};

/// One entry of the catalogue.
#[derive(Debug, Clone)]
pub struct Algorithm {
    /// What results call it.
    pub name: String,
    /// Other spellings. Letter case and punctuation never matter, so they need no alias.
    pub aliases: Vec<String>,
    pub role: Role,
    pub kind: Kind,
    /// NIST's security category. A classical algorithm has the one that its strength against
    /// classical attacks matches (0 is below the first), and a hybrid its post-quantum part's.
    pub level: u8,
    pub status: Status,
    /// The client's key share, or the key in a certificate; `None` until a user's provider is asked.
    pub public_key_bytes: Option<usize>,
    /// The server's key share, or the longest signature.
    pub output_bytes: Option<usize>,
    /// Its number as a TLS group or signature scheme; `None` if TLS cannot carry it.
    pub code_point: Option<u16>,
    /// Its name in OpenSSL's lists of TLS groups and signature schemes.
    pub tls_name: String,
    /// What OpenSSL calls its keys.
    pub key_type: String,
    /// The library whose code runs; for a hybrid of two, both.
    pub implementation: String,
    /// Of a hybrid, that of its post-quantum part.
    pub code: Code,
    pub backend: Backend,
    /// False for a hybrid that only pqshake composes. It can be named, but is in no set.
    pub is_listed: bool,
}

impl Algorithm {
    /// A post-quantum candidate of which nothing else is known yet.
    pub fn new(name: &str, role: Role, level: u8, backend: Backend) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            role,
            kind: Kind::PostQuantum,
            level,
            status: Status::Candidate,
            public_key_bytes: None,
            output_bytes: None,
            code_point: None,
            tls_name: name.into(),
            key_type: name.into(),
            implementation: String::new(),
            code: Code::Unknown,
            backend,
            is_listed: true,
        }
    }

    /// What `NAME@LIBRARY` picks it by: the library of its post-quantum part.
    pub fn library(&self) -> &str {
        self.implementation.strip_prefix("openssl+").unwrap_or(&self.implementation)
    }

    /// Whether a group encapsulates its secret, rather than agreeing on it as Diffie-Hellman does.
    pub fn is_kem(&self) -> bool {
        match &self.backend {
            Backend::External(external) => external.is_kem,
            _ => self.role == Role::Group && self.kind != Kind::Classical,
        }
    }

    /// NIST's name for the curve that it or its classical half uses, if it is one of theirs.
    pub fn nist_curve(&self) -> Option<&'static str> {
        match &self.backend {
            Backend::Native(Native { parameter: Some(KeyParameter::Curve(curve)), .. }) => {
                Some(curve)
            }
            Backend::Native(_) if self.key_type.starts_with("SecP256r1") => Some("P-256"),
            Backend::Native(_) if self.key_type.starts_with("SecP384r1") => Some("P-384"),
            Backend::Provided(provided) => provided.classical?.nist_curve(),
            Backend::Native(_) | Backend::External(_) => None,
        }
    }

    /// Whether another entry has the same name in TLS, and is the one to take unless asked.
    pub fn is_twin(&self) -> bool {
        self.name.contains('@')
    }
}

keywords! {
    Role, "role" {
        Group = "group",
        Sig = "signature",
    }
}

keywords! {
    Kind, "kind" {
        Classical = "classical",
        Hybrid = "hybrid",
        PostQuantum = "post-quantum",
    }
}

keywords! {
    /// How far an algorithm has come, or how far it has been left behind.
    Status, "status" {
        Standard = "standard",
        /// Chosen by NIST; the standard is not final.
        Selected = "selected",
        /// Proposed and still maintained, but not chosen by NIST.
        Candidate = "candidate",
        /// Replaced or withdrawn: for comparison only.
        Superseded = "superseded",
    }
}

keywords! {
    /// What kind of code runs on this machine. It can change a time severalfold.
    Code, "kind of code" {
        /// OpenSSL's code for any curve, which is several times slower than a curve's own.
        Generic = "generic",
        /// Plain C or Rust.
        Portable = "portable",
        /// C that is written for one curve and for 64-bit processors.
        Tuned = "tuned",
        /// Hand-written for this processor, without vector instructions.
        Assembly = "assembly",
        /// Uses the processor's vector instructions.
        Vector = "vector",
        /// From a user's provider.
        Unknown = "unknown",
    }
}

pub(crate) fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
