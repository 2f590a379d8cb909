//! The post-quantum libraries, behind one safe interface that checks every length.

#[cfg(feature = "all-algorithms")]
pub(crate) mod hqc;
#[cfg(feature = "all-algorithms")]
pub(crate) mod liboqs;
#[cfg(feature = "all-algorithms")]
pub(crate) mod pqclean;

use std::fmt::Debug;

pub trait Kem: Debug + Send + Sync {
    fn sizes(&self) -> KemSizes;
    fn generate(&self) -> Result<KeyPair, Failed>;
    /// Gives the ciphertext and the shared secret.
    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Failed>;
    fn decapsulate(&self, secret_key: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>, Failed>;
}

pub trait Signer: Debug + Send + Sync {
    fn sizes(&self) -> SignerSizes;
    fn generate(&self) -> Result<KeyPair, Failed>;
    fn sign(&self, secret_key: &[u8], message: &[u8]) -> Result<Vec<u8>, Failed>;
    fn verify(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Failed>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KemSizes {
    pub public_key: usize,
    pub secret_key: usize,
    pub ciphertext: usize,
    pub shared_secret: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SignerSizes {
    pub public_key: usize,
    pub secret_key: usize,
    /// The longest there can be.
    pub signature: usize,
}

pub struct KeyPair {
    pub public: Vec<u8>,
    pub secret: Vec<u8>,
}

/// An input had the wrong length or was invalid. The libraries say no more than that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Failed;

/// A primitive, and whose code it is.
#[cfg(feature = "all-algorithms")]
#[derive(Debug, Clone)]
pub(crate) struct Implementation<T> {
    pub(crate) primitive: T,
    pub(crate) library: &'static str,
    pub(crate) code: crate::Code,
}

/// Each library's name and version, for results to carry.
pub fn library_versions() -> Vec<(&'static str, String)> {
    vec![
        #[cfg(feature = "all-algorithms")]
        (hqc::NAME, hqc::VERSION.into()),
        #[cfg(feature = "all-algorithms")]
        (liboqs::NAME, liboqs::version()),
        #[cfg(feature = "all-algorithms")]
        (pqclean::NAME, pqclean::VERSIONS.into()),
    ]
}

#[cfg(feature = "all-algorithms")]
fn require(condition: bool) -> Result<(), Failed> {
    if condition { Ok(()) } else { Err(Failed) }
}

#[cfg(all(test, feature = "all-algorithms"))]
mod tests {
    use super::{hqc, pqclean};

    #[test]
    fn the_versions_that_results_name_are_those_that_are_locked() {
        let lock = include_str!("../../../../Cargo.lock");
        let frozen = pqclean::VERSIONS.split(", ").filter_map(|each| each.split_once(' '));
        for (name, version) in frozen.chain([(hqc::NAME, hqc::VERSION)]) {
            assert!(
                lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"")),
                "{name}"
            );
        }
    }
}
