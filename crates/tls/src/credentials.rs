//! Gives an endpoint its keys and certificates.

use foreign_types::ForeignType;
use openssl::ssl::SslContextBuilder;
use pqshake_model::record::vector;
use pqshake_model::{Compression, Side};
use pqshake_pki::error::{Doing, check};
use pqshake_pki::{Credential, CryptoError, Library};

use crate::compression::{ChainCosts, Message};
use crate::{ffi, trust_anchors};

/// What a server's Certificate message has beside its chain.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Presentation<'a> {
    pub(crate) compress: &'a [Compression],
    /// Every client must ask for it, since it is compressed with the chain.
    pub(crate) staple: Option<&'a [u8]>,
}

pub(crate) fn present(
    library: Library,
    context: &mut SslContextBuilder,
    credentials: &[Credential],
    Presentation { compress, staple }: Presentation,
) -> Result<ChainCosts, CryptoError> {
    let (mut compressed, extensions) =
        (Vec::new(), staple.and_then(status_request).unwrap_or_default());
    for credential in credentials {
        use_credential(library, context, credential, Side::Server)?;
        for message in Message::all(compress, &credential.chain, &extensions)? {
            message.use_in_context(context)?;
            compressed.push((credential.chain.clone(), message.cost));
        }
    }
    let by_anchor = trust_anchors::select_by(library, context, credentials, compress)?;
    Ok([by_anchor, compressed].concat())
}

/// A context holds one credential for each type of key.
pub(crate) fn use_credential(
    library: Library,
    context: &mut SslContextBuilder,
    credential: &Credential,
    side: Side,
) -> Result<(), CryptoError> {
    let key = library.private_key(&credential.private_key)?;
    let Some((leaf, issuers)) = credential.chain.split_first() else {
        require_raw_key(context, side)?;
        return context.set_private_key(&key).doing("use the key");
    };
    context.set_certificate(&*library.certificate(leaf)?).doing("use the leaf certificate")?;
    for issuer in issuers {
        let issuer = library.certificate(issuer)?;
        // SAFETY: both are live, and the 1 makes the context take a reference of its own.
        let status = unsafe {
            ffi::SSL_CTX_ctrl(context.as_ptr(), ffi::SSL_CTRL_CHAIN_CERT, 1, issuer.as_ptr().cast())
        };
        check(status as i32, "use an intermediate certificate")?;
    }
    context.set_private_key(&key).doing("use the key with the leaf")?;
    context.check_private_key().doing("use the key with the leaf")
}

/// Makes `owner` present a raw key and nothing else (RFC 7250). Both sides must ask for that.
pub(crate) fn require_raw_key(
    context: &mut SslContextBuilder,
    owner: Side,
) -> Result<(), CryptoError> {
    const RAW_PUBLIC_KEY: [u8; 1] = [2];
    let set = match owner {
        Side::Client => ffi::SSL_CTX_set1_client_cert_type,
        Side::Server => ffi::SSL_CTX_set1_server_cert_type,
    };
    // SAFETY: the context is live, and copies the list.
    check(unsafe { set(context.as_ptr(), RAW_PUBLIC_KEY.as_ptr(), 1) }, "use raw keys")
}

/// The extension that carries an OCSP response (RFC 8446, section 4.4.2.1).
fn status_request(staple: &[u8]) -> Option<Vec<u8>> {
    const STATUS_REQUEST: [u8; 2] = [0, 5];
    const OCSP: u8 = 1;
    Some(
        [&STATUS_REQUEST[..], &vector::<2>(&[vec![OCSP], vector::<3>(staple)?].concat())?].concat(),
    )
}
