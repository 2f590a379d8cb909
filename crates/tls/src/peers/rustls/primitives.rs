//! An algorithm's operations on their own, through the calls that rustls's handshake makes.

use pqshake_algorithms::{Algorithm, Role};
use pqshake_model::Keyword;
use pqshake_model::Operation;
use pqshake_pki::KeyType;
use pqshake_pki::error::Doing;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, CryptoProvider, SupportedKxGroup};
use rustls::pki_types::{PrivateKeyDer, SignatureVerificationAlgorithm};
use rustls::sign::Signer;
use x509_cert::der::Decode;
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use super::algorithms::{group, provider, verifying};
use super::config::failed;
use crate::primitives::{Message, next_message};
use crate::{Primitives, TlsError};

pub fn primitives(algorithm: &Algorithm) -> Result<Box<dyn Primitives>, TlsError> {
    let provider = provider();
    Ok(match algorithm.role {
        Role::Group => Box::new(KeyExchange { group: group(algorithm)?, own: None, answer: None }),
        Role::Sig => Box::new(Signature::new(algorithm, &provider)?),
    })
}

struct KeyExchange {
    group: &'static dyn SupportedKxGroup,
    own: Option<Box<dyn ActiveKeyExchange>>,
    answer: Option<CompletedKeyExchange>,
}

impl Primitives for KeyExchange {
    fn operations(&self) -> Vec<Operation> {
        Role::Group.operations().into()
    }

    /// rustls uses a private key only once.
    fn prepare(&mut self, operation: Operation) -> Result<(), TlsError> {
        if operation != Operation::Keygen && self.own.is_none() {
            self.perform(Operation::Keygen)?;
            self.perform(Operation::Encaps)?;
        }
        Ok(())
    }

    fn perform(&mut self, operation: Operation) -> Result<(), TlsError> {
        match (operation, self.own.take()) {
            (Operation::Keygen, _) => self.own = Some(self.group.start().map_err(failed)?),
            (Operation::Encaps, Some(own)) => {
                self.answer = Some(self.group.start_and_complete(own.pub_key()).map_err(failed)?);
                self.own = Some(own);
            }
            (_, own) => {
                let agrees = own.zip(self.answer.take()).is_some_and(|(own, answer)| {
                    let secret = own.complete(&answer.pub_key);
                    secret.is_ok_and(|secret| secret.secret_bytes() == answer.secret.secret_bytes())
                });
                return correct_if(agrees, operation);
            }
        }
        Ok(())
    }
}

struct Signature {
    signer: Box<dyn Signer>,
    verifier: &'static dyn SignatureVerificationAlgorithm,
    public_key: Vec<u8>,
    message: Message,
    signature: Vec<u8>,
}

impl Signature {
    /// rustls makes no signing keys, so OpenSSL does.
    fn new(algorithm: &Algorithm, provider: &CryptoProvider) -> Result<Self, TlsError> {
        let key = KeyType::new(algorithm)?.generate()?;
        let private = PrivateKeyDer::Pkcs8(key.private_key_to_pkcs8().doing("write a key")?.into());
        let public = key.public_key_to_der().doing("write a key")?;
        let public = SubjectPublicKeyInfoOwned::from_der(&public).map_err(failed)?;
        let (scheme, verifiers) = verifying(algorithm)?.mapping[0];
        let key = provider.key_provider.load_private_key(private).map_err(failed)?;
        Ok(Self {
            signer: key.choose_scheme(&[scheme]).ok_or_else(|| failed("its key cannot sign"))?,
            verifier: verifiers[0],
            public_key: public.subject_public_key.raw_bytes().into(),
            message: [0; _],
            signature: Vec::new(),
        })
    }
}

impl Primitives for Signature {
    fn operations(&self) -> Vec<Operation> {
        vec![Operation::Sign, Operation::Verify]
    }

    fn perform(&mut self, operation: Operation) -> Result<(), TlsError> {
        let Self { signer, verifier, public_key, message, signature } = self;
        if operation == Operation::Sign {
            next_message(message);
            *signature = signer.sign(message).map_err(failed)?;
            return Ok(());
        }
        correct_if(verifier.verify_signature(public_key, message, signature).is_ok(), operation)
    }
}

fn correct_if(is_correct: bool, operation: Operation) -> Result<(), TlsError> {
    is_correct.then_some(()).ok_or(TlsError::Primitive { operation: operation.name() })
}
