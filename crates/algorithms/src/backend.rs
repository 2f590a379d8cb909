//! Where OpenSSL gets each algorithm from.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Kem, Signer};

#[derive(Debug, Clone)]
pub enum Backend {
    /// OpenSSL has the algorithm itself.
    Native(Native),
    /// pqshake's provider supplies it.
    Provided(Provided),
    /// A user's provider supplies it.
    External(External),
}

#[derive(Debug, Clone, Default)]
pub struct Native {
    pub parameter: Option<KeyParameter>,
    /// The hash, for an algorithm that signs a digest.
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
    /// False for a group that agrees on a secret as Diffie-Hellman does.
    pub is_kem: bool,
    /// What a key's `group` parameter must be set to.
    pub group: Option<String>,
    pub digest: Option<String>,
}

/// The classical half of a hybrid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Classical {
    X25519,
    X448,
    P256,
    P384,
    P521,
    Rsa3072,
}

impl Classical {
    /// The ones that can be used for key agreement.
    pub const GROUPS: [Classical; 5] =
        [Classical::X25519, Classical::X448, Classical::P256, Classical::P384, Classical::P521];

    /// The ones that can sign.
    pub const SIGNATURES: [Classical; 4] =
        [Classical::P256, Classical::P384, Classical::P521, Classical::Rsa3072];

    /// The curve's NIST name, if it is a NIST curve.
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

    /// The size of a point, or of a DER RSAPublicKey.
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

    /// The size of the Diffie-Hellman secret, or 0 for RSA.
    pub fn secret_bytes(self) -> usize {
        match self {
            Classical::X25519 | Classical::X448 => self.public_key_bytes(),
            Classical::P256 | Classical::P384 | Classical::P521 => self.public_key_bytes() / 2,
            Classical::Rsa3072 => 0,
        }
    }

    /// The size of the longest signature, or 0 for a curve that does not sign.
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
