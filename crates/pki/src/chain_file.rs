//! What a server's file holds: a chain, several with their trust anchors, or a raw key.

use pqshake_algorithms::Catalogue;
use pqshake_model::Invalid;

use crate::files::{Block, CERTIFICATE, PROPERTIES, PUBLIC_KEY, blocks, read_certificates};
use crate::identity::Credential;
use crate::summary::{CertificateSummary, raw_key_name};
use crate::trust_anchor::Path;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChainFile {
    Chain(Vec<Vec<u8>>),
    Paths(Vec<Path>),
    /// A SubjectPublicKeyInfo.
    RawKey(Vec<u8>),
}

impl ChainFile {
    pub fn read(bytes: &[u8]) -> Result<Self, Invalid> {
        let (chain, blocks) = (read_certificates(bytes), blocks(bytes).unwrap_or_default());
        let has = |label: &str| blocks.iter().find(|block| block.label == label);
        match (has(CERTIFICATE), has(PROPERTIES), has(PUBLIC_KEY)) {
            (None, None, Some(key)) if chain.is_err() => key
                .decode()
                .map(Self::RawKey)
                .ok_or_else(|| Invalid::new("its public key is damaged; copy it again, whole")),
            (_, Some(_), _) => chain.and_then(|_| paths(&blocks)).map(Self::Paths),
            _ => chain.map(Self::Chain),
        }
    }

    /// The catalogue's name for the algorithm of its key, or else OpenSSL's.
    pub fn key_name(&self, catalogue: &Catalogue) -> Option<String> {
        let leaf = match self {
            Self::RawKey(key) => return raw_key_name(key, catalogue),
            Self::Chain(chain) => &chain[0],
            Self::Paths(paths) => &paths[0].chain[0],
        };
        Some(CertificateSummary::of(leaf, catalogue)?.key)
    }

    pub fn with_key(self, private_key: Vec<u8>) -> Credential {
        let (chain, paths) = match self {
            Self::Chain(chain) => (chain, Vec::new()),
            Self::RawKey(_) => Default::default(),
            Self::Paths(paths) => {
                let fallback = paths.iter().find(|path| !path.needs_match);
                (fallback.unwrap_or(&paths[0]).chain.clone(), paths)
            }
        };
        Credential { chain, paths, private_key }
    }
}

/// Each list of properties begins a path.
fn paths(blocks: &[Block]) -> Result<Vec<Path>, Invalid> {
    let ours = blocks.iter().filter(|block| [PROPERTIES, CERTIFICATE].contains(&&*block.label));
    let path = |blocks: &[&Block]| {
        let (properties, chain) =
            blocks.split_first().filter(|(first, _)| first.label == PROPERTIES)?;
        let chain: Option<Vec<_>> = chain.iter().map(|block| block.decode()).collect();
        Path::from_properties(&properties.decode()?, chain.filter(|chain| !chain.is_empty())?)
    };
    let ours = Vec::from_iter(ours);
    let paths: Option<Vec<Path>> =
        ours.chunk_by(|_, next| next.label == CERTIFICATE).map(path).collect();
    match paths {
        Some(paths) if paths.iter().any(|path| !path.needs_match) => Ok(paths),
        Some(_) => Err(Invalid::new(
            "its certificates are only for clients that ask for them; add the standalone one, with its properties",
        )),
        None => Err(Invalid::new(
            "each of its chains must follow CERTIFICATE PROPERTIES that name a trust anchor; copy it again, whole",
        )),
    }
}
