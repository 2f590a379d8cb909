//! How the two sides are configured, and what the client checks beyond OpenSSL's own checks.

use std::sync::{LazyLock, Mutex};

use openssl::ex_data::Index;
use openssl::ssl::{ExtensionContext, Ssl, SslContext, SslContextBuilder, SslRef, SslVerifyMode};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509PurposeId, X509StoreContext, X509StoreContextRef, X509VerifyResult};
use pqshake_algorithms::Algorithm;
use pqshake_model::Hello;

use super::{Habits, Identities, Party};
use crate::context::{self, CONFIGURE};
use crate::error::Doing;
use crate::library::Library;
use crate::ocsp::Responder;
use crate::sct::Logs;
use crate::{Identity, TlsError, ffi};

/// What OpenSSL's callbacks saw of one connection.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub(super) key_log: String,
    pub(super) valid_scts: usize,
    pub(super) has_valid_staple: bool,
}

pub(super) static NOTES: LazyLock<Index<Ssl, Mutex<Notes>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

/// The leaf's, and those of the other levels that are not the same on the wire.
pub(super) fn signatures<'a>(party: Party<'a>, identities: &'a Identities) -> Vec<&'a Algorithm> {
    let levels = &identities.server.levels;
    let others = levels
        .iter()
        .filter(|level| levels.last().is_some_and(|leaf| leaf.code_point != level.code_point));
    std::iter::once(party.sig).chain(others).collect()
}

pub(super) fn client(
    party: Party,
    identities: &Identities,
    habits: &Habits,
) -> Result<SslContext, TlsError> {
    let (identity, others): (_, Vec<&Algorithm>) =
        (&identities.server, habits.key_shares.iter().collect());
    let all_groups = [&[party.group], &others[..]].concat();
    let (library, mut context) = context::new(&all_groups, &signatures(party, identities))?;
    match habits.kind.retry {
        true => context::share_keys(&mut context, &others, Some(party.group))?,
        false => context::share_keys(&mut context, &all_groups, None)?,
    }
    trust(library, &mut context, identity)?;
    identity
        .name
        .as_ref()
        .map_or(Ok(()), |name| context.verify_param_mut().set_host(name))
        .doing(CONFIGURE)?;
    let logs = Logs::new(&identity.logs)?;
    context.set_verify_callback(SslVerifyMode::PEER, move |trusted, store| {
        trusted && (store.error_depth() > 0 || logs.count() == 0 || check_scts(&logs, store))
    });
    context.set_keylog_callback(|ssl, line| note(ssl, |notes| notes.key_log.extend([line, "\n"])));
    if identity.ocsp.is_some() {
        let responder = Responder::of(identity)?;
        let check = move |ssl: &mut SslRef| {
            let is_valid = ssl.ocsp_status().is_some_and(|staple| responder.vouches(staple));
            note(ssl, |notes| notes.has_valid_staple = is_valid);
            Ok(is_valid || ssl.session_reused())
        };
        context.set_status_callback(check).doing(CONFIGURE)?;
    }
    if let Some(own) = &identities.client {
        context::present(library, &mut context, &own.credential)?;
    }
    if habits.hello == Hello::Browser {
        pad_like_a_browser(&mut context)?;
    }
    Ok(context.build())
}

pub(super) fn server(party: Party, identities: &Identities) -> Result<SslContext, TlsError> {
    const TICKET_SECONDS: std::ffi::c_long = 7 * 24 * 3600;
    let (library, mut context) = context::new(&[party.group], &signatures(party, identities))?;
    context::present(library, &mut context, &identities.server.credential)?;
    if let Some(staple) = identities.server.ocsp.clone() {
        context
            .set_status_callback(move |ssl| ssl.set_ocsp_status(&staple).map(|()| true))
            .doing(CONFIGURE)?;
    }
    if let Some(client) = &identities.client {
        trust(library, &mut context, client)?;
        context.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    }
    // SAFETY: the context is live. One ticket has to last the whole run.
    unsafe { ffi::SSL_CTX_set_timeout(context.as_ptr(), TICKET_SECONDS) };
    Ok(context.build())
}

/// A twin of somebody's chain must verify whatever it was issued for, and whoever signed its root.
fn trust(
    library: Library,
    context: &mut SslContextBuilder,
    identity: &Identity,
) -> Result<(), TlsError> {
    context.cert_store_mut().add_cert(library.certificate(&identity.root)?).doing(CONFIGURE)?;
    let parameters = context.verify_param_mut();
    parameters
        .set_flags(X509VerifyFlags::PARTIAL_CHAIN | X509VerifyFlags::IGNORE_CRITICAL)
        .doing(CONFIGURE)?;
    parameters.set_purpose(X509PurposeId::ANY).doing(CONFIGURE)
}

/// With shares for X25519MLKEM768 and X25519, Chromium 156's ClientHello has 1,923, 1,955, 1,987
/// or 2,019 bytes, at random. This brings ours to the second of those.
fn pad_like_a_browser(context: &mut SslContextBuilder) -> Result<(), TlsError> {
    /// Reserved, so that servers pass over it (RFC 8701).
    const GREASE: u16 = 0x1a1a;
    static PADDING: [u8; 534] = [0; 534];
    let add = |_: &mut SslRef, _, _: Option<(usize, &openssl::x509::X509Ref)>| Ok(Some(&PADDING));
    context
        .add_custom_ext(GREASE, ExtensionContext::CLIENT_HELLO, add, |_, _, _, _| Ok(()))
        .doing(CONFIGURE)
}

fn note(ssl: &SslRef, change: impl FnOnce(&mut Notes)) {
    if let Some(Ok(mut notes)) = ssl.ex_data(*NOTES).map(Mutex::lock) {
        change(&mut notes);
    }
}

fn check_scts(logs: &Logs, store: &mut X509StoreContextRef) -> bool {
    let count = || {
        let der = |depth| store.chain()?.get(depth)?.to_der().ok();
        logs.count_vouching(&der(0)?, &der(1).or_else(|| der(0))?)
    };
    let valid_scts = count().unwrap_or(0);
    if let Some(ssl) = X509StoreContext::ssl_idx().ok().and_then(|index| store.ex_data(index)) {
        note(ssl, |notes| notes.valid_scts = valid_scts);
    }
    if valid_scts < logs.count() {
        const X509_V_ERR_NO_VALID_SCTS: std::ffi::c_int = 71;
        // SAFETY: this is one of OpenSSL's verification errors.
        store.set_error(unsafe { X509VerifyResult::from_raw(X509_V_ERR_NO_VALID_SCTS) });
    }
    valid_scts == logs.count()
}
