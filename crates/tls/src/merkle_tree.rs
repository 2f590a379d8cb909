//! Lets a client accept Merkle Tree Certificates, of which OpenSSL knows nothing.
//!
//! OpenSSL reports that such a leaf has no issuer. If its proof holds, that fault is withdrawn, and
//! OpenSSL goes on to check the name and the dates.

use std::sync::LazyLock;

use openssl::ex_data::Index;
use openssl::ssl::{SslContext, SslContextBuilder};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509StoreContextRef, X509VerifyResult};
use pqshake_pki::error::Doing;
use pqshake_pki::{CryptoError, MtcTrust, MtcVerifier};

use crate::context::CONFIGURE;
use crate::{callback_log, ffi, trust_anchors};

static VERIFIERS: LazyLock<Index<SslContext, Vec<MtcVerifier>>> =
    LazyLock::new(|| SslContext::new_ex_index().expect("OpenSSL has room for one more index"));

/// The context's verify callback must call [`is_proven`] for each fault.
pub(crate) fn trust(context: &mut SslContextBuilder, cas: &[MtcTrust]) -> Result<(), CryptoError> {
    context.set_ex_data(*VERIFIERS, cas.iter().map(MtcVerifier::new).collect::<Result<_, _>>()?);
    // Without this, OpenSSL also reports that the leaf's signature could not be checked.
    context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN).doing(CONFIGURE)?;
    let ids = Vec::from_iter(cas.iter().map(MtcTrust::requested));
    trust_anchors::request(context, ids.iter().map(|id| id.as_bytes()))
}

/// Whether the fault at hand is only the missing issuer of a leaf whose proof holds.
pub(crate) fn is_proven(store: &mut X509StoreContextRef) -> bool {
    let verify = || {
        let ssl = callback_log::connection_of(store)?;
        let verifiers = ssl.ssl_context().ex_data(*VERIFIERS)?;
        let leaf = store.current_cert()?.to_der().ok()?;
        let proven = verifiers.iter().find_map(|verifier| verifier.verify(&leaf))?;
        callback_log::with(ssl, |log| log.proven = Some(proven));
        Some(())
    };
    let lacks_issuer = store.error().as_raw() == ffi::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY;
    let is_proven = lacks_issuer && store.error_depth() == 0 && verify().is_some();
    if is_proven {
        store.set_error(X509VerifyResult::OK);
    }
    is_proven
}
