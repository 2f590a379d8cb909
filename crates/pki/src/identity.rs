//! What an endpoint authenticates with, and what its peer verifies that against.

use pqshake_algorithms::Algorithm;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::files::{certificate_pem, private_key_pem, public_key_pem};
use crate::mtc::MtcTrust;
use crate::trust_anchor::Path;

/// A credential, and what the peer needs in order to trust it, in DER.
#[derive(Debug, Clone)]
pub struct Identity {
    pub credential: Credential,
    pub anchor: Anchor,
    /// The leaf's host name, if it has one.
    pub name: Option<String>,
    /// The algorithm and public key of each log that must have an SCT in the leaf.
    pub logs: Vec<(Algorithm, Vec<u8>)>,
    /// An OCSP response to staple, signed by the leaf's issuer.
    pub ocsp: Option<Vec<u8>>,
    /// The algorithm of each certificate's key, from the root to the leaf; or of the only key.
    pub levels: Vec<Algorithm>,
}

/// What the peer has beforehand.
#[derive(Debug, Clone)]
pub enum Anchor {
    /// With the intermediates that are not sent, the leaf's issuer first.
    Root {
        certificate: Vec<u8>,
        intermediates: Vec<Vec<u8>>,
    },
    MerkleTree(MtcTrust),
    /// A SubjectPublicKeyInfo.
    PinnedKey(Vec<u8>),
}

/// A private key and its certificates, in DER.
#[derive(Debug, Clone)]
pub struct Credential {
    /// What is sent unless the peer asks for one of `paths`, leaf first. A raw key has none.
    pub chain: Vec<Vec<u8>>,
    /// The chains that a peer can ask for by their trust anchors, the most preferred first.
    pub paths: Vec<Path>,
    pub private_key: Vec<u8>,
}

impl Identity {
    /// The certificates, or the raw key, that a peer with this anchor is sent.
    pub fn sent(&self) -> &[Vec<u8>] {
        let Credential { chain, paths, .. } = &self.credential;
        match &self.anchor {
            Anchor::Root { .. } => chain,
            Anchor::MerkleTree(trust) => {
                let requested = trust.requested();
                let path = paths.iter().find(|path| path.matches(requested.as_bytes()));
                path.map_or(chain, |path| &path.chain)
            }
            Anchor::PinnedKey(key) => std::slice::from_ref(key),
        }
    }

    /// The certificate of the leaf's issuer, if that signs its leaves.
    pub(crate) fn issuer(&self) -> Option<&Vec<u8>> {
        let Anchor::Root { certificate, intermediates } = &self.anchor else { return None };
        self.credential.chain.get(1).or(intermediates.first()).or(Some(certificate))
    }

    /// The file for the peer.
    pub fn root_pem(&self) -> String {
        match &self.anchor {
            Anchor::Root { certificate, intermediates } => [certificate]
                .into_iter()
                .chain(intermediates)
                .map(|der| certificate_pem(der))
                .collect(),
            Anchor::MerkleTree(trust) => trust.pem(),
            Anchor::PinnedKey(key) => public_key_pem(key),
        }
    }

    /// The certificates that are sent after the leaf.
    pub fn issuers_pem(&self) -> String {
        self.credential.chain.iter().skip(1).map(|der| certificate_pem(der)).collect()
    }

    /// The SHA-256 of the leaf's public key in Base64, by which browsers and curl pin a key.
    pub fn key_digest(&self) -> Option<String> {
        let leaf = Certificate::from_der(self.credential.chain.first()?).ok()?;
        let key = leaf.tbs_certificate.subject_public_key_info.to_der().ok()?;
        Some(openssl::base64::encode_block(&openssl::sha::sha256(&key)))
    }

    /// The file for the endpoint itself, beside its private key.
    pub fn chain_pem(&self) -> String {
        match (&self.anchor, &self.credential.paths[..]) {
            (Anchor::PinnedKey(key), _) => public_key_pem(key),
            (_, []) => self.credential.chain.iter().map(|der| certificate_pem(der)).collect(),
            (_, paths) => paths.iter().map(Path::pem).collect(),
        }
    }
}

impl Credential {
    pub fn is_raw(&self) -> bool {
        self.chain.is_empty()
    }

    pub fn key_pem(&self) -> String {
        private_key_pem(&self.private_key)
    }
}
