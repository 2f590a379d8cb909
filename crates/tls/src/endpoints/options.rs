//! What a pair of endpoints is configured with.

use pqshake_algorithms::Algorithm;
use pqshake_model::{Compression, Flush, HandshakeKind, Hello, TransportKind};
use pqshake_pki::Identity;

/// The algorithms that one endpoint uses. The two endpoints may differ in implementation.
#[derive(Debug, Clone, Copy)]
pub struct Algorithms<'a> {
    pub group: &'a Algorithm,
    /// The algorithm of the leaf's key.
    pub sig: &'a Algorithm,
}

#[derive(Debug, Clone)]
pub struct Identities {
    pub server: Identity,
    /// Only a mutual handshake has one.
    pub client: Option<Identity>,
}

/// What shapes a handshake, apart from its algorithms and credentials.
#[derive(Debug, Clone)]
pub struct HandshakeOptions {
    pub transport: TransportKind,
    pub flush: Flush,
    pub kind: HandshakeKind,
    /// Further groups that the client sends shares for. To force a retry, it sends only these.
    pub key_shares: Vec<Algorithm>,
    pub hello: Hello,
    pub response: Option<u32>,
    pub compress: Compression,
}

impl Default for HandshakeOptions {
    fn default() -> Self {
        let (transport, kind, key_shares, hello, response, compress) = Default::default();
        Self { transport, flush: Flush::Openssl, kind, key_shares, hello, response, compress }
    }
}
