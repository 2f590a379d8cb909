//! Which of the catalogue's algorithms rustls has.

use pqshake_algorithms::{Algorithm, Backend, KeyParameter, Native, Role};
use rustls::crypto::aws_lc_rs::{ALL_KX_GROUPS, default_provider};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, WebPkiSupportedAlgorithms};

use crate::TlsError;

/// An entry that names another library is that library's, though its code point is the same.
pub fn has(algorithm: &Algorithm) -> bool {
    const MIN_RSA_BITS: usize = 2048;
    match &algorithm.backend {
        Backend::Native(Native { parameter: Some(KeyParameter::RsaBits(bits)), .. })
            if (*bits as usize) < MIN_RSA_BITS =>
        {
            false
        }
        Backend::Native(_) if algorithm.role == Role::Group => group(algorithm).is_ok(),
        Backend::Native(_) => verifying(algorithm).is_ok(),
        Backend::Provided(_) | Backend::External(_) => false,
    }
}

/// AWS-LC takes tens of milliseconds to seed its generator, which must not fall into a measurement.
pub(super) fn provider() -> CryptoProvider {
    let provider = default_provider();
    let _ = provider.secure_random.fill(&mut [0]);
    provider
}

pub(super) fn group(algorithm: &Algorithm) -> Result<&'static dyn SupportedKxGroup, TlsError> {
    let mut all = ALL_KX_GROUPS.iter().copied();
    all.find(|group| Some(group.name().into()) == algorithm.code_point)
        .ok_or_else(|| lacks(algorithm))
}

/// Only this signature in the handshake, and any in certificates.
pub(super) fn verifying(sig: &Algorithm) -> Result<WebPkiSupportedAlgorithms, TlsError> {
    let usual = default_provider().signature_verification_algorithms;
    let own = usual.mapping.iter().find(|(scheme, _)| Some(u16::from(*scheme)) == sig.code_point);
    let mapping = std::slice::from_ref(own.ok_or_else(|| lacks(sig))?);
    Ok(WebPkiSupportedAlgorithms { mapping, ..usual })
}

fn lacks(algorithm: &Algorithm) -> TlsError {
    TlsError::Rustls(format!("it lacks {}", algorithm.name))
}
