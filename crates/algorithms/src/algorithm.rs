use pqshake_model::{Operation, keywords};

use crate::{Backend, Code, KeyParameter, Native, Own, Source};

/// One entry of the catalogue.
#[derive(Debug, Clone)]
pub struct Algorithm {
    /// The name that results use.
    pub name: String,
    /// Other spellings. Letter case and punctuation never matter, so they need no alias.
    pub aliases: Vec<String>,
    pub role: Role,
    pub kind: Kind,
    /// NIST's security category. A classical algorithm has the category that matches its classical
    /// strength, or 0 below the first. A hybrid has that of its post-quantum part.
    pub level: u8,
    pub status: Status,
    /// The size of the client's key share, or of the key in a certificate. It is `None` for an
    /// algorithm from a user's provider.
    pub public_key_bytes: Option<usize>,
    /// The size of the server's key share, or of the longest signature.
    pub output_bytes: Option<usize>,
    /// Its number as a TLS group or signature scheme; `None` if TLS cannot carry it.
    pub code_point: Option<u16>,
    /// Its name in OpenSSL's lists of TLS groups and signature schemes.
    pub tls_name: String,
    /// What OpenSSL calls its keys.
    pub key_type: String,
    /// The library whose code runs. A hybrid that uses two libraries names both.
    pub implementation: String,
    /// For a hybrid, this describes the post-quantum part.
    pub code: Code,
    pub backend: Backend,
    /// False for a hybrid that only pqshake composes. It can be named, but is in no set.
    pub is_listed: bool,
    /// Its definition, if it is a scheme of the user's own or a hybrid of one.
    pub own: Option<Own>,
    /// False if its code is in a user's library that has not been loaded, so that it can only be named.
    pub is_loaded: bool,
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
            own: None,
            is_loaded: true,
        }
    }

    /// The library of its post-quantum part, which `NAME@LIBRARY` selects by.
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

    /// The NIST curve that it or its classical half uses, if any.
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

    /// Whether it, or a half of it, has only sizes and times, and no security.
    pub fn is_declared(&self) -> bool {
        self.own.as_ref().is_some_and(|own| matches!(own.scheme.source, Source::Declared(_)))
    }

    /// What pqshake's provider is told in order to offer it.
    pub fn provider_name(&self) -> String {
        self.own.as_ref().map_or_else(|| self.name.clone(), Own::encode)
    }

    /// Whether this is another library's implementation of an algorithm that has a default entry.
    pub fn is_alternative(&self) -> bool {
        self.name.contains('@')
    }
}

keywords! {
    Role, "role" {
        Group = "group",
        Sig = "signature",
    }
}

impl Role {
    /// In an order in which each uses the previous one's output.
    pub fn operations(self) -> [Operation; 3] {
        match self {
            Role::Group => [Operation::Keygen, Operation::Encaps, Operation::Decaps],
            Role::Sig => [Operation::Keygen, Operation::Sign, Operation::Verify],
        }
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
    /// Where an algorithm stands in standardisation.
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
