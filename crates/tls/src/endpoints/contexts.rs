//! How the two sides are configured.

use openssl::ssl::{SslContext, SslContextBuilder, SslRef};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Compressed, Compression, Hello, Side, TransportKind};
use pqshake_pki::error::Doing;
use pqshake_pki::{CryptoError, Library, StapleVerifier};

use super::options::{Algorithms, HandshakeOptions, Identities};
use super::{resumption, trust};
use crate::context::{self, CONFIGURE, Offer};
use crate::credentials::{self, Presentation};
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
    trust::require(library, &mut context, identity, Side::Server)?;
    if let Some(name) = &identity.name {
        context.verify_param_mut().set_host(name).doing(CONFIGURE)?;
    }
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
        credentials::use_credential(library, &mut context, &own.credential, Side::Client)?;
    }
    if options.hello == Hello::Browser {
        context::pad_hello(&mut context, BROWSER_PADDING_BYTES)?;
    }
    Ok(context.build())
}

/// Also gives what compression did to the chain that the client will be sent.
pub(super) fn server(
    algorithms: Algorithms,
    identities: &Identities,
    options: &HandshakeOptions,
    stack: TransportKind,
) -> Result<(SslContext, Option<Compressed>), CryptoError> {
    const TICKET_SECONDS: std::ffi::c_long = 7 * 24 * 3600;
    let (groups, sigs) = (&[algorithms.group], &signatures(algorithms, identities));
    let (library, mut context) = begin(groups, sigs, Side::Server, options, stack)?;
    let identity = &identities.server;
    let presentation =
        Presentation { compress: &[options.compress], staple: identity.ocsp.as_deref() };
    let own = std::slice::from_ref(&identity.credential);
    let compressed = credentials::present(library, &mut context, own, presentation)?;
    let sent =
        compressed.into_iter().find(|(chain, _)| chain == identity.sent() && !options.kind.resumed);
    if let Some(staple) = identity.ocsp.clone() {
        let send = move |ssl: &mut SslRef| ssl.set_ocsp_status(&staple).map(|()| true);
        context.set_status_callback(send).doing(CONFIGURE)?;
    }
    if let Some(client) = &identities.client {
        trust::require(library, &mut context, client, Side::Client)?;
    }
    if options.kind.early {
        resumption::accept_early_data(&mut context, options.transport)?;
    }
    // SAFETY: the context is live. One ticket has to last the whole run.
    unsafe { ffi::SSL_CTX_set_timeout(context.as_ptr(), TICKET_SECONDS) };
    Ok((context.build(), sent.map(|(_, compressed)| compressed)))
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
    let compress = &[options.compress];
    let offer = Offer { groups, sigs, chain_sigs: &[], alpn, transport: stack, compress };
    let (library, mut context) = context::new(offer, side)?;
    if side == Side::Client || stack == TransportKind::Quic {
        callback_log::log_keys(&mut context);
    }
    if stack == TransportKind::Quic {
        callback_log::log_messages(&mut context);
    } else if side == Side::Client && options.compress != Compression::None {
        callback_log::log_compression(&mut context);
    }
    Ok((library, context))
}
