//! An algorithm's operations on their own, outside any handshake.

use std::sync::Arc;

use openssl::pkey::{PKey, Private};
use pqshake_algorithms::{Algorithm, Backend, Construction, Kem, KeyPair, Provided, Role, Signer};

use crate::TlsError;
use crate::keys::KeyType;
use crate::library::Library;

pqshake_model::keywords! {
    Operation, "operation" {
        Keygen = "keygen",
        Encaps = "encaps",
        Decaps = "decaps",
        Sign = "sign",
        Verify = "verify",
    }
}

impl Operation {
    /// Each works on what the one before it made.
    pub fn all_of(role: Role) -> [Operation; 3] {
        match role {
            Role::Group => [Operation::Keygen, Operation::Encaps, Operation::Decaps],
            Role::Sig => [Operation::Keygen, Operation::Sign, Operation::Verify],
        }
    }
}

/// An algorithm, with the latest key and the latest output that it made.
///
/// A post-quantum library is called directly. OpenSSL's algorithms, hybrids and users'
/// providers are called through EVP, as libssl calls them.
pub struct Primitive {
    keyed: Keyed,
    /// A ciphertext or a signature.
    output: Vec<u8>,
    secret: Vec<u8>,
    /// As long as what a TLS 1.3 server signs with SHA-384.
    message: [u8; 146],
}

enum Keyed {
    Kem(Arc<dyn Kem>, Option<KeyPair>),
    Signer(Arc<dyn Signer>, Option<KeyPair>),
    Evp(KeyType, Option<PKey<Private>>),
    /// Diffie-Hellman as a KEM: to encapsulate is to make a second key and derive the secret.
    Agreement {
        keys: KeyType,
        own: Option<PKey<Private>>,
        peer: Option<PKey<Private>>,
    },
}

impl Primitive {
    pub fn new(algorithm: &Algorithm) -> Result<Self, TlsError> {
        let keys = || Ok::<_, TlsError>(KeyType::new(Library::holding(&[algorithm])?, algorithm));
        let keyed = match &algorithm.backend {
            Backend::Provided(Provided { construction, classical: None }) => match construction {
                Construction::Kem { kem, .. } => Keyed::Kem(Arc::clone(kem), None),
                Construction::Signature { signer, .. } => Keyed::Signer(Arc::clone(signer), None),
            },
            _ if algorithm.role == Role::Sig || algorithm.is_kem() => Keyed::Evp(keys()?, None),
            _ => Keyed::Agreement { keys: keys()?, own: None, peer: None },
        };
        Ok(Self { keyed, output: Vec::new(), secret: Vec::new(), message: [0; 146] })
    }

    /// Fails unless the result is right: the secrets must agree, and the signature must hold.
    pub fn perform(&mut self, operation: Operation) -> Result<(), TlsError> {
        use Operation::*;
        let failed = |_| TlsError::Primitive(operation);
        if operation == Sign {
            // A deterministic signer takes the same number of attempts on the same message.
            let count =
                self.message.first_chunk_mut().expect("the message is longer than a counter");
            *count = (u64::from_le_bytes(*count) + 1).to_le_bytes();
        }
        let Self { keyed, output, secret, message } = self;
        let mut is_right = true;
        match (keyed, operation) {
            (Keyed::Kem(kem, pair), Keygen) => *pair = Some(kem.generate().map_err(failed)?),
            (Keyed::Kem(kem, Some(pair)), Encaps) => {
                (*output, *secret) = kem.encapsulate(&pair.public).map_err(failed)?
            }
            (Keyed::Kem(kem, Some(pair)), Decaps) => {
                is_right = kem.decapsulate(&pair.secret, output).map_err(failed)? == *secret
            }
            (Keyed::Signer(signer, pair), Keygen) => {
                *pair = Some(signer.generate().map_err(failed)?)
            }
            (Keyed::Signer(signer, Some(pair)), Sign) => {
                *output = signer.sign(&pair.secret, message).map_err(failed)?
            }
            (Keyed::Signer(signer, Some(pair)), Verify) => {
                is_right = signer.verify(&pair.public, message, output).is_ok()
            }
            (Keyed::Evp(keys, own) | Keyed::Agreement { keys, own, .. }, Keygen) => {
                *own = Some(keys.generate()?)
            }
            (Keyed::Evp(keys, Some(key)), Encaps) => (*output, *secret) = keys.encapsulate(key)?,
            (Keyed::Evp(keys, Some(key)), Decaps) => {
                is_right = keys.decapsulate(key, output)? == *secret
            }
            (Keyed::Evp(keys, Some(key)), Sign) => *output = keys.sign(key, message)?,
            (Keyed::Evp(keys, Some(key)), Verify) => is_right = keys.verify(key, message, output),
            (Keyed::Agreement { keys, own: Some(own), peer }, Encaps) => {
                *secret = keys.derive(peer.insert(keys.generate()?), own)?;
            }
            (Keyed::Agreement { keys, own: Some(own), peer: Some(peer) }, Decaps) => {
                is_right = keys.derive(own, peer)? == *secret
            }
            _ => is_right = false,
        }
        if is_right { Ok(()) } else { Err(TlsError::Primitive(operation)) }
    }
}
