//! A client and a server that can make only the intended handshake.

mod contexts;
mod negotiation;
mod options;
mod resumption;
mod trust;

use std::io::{Read, Write};

use openssl::ssl::{Ssl, SslContext, StatusType};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Compressed, Flush, Marks, Side, Sides, TransportKind};
use pqshake_pki::error::Doing;

use pqshake_pki::{CryptoError, Identity, SERVER_NAME};

use crate::carriers::{AnyCarrier, Messages, Quic, Records};
use crate::exchange::Exchange;
use crate::{MessageObserver, Session, TlsError, callback_log, marks};
use negotiation::Negotiation;
pub use options::{Algorithms, HandshakeOptions, Identities};
use resumption::Ticket;

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;
const BEGIN: &str = "begin a connection";

#[derive(Debug)]
pub struct Endpoints {
    /// TLS alone, for a stream or for a recording.
    tls: Pair,
    /// OpenSSL's QUIC stack, if the transport is QUIC. It has no 0-RTT.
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
    compressed: Option<Compressed>,
}

impl Endpoints {
    /// Endpoints for a full handshake that authenticates only the server.
    pub fn new(
        client: Algorithms,
        server: Algorithms,
        identity: &Identity,
        flush: Flush,
    ) -> Result<Self, TlsError> {
        let options = HandshakeOptions { flush, ..HandshakeOptions::default() };
        Self::with(client, server, Identities { server: identity.clone(), client: None }, options)
    }

    pub fn with(
        client: Algorithms,
        server: Algorithms,
        identities: Identities,
        mut options: HandshakeOptions,
    ) -> Result<Self, TlsError> {
        // Early data is a request, which must be answered.
        options.response = options.response.or(options.kind.early.then_some(0));
        let sigs = contexts::signatures(server, &identities);
        let pair = |stack| {
            let client = contexts::client(client, &identities, &options, stack)?;
            let (server, compressed) = contexts::server(server, &identities, &options, stack)?;
            Ok::<_, TlsError>(Pair { contexts: Sides { client, server }, ticket: None, compressed })
        };
        let mut endpoints = Self {
            tls: pair(TransportKind::Tcp)?,
            quic: (options.transport == TransportKind::Quic && !options.kind.early)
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
                    Some(Pair { contexts: quic.contexts.clone(), ticket: Some(ticket), ..*quic });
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
        let mut carrier = Messages::new(self.connection(&self.tls, side)?, side, stream)?;
        if self.options.kind.early && (side == Side::Server || self.tls.ticket.is_some()) {
            carrier.enable_early_data()?;
        }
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
        self.confirm_with(client, false)
    }

    /// Another program may send more certificates than are needed, as it would to its own users.
    pub(crate) fn confirm_with<T: Read + Write>(
        &self,
        client: &Session<T>,
        meets_process: bool,
    ) -> Result<String, TlsError> {
        let mut expected =
            Negotiation::intended(&self.names, &self.identities.server, &self.options);
        let got = Negotiation::of(client);
        if meets_process {
            expected.allow_certificates_of(&got);
            expected.omission(&got).map_or(Ok(()), |problem| Err(TlsError::Omitted(problem)))?;
        }
        match [expected, got].map(|negotiation| negotiation.to_string()) {
            [expected, got] if got.eq_ignore_ascii_case(&expected) => {
                Ok(callback_log::with(client.ssl(), |log| log.key_log.clone()).unwrap_or_default())
            }
            [expected, got] => Err(TlsError::Unintended { expected, got }),
        }
    }

    /// Finds the marks in both sides' streams. It fails on an unintended or a missing retry.
    pub fn find_marks(&self, client: &[u8], server: &[u8]) -> Result<Marks, TlsError> {
        let find = match self.transport() {
            TransportKind::Tcp => marks::find_marks,
            TransportKind::Quic => marks::find_plain_marks,
        };
        find(client, server, self.options.kind, self.options.response)
    }

    pub fn transport(&self) -> TransportKind {
        self.options.transport
    }

    /// What compression saved in the server's Certificate message, and cost it once.
    pub fn compressed(&self) -> Option<Compressed> {
        self.tls.compressed
    }

    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    /// The server's group, followed by its signatures.
    pub fn server_algorithms(&self) -> &[Algorithm] {
        &self.server_algorithms
    }

    pub fn options(&self) -> &HandshakeOptions {
        &self.options
    }

    pub(crate) fn exchange(&self) -> Option<Exchange> {
        self.options.response.map(|bytes| Exchange::new(bytes, self.options.kind.early))
    }

    fn session<T: Read + Write>(&self, side: Side, carrier: AnyCarrier<T>) -> Session<T> {
        Session::new(side, carrier).with_exchange(self.exchange())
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
