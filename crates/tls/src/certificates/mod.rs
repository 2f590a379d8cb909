//! Certificate chains, made on the fly.

mod extensions;
mod files;
mod holder;
mod outline;
mod own;
mod recipe;

use pqshake_algorithms::Algorithm;
use pqshake_model::Chain;
use x509_cert::TbsCertificate;
use x509_cert::der::{Decode, Encode};

use crate::error::Doing;
use crate::{TlsError, ocsp, sct};
pub use files::read_certificates;
pub(crate) use holder::Holder;
pub use outline::Outline;
pub use own::OwnChain;
use recipe::Model;
pub use recipe::Recipe;

pub(crate) const SERVER_NAME: &str = "www.example.com";

/// What an endpoint presents, and what its peer needs to trust it. All of it is DER.
#[derive(Debug, Clone)]
pub struct Identity {
    pub credential: Credential,
    pub root: Vec<u8>,
    /// What the leaf is for, if it has a host name.
    pub name: Option<String>,
    /// The logs that must each have signed an SCT in the leaf: their algorithms and public keys.
    pub logs: Vec<(Algorithm, Vec<u8>)>,
    /// A response to staple, from the leaf's issuer.
    pub ocsp: Option<Vec<u8>>,
    /// Of each level's key, from the root to the leaf.
    pub levels: Vec<Algorithm>,
}

/// What an endpoint proves itself with, in DER.
#[derive(Debug, Clone)]
pub struct Credential {
    /// What it sends, leaf first.
    pub chain: Vec<Vec<u8>>,
    /// The leaf's.
    pub private_key: Vec<u8>,
}

impl Identity {
    /// A `leaf` or a `web` chain with one signature throughout.
    pub fn issue(sig: &Algorithm, chain: Chain) -> Result<Self, TlsError> {
        Recipe::plain(sig, chain == Chain::Leaf).issue()
    }
}

impl Recipe<'_> {
    pub fn issue(&self) -> Result<Identity, TlsError> {
        sct::check_room(&self.logs)?;
        let holders = self.levels.iter().map(Holder::new).collect::<Result<Vec<_>, _>>()?;
        let issuer_of = |level: usize| &holders[level.saturating_sub(1)];
        let mut drafts = match &self.model {
            Model::Twin(own) => own.drafts(&holders)?,
            _ => (0..holders.len())
                .map(|level| self.draft(level, &holders))
                .collect::<Result<_, _>>()?,
        };
        let (leaf, leaf_level) = (&holders[holders.len() - 1], holders.len() - 1);
        let logs =
            sct::embed(&mut drafts[leaf_level], &issuer_of(leaf_level).public_key, &self.logs)?;
        let staple = || ocsp::respond(&drafts[leaf_level], issuer_of(leaf_level));
        let ocsp = self.staples.then(staple).transpose()?;
        let signed =
            drafts.into_iter().enumerate().map(|(level, draft)| issuer_of(level).sign(draft));
        let signed = signed.collect::<Result<Vec<_>, _>>()?;
        // A root is not sent, unless it is the leaf as well.
        let chain = signed[leaf_level.min(1)..].iter().rev().cloned().collect();
        let private_key = leaf.key.private_key_to_pkcs8().doing("write a private key")?;
        let name = match &self.model {
            Model::Bare(names) | Model::Web(names) | Model::Client(names) => names.first().cloned(),
            Model::Twin(own) => own.host_name(),
        };
        let levels = self.levels.iter().map(|level| level.algorithm.clone()).collect();
        Ok(Identity {
            credential: Credential { chain, private_key },
            root: signed[0].clone(),
            name,
            logs,
            ocsp,
            levels,
        })
    }

    fn draft(&self, level: usize, holders: &[Holder]) -> Result<TbsCertificate, TlsError> {
        let (names, below) = (self.model.names(), holders.len() - 1 - level);
        let name = |level: usize| match (level, holders.len() - 1 - level) {
            (0, _) => "CN=Example Root,O=Example,C=US".to_string(),
            (_, 0) => format!("CN={:.64}", names.first().unwrap_or(&SERVER_NAME)),
            (_, 1) => "CN=Example Issuing CA,O=Example,C=US".into(),
            _ => format!("CN=Example CA {level},O=Example,C=US"),
        };
        let (subject, issuer) = (&holders[level], &holders[level.saturating_sub(1)]);
        let (key, issuer_key) = (&subject.public_key, &issuer.public_key);
        let extensions = match (level, below, &self.model) {
            (0, ..) => extensions::root(key),
            (_, 0, Model::Bare(_)) => extensions::bare_leaf(&names),
            (_, 0, model) => extensions::web_leaf(&names, key, issuer_key, model.purpose()),
            (_, _, model) => {
                extensions::intermediate(key, issuer_key, below as u8 - 1, model.purpose())
            }
        };
        issuer.draft(
            name(level.saturating_sub(1)).parse()?,
            name(level).parse()?,
            subject,
            extensions?,
        )
    }
}

/// The key that signed the leaf.
pub(crate) fn issuers_key(identity: &Identity) -> Result<Vec<u8>, TlsError> {
    let issuer = identity.credential.chain.get(1).unwrap_or(&identity.root);
    Ok(x509_cert::Certificate::from_der(issuer)?
        .tbs_certificate
        .subject_public_key_info
        .to_der()?)
}
