//! A scheme that has only sizes and times. It is no cryptography: it sends filler of the right size,
//! which does not compress, and keeps the processor busy for the right time.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use pqshake_model::{Nanos, Operation};
use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::cpu_clock::taking;
use crate::primitive::{Failed, Kem, KemSizes, KeyPair, Signer, SignerSizes, require};

const SECRET_BYTES: usize = 32;

#[derive(Debug)]
pub(super) struct Declared {
    pub(super) public_key_bytes: usize,
    pub(super) output_bytes: usize,
    pub(super) times: BTreeMap<Operation, Nanos>,
}

impl Declared {
    fn perform<T>(&self, operation: Operation, work: impl FnOnce() -> T) -> T {
        taking(self.times.get(&operation).copied().unwrap_or_default(), work)
    }

    fn key_pair(&self) -> Result<KeyPair, Failed> {
        self.perform(Operation::Keygen, || {
            Ok(KeyPair { public: filler(self.public_key_bytes), secret: vec![1; SECRET_BYTES] })
        })
    }
}

impl Kem for Declared {
    fn sizes(&self) -> KemSizes {
        KemSizes {
            public_key: self.public_key_bytes,
            secret_key: SECRET_BYTES,
            ciphertext: self.output_bytes,
            shared_secret: SECRET_BYTES,
        }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        self.key_pair()
    }

    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Failed> {
        require(public_key.len() == self.public_key_bytes)?;
        Ok(self.perform(Operation::Encaps, || (filler(self.output_bytes), vec![1; SECRET_BYTES])))
    }

    fn decapsulate(&self, _: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>, Failed> {
        require(ciphertext.len() == self.output_bytes)?;
        Ok(self.perform(Operation::Decaps, || vec![1; SECRET_BYTES]))
    }
}

impl Signer for Declared {
    fn sizes(&self) -> SignerSizes {
        let (public_key, signature) = (self.public_key_bytes, self.output_bytes);
        SignerSizes { public_key, secret_key: SECRET_BYTES, signature }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        self.key_pair()
    }

    fn sign(&self, _: &[u8], _: &[u8]) -> Result<Vec<u8>, Failed> {
        Ok(self.perform(Operation::Sign, || filler(self.output_bytes)))
    }

    fn verify(&self, _: &[u8], _: &[u8], signature: &[u8]) -> Result<(), Failed> {
        self.perform(Operation::Verify, || require(signature.len() == self.output_bytes))
    }
}

fn filler(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Pcg64Mcg::seed_from_u64(RandomState::new().hash_one(length)).fill_bytes(&mut bytes);
    bytes
}
