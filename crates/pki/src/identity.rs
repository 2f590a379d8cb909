//! What an endpoint authenticates with, and what its peer verifies that against.

use pqshake_algorithms::Algorithm;

use crate::files::{certificate_pem, private_key_pem};

/// A credential, and what the peer needs in order to trust it, in DER.
#[derive(Debug, Clone)]
pub struct Identity {
    pub credential: Credential,
    pub root: Vec<u8>,
    /// The leaf's host name, if it has one.
    pub name: Option<String>,
    /// The algorithm and public key of each log that must have an SCT in the leaf.
    pub logs: Vec<(Algorithm, Vec<u8>)>,
    /// An OCSP response to staple, signed by the leaf's issuer.
    pub ocsp: Option<Vec<u8>>,
    /// The algorithm of each level's key, from the root to the leaf.
    pub levels: Vec<Algorithm>,
}

/// A certificate chain and its leaf's private key, in DER.
#[derive(Debug, Clone)]
pub struct Credential {
    /// The certificates that are sent, leaf first.
    pub chain: Vec<Vec<u8>>,
    pub private_key: Vec<u8>,
}

impl Identity {
    pub fn root_pem(&self) -> String {
        certificate_pem(&self.root)
    }
}

impl Credential {
    pub fn chain_pem(&self) -> String {
        self.chain.iter().map(|der| certificate_pem(der)).collect()
    }

    pub fn key_pem(&self) -> String {
        private_key_pem(&self.private_key)
    }
}
