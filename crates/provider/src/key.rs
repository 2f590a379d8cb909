//! A key of any algorithm on offer, and what can be done with it. Hybrids are put together
//! here, in oqs-provider's formats.

use std::cell::Cell;

use pqshake_algorithms::{Construction, Failed, Kem, KeyPair, Signer};

use crate::boundary::{Outcome, require};
use crate::classical::ClassicalKey;
use crate::context::Slot;

thread_local! {
    static OPERATIONS: Cell<u64> = const { Cell::new(0) };
}

/// How many encapsulations, decapsulations, signatures and verifications the provider has
/// begun. It shows that OpenSSL really chose this implementation over its own.
pub fn operations_on_this_thread() -> u64 {
    OPERATIONS.get()
}

/// `public` or `secret` is empty if the key lacks that part.
pub(crate) struct Key<'a> {
    pub(crate) slot: &'a Slot,
    public: Vec<u8>,
    secret: Vec<u8>,
    classical: Option<ClassicalKey>,
}

impl<'a> Key<'a> {
    pub(crate) fn empty(slot: &'a Slot) -> Self {
        Self { slot, public: Vec::new(), secret: Vec::new(), classical: None }
    }

    pub(crate) fn generate(slot: &'a Slot) -> Outcome<Self> {
        let pair = match &slot.provided.construction {
            Construction::Kem { kem, .. } => kem.generate()?,
            Construction::Signature { signer, .. } => signer.generate()?,
        };
        let classical =
            slot.provided.classical.map(|kind| ClassicalKey::generate(kind, slot.library));
        let KeyPair { public, secret } = pair;
        Ok(Self { slot, public, secret, classical: classical.transpose()? })
    }

    /// Decodes a key share, or the key in a certificate.
    pub(crate) fn from_public(slot: &'a Slot, encoded: &[u8]) -> Outcome<Self> {
        require(Some(encoded.len()) == slot.algorithm.public_key_bytes)?;
        let (classical, public) = split(slot, encoded)?;
        let import = |kind| ClassicalKey::from_public(kind, slot.library, classical);
        let classical = slot.provided.classical.map(import).transpose()?;
        Ok(Self { public: public.into(), classical, ..Self::empty(slot) })
    }

    /// Decodes a signing key: the classical private key, then the post-quantum secret and public
    /// keys.
    pub(crate) fn from_private(slot: &'a Slot, encoded: &[u8]) -> Outcome<Self> {
        let Construction::Signature { signer, .. } = &slot.provided.construction else {
            return Err(Failed);
        };
        let (classical, pair) = split(slot, encoded)?;
        let (secret, public) = pair.split_at_checked(signer.sizes().secret_key).ok_or(Failed)?;
        require(public.len() == signer.sizes().public_key)?;
        let import = |kind| ClassicalKey::from_private(kind, slot.library, classical);
        let classical = slot.provided.classical.map(import).transpose()?;
        Ok(Self { slot, public: public.into(), secret: secret.into(), classical })
    }

    pub(crate) fn duplicate(&self) -> Outcome<Self> {
        let classical = self.classical.as_ref().map(ClassicalKey::duplicate).transpose()?;
        Ok(Self { public: self.public.clone(), secret: self.secret.clone(), classical, ..*self })
    }

    pub(crate) fn has_public(&self) -> bool {
        !self.public.is_empty()
    }

    pub(crate) fn has_private(&self) -> bool {
        !self.secret.is_empty()
    }

    pub(crate) fn encode_public(&self) -> Outcome<Vec<u8>> {
        require(self.has_public())?;
        Ok(self.join(self.classical.as_ref().map(|key| key.public.clone()), &self.public))
    }

    pub(crate) fn encode_private(&self) -> Outcome<Vec<u8>> {
        require(self.has_private())?;
        let classical = self.classical.as_ref().map(ClassicalKey::private_der).transpose()?;
        Ok(self.join(classical, &[&self.secret[..], &self.public].concat()))
    }

    pub(crate) fn shared_secret_bytes(&self) -> usize {
        let classical = self.slot.provided.classical.map_or(0, |kind| kind.secret_bytes());
        match &self.slot.provided.construction {
            Construction::Kem { kem, .. } => classical + kem.sizes().shared_secret,
            Construction::Signature { .. } => 0,
        }
    }

    /// Returns the server's key share and the shared secret.
    pub(crate) fn encapsulate(&self) -> Outcome<(Vec<u8>, Vec<u8>)> {
        let (ciphertext, secret) = self.kem()?.encapsulate(&self.public)?;
        let exchange = |(kind, peer): (_, &ClassicalKey)| {
            let own = ClassicalKey::generate(kind, self.slot.library)?;
            Ok((own.derive(peer)?, own.public))
        };
        let exchanged = self.slot.provided.classical.zip(self.classical.as_ref()).map(exchange);
        let (classical_secret, share) = exchanged.transpose()?.unzip();
        Ok((self.join(share, &ciphertext), self.join(classical_secret, &secret)))
    }

    pub(crate) fn decapsulate(&self, share: &[u8]) -> Outcome<Vec<u8>> {
        require(Some(share.len()) == self.slot.algorithm.output_bytes)?;
        let (point, ciphertext) = split(self.slot, share)?;
        let secret = self.kem()?.decapsulate(&self.secret, ciphertext)?;
        let exchange = |(kind, own): (_, &ClassicalKey)| {
            own.derive(&ClassicalKey::from_public(kind, self.slot.library, point)?)
        };
        let classical_secret =
            self.slot.provided.classical.zip(self.classical.as_ref()).map(exchange);
        Ok(self.join(classical_secret.transpose()?, &secret))
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Outcome<Vec<u8>> {
        let (signer, digest) = self.signer()?;
        let classical = self.classical.as_ref().map(|key| key.sign(digest, message)).transpose()?;
        Ok(self.join(classical, &signer.sign(&self.secret, message)?))
    }

    /// Both halves of a hybrid must verify.
    pub(crate) fn verify(&self, message: &[u8], signature: &[u8]) -> Outcome {
        let (signer, digest) = self.signer()?;
        let (classical, post_quantum) = split(self.slot, signature)?;
        if self.slot.provided.classical.is_some() {
            self.classical.as_ref().ok_or(Failed)?.verify(digest, message, classical)?;
        }
        signer.verify(&self.public, message, post_quantum)
    }

    fn kem(&self) -> Outcome<&dyn Kem> {
        OPERATIONS.set(OPERATIONS.get() + 1);
        match &self.slot.provided.construction {
            Construction::Kem { kem, .. } => Ok(&**kem),
            Construction::Signature { .. } => Err(Failed),
        }
    }

    fn signer(&self) -> Outcome<(&dyn Signer, &'static str)> {
        OPERATIONS.set(OPERATIONS.get() + 1);
        match &self.slot.provided.construction {
            Construction::Signature { signer, digest, .. } => Ok((&**signer, digest)),
            Construction::Kem { .. } => Err(Failed),
        }
    }

    fn join(&self, classical: Option<Vec<u8>>, post_quantum: &[u8]) -> Vec<u8> {
        let Some(classical) = classical else { return post_quantum.into() };
        match self.slot.provided.construction {
            Construction::Kem { classical_first: true, .. } => [&classical, post_quantum].concat(),
            Construction::Kem { classical_first: false, .. } => [post_quantum, &classical].concat(),
            Construction::Signature { .. } => {
                [&(classical.len() as u32).to_be_bytes(), &classical[..], post_quantum].concat()
            }
        }
    }
}

/// The classical and the post-quantum part of what [`Key::join`] made.
fn split<'a>(slot: &Slot, joined: &'a [u8]) -> Outcome<(&'a [u8], &'a [u8])> {
    let Some(kind) = slot.provided.classical else { return Ok((&[], joined)) };
    let parts = match slot.provided.construction {
        Construction::Kem { classical_first: true, .. } => {
            joined.split_at_checked(kind.public_key_bytes())
        }
        Construction::Kem { classical_first: false, .. } => {
            let start = joined.len().checked_sub(kind.public_key_bytes());
            start.map(|start| (&joined[start..], &joined[..start]))
        }
        Construction::Signature { .. } => joined
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize)),
    };
    parts.ok_or(Failed)
}
