//! A client and a server that can make only the intended handshake.

use std::io::{Read, Write};
use std::sync::{LazyLock, Mutex};

use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslContext, SslVerifyMode};
use openssl::x509::{X509StoreContext, X509StoreContextRef, X509VerifyResult};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Flush, Side};

use crate::certificates::SERVER_NAME;
use crate::context::{self, CONFIGURE};
use crate::error::Doing;
use crate::sct::Logs;
use crate::{Identity, Session, TlsError, Watcher};

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;

/// What OpenSSL's callbacks saw of one connection.
#[derive(Debug, Default)]
struct Notes {
    key_log: String,
    valid_scts: usize,
}

static NOTES: LazyLock<Index<Ssl, Mutex<Notes>>> =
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
    identity: Identity,
    servers_algorithms: [Algorithm; 2],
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
            identity: identity.clone(),
            servers_algorithms: [server.group.clone(), server.sig.clone()],
            intent: Intent {
                group: client.group.tls_name.clone(),
                sig: client.sig.tls_name.clone(),
                certificates: identity.credential.chain.len(),
                scts: identity.logs.len(),
            },
        })
    }

    /// Begins one side of a handshake over `transport`.
    pub fn open<T: Read + Write>(&self, side: Side, transport: T) -> Result<Session<T>, TlsError> {
        self.open_watched(side, transport, None)
    }

    pub fn open_watched<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
        watcher: Option<Watcher>,
    ) -> Result<Session<T>, TlsError> {
        const DOING: &str = "begin a connection";
        let mut ssl = Ssl::new(if side == Side::Client { &self.client } else { &self.server })
            .doing(DOING)?;
        if side == Side::Client {
            ssl.set_hostname(SERVER_NAME).doing(DOING)?;
            ssl.set_ex_data(*NOTES, Mutex::default());
        }
        Session::new(ssl, side, self.flush, transport, watcher)
    }

    /// For a client that is done: fails unless this was the intended handshake, and gives its key log.
    pub fn confirm<T: Read + Write>(&self, client: &Session<T>) -> Result<String, TlsError> {
        let (ssl, agreed) = (client.ssl(), client.agreed());
        let notes = ssl.ex_data(*NOTES).map(Mutex::lock).and_then(Result::ok);
        let notes: Notes = notes.map(|mut notes| std::mem::take(&mut *notes)).unwrap_or_default();
        let chain = ssl.verified_chain().filter(|_| agreed.verified && !ssl.session_reused());
        // The verified chain ends in the root, which is not sent.
        let certificates = chain.map_or(0, |chain| chain.len().saturating_sub(1));
        let got =
            Intent { group: agreed.group, sig: agreed.sig, certificates, scts: notes.valid_scts }
                .describe();
        let expected = self.intent.describe();
        if !got.eq_ignore_ascii_case(&expected) {
            return Err(TlsError::Unintended { expected, got });
        }
        Ok(notes.key_log)
    }

    /// For a server other than ours to present.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The group and the signature.
    pub fn servers_algorithms(&self) -> &[Algorithm; 2] {
        &self.servers_algorithms
    }
}

/// The handshake that a sample must be, to count.
#[derive(Debug)]
struct Intent {
    group: String,
    sig: String,
    certificates: usize,
    scts: usize,
}

impl Intent {
    fn describe(&self) -> String {
        let Self { group, sig, certificates, scts } = self;
        format!("{group} and {sig} with {certificates} verified certificates and {scts} SCTs")
    }
}

fn client_context(party: Party, identity: &Identity) -> Result<SslContext, TlsError> {
    let (library, mut context) = context::new(&[party.group], &[party.sig])?;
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
    Ok(context.build())
}

fn server_context(party: Party, identity: &Identity) -> Result<SslContext, TlsError> {
    let (library, mut context) = context::new(&[party.group], &[party.sig])?;
    context::present(library, &mut context, &identity.credential)?;
    Ok(context.build())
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
