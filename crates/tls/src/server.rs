//! A server that any client can connect to.

use std::io::{Read, Write};

use openssl::ssl::{AlpnError, Ssl, SslContext};
use pqshake_model::{Flush, Side};
use pqshake_pki::Credential;
use pqshake_pki::error::Doing;

use crate::{Offer, Session, TlsError, context};

#[derive(Debug, Clone)]
pub struct Server {
    context: SslContext,
    flush: Flush,
}

impl Server {
    /// The server accepts any of its groups that the client has a share for, to avoid a retry.
    pub fn new(offer: Offer, credentials: &[Credential], flush: Flush) -> Result<Self, TlsError> {
        let (library, mut context) = context::new(offer)?;
        for credential in credentials {
            context::use_credential(library, &mut context, credential)?;
        }
        let protocols = offer.alpn.to_vec();
        context.set_alpn_select_callback(move |_, offered| {
            let shared = |own: &String| names_in(offered).find(|name| *name == own.as_bytes());
            protocols.iter().find_map(shared).ok_or(AlpnError::NOACK)
        });
        Ok(Self { context: context.build(), flush })
    }

    pub fn open<T: Read + Write>(&self, transport: T) -> Result<Session<T>, TlsError> {
        let ssl = Ssl::new(&self.context).doing("begin a connection")?;
        Session::new(ssl, Side::Server, self.flush, transport, None)
    }
}

fn names_in(mut list: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let ((length, rest), name);
        (length, rest) = list.split_first()?;
        (name, list) = rest.split_at_checked(usize::from(*length))?;
        Some(name)
    })
}
