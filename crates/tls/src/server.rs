//! A server for anybody's client.

use std::io::{Read, Write};

use openssl::ssl::{AlpnError, Ssl, SslContext};
use pqshake_model::{Flush, Side};

use crate::error::Doing;
use crate::{Credential, Offer, Session, TlsError, context};

#[derive(Debug, Clone)]
pub struct Server {
    context: SslContext,
    flush: Flush,
}

impl Server {
    /// It takes any of the groups for which a client sends a share, and so never asks for a
    /// retry without need.
    pub fn new(offer: Offer, credentials: &[Credential], flush: Flush) -> Result<Self, TlsError> {
        let (library, mut context) = context::new(offer.groups, offer.sigs)?;
        credentials
            .iter()
            .try_for_each(|credential| context::present(library, &mut context, credential))?;
        let protocols = offer.alpn.to_vec();
        context.set_alpn_select_callback(move |_, offered| {
            let shared = |own: &String| names_in(offered).find(|name| *name == own.as_bytes());
            protocols.iter().find_map(shared).ok_or(AlpnError::NOACK)
        });
        Ok(Self { context: context.build(), flush })
    }

    pub fn open<T: Read + Write>(&self, transport: T) -> Result<Session<T>, TlsError> {
        Session::new(
            Ssl::new(&self.context).doing("begin a connection")?,
            Side::Server,
            self.flush,
            transport,
            None,
        )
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
