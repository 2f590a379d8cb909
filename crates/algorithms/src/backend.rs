//! How OpenSSL comes by each algorithm.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Kem, Signer};

#[derive(Debug, Clone)]
pub enum Backend {
    /// It has the algorithm already.
    Native(Native),
    /// pqshake's provider brings it.
    Provided(Provided),
    /// A user's provider brings it.
    External(External),
}

#[derive(Debug, Clone, Default)]
pub struct Native {
    pub parameter: Option<KeyParameter>,
    /// For a signature that is made over a hash.
    pub digest: Option<&'static str>,
}

#[derive(Debug, Clone, Copy)]
pub enum KeyParameter {
    Curve(&'static str),
    RsaBits(u32),
}

#[derive(Debug, Clone)]
pub struct Provided {
    pub construction: Construction,
    /// The other half of a hybrid, which runs in OpenSSL.
    pub classical: Option<Classical>,
}

#[derive(Debug, Clone)]
pub enum Construction {
    /// A hybrid joins its halves' shares, and their secrets, in the same order.
    Kem { kem: Arc<dyn Kem>, classical_first: bool },
    /// `digest` is what a hybrid's classical half hashes with.
    Signature { signer: Arc<dyn Signer>, oid: String, digest: &'static str },
}

#[derive(Debug, Clone)]
pub struct External {
    pub module: PathBuf,
    /// A group that is no KEM agrees on a secret as Diffie-Hellman does.
    pub is_kem: bool,
    /// What a key's `group` parameter must be set to.
    pub group: Option<String>,
    pub digest: Option<String>,
}

/// The classical half of a hybrid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Classical {
    X25519,
    X448,
    P256,
    P384,
    P521,
    Rsa3072,
}

impl Classical {
    /// Those that agree on a secret.
    pub const GROUPS: [Classical; 5] =
        [Classical::X25519, Classical::X448, Classical::P256, Classical::P384, Classical::P521];

    /// NIST's name for a curve of its own.
    pub fn nist_curve(self) -> Option<&'static str> {
        match self {
            Classical::P256 => Some("P-256"),
            Classical::P384 => Some("P-384"),
            Classical::P521 => Some("P-521"),
            Classical::X25519 | Classical::X448 | Classical::Rsa3072 => None,
        }
    }

    /// What a hybrid's name begins with.
    pub fn prefix(self) -> &'static str {
        match self {
            Classical::X25519 => "x25519",
            Classical::X448 => "x448",
            Classical::P256 => "p256",
            Classical::P384 => "p384",
            Classical::P521 => "p521",
            Classical::Rsa3072 => "rsa3072",
        }
    }

    /// A point, or a DER RSAPublicKey.
    pub fn public_key_bytes(self) -> usize {
        match self {
            Classical::X25519 => 32,
            Classical::X448 => 56,
            Classical::P256 => 65,
            Classical::P384 => 97,
            Classical::P521 => 133,
            Classical::Rsa3072 => 398,
        }
    }

    /// Of a Diffie-Hellman exchange; 0 for RSA.
    pub fn secret_bytes(self) -> usize {
        match self {
            Classical::X25519 | Classical::X448 => self.public_key_bytes(),
            Classical::P256 | Classical::P384 | Classical::P521 => self.public_key_bytes() / 2,
            Classical::Rsa3072 => 0,
        }
    }

    /// The longest there can be; 0 for a curve that does not sign.
    pub fn signature_bytes(self) -> usize {
        match self {
            Classical::X25519 | Classical::X448 => 0,
            Classical::P256 => 72,
            Classical::P384 => 104,
            Classical::P521 => 139,
            Classical::Rsa3072 => 384,
        }
    }
}
