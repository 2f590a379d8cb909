//! What every endpoint's configuration shares.

use std::ptr;

use foreign_types::ForeignType;
use openssl::ssl::{SslContextBuilder, SslMode, SslSessionCacheMode, SslVersion};
use pqshake_algorithms::Algorithm;

use crate::error::{Doing, check};
use crate::library::Library;
use crate::{Credential, TlsError, ffi};

pub(crate) const CONFIGURE: &str = "configure an endpoint";
/// All that the Certificate message's length field can say.
const CERTIFICATE_LIMIT: std::ffi::c_long = (1 << 24) - 1;

/// TLS 1.3 with only these algorithms; with no signatures named, OpenSSL's usual ones.
/// A client sends a key share for its first group.
pub(crate) fn new(
    groups: &[&Algorithm],
    sigs: &[&Algorithm],
) -> Result<(Library, SslContextBuilder), TlsError> {
    let library = Library::holding(&[groups, sigs].concat())?;
    let mut context = library.tls_context()?;
    context.set_min_proto_version(Some(SslVersion::TLS1_3)).doing(CONFIGURE)?;
    // The lowest level that lets RSA-1024 run.
    context.set_security_level(1);
    context.set_groups_list(&list(groups)).doing("use the group")?;
    // OpenSSL takes no longer list, and without one offers all that the library holds.
    if (1..=48).contains(&sigs.len()) {
        context.set_sigalgs_list(&list(sigs)).doing("use the signature")?;
    }
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    context.set_mode(SslMode::NO_AUTO_CHAIN);
    // A sample ends before any ticket, and OpenSSL would make them within the same call.
    context.set_num_tickets(0).doing(CONFIGURE)?;
    // SAFETY: the context is live, and this control takes only a number.
    unsafe {
        ffi::SSL_CTX_ctrl(
            context.as_ptr(),
            ffi::SSL_CTRL_SET_MAX_CERT_LIST,
            CERTIFICATE_LIMIT,
            ptr::null_mut(),
        );
    }
    Ok((library, context))
}

/// The client sends a share for each of `shared`, and lists `unshared` too.
pub(crate) fn share_keys(
    context: &mut SslContextBuilder,
    shared: &[&Algorithm],
    unshared: Option<&Algorithm>,
) -> Result<(), TlsError> {
    let names = shared
        .iter()
        .map(|group| format!("*{}", group.tls_name))
        .chain(unshared.map(|group| group.tls_name.clone()));
    context.set_groups_list(&names.collect::<Vec<_>>().join(":")).doing("use the groups")
}

/// A context holds one credential for each type of key.
pub(crate) fn present(
    library: Library,
    context: &mut SslContextBuilder,
    credential: &Credential,
) -> Result<(), TlsError> {
    let mut chain = credential.chain.iter().map(|der| library.certificate(der));
    if let Some(leaf) = chain.next() {
        context.set_certificate(&*leaf?).doing("use the leaf certificate")?;
    }
    for issuer in chain {
        let issuer = issuer?;
        // SAFETY: both are live, and the 1 makes the context take a reference of its own.
        let status = unsafe {
            ffi::SSL_CTX_ctrl(context.as_ptr(), ffi::SSL_CTRL_CHAIN_CERT, 1, issuer.as_ptr().cast())
        };
        check(status as i32, "use an intermediate certificate")?;
    }
    context
        .set_private_key(&*library.private_key(&credential.private_key)?)
        .doing("use the key with the leaf")?;
    context.check_private_key().doing("use the key with the leaf")
}

/// As ALPN has them: each name behind its length.
pub(crate) fn protocol_list(names: &[String]) -> Vec<u8> {
    names.iter().flat_map(|name| std::iter::once(name.len() as u8).chain(name.bytes())).collect()
}

fn list(algorithms: &[&Algorithm]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for algorithm in algorithms {
        if !names.contains(&algorithm.tls_name.as_str()) {
            names.push(&algorithm.tls_name);
        }
    }
    names.join(":")
}
