//! A server that any client can connect to.

use std::io::{Read, Write};

use openssl::ssl::{Ssl, SslContext};
use pqshake_model::{Flush, Side, TransportKind};
use pqshake_pki::Credential;
use pqshake_pki::error::Doing;

use crate::carriers::{AnyCarrier, Quic, Records};
use crate::credentials::{self, Presentation};
use crate::{Offer, Session, TlsError, context};

#[derive(Debug, Clone)]
pub struct Server {
    context: SslContext,
    flush: Flush,
    transport: TransportKind,
    sends_retry: bool,
}

impl Server {
    /// The server accepts any of its groups that the client has a share for, to avoid a retry.
    pub fn new(offer: Offer, credentials: &[Credential], flush: Flush) -> Result<Self, TlsError> {
        let (library, mut context) = context::new(offer, Side::Server)?;
        let presentation = Presentation { compress: offer.compress, staple: None };
        credentials::present(library, &mut context, credentials, presentation)?;
        Ok(Self { context: context.build(), flush, transport: offer.transport, sends_retry: false })
    }

    /// Over QUIC, validates each client's address with a Retry.
    pub fn with_retry(self, sends_retry: bool) -> Self {
        Self { sends_retry, ..self }
    }

    pub fn transport(&self) -> TransportKind {
        self.transport
    }

    pub fn open<T: Read + Write>(&self, transport: T) -> Result<Session<T>, TlsError> {
        let carrier = match self.transport {
            TransportKind::Tcp => {
                let ssl = Ssl::new(&self.context).doing("begin a connection")?;
                AnyCarrier::Records(Records::new(ssl, Side::Server, self.flush, transport, None)?)
            }
            TransportKind::Quic => {
                AnyCarrier::Quic(Quic::accept(&self.context, self.sends_retry, transport)?)
            }
        };
        Ok(Session::new(Side::Server, carrier))
    }
}
