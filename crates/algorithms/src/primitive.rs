//! One safe interface to every post-quantum library. It checks all lengths.

use std::fmt::Debug;

pub trait Kem: Debug + Send + Sync {
    fn sizes(&self) -> KemSizes;
    fn generate(&self) -> Result<KeyPair, Failed>;
    /// Returns the ciphertext and the shared secret.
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
    /// The size of the longest signature.
    pub signature: usize,
}

pub struct KeyPair {
    pub public: Vec<u8>,
    pub secret: Vec<u8>,
}

/// An input had the wrong length or was invalid. The libraries say no more than that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Failed;

/// A primitive, with the library and the kind of code that implement it.
#[derive(Debug, Clone)]
pub(crate) struct Implementation<T> {
    pub(crate) primitive: T,
    pub(crate) library: &'static str,
    pub(crate) code: crate::Code,
}

pub(crate) fn require(condition: bool) -> Result<(), Failed> {
    if condition { Ok(()) } else { Err(Failed) }
}
