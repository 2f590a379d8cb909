//! A client and a server that can make only the intended handshake.

mod contexts;
mod options;
mod resumption;

use std::io::{Read, Write};

use openssl::ssl::{Ssl, SslContext, StatusType};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Flush, HandshakeKind, Hello, Marks, Side, Sides, TransportKind};
use pqshake_pki::error::Doing;

use pqshake_pki::{CryptoError, Identity, SERVER_NAME};

use crate::carriers::{AnyCarrier, Messages, Quic, Records};
use crate::{MessageObserver, Session, TlsError, callback_log, marks};
pub use options::{Algorithms, HandshakeOptions, Identities};
use resumption::Ticket;

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;
const BEGIN: &str = "begin a connection";

#[derive(Debug)]
pub struct Endpoints {
    /// TLS alone, for a stream or for a recording.
    tls: Pair,
    /// OpenSSL's QUIC stack, if the transport is QUIC.
    quic: Option<Pair>,
    identities: Identities,
    options: HandshakeOptions,

    /// OpenSSL's names for the group and the signature.
    names: [String; 2],
    server_algorithms: Vec<Algorithm>,
}

/// A ticket is of use only with the server that issued it.
#[derive(Debug)]
struct Pair {
    contexts: Sides<SslContext>,
    ticket: Option<Ticket>,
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
        let options = HandshakeOptions {
            transport: TransportKind::Tcp,
            flush,
            kind,
            key_shares,
            hello: Hello::Minimal,
            response: None,
        };
        Self::with(client, server, Identities { server: identity.clone(), client: None }, options)
    }

    pub fn with(
        client: Algorithms,
        server: Algorithms,
        identities: Identities,
        options: HandshakeOptions,
    ) -> Result<Self, TlsError> {
        let sigs = contexts::signatures(server, &identities);
        let pair = |stack| {
            let client = contexts::client(client, &identities, &options, stack)?;
            let server = contexts::server(server, &identities, &options, stack)?;
            Ok::<_, TlsError>(Pair { contexts: Sides { client, server }, ticket: None })
        };
        let mut endpoints = Self {
            tls: pair(TransportKind::Tcp)?,
            quic: (options.transport == TransportKind::Quic)
                .then(|| pair(TransportKind::Quic))
                .transpose()?,
            names: [client.group, client.sig].map(|algorithm| algorithm.tls_name.clone()),
            server_algorithms: [server.group].into_iter().chain(sigs).cloned().collect(),
            identities,
            options,
        };
        if endpoints.options.kind.resumed {
            let open = |side, pipe| endpoints.open_in_memory(side, pipe);
            endpoints.tls.ticket = Some(Ticket::fetch(&endpoints.tls.contexts.server, open)?);
            if let Some(quic) = &endpoints.quic {
                let ticket =
                    Ticket::fetch(&quic.contexts.server, |side, pipe| endpoints.open(side, pipe))?;
                endpoints.quic =
                    Some(Pair { contexts: quic.contexts.clone(), ticket: Some(ticket) });
            }
        }
        Ok(endpoints)
    }

    /// Begins one side of a handshake over `transport`.
    pub fn open<T: Read + Write>(&self, side: Side, transport: T) -> Result<Session<T>, TlsError> {
        self.open_validating(side, transport, false)
    }

    /// The same, where a QUIC server may first validate the client's address with a Retry.
    pub fn open_validating<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
        sends_retry: bool,
    ) -> Result<Session<T>, TlsError> {
        let Some(quic) = &self.quic else { return self.open_observed(side, transport, None) };
        let carrier = match side {
            Side::Client => Quic::connect(self.connection(quic, side)?, transport)?,
            Side::Server => Quic::accept(&quic.contexts.server, sends_retry, transport)?,
        };
        Ok(self.session(side, AnyCarrier::Quic(carrier)))
    }

    /// TLS alone, on a stream. For QUIC it writes the messages that a stack would be given.
    pub(crate) fn open_in_memory<T: Read + Write>(
        &self,
        side: Side,
        stream: T,
    ) -> Result<Session<T>, TlsError> {
        if self.options.transport == TransportKind::Tcp {
            return self.open_observed(side, stream, None);
        }
        let carrier = Messages::new(self.connection(&self.tls, side)?, side, stream)?;
        Ok(self.session(side, AnyCarrier::Messages(carrier)))
    }

    /// With records on a stream, as over TCP.
    pub fn open_observed<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
        observer: Option<MessageObserver>,
    ) -> Result<Session<T>, TlsError> {
        let ssl = self.connection(&self.tls, side)?;
        let carrier = Records::new(ssl, side, self.options.flush, transport, observer)?;
        Ok(self.session(side, AnyCarrier::Records(carrier)))
    }

    /// Checks that a finished client made the intended handshake, and returns its key log.
    pub fn confirm<T: Read + Write>(&self, client: &Session<T>) -> Result<String, TlsError> {
        let (ssl, agreed, identity) = (client.ssl(), client.agreed(), &self.identities.server);
        let log = callback_log::with(ssl, |log| {
            (log.valid_scts, log.has_valid_staple, log.key_log.clone())
        });
        let (scts, has_staple, key_log) = log.unwrap_or_default();
        let verified_chain = ssl.verified_chain().filter(|_| agreed.verified);
        let got = Negotiation {
            group: &agreed.group,
            authentication: (!ssl.session_reused()).then(|| Authentication {
                sig: &agreed.sig,
                levels: verified_chain.map_or(0, |chain| chain.len()),
                scts,
                has_staple,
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
            [expected, got] if got.eq_ignore_ascii_case(&expected) => Ok(key_log),
            [expected, got] => Err(TlsError::Unintended { expected, got }),
        }
    }

    /// Finds the marks in both sides' streams. It fails on an unintended or a missing retry.
    pub fn find_marks(&self, client: &[u8], server: &[u8]) -> Result<Marks, TlsError> {
        let find = match self.transport() {
            TransportKind::Tcp => marks::find_marks,
            TransportKind::Quic => marks::find_plain_marks,
        };
        find(client, server, self.options.kind.retry, self.options.response)
    }

    pub fn transport(&self) -> TransportKind {
        self.options.transport
    }

    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    /// The server's group, followed by its signatures.
    pub(crate) fn server_algorithms(&self) -> &[Algorithm] {
        &self.server_algorithms
    }

    fn session<T: Read + Write>(&self, side: Side, carrier: AnyCarrier<T>) -> Session<T> {
        Session::new(side, carrier).with_response(self.options.response)
    }

    fn connection(&self, pair: &Pair, side: Side) -> Result<Ssl, CryptoError> {
        let (mut ssl, identity) =
            (Ssl::new(&pair.contexts[side]).doing(BEGIN)?, &self.identities.server);
        if side == Side::Server {
            return Ok(ssl);
        }
        ssl.set_hostname(identity.name.as_deref().unwrap_or(SERVER_NAME)).doing(BEGIN)?;
        callback_log::begin(&mut ssl);
        if identity.ocsp.is_some() {
            ssl.set_status_type(StatusType::OCSP).doing(BEGIN)?;
        }
        if let Some(ticket) = &pair.ticket {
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
