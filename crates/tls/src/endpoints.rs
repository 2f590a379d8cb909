//! A client and a server that can make only the intended handshake.

use std::io::{Read, Write};
use std::ptr;
use std::sync::{LazyLock, Mutex};

use openssl::ex_data::Index;
use openssl::ssl::{
    Ssl, SslContext, SslContextBuilder, SslMode, SslSessionCacheMode, SslVerifyMode, SslVersion,
};
use openssl::x509::{X509StoreContext, X509StoreContextRef, X509VerifyResult};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Flush, Side};

use crate::certificates::SERVER_NAME;
use crate::error::Doing;
use crate::library::Library;
use crate::sct::Logs;
use crate::session::{Intent, Session};
use crate::{Identity, TlsError, ffi};

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;
/// All that the message's length field can say.
const CERTIFICATE_LIMIT: std::ffi::c_long = (1 << 24) - 1;
const CONFIGURE: &str = "configure an endpoint";

/// What OpenSSL's callbacks saw of one connection.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) key_log: String,
    pub(crate) valid_scts: usize,
}

pub(crate) static NOTES: LazyLock<Index<Ssl, Mutex<Notes>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

/// The algorithms that one side uses. The two sides may differ in implementation.
#[derive(Debug, Clone, Copy)]
pub struct Party<'a> {
    pub group: &'a Algorithm,
    pub sig: &'a Algorithm,
}

#[derive(Debug)]
pub struct Endpoints {
    client: SslContext,
    server: SslContext,
    flush: Flush,
    intent: Intent,
}

impl Endpoints {
    pub fn new(
        client: Party,
        server: Party,
        identity: &Identity,
        flush: Flush,
    ) -> Result<Self, TlsError> {
        Ok(Self {
            client: client_context(client, identity)?,
            server: server_context(server, identity)?,
            flush,
            intent: Intent {
                group: client.group.tls_name.clone(),
                sig: client.sig.tls_name.clone(),
                certificates: identity.chain.len(),
                scts: identity.logs.len(),
            },
        })
    }

    /// Begins one side of a handshake over `transport`, which must not block.
    pub fn open<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
    ) -> Result<Session<'_, T>, TlsError> {
        const DOING: &str = "begin a connection";
        let mut ssl;
        match side {
            Side::Client => {
                ssl = Ssl::new(&self.client).doing(DOING)?;
                ssl.set_hostname(SERVER_NAME).doing(DOING)?;
                ssl.set_ex_data(*NOTES, Mutex::default());
                ssl.set_connect_state();
            }
            Side::Server => {
                ssl = Ssl::new(&self.server).doing(DOING)?;
                ssl.set_accept_state();
            }
        }
        Session::new(ssl, side, self.flush, &self.intent, transport)
    }
}

fn client_context(party: Party, identity: &Identity) -> Result<SslContext, TlsError> {
    let (library, mut context) = common_context(party)?;
    context.cert_store_mut().add_cert(library.certificate(&identity.root)?).doing(CONFIGURE)?;
    context.verify_param_mut().set_host(SERVER_NAME).doing(CONFIGURE)?;
    let logs = Logs::new(library, party.sig, &identity.logs)?;
    context.set_verify_callback(SslVerifyMode::PEER, move |trusted, store| {
        trusted && (store.error_depth() > 0 || logs.count() == 0 || check_scts(&logs, store))
    });
    context.set_keylog_callback(|ssl, line| {
        if let Some(Ok(mut notes)) = ssl.ex_data(*NOTES).map(Mutex::lock) {
            notes.key_log.extend([line, "\n"]);
        }
    });
    // SAFETY: the context is live, and this control takes only a number.
    unsafe {
        ffi::SSL_CTX_ctrl(
            context.as_ptr(),
            ffi::SSL_CTRL_SET_MAX_CERT_LIST,
            CERTIFICATE_LIMIT,
            ptr::null_mut(),
        );
    }
    Ok(context.build())
}

fn server_context(party: Party, identity: &Identity) -> Result<SslContext, TlsError> {
    let (library, mut context) = common_context(party)?;
    let mut chain = identity.chain.iter().map(|der| library.certificate(der));
    if let Some(leaf) = chain.next() {
        context.set_certificate(&*leaf?).doing("use the leaf certificate")?;
    }
    for issuer in chain {
        context.add_extra_chain_cert(issuer?).doing(CONFIGURE)?;
    }
    context.set_private_key(&*library.private_key(&identity.private_key)?).doing(CONFIGURE)?;
    context.set_mode(SslMode::NO_AUTO_CHAIN);
    // A sample ends before any ticket, and OpenSSL would make them within the same call.
    context.set_num_tickets(0).doing(CONFIGURE)?;
    Ok(context.build())
}

fn common_context(party: Party) -> Result<(Library, SslContextBuilder), TlsError> {
    let library = Library::holding(&[party.group, party.sig])?;
    let mut context = library.tls_context()?;
    context.set_min_proto_version(Some(SslVersion::TLS1_3)).doing(CONFIGURE)?;
    // The lowest level that lets RSA-1024 run.
    context.set_security_level(1);
    context.set_groups_list(&party.group.tls_name).doing("use the group")?;
    context.set_sigalgs_list(&party.sig.tls_name).doing("use the signature")?;
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    Ok((library, context))
}

fn check_scts(logs: &Logs, store: &mut X509StoreContextRef) -> bool {
    let count = || {
        let der = |depth| store.chain()?.get(depth)?.to_der().ok();
        logs.count_vouching(&der(0)?, &der(1)?)
    };
    let valid_scts = count().unwrap_or(0);
    let ssl = X509StoreContext::ssl_idx().ok().and_then(|index| store.ex_data(index));
    if let Some(Ok(mut notes)) = ssl.and_then(|ssl| ssl.ex_data(*NOTES)).map(Mutex::lock) {
        notes.valid_scts = valid_scts;
    }
    if valid_scts < logs.count() {
        const X509_V_ERR_NO_VALID_SCTS: std::ffi::c_int = 71;
        // SAFETY: this is one of OpenSSL's verification errors.
        store.set_error(unsafe { X509VerifyResult::from_raw(X509_V_ERR_NO_VALID_SCTS) });
    }
    valid_scts == logs.count()
}
