//! A client and a server that can make only the intended handshake.

mod contexts;
mod options;
mod resumption;

use std::io::{Read, Write};
use std::sync::Mutex;

use openssl::ssl::{Ssl, SslContext, StatusType};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Flush, HandshakeKind, Hello, Marks, Side};
use pqshake_pki::error::Doing;

use pqshake_pki::{CryptoError, Identity, SERVER_NAME};

use crate::{MessageObserver, Session, TlsError, marks};
use contexts::{CALLBACK_LOG, CallbackLog};
pub use options::{Algorithms, HandshakeOptions, Identities};
use resumption::Ticket;

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;
const BEGIN: &str = "begin a connection";

#[derive(Debug)]
pub struct Endpoints {
    client: SslContext,
    server: SslContext,
    identities: Identities,
    options: HandshakeOptions,
    ticket: Option<Ticket>,
    /// OpenSSL's names for the group and the signature.
    names: [String; 2],
    server_algorithms: Vec<Algorithm>,
}

impl Endpoints {
    /// Endpoints for a full handshake that authenticates only the server.
    pub fn new(
        client: Algorithms,
        server: Algorithms,
        identity: &Identity,
        flush: Flush,
    ) -> Result<Self, TlsError> {
        let (kind, key_shares) = (HandshakeKind::default(), Vec::new());
        let options =
            HandshakeOptions { flush, kind, key_shares, hello: Hello::Minimal, response: None };
        Self::with(client, server, Identities { server: identity.clone(), client: None }, options)
    }

    pub fn with(
        client: Algorithms,
        server: Algorithms,
        identities: Identities,
        options: HandshakeOptions,
    ) -> Result<Self, TlsError> {
        let sigs = contexts::signatures(server, &identities);
        let mut endpoints = Self {
            client: contexts::client(client, &identities, &options)?,
            server: contexts::server(server, &identities)?,
            names: [client.group, client.sig].map(|algorithm| algorithm.tls_name.clone()),
            server_algorithms: [server.group].into_iter().chain(sigs).cloned().collect(),
            ticket: None,
            identities,
            options,
        };
        if endpoints.options.kind.resumed {
            let [client, server] = Side::BOTH.map(|side| endpoints.connection(side));
            endpoints.ticket = Some(Ticket::fetch(client?, server?)?);
        }
        Ok(endpoints)
    }

    /// Begins one side of a handshake over `transport`.
    pub fn open<T: Read + Write>(&self, side: Side, transport: T) -> Result<Session<T>, TlsError> {
        self.open_observed(side, transport, None)
    }

    pub fn open_observed<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
        observer: Option<MessageObserver>,
    ) -> Result<Session<T>, TlsError> {
        Ok(Session::new(self.connection(side)?, side, self.options.flush, transport, observer)?
            .with_response(self.options.response))
    }

    /// Checks that a finished client made the intended handshake, and returns its key log.
    pub fn confirm<T: Read + Write>(&self, client: &Session<T>) -> Result<String, TlsError> {
        let (ssl, agreed, identity) = (client.ssl(), client.agreed(), &self.identities.server);
        let log = match ssl.ex_data(*CALLBACK_LOG).map(Mutex::lock) {
            Some(Ok(mut log)) => std::mem::take(&mut *log),
            _ => CallbackLog::default(),
        };
        let verified_chain = ssl.verified_chain().filter(|_| agreed.verified);
        let got = Negotiation {
            group: &agreed.group,
            authentication: (!ssl.session_reused()).then(|| Authentication {
                sig: &agreed.sig,
                levels: verified_chain.map_or(0, |chain| chain.len()),
                scts: log.valid_scts,
                has_staple: log.has_valid_staple,
                is_mutual: client.has_signed(),
            }),
        };
        let expected = Negotiation {
            group: &self.names[0],
            authentication: (!self.options.kind.resumed).then(|| Authentication {
                sig: &self.names[1],
                levels: identity.levels.len(),
                scts: identity.logs.len(),
                has_staple: identity.ocsp.is_some(),
                is_mutual: self.options.kind.mutual,
            }),
        };
        match [expected, got].map(|negotiation| negotiation.describe()) {
            [expected, got] if got.eq_ignore_ascii_case(&expected) => Ok(log.key_log),
            [expected, got] => Err(TlsError::Unintended { expected, got }),
        }
    }

    /// Finds the marks in both sides' streams. It fails on an unintended or a missing retry.
    pub fn find_marks(&self, client: &[u8], server: &[u8]) -> Result<Marks, TlsError> {
        marks::find_marks(client, server, self.options.kind.retry, self.options.response)
    }

    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    /// The server's group, followed by its signatures.
    pub(crate) fn server_algorithms(&self) -> &[Algorithm] {
        &self.server_algorithms
    }

    fn connection(&self, side: Side) -> Result<Ssl, CryptoError> {
        if side == Side::Server {
            return Ssl::new(&self.server).doing(BEGIN);
        }
        let (mut ssl, identity) = (Ssl::new(&self.client).doing(BEGIN)?, &self.identities.server);
        ssl.set_hostname(identity.name.as_deref().unwrap_or(SERVER_NAME)).doing(BEGIN)?;
        ssl.set_ex_data(*CALLBACK_LOG, Mutex::default());
        if identity.ocsp.is_some() {
            ssl.set_status_type(StatusType::OCSP).doing(BEGIN)?;
        }
        if let Some(ticket) = &self.ticket {
            ticket.offer(&mut ssl)?;
        }
        Ok(ssl)
    }
}

/// What a handshake negotiated, or was meant to.
struct Negotiation<'a> {
    group: &'a str,
    /// `None` if it was resumed.
    authentication: Option<Authentication<'a>>,
}

struct Authentication<'a> {
    sig: &'a str,
    /// How many certificates were verified, the root included.
    levels: usize,
    scts: usize,
    has_staple: bool,
    is_mutual: bool,
}

impl Negotiation<'_> {
    fn describe(&self) -> String {
        let group = self.group;
        let Some(Authentication { sig, levels, scts, has_staple, is_mutual }) = self.authentication
        else {
            return format!("{group}, resumed");
        };
        let staple = if has_staple { ", a staple" } else { "" };
        let mutual = if is_mutual { ", a client certificate" } else { "" };
        format!("{group} and {sig} with {levels} verified levels{staple}{mutual} and {scts} SCTs")
    }
}
