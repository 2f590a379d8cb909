//! HQC as specified in August 2025, through the crate `hqc-kem`. liboqs 0.13 has only that of 2023.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use hqc_kem::{Ciphertext, DecapsulationKey, EncapsulationKey, HqcKem, HqcParams};

use crate::Code;
use crate::primitive::{Failed, Implementation, Kem, KemSizes, KeyPair};

pub(super) const NAME: &str = "hqc-kem";
/// A test checks this against `Cargo.lock`.
pub(super) const VERSION: &str = "0.1.0-rc.0";

/// `MESSAGE_BYTES` is the parameter set's k, which the crate's trait does not give.
pub(crate) fn kem<P: HqcParams, const MESSAGE_BYTES: usize>() -> Option<Implementation<Arc<dyn Kem>>>
{
    let primitive = Arc::new(Hqc::<P, MESSAGE_BYTES>(PhantomData));
    Some(Implementation { primitive, library: NAME, code: code() })
}

/// The crate multiplies one word at a time with PCLMULQDQ, and has no vector code.
fn code() -> Code {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("pclmulqdq") {
        return Code::Assembly;
    }
    Code::Portable
}

struct Hqc<P, const MESSAGE_BYTES: usize>(PhantomData<fn() -> P>);

impl<P: HqcParams, const MESSAGE_BYTES: usize> fmt::Debug for Hqc<P, MESSAGE_BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(P::NAME)
    }
}

impl<P: HqcParams, const MESSAGE_BYTES: usize> Kem for Hqc<P, MESSAGE_BYTES> {
    fn sizes(&self) -> KemSizes {
        KemSizes {
            public_key: P::PK_BYTES,
            secret_key: P::SK_BYTES,
            ciphertext: P::CT_BYTES,
            shared_secret: P::SS_BYTES,
        }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        let (public, secret) = HqcKem::<P>::generate_key_deterministic(&random()?);
        Ok(KeyPair { public: public.as_ref().into(), secret: secret.as_ref().into() })
    }

    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Failed> {
        let key = EncapsulationKey::<P>::try_from(public_key).or(Err(Failed))?;
        let (message, salt) = (random::<MESSAGE_BYTES>()?, random()?);
        let (ciphertext, secret) =
            key.encapsulate_deterministic(&message, &salt).or(Err(Failed))?;
        Ok((ciphertext.as_ref().into(), secret.as_ref().into()))
    }

    fn decapsulate(&self, secret_key: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>, Failed> {
        let key = DecapsulationKey::<P>::try_from(secret_key).or(Err(Failed))?;
        let ciphertext = Ciphertext::try_from(ciphertext).or(Err(Failed))?;
        Ok(key.decapsulate(&ciphertext).as_ref().into())
    }
}

/// Randomness comes from the system, as it does in liboqs and PQClean.
fn random<const BYTES: usize>() -> Result<[u8; BYTES], Failed> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).or(Err(Failed))?;
    Ok(bytes)
}
