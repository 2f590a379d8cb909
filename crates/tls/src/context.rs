//! What every endpoint's configuration shares.

use std::ptr::{null, null_mut};

use openssl::ssl::{
    AlpnError, ExtensionContext, SslContextBuilder, SslMode, SslRef, SslSessionCacheMode,
    SslVersion,
};
use openssl::x509::X509Ref;
use pqshake_algorithms::Algorithm;
use pqshake_model::{Compression, Side, TransportKind, record};
use pqshake_pki::error::{Doing, non_null};
use pqshake_pki::{CryptoError, Library};

use crate::{compression, ffi};

pub(crate) const CONFIGURE: &str = "configure an endpoint";
/// With shares for X25519MLKEM768 and X25519, Chromium 156's ClientHello has 1,923, 1,955, 1,987
/// or 2,019 bytes, at random.
pub const BROWSER_HELLO_BYTES: usize = 1955;
/// The limit of the Certificate message's three-byte length field.
const MAX_CERTIFICATE_BYTES: std::ffi::c_long = (1 << 24) - 1;

/// The algorithms and protocols that a client offers, or that a server accepts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offer<'a> {
    /// A client sends a key share for the first.
    pub groups: &'a [&'a Algorithm],
    /// An empty list means OpenSSL's default one.
    pub sigs: &'a [&'a Algorithm],
    /// Other signatures that certificates use. They join OpenSSL's default list.
    pub chain_sigs: &'a [&'a Algorithm],
    /// Each name has 1 to 255 bytes.
    pub alpn: &'a [String],
    /// QUIC needs a name in `alpn`.
    pub transport: TransportKind,
    /// How certificates may be compressed, in either direction.
    pub compress: &'a [Compression],
}

/// A TLS 1.3 context that has only the offer's algorithms.
pub(crate) fn new(offer: Offer, side: Side) -> Result<(Library, SslContextBuilder), CryptoError> {
    let Offer { groups, sigs, chain_sigs, .. } = offer;
    // A library holds one implementation of an algorithm, and that of `sigs` comes first.
    let is_other = |other: &&&Algorithm| sigs.iter().all(|sig| sig.key_type != other.key_type);
    let all = groups.iter().chain(sigs).chain(chain_sigs.iter().filter(is_other));
    let library = Library::with_algorithms(&Vec::from_iter(all.copied()))?;
    // SAFETY: the library is live, and the builder takes over the new context.
    let mut context = unsafe {
        let method = match (offer.transport, side) {
            (TransportKind::Tcp, _) => ffi::TLS_method(),
            (TransportKind::Quic, Side::Client) => ffi::OSSL_QUIC_client_method(),
            (TransportKind::Quic, Side::Server) => ffi::OSSL_QUIC_server_method(),
        };
        let context = ffi::SSL_CTX_new_ex(library.as_ptr(), null(), method);
        SslContextBuilder::from_ptr(non_null(context, "make a TLS context")?)
    };
    context.set_min_proto_version(Some(SslVersion::TLS1_3)).doing(CONFIGURE)?;
    // RSA-1024 is refused above this level.
    context.set_security_level(1);
    context.set_groups_list(&list(groups)).doing("use the group")?;
    // OpenSSL refuses a longer list. Given none, it offers every signature in the library.
    if (1..=48).contains(&sigs.len()) {
        context.set_sigalgs_list(&list(sigs)).doing("use the signature")?;
    }
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    context.set_mode(SslMode::NO_AUTO_CHAIN);
    // A sample ends before any ticket, but OpenSSL would make tickets within the timed call.
    context.set_num_tickets(0).doing(CONFIGURE)?;
    let command = ffi::SSL_CTRL_SET_MAX_CERT_LIST;
    // SAFETY: the context is live, and this control takes only a number.
    unsafe { ffi::SSL_CTX_ctrl(context.as_ptr(), command, MAX_CERTIFICATE_BYTES, null_mut()) };
    compression::allow_only(&mut context, offer.compress)?;
    match side {
        _ if offer.alpn.is_empty() => {}
        Side::Client => context.set_alpn_protos(&protocol_list(offer.alpn)).doing(CONFIGURE)?,
        Side::Server => select_protocol(&mut context, offer.alpn.to_vec(), offer.transport),
    }
    Ok((library, context))
}

/// The client sends a share for each of `shared`, and lists `unshared` too.
pub(crate) fn share_keys(
    context: &mut SslContextBuilder,
    shared: &[&Algorithm],
    unshared: Option<&Algorithm>,
) -> Result<(), CryptoError> {
    let names = shared
        .iter()
        .map(|group| format!("*{}", group.tls_name))
        .chain(unshared.map(|group| group.tls_name.clone()));
    context.set_groups_list(&names.collect::<Vec<_>>().join(":")).doing("use the groups")
}

/// Lengthens the ClientHello by an extension of this many bytes, which servers ignore.
pub(crate) fn pad_hello(context: &mut SslContextBuilder, bytes: usize) -> Result<(), CryptoError> {
    /// A reserved extension type (RFC 8701).
    const GREASE: u16 = 0x1a1a;
    static PADDING: [u8; BROWSER_HELLO_BYTES] = [0; BROWSER_HELLO_BYTES];
    let add = move |_: &mut SslRef, _, _: Option<(usize, &X509Ref)>| Ok(Some(&PADDING[..bytes]));
    context
        .add_custom_ext(GREASE, ExtensionContext::CLIENT_HELLO, add, |_, _, _, _| Ok(()))
        .doing(CONFIGURE)
}

/// Encodes a ProtocolNameList (RFC 7301, section 3.1).
fn protocol_list(names: &[String]) -> Vec<u8> {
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

/// The server takes the first of its protocols that the client has.
fn select_protocol(
    context: &mut SslContextBuilder,
    protocols: Vec<String>,
    transport: TransportKind,
) {
    let if_none = match transport {
        TransportKind::Tcp => AlpnError::NOACK,
        // QUIC cannot do without one (RFC 9001, section 8.1).
        TransportKind::Quic => AlpnError::ALERT_FATAL,
    };
    context.set_alpn_select_callback(move |_, offered| {
        let shared =
            |own: &String| record::vectors::<1>(offered).find(|name| *name == own.as_bytes());
        protocols.iter().find_map(shared).ok_or(if_none)
    });
}
