//! ClientHellos that are sent to learn what a server does, and not to be timed.

use openssl::ssl::{SslContextBuilder, SslOptions};
use pqshake_pki::CryptoError;
use pqshake_pki::error::Doing;

use crate::context::CONFIGURE;
use crate::{Version, chain_faults};

/// A client with a shape asks for a staple, and goes on past every fault in the server's chain.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HelloShape {
    /// In OpenSSL's syntax, where `*` asks for a key share.
    pub groups: String,
    /// Likewise. `None` is every signature that the client has.
    pub sigs: Option<&'static str>,
    /// The oldest and the newest.
    pub versions: [Version; 2],
    /// Whether it is padded to a browser's size.
    pub is_padded: bool,
}

impl HelloShape {
    /// Sets all but the padding, which depends on the size that the rest comes to.
    pub(crate) fn apply(&self, context: &mut SslContextBuilder) -> Result<(), CryptoError> {
        let [oldest, newest] = self.versions;
        context.set_min_proto_version(Some(oldest.for_openssl())).doing(CONFIGURE)?;
        context.set_max_proto_version(Some(newest.for_openssl())).doing(CONFIGURE)?;
        if oldest < Version::Tls12 {
            // These versions sign with MD5 and SHA-1, which any higher level refuses.
            context.set_security_level(0);
        }
        // Browsers too accept a server that lacks RFC 5746.
        context.set_options(SslOptions::from_bits_retain(LEGACY_SERVER_CONNECT));
        context.set_groups_list(&self.groups).doing("use the groups")?;
        if let Some(sigs) = self.sigs {
            context.set_sigalgs_list(sigs).doing("use the signatures")?;
        }
        chain_faults::tolerate(context);
        Ok(())
    }
}

/// `SSL_OP_LEGACY_SERVER_CONNECT`, which the `openssl` crate does not name.
const LEGACY_SERVER_CONNECT: u64 = 1 << 2;
