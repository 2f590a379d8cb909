//! liboqs, built to choose its vector code at run time.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use oqs_sys::common::{self, OQS_CPU_EXT, OQS_STATUS};
use oqs_sys::kem::{self, OQS_KEM};
use oqs_sys::sig::{self, OQS_SIG};

use crate::Code;
use crate::primitive::{
    Failed, Implementation, Kem, KemSizes, KeyPair, Signer, SignerSizes, require,
};

pub(crate) const NAME: &str = "liboqs";

pub(super) fn version() -> String {
    // SAFETY: the version is a constant C string.
    unsafe { CStr::from_ptr(common::OQS_version()) }.to_string_lossy().into_owned()
}

/// Finds a KEM by liboqs's name for it. `None` if it was not built for this processor.
pub(crate) fn kem(name: &str) -> Option<Implementation<Arc<dyn Kem>>> {
    let c_name = CString::new(name).ok()?;
    // SAFETY: the name outlives the call, and the result is null or a new object.
    let kem = unsafe { kem::OQS_KEM_new(c_name.as_ptr()) };
    (!kem.is_null()).then(|| implementation(Arc::new(OqsKem(kem)) as _, name))
}

pub(crate) fn signer(name: &str) -> Option<Implementation<Arc<dyn Signer>>> {
    let c_name = CString::new(name).ok()?;
    // SAFETY: as in `kem`.
    let sig = unsafe { sig::OQS_SIG_new(c_name.as_ptr()) };
    (!sig.is_null()).then(|| implementation(Arc::new(OqsSigner(sig)) as _, name))
}

fn implementation<T>(primitive: T, name: &str) -> Implementation<T> {
    Implementation { primitive, library: NAME, code: code(name) }
}

/// Mirrors liboqs 0.13's choice of code, using its own detection of the processor's features.
fn code(name: &str) -> Code {
    use OQS_CPU_EXT::*;
    let is = |family: &str| name.starts_with(family);
    // SAFETY: a query with no arguments but an enumeration's value.
    let has = |extension| unsafe { common::OQS_CPU_has_extension(extension) } != 0;
    let vector = if cfg!(target_arch = "aarch64") {
        ["Kyber", "ML-KEM", "Dilithium", "Falcon", "MAYO"].into_iter().any(is)
            && has(OQS_CPU_EXT_ARM_NEON)
    } else {
        let needs_bmi2 = is("Kyber") || is("ML-KEM");
        let needs_popcnt = needs_bmi2 || ["Dilithium", "ML-DSA", "Classic"].into_iter().any(is);
        let needs_bmi1 = is("Classic") && name.ends_with('f');
        !is("HQC")
            && has(OQS_CPU_EXT_AVX2)
            && (!needs_bmi2 || has(OQS_CPU_EXT_BMI2))
            && (!needs_popcnt || has(OQS_CPU_EXT_POPCNT))
            && (!needs_bmi1 || has(OQS_CPU_EXT_BMI1))
    };
    if vector { Code::Vector } else { Code::Portable }
}

fn check(status: OQS_STATUS) -> Result<(), Failed> {
    require(status == OQS_STATUS::OQS_SUCCESS)
}

#[derive(Debug)]
struct OqsKem(*mut OQS_KEM);

// SAFETY: the object is only a table of sizes and functions, and is never written.
unsafe impl Send for OqsKem {}
// SAFETY: as above.
unsafe impl Sync for OqsKem {}

impl Kem for OqsKem {
    fn sizes(&self) -> KemSizes {
        // SAFETY: the object lives until `drop`.
        let kem = unsafe { &*self.0 };
        KemSizes {
            public_key: kem.length_public_key,
            secret_key: kem.length_secret_key,
            ciphertext: kem.length_ciphertext,
            shared_secret: kem.length_shared_secret,
        }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        let sizes = self.sizes();
        let (mut public, mut secret) = (vec![0; sizes.public_key], vec![0; sizes.secret_key]);
        // SAFETY: both buffers have the algorithm's lengths.
        check(unsafe { kem::OQS_KEM_keypair(self.0, public.as_mut_ptr(), secret.as_mut_ptr()) })?;
        Ok(KeyPair { public, secret })
    }

    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Failed> {
        let sizes = self.sizes();
        require(public_key.len() == sizes.public_key)?;
        let (mut ciphertext, mut secret) =
            (vec![0; sizes.ciphertext], vec![0; sizes.shared_secret]);
        let (out, secret_out) = (ciphertext.as_mut_ptr(), secret.as_mut_ptr());
        // SAFETY: all three buffers have the algorithm's lengths.
        let status = unsafe { kem::OQS_KEM_encaps(self.0, out, secret_out, public_key.as_ptr()) };
        check(status).map(|()| (ciphertext, secret))
    }

    fn decapsulate(&self, secret_key: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>, Failed> {
        let sizes = self.sizes();
        require(secret_key.len() == sizes.secret_key && ciphertext.len() == sizes.ciphertext)?;
        let mut secret = vec![0; sizes.shared_secret];
        let (out, key) = (secret.as_mut_ptr(), secret_key.as_ptr());
        // SAFETY: all three buffers have the algorithm's lengths.
        let status = unsafe { kem::OQS_KEM_decaps(self.0, out, ciphertext.as_ptr(), key) };
        check(status).map(|()| secret)
    }
}

impl Drop for OqsKem {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner.
        unsafe { kem::OQS_KEM_free(self.0) }
    }
}

#[derive(Debug)]
struct OqsSigner(*mut OQS_SIG);

// SAFETY: as for `OqsKem`.
unsafe impl Send for OqsSigner {}
// SAFETY: as for `OqsKem`.
unsafe impl Sync for OqsSigner {}

impl Signer for OqsSigner {
    fn sizes(&self) -> SignerSizes {
        // SAFETY: the object lives until `drop`.
        let sig = unsafe { &*self.0 };
        SignerSizes {
            public_key: sig.length_public_key,
            secret_key: sig.length_secret_key,
            signature: sig.length_signature,
        }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        let sizes = self.sizes();
        let (mut public, mut secret) = (vec![0; sizes.public_key], vec![0; sizes.secret_key]);
        // SAFETY: both buffers have the algorithm's lengths.
        check(unsafe { sig::OQS_SIG_keypair(self.0, public.as_mut_ptr(), secret.as_mut_ptr()) })?;
        Ok(KeyPair { public, secret })
    }

    fn sign(&self, secret_key: &[u8], message: &[u8]) -> Result<Vec<u8>, Failed> {
        let sizes = self.sizes();
        require(secret_key.len() == sizes.secret_key)?;
        let (mut signature, mut length) = (vec![0; sizes.signature], sizes.signature);
        let (out, key) = (signature.as_mut_ptr(), secret_key.as_ptr());
        // SAFETY: the key and the signature's buffer have the algorithm's lengths.
        check(unsafe {
            sig::OQS_SIG_sign(self.0, out, &mut length, message.as_ptr(), message.len(), key)
        })?;
        signature.truncate(length);
        Ok(signature)
    }

    fn verify(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Failed> {
        let sizes = self.sizes();
        require(public_key.len() == sizes.public_key && signature.len() <= sizes.signature)?;
        // Some verifiers read a whole signature before they look at its length.
        let mut padded = vec![0; sizes.signature];
        padded[..signature.len()].copy_from_slice(signature);
        let (text, key) = (message.as_ptr(), public_key.as_ptr());
        // SAFETY: the key and the signature's buffer have the algorithm's lengths.
        check(unsafe {
            sig::OQS_SIG_verify(self.0, text, message.len(), padded.as_ptr(), signature.len(), key)
        })
    }
}

impl Drop for OqsSigner {
    fn drop(&mut self) {
        // SAFETY: this is the object's only owner.
        unsafe { sig::OQS_SIG_free(self.0) }
    }
}
