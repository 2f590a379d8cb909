//! The `trust_anchors` extension (draft-ietf-tls-trust-anchor-ids-06): a client names what it trusts,
//! and the server picks its certificate by that.

use std::ptr::null_mut;
use std::sync::{Arc, LazyLock};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ex_data::Index;
use openssl::ssl::{ExtensionContext, Ssl, SslAlert, SslContextBuilder, SslRef};
use openssl::x509::{X509, X509Ref};
use pqshake_model::Compression;
use pqshake_model::record::{split_vector, vector, vectors};
use pqshake_pki::error::{Doing, check};
use pqshake_pki::{Credential, CryptoError, Library, Path};

use crate::compression::{ChainCosts, Message};
use crate::context::CONFIGURE;
use crate::ffi;

/// BoringSSL's number, until IANA assigns one.
const EXTENSION: u16 = 0xca34;
const MESSAGES: ExtensionContext = ExtensionContext::CLIENT_HELLO
    .union(ExtensionContext::TLS1_3_ENCRYPTED_EXTENSIONS)
    .union(ExtensionContext::TLS1_3_CERTIFICATE);

/// The leaves that a connection's client has asked for.
static MATCHED: LazyLock<Index<Ssl, Vec<X509>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

struct Candidate {
    path: Path,
    chain: Vec<X509>,
    compressed: Vec<Message>,
}

/// Makes a client ask for these IDs.
pub(crate) fn request<'a>(
    context: &mut SslContextBuilder,
    ids: impl Iterator<Item = &'a [u8]>,
) -> Result<(), CryptoError> {
    let list = encode(ids)?;
    let add = move |_: &mut SslRef, message: ExtensionContext, _: Option<(usize, &X509Ref)>| {
        Ok(message.contains(ExtensionContext::CLIENT_HELLO).then(|| list.clone()))
    };
    context.add_custom_ext(EXTENSION, MESSAGES, add, |_, _, _, _| Ok(())).doing(CONFIGURE)
}

/// Makes a server answer with the first of each credential's paths that the client asks for.
pub(crate) fn select_by(
    library: Library,
    context: &mut SslContextBuilder,
    credentials: &[Credential],
    compress: &[Compression],
) -> Result<ChainCosts, CryptoError> {
    let paths = || credentials.iter().flat_map(|credential| &credential.paths);
    if paths().next().is_none() {
        return Ok(Vec::new());
    }
    let load = |credential: &Credential| -> Result<Vec<Candidate>, CryptoError> {
        let candidate = |path| Candidate::new(library, credential, path, compress);
        credential.paths.iter().map(candidate).collect()
    };
    let candidates = credentials.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let costs = candidates.iter().flatten().flat_map(|Candidate { path, compressed, .. }| {
        compressed.iter().map(|message| (path.chain.clone(), message.cost))
    });
    let costs = costs.collect();

    let (available, empty) = (encode(paths().map(|path| path.anchor.as_bytes()))?, Arc::from([]));
    let add = move |ssl: &mut SslRef, _, certificate: Option<(usize, &X509Ref)>| {
        let Some((_, sent)) = certificate else { return Ok(Some(available.clone())) };
        let mut matched = ssl.ex_data(*MATCHED).into_iter().flatten();
        Ok(matched.any(|leaf| leaf.as_ptr() == sent.as_ptr()).then(|| Arc::clone(&empty)))
    };
    let parse = move |ssl: &mut SslRef,
                      message: ExtensionContext,
                      data: &[u8],
                      _: Option<(usize, &X509Ref)>| {
        if !message.contains(ExtensionContext::CLIENT_HELLO) {
            return Ok(());
        }
        let ids = decode(data).ok_or(SslAlert::DECODE_ERROR)?;
        let is_asked = |each: &&Candidate| ids.iter().any(|id| each.path.matches(id));
        let chosen = candidates.iter().filter_map(|own| own.iter().find(is_asked));
        let leaves = chosen.map(|candidate| candidate.use_in(ssl)).collect::<Result<_, _>>();
        ssl.set_ex_data(*MATCHED, leaves.map_err(|_| SslAlert::ILLEGAL_PARAMETER)?);
        Ok(())
    };
    context.add_custom_ext(EXTENSION, MESSAGES, add, parse).doing(CONFIGURE)?;
    Ok(costs)
}

impl Candidate {
    fn new(
        library: Library,
        credential: &Credential,
        path: &Path,
        compress: &[Compression],
    ) -> Result<Self, CryptoError> {
        const DOING: &str = "use the key with the leaf";
        let chain = path.chain.iter().map(|der| library.certificate(der));
        let chain = chain.collect::<Result<Vec<_>, _>>()?;
        let key = library.private_key(&credential.private_key)?;
        // SAFETY: both are live.
        check(unsafe { ffi::X509_check_private_key(chain[0].as_ptr(), key.as_ptr()) }, DOING)?;
        // The extension is empty in the leaf's entry, where it says that the path was asked for.
        let extension = [EXTENSION.to_be_bytes(), [0, 0]].concat();
        Ok(Self {
            compressed: Message::all(compress, &path.chain, &extension)?,
            path: path.clone(),
            chain,
        })
    }

    /// Replaces the connection's chain for that type of key, and returns the leaf.
    fn use_in(&self, ssl: &mut SslRef) -> Result<X509, CryptoError> {
        const DOING: &str = "use the requested chain";
        ssl.set_certificate(&self.chain[0]).doing(DOING)?;
        // SAFETY: the connection is live, and a null chain removes the present one.
        let removed = unsafe { ffi::SSL_ctrl(ssl.as_ptr(), ffi::SSL_CTRL_CHAIN, 0, null_mut()) };
        check(removed as i32, DOING)?;
        for issuer in &self.chain[1..] {
            ssl.add_chain_cert(issuer.clone()).doing(DOING)?;
        }
        self.compressed.iter().try_for_each(|message| message.use_in(ssl))?;
        Ok(self.chain[0].clone())
    }
}

fn encode<'a>(ids: impl Iterator<Item = &'a [u8]>) -> Result<Arc<[u8]>, CryptoError> {
    let ids: Option<Vec<_>> = ids.map(vector::<1>).collect();
    let reasons = "there are too many trust anchors".into();
    let list = ids.and_then(|ids| vector::<2>(&ids.concat()));
    list.map(Arc::from).ok_or(CryptoError::Library { doing: CONFIGURE, reasons })
}

fn decode(data: &[u8]) -> Option<Vec<&[u8]>> {
    let (list, _) = split_vector::<2>(data).filter(|(_, rest)| rest.is_empty())?;
    let ids = Vec::from_iter(vectors::<1>(list).take_while(|id| !id.is_empty()));
    (ids.iter().map(|id| 1 + id.len()).sum::<usize>() == list.len()).then_some(ids)
}
