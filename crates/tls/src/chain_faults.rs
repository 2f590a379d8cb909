//! Every fault in a server's chain. OpenSSL on its own stops at the first.

use std::sync::{LazyLock, Mutex};

use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslContextBuilder, SslRef, SslVerifyMode};
use openssl::x509::X509StoreContextRef;

use crate::{callback_log, ffi, merkle_tree};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChainFault {
    pub kind: ChainFaultKind,
    /// The certificate's distance from the leaf.
    pub depth: u32,
    /// The certificate in DER. It may be a trusted one that the server did not send.
    pub certificate: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChainFaultKind {
    Expired,
    NotYetValid,
    WrongName,
    /// The issuer was neither sent nor is it trusted.
    UnknownIssuer,
    /// The certificate is self-signed, and is not trusted.
    UnknownRoot,
    /// With OpenSSL's description.
    Other(&'static str),
}

static FAULTS: LazyLock<Index<Ssl, Mutex<Vec<ChainFault>>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

/// Makes the context's handshakes go on past each fault.
pub(crate) fn tolerate(context: &mut SslContextBuilder) {
    context.set_verify_callback(SslVerifyMode::NONE, |is_sound, store| {
        if !is_sound && !merkle_tree::is_proven(store) {
            record(store);
        }
        true
    });
}

pub(crate) fn begin(ssl: &mut SslRef) {
    ssl.set_ex_data(*FAULTS, Mutex::default());
}

pub(crate) fn of(ssl: &SslRef) -> Vec<ChainFault> {
    ssl.ex_data(*FAULTS).and_then(|faults| Some(faults.lock().ok()?.clone())).unwrap_or_default()
}

fn record(store: &X509StoreContextRef) -> Option<()> {
    use ChainFaultKind::*;
    let kind = match store.error().as_raw() {
        ffi::X509_V_ERR_CERT_HAS_EXPIRED => Expired,
        ffi::X509_V_ERR_CERT_NOT_YET_VALID => NotYetValid,
        ffi::X509_V_ERR_HOSTNAME_MISMATCH | ffi::X509_V_ERR_IP_ADDRESS_MISMATCH => WrongName,
        ffi::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT
        | ffi::X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY
        | ffi::X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE => UnknownIssuer,
        ffi::X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT | ffi::X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN => {
            UnknownRoot
        }
        _ => Other(store.error().error_string()),
    };
    let certificate = store.current_cert().and_then(|each| each.to_der().ok()).unwrap_or_default();
    let ssl = callback_log::connection_of(store)?;
    let fault = ChainFault { kind, depth: store.error_depth(), certificate };
    ssl.ex_data(*FAULTS)?.lock().ok()?.push(fault);
    Some(())
}
