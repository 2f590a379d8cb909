//! An algorithm's operations on their own, outside any handshake.

use std::sync::Arc;

use openssl::pkey::{PKey, Private};
use pqshake_algorithms::{
    Algorithm, Backend, Construction, Failed, Kem, KeyPair, Provided, Role, Signer,
};
use pqshake_model::{Keyword, Operation};
use pqshake_pki::{KeyType, key_share};

use crate::TlsError;

/// One algorithm's operations in one stack.
pub trait Primitives {
    /// In an order in which each uses the previous one's output.
    fn operations(&self) -> Vec<Operation>;

    /// Does what the operation needs and is no part of its time.
    fn prepare(&mut self, _operation: Operation) -> Result<(), TlsError> {
        Ok(())
    }

    /// Fails unless the result is correct: the secrets must agree, and the signature must verify.
    fn perform(&mut self, operation: Operation) -> Result<(), TlsError>;
}

/// This has the length of what a TLS 1.3 server signs with SHA-384 (RFC 8446, section 4.4.3).
pub(crate) type Message = [u8; 146];

/// The message must vary, or a deterministic signer would always need the same number of attempts.
pub(crate) fn next_message(message: &mut Message) {
    let count = message.first_chunk_mut().expect("the message is longer than a counter");
    *count = (u64::from_le_bytes(*count) + 1).to_le_bytes();
}

/// An algorithm, with the latest key and the latest output that it made.
///
/// A post-quantum library is called directly. OpenSSL's algorithms, hybrids and users'
/// providers are called through EVP, as libssl calls them.
pub struct Primitive {
    state: Keys,
    /// The latest key, for a KEM that is called through EVP.
    share: Vec<u8>,
    /// A ciphertext or a signature.
    output: Vec<u8>,
    secret: Vec<u8>,
    message: Message,
    role: Role,
}

enum Keys {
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
        let keys = || KeyType::new(algorithm);
        let state = match &algorithm.backend {
            Backend::Provided(Provided { construction, classical: None }) => match construction {
                Construction::Kem { kem, .. } => Keys::Kem(Arc::clone(kem), None),
                Construction::Signature { signer, .. } => Keys::Signer(Arc::clone(signer), None),
            },
            _ if algorithm.role == Role::Sig || algorithm.is_kem() => Keys::Evp(keys()?, None),
            _ => Keys::Agreement { keys: keys()?, own: None, peer: None },
        };
        Ok(Self {
            state,
            share: Vec::new(),
            output: Vec::new(),
            secret: Vec::new(),
            message: [0; _],
            role: algorithm.role,
        })
    }
}

impl Primitives for Primitive {
    fn operations(&self) -> Vec<Operation> {
        self.role.operations().into()
    }

    fn perform(&mut self, operation: Operation) -> Result<(), TlsError> {
        use Operation::*;
        let failed = |_| TlsError::Primitive { operation: operation.name() };
        if operation == Sign {
            next_message(&mut self.message);
        }
        let Self { state, share, output, secret, message, role } = self;
        let mut is_correct = true;
        match (state, operation) {
            (Keys::Kem(kem, pair), Keygen) => *pair = Some(kem.generate().map_err(failed)?),
            (Keys::Kem(kem, Some(pair)), Encaps) => {
                (*output, *secret) = kem.encapsulate(&pair.public).map_err(failed)?
            }
            (Keys::Kem(kem, Some(pair)), Decaps) => {
                is_correct = kem.decapsulate(&pair.secret, output).map_err(failed)? == *secret
            }
            (Keys::Signer(signer, pair), Keygen) => {
                *pair = Some(signer.generate().map_err(failed)?)
            }
            (Keys::Signer(signer, Some(pair)), Sign) => {
                *output = signer.sign(&pair.secret, message).map_err(failed)?
            }
            (Keys::Signer(signer, Some(pair)), Verify) => {
                is_correct = signer.verify(&pair.public, message, output).is_ok()
            }
            (Keys::Evp(keys, own), Keygen) if *role == Role::Group => {
                *share = key_share(own.insert(keys.generate()?))?
            }
            (Keys::Evp(keys, own) | Keys::Agreement { keys, own, .. }, Keygen) => {
                *own = Some(keys.generate()?)
            }
            (Keys::Evp(keys, Some(_)), Encaps) => (*output, *secret) = keys.encapsulate(share)?,
            (Keys::Evp(keys, Some(key)), Decaps) => {
                is_correct = keys.decapsulate(key, output)? == *secret
            }
            (Keys::Evp(keys, Some(key)), Sign) => *output = keys.sign(key, message)?,
            (Keys::Evp(keys, Some(key)), Verify) => is_correct = keys.verify(key, message, output),
            (Keys::Agreement { keys, own: Some(own), peer }, Encaps) => {
                *secret = keys.derive(peer.insert(keys.generate()?), own)?;
            }
            (Keys::Agreement { keys, own: Some(own), peer: Some(peer) }, Decaps) => {
                is_correct = keys.derive(own, peer)? == *secret
            }
            _ => is_correct = false,
        }
        if is_correct { Ok(()) } else { Err(failed(Failed)) }
    }
}
