//! Frozen copies of PQClean, through the pqcrypto crates: algorithms that liboqs has dropped.

use std::ffi::c_int;

use crate::Code;
use crate::primitive::{Failed, Kem, KemSizes, KeyPair, Signer, SignerSizes, require};

pub(crate) const NAME: &str = "pqclean";
/// A test checks this against `Cargo.lock`.
pub(super) const VERSIONS: &str = "pqcrypto-dilithium 0.4.6, pqcrypto-hqc 0.1.5, pqcrypto-kyber 0.7.6, \
    pqcrypto-ntru 0.5.8, pqcrypto-saber 0.1.11, pqcrypto-sphincsplus 0.6.4";

/// The crates take their AVX2 code whenever the processor has it.
pub(crate) fn avx2_code() -> Code {
    if crate::code::has_avx2() { Code::Vector } else { Code::Portable }
}

/// Haraka needs AES-NI instead.
pub(crate) fn aes_code() -> Code {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("aes") {
        return Code::Vector;
    }
    Code::Portable
}

type Bytes = Result<Vec<u8>, Failed>;
type Encapsulation = Result<(Vec<u8>, Vec<u8>), Failed>;
type Verify = fn(&[u8], &[u8], &[u8]) -> Result<(), Failed>;

#[derive(Debug)]
pub(crate) struct CleanKem {
    pub(crate) sizes: KemSizes,
    pub(crate) generate: fn() -> KeyPair,
    pub(crate) encapsulate: fn(&[u8]) -> Encapsulation,
    pub(crate) decapsulate: fn(&[u8], &[u8]) -> Bytes,
}

#[derive(Debug)]
pub(crate) struct CleanSigner {
    pub(crate) sizes: SignerSizes,
    pub(crate) generate: fn() -> KeyPair,
    pub(crate) sign: fn(&[u8], &[u8]) -> Bytes,
    pub(crate) verify: Verify,
}

/// The implementation in one module of a pqcrypto crate. `decapsulating` names a C function to
/// call instead of the crate's own wrapper, where that panics on a bad ciphertext.
macro_rules! clean_kem {
    ($library:ident::$set:ident, $code:expr $(, decapsulating $function:ident)?) => {{
        use $crate::libraries::pqclean::{CleanKem, NAME};
        use $crate::primitive::{Failed, Implementation, Kem, KemSizes, KeyPair};
        use pqcrypto_traits::kem::{Ciphertext, PublicKey, SecretKey, SharedSecret};
        use $library::$set as set;
        const SIZES: KemSizes = KemSizes {
            public_key: set::public_key_bytes(),
            secret_key: set::secret_key_bytes(),
            ciphertext: set::ciphertext_bytes(),
            shared_secret: set::shared_secret_bytes(),
        };
        let kem = CleanKem {
            sizes: SIZES,
            generate: || {
                let (public, secret) = set::keypair();
                KeyPair { public: public.as_bytes().into(), secret: secret.as_bytes().into() }
            },
            encapsulate: |key| {
                let (secret, ciphertext) = set::encapsulate(&PublicKey::from_bytes(key).or(Err(Failed))?);
                Ok((ciphertext.as_bytes().into(), secret.as_bytes().into()))
            },
            decapsulate: |key, ciphertext| {
                let key = SecretKey::from_bytes(key).or(Err(Failed))?;
                let ciphertext = Ciphertext::from_bytes(ciphertext).or(Err(Failed))?;
                Ok(set::decapsulate(&ciphertext, &key).as_bytes().into())
            },
        };
        $(let kem = CleanKem {
            // SAFETY: the function and the sizes belong to the same parameter set.
            decapsulate: |key, ciphertext| unsafe {
                $crate::libraries::pqclean::decapsulate($library::ffi::$function, SIZES, key, ciphertext)
            },
            ..kem
        };)?
        let primitive: std::sync::Arc<dyn Kem> = std::sync::Arc::new(kem);
        Some(Implementation { primitive, library: NAME, code: $code })
    }};
}

macro_rules! clean_signer {
    ($library:ident::$set:ident, $code:expr) => {{
        use pqcrypto_traits::sign::{DetachedSignature, PublicKey, SecretKey};
        use $crate::libraries::pqclean::{CleanSigner, NAME};
        use $crate::primitive::{Failed, Implementation, KeyPair, Signer, SignerSizes};
        use $library::$set as set;
        let primitive: std::sync::Arc<dyn Signer> = std::sync::Arc::new(CleanSigner {
            sizes: SignerSizes {
                public_key: set::public_key_bytes(),
                secret_key: set::secret_key_bytes(),
                signature: set::signature_bytes(),
            },
            generate: || {
                let (public, secret) = set::keypair();
                KeyPair { public: public.as_bytes().into(), secret: secret.as_bytes().into() }
            },
            sign: |key, message| {
                let key = SecretKey::from_bytes(key).or(Err(Failed))?;
                Ok(set::detached_sign(message, &key).as_bytes().into())
            },
            verify: |key, message, signature| {
                let key = PublicKey::from_bytes(key).or(Err(Failed))?;
                let signature = DetachedSignature::from_bytes(signature).or(Err(Failed))?;
                set::verify_detached_signature(&signature, message, &key).or(Err(Failed))
            },
        });
        Some(Implementation { primitive, library: NAME, code: $code })
    }};
}

pub(crate) use {clean_kem, clean_signer};

/// # Safety
///
/// `function` must be the decapsulation of the parameter set that has these sizes.
pub(crate) unsafe fn decapsulate(
    function: unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> c_int,
    sizes: KemSizes,
    secret_key: &[u8],
    ciphertext: &[u8],
) -> Bytes {
    require(secret_key.len() == sizes.secret_key && ciphertext.len() == sizes.ciphertext)?;
    let mut secret = vec![0; sizes.shared_secret];
    // SAFETY: all three buffers have the parameter set's lengths.
    let status = unsafe { function(secret.as_mut_ptr(), ciphertext.as_ptr(), secret_key.as_ptr()) };
    require(status == 0).map(|()| secret)
}

impl Kem for CleanKem {
    fn sizes(&self) -> KemSizes {
        self.sizes
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        Ok((self.generate)())
    }

    fn encapsulate(&self, public_key: &[u8]) -> Encapsulation {
        (self.encapsulate)(public_key)
    }

    fn decapsulate(&self, secret_key: &[u8], ciphertext: &[u8]) -> Bytes {
        (self.decapsulate)(secret_key, ciphertext)
    }
}

impl Signer for CleanSigner {
    fn sizes(&self) -> SignerSizes {
        self.sizes
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        Ok((self.generate)())
    }

    fn sign(&self, secret_key: &[u8], message: &[u8]) -> Bytes {
        (self.sign)(secret_key, message)
    }

    fn verify(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Failed> {
        (self.verify)(public_key, message, signature)
    }
}
