//! How an endpoint checks its peer's credential, beyond OpenSSL's own checks.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ex_data::Index;
use openssl::pkey::{PKey, PKeyRef, Public};
use openssl::ssl::{SslContext, SslContextBuilder, SslVerifyMode};
use openssl::stack::Stack;
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509PurposeId, X509StoreContextRef, X509VerifyResult};
use pqshake_model::Side;
use pqshake_pki::error::Doing;
use pqshake_pki::{Anchor, CryptoError, Identity, Library, SctVerifier};

use crate::context::CONFIGURE;
use crate::{callback_log, credentials, ffi, merkle_tree};

/// Given OpenSSL's verdict at one step of a verification, it says whether to go on.
type Judge = Box<dyn Fn(bool, &mut X509StoreContextRef) -> bool + Send + Sync>;

static JUDGE: LazyLock<Index<SslContext, Judge>> =
    LazyLock::new(|| SslContext::new_ex_index().expect("OpenSSL has room for one more index"));
static INTERMEDIATES: LazyLock<Index<SslContext, Stack<X509>>> =
    LazyLock::new(|| SslContext::new_ex_index().expect("OpenSSL has room for one more index"));

/// Makes the context accept only the identity of `peer`.
pub(super) fn require(
    library: Library,
    context: &mut SslContextBuilder,
    identity: &Identity,
    peer: Side,
) -> Result<(), CryptoError> {
    // A twin of the user's chain must verify whatever its purpose is, and whoever signed its root.
    let parameters = context.verify_param_mut();
    let flags = X509VerifyFlags::PARTIAL_CHAIN | X509VerifyFlags::IGNORE_CRITICAL;
    parameters.set_flags(flags).doing(CONFIGURE)?;
    parameters.set_purpose(X509PurposeId::ANY).doing(CONFIGURE)?;
    let judge: Judge = match &identity.anchor {
        Anchor::Root { certificate, intermediates } => {
            context
                .cert_store_mut()
                .add_cert(library.certificate(certificate)?)
                .doing(CONFIGURE)?;
            know_intermediates(library, context, intermediates)?;
            let logs = SctVerifier::new(&identity.logs)?;
            Box::new(move |is_sound, store| {
                is_sound
                    && (store.error_depth() > 0
                        || logs.log_count() == 0
                        || check_scts(&logs, store))
            })
        }
        Anchor::MerkleTree(trust) => {
            merkle_tree::trust(context, std::slice::from_ref(trust))?;
            Box::new(|is_sound, store| {
                is_sound || merkle_tree::is_proven(store) || blame_proof(store)
            })
        }
        Anchor::PinnedKey(key) => {
            credentials::require_raw_key(context, peer)?;
            let key = library.public_key(key)?;
            Box::new(move |_, store| is_pinned(&key, store))
        }
    };
    context.set_ex_data(*JUDGE, judge);
    let mode = SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT;
    // SAFETY: the context is live.
    unsafe { ffi::SSL_CTX_set_verify(context.as_ptr(), mode.bits(), Some(at_verdict)) };
    Ok(())
}

/// The `openssl` crate's own callback panics on a connection that a QUIC listener has made.
extern "C" fn at_verdict(is_sound: c_int, store: *mut ffi::X509_STORE_CTX) -> c_int {
    // SAFETY: OpenSSL passes a live store.
    let store = unsafe { X509StoreContextRef::from_ptr_mut(store) };
    let context = callback_log::connection_of(store).map(|ssl| ssl.ssl_context().to_owned());
    let judge = context.as_ref().and_then(|context| context.ex_data(*JUDGE));
    judge.is_some_and(|judge| judge(is_sound > 0, store)).into()
}

/// They are not trusted for being known, so their signatures are still checked.
fn know_intermediates(
    library: Library,
    context: &mut SslContextBuilder,
    intermediates: &[Vec<u8>],
) -> Result<(), CryptoError> {
    if intermediates.is_empty() {
        return Ok(());
    }
    let mut known = Stack::new().doing(CONFIGURE)?;
    for der in intermediates {
        known.push(library.certificate(der)?).doing(CONFIGURE)?;
    }
    let argument = known.as_ptr().cast();
    context.set_ex_data(*INTERMEDIATES, known);
    // SAFETY: the context is live, and owns the stack for as long as the callback can run.
    unsafe { ffi::SSL_CTX_set_cert_verify_callback(context.as_ptr(), verify_with, argument) };
    Ok(())
}

unsafe extern "C" fn verify_with(store: *mut ffi::X509_STORE_CTX, known: *mut c_void) -> c_int {
    // SAFETY: OpenSSL passes a live store and the context's stack, which it only reads.
    unsafe {
        ffi::X509_STORE_CTX_set0_untrusted(store, known.cast());
        ffi::X509_verify_cert(store).max(0)
    }
}

fn is_pinned(pinned: &PKey<Public>, store: &mut X509StoreContextRef) -> bool {
    // SAFETY: the store is live, and so is its key if it has one.
    let is_pinned = unsafe {
        let key = ffi::X509_STORE_CTX_get0_rpk(store.as_ptr());
        !key.is_null() && PKeyRef::<Public>::from_ptr(key).public_eq(pinned)
    };
    if is_pinned {
        store.set_error(X509VerifyResult::OK);
    }
    is_pinned
}

/// The CA is known, so a missing issuer means that the proof did not hold.
fn blame_proof(store: &mut X509StoreContextRef) -> bool {
    if store.error().as_raw() == ffi::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY {
        fail(store, ffi::X509_V_ERR_CERT_SIGNATURE_FAILURE);
    }
    false
}

fn check_scts(logs: &SctVerifier, store: &mut X509StoreContextRef) -> bool {
    const X509_V_ERR_NO_VALID_SCTS: c_int = 71;
    let count = || {
        let der = |depth| store.chain()?.get(depth)?.to_der().ok();
        logs.count_valid(&der(0)?, &der(1).or_else(|| der(0))?)
    };
    let valid_scts = count().unwrap_or(0);
    if let Some(ssl) = callback_log::connection_of(store) {
        callback_log::with(ssl, |log| log.valid_scts = valid_scts);
    }
    if valid_scts < logs.log_count() {
        fail(store, X509_V_ERR_NO_VALID_SCTS);
    }
    valid_scts == logs.log_count()
}

fn fail(store: &mut X509StoreContextRef, error: c_int) {
    // SAFETY: the callers pass one of OpenSSL's verification errors.
    store.set_error(unsafe { X509VerifyResult::from_raw(error) });
}
