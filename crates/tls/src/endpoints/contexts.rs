//! How the two sides are configured, and what the client checks beyond OpenSSL's own checks.

use openssl::ssl::{SslContext, SslContextBuilder, SslRef, SslVerifyMode};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509PurposeId, X509StoreContext, X509StoreContextRef, X509VerifyResult};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Hello, Side, TransportKind};
use pqshake_pki::error::Doing;
use pqshake_pki::{CryptoError, Identity, Library, SctVerifier, StapleVerifier};

use super::options::{Algorithms, HandshakeOptions, Identities};
use crate::context::{self, CONFIGURE, Offer};
use crate::{callback_log, ffi};

/// This brings a hello with shares for X25519MLKEM768 and X25519 to a browser's size.
const BROWSER_PADDING_BYTES: usize = 534;

/// The leaf's signature, and those of the other levels that have a different code point.
pub(super) fn signatures<'a>(
    algorithms: Algorithms<'a>,
    identities: &'a Identities,
) -> Vec<&'a Algorithm> {
    let levels = &identities.server.levels;
    let others = levels
        .iter()
        .filter(|level| levels.last().is_some_and(|leaf| leaf.code_point != level.code_point));
    std::iter::once(algorithms.sig).chain(others).collect()
}

pub(super) fn client(
    algorithms: Algorithms,
    identities: &Identities,
    options: &HandshakeOptions,
    stack: TransportKind,
) -> Result<SslContext, CryptoError> {
    let (identity, others): (_, Vec<&Algorithm>) =
        (&identities.server, options.key_shares.iter().collect());
    let all_groups = [&[algorithms.group], &others[..]].concat();
    let sigs = &signatures(algorithms, identities);
    let (library, mut context) = begin(&all_groups, sigs, Side::Client, options, stack)?;
    match options.kind.retry {
        true => context::share_keys(&mut context, &others, Some(algorithms.group))?,
        false => context::share_keys(&mut context, &all_groups, None)?,
    }
    trust(library, &mut context, identity)?;
    if let Some(name) = &identity.name {
        context.verify_param_mut().set_host(name).doing(CONFIGURE)?;
    }
    let logs = SctVerifier::new(&identity.logs)?;
    context.set_verify_callback(SslVerifyMode::PEER, move |trusted, store| {
        trusted && (store.error_depth() > 0 || logs.log_count() == 0 || check_scts(&logs, store))
    });

    if identity.ocsp.is_some() {
        let verifier = StapleVerifier::new(identity)?;
        let check = move |ssl: &mut SslRef| {
            let is_valid = ssl.ocsp_status().is_some_and(|staple| verifier.is_valid(staple));
            callback_log::with(ssl, |log| log.has_valid_staple = is_valid);
            Ok(is_valid || ssl.session_reused())
        };
        context.set_status_callback(check).doing(CONFIGURE)?;
    }
    if let Some(own) = &identities.client {
        context::use_credential(library, &mut context, &own.credential)?;
    }
    if options.hello == Hello::Browser {
        context::pad_hello(&mut context, BROWSER_PADDING_BYTES)?;
    }
    Ok(context.build())
}

pub(super) fn server(
    algorithms: Algorithms,
    identities: &Identities,
    options: &HandshakeOptions,
    stack: TransportKind,
) -> Result<SslContext, CryptoError> {
    const TICKET_SECONDS: std::ffi::c_long = 7 * 24 * 3600;
    let (groups, sigs) = (&[algorithms.group], &signatures(algorithms, identities));
    let (library, mut context) = begin(groups, sigs, Side::Server, options, stack)?;
    context::use_credential(library, &mut context, &identities.server.credential)?;
    if let Some(staple) = identities.server.ocsp.clone() {
        let send = move |ssl: &mut SslRef| ssl.set_ocsp_status(&staple).map(|()| true);
        context.set_status_callback(send).doing(CONFIGURE)?;
    }
    if let Some(client) = &identities.client {
        trust(library, &mut context, client)?;
        context.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    }
    // SAFETY: the context is live. One ticket has to last the whole run.
    unsafe { ffi::SSL_CTX_set_timeout(context.as_ptr(), TICKET_SECONDS) };
    Ok(context.build())
}

/// `stack` is QUIC for OpenSSL's own QUIC stack, and TCP for TLS alone.
fn begin(
    groups: &[&Algorithm],
    sigs: &[&Algorithm],
    side: Side,
    options: &HandshakeOptions,
    stack: TransportKind,
) -> Result<(Library, SslContextBuilder), CryptoError> {
    // QUIC must name a protocol (RFC 9001, section 8.1).
    let alpn = &Vec::from_iter((options.transport == TransportKind::Quic).then(|| "h3".into()));
    let offer = Offer { groups, sigs, chain_sigs: &[], alpn, transport: stack };
    let (library, mut context) = context::new(offer, side)?;
    if side == Side::Client || stack == TransportKind::Quic {
        callback_log::log_keys(&mut context);
    }
    if stack == TransportKind::Quic {
        callback_log::log_messages(&mut context);
    }
    Ok((library, context))
}

/// A twin of the user's chain must verify whatever its purpose is, and whoever signed its root.
fn trust(
    library: Library,
    context: &mut SslContextBuilder,
    identity: &Identity,
) -> Result<(), CryptoError> {
    context.cert_store_mut().add_cert(library.certificate(&identity.root)?).doing(CONFIGURE)?;
    let parameters = context.verify_param_mut();
    let flags = X509VerifyFlags::PARTIAL_CHAIN | X509VerifyFlags::IGNORE_CRITICAL;
    parameters.set_flags(flags).doing(CONFIGURE)?;
    parameters.set_purpose(X509PurposeId::ANY).doing(CONFIGURE)
}

fn check_scts(logs: &SctVerifier, store: &mut X509StoreContextRef) -> bool {
    let count = || {
        let der = |depth| store.chain()?.get(depth)?.to_der().ok();
        logs.count_valid(&der(0)?, &der(1).or_else(|| der(0))?)
    };
    let valid_scts = count().unwrap_or(0);
    if let Some(ssl) = X509StoreContext::ssl_idx().ok().and_then(|index| store.ex_data(index)) {
        callback_log::with(ssl, |log| log.valid_scts = valid_scts);
    }
    if valid_scts < logs.log_count() {
        const X509_V_ERR_NO_VALID_SCTS: std::ffi::c_int = 71;
        // SAFETY: this is one of OpenSSL's verification errors.
        store.set_error(unsafe { X509VerifyResult::from_raw(X509_V_ERR_NO_VALID_SCTS) });
    }
    valid_scts == logs.log_count()
}
