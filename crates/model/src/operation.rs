//! The operations of a key exchange or a signature.

use crate::{Invalid, Keyword};

crate::keywords! {
    Operation, "operation" {
        Keygen = "keygen",
        Encaps = "encaps",
        Decaps = "decaps",
        Sign = "sign",
        Verify = "verify",
    }
}

impl Operation {
    /// Its key under `[schemes]`.
    pub fn in_full(self) -> &'static str {
        match self {
            Operation::Encaps => "encapsulate",
            Operation::Decaps => "decapsulate",
            other => other.name(),
        }
    }

    /// Takes its name in `speed`, or in full.
    pub fn parse_loosely(text: &str) -> Result<Self, Invalid> {
        let in_full = Self::ALL.iter().find(|each| each.in_full().eq_ignore_ascii_case(text));
        in_full.copied().map_or_else(|| Self::parse(text), Ok)
    }
}
