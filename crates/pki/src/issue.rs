//! Issues a certificate chain from its specification.

use pqshake_algorithms::{Algorithm, skipping_declared_time};
use pqshake_model::Chain;
use x509_cert::TbsCertificate;
use x509_cert::der::Encode;

use crate::error::{CryptoError, Doing};
use crate::identity::{Anchor, Credential, Identity};
use crate::key_pair::KeyPair;
use crate::mtc::MtcSpec;
use crate::spec::{ChainSpec, Form, Profile, SERVER_NAME};
use crate::{extensions, ocsp, sct};

impl Identity {
    /// Issues a `leaf` or a `web` chain with one signature algorithm throughout.
    pub fn issue(sig: &Algorithm, chain: Chain) -> Result<Self, CryptoError> {
        ChainSpec::plain(sig, chain == Chain::Leaf).issue()
    }
}

impl ChainSpec<'_> {
    pub fn issue(&self) -> Result<Identity, CryptoError> {
        skipping_declared_time(|| self.issue_form())
    }

    fn issue_form(&self) -> Result<Identity, CryptoError> {
        if let Some(own) = self.original {
            return Ok(own.as_it_is());
        }
        match &self.form {
            Form::Signed { sends_intermediates } => self.issue_signed(*sends_intermediates),
            Form::MerkleTree(spec) => self.issue_logged(spec),
            Form::Raw => {
                let leaf = self.leaf_key_pair()?;
                let anchor = Anchor::PinnedKey(leaf.public_key.to_der()?);
                self.identity(&leaf, Vec::new(), anchor)
            }
        }
    }

    fn issue_signed(&self, sends_intermediates: bool) -> Result<Identity, CryptoError> {
        sct::check_room(&self.logs)?;
        let key_pairs = self.levels.iter().map(KeyPair::new).collect::<Result<Vec<_>, _>>()?;
        let issuer_of = |level: usize| &key_pairs[level.saturating_sub(1)];
        let mut unsigned = match &self.profile {
            Profile::Twin(own) => own.twin_certificates(&key_pairs)?,
            _ => (0..key_pairs.len())
                .map(|level| self.tbs(level, &key_pairs))
                .collect::<Result<_, _>>()?,
        };
        let (leaf, leaf_level) = (&key_pairs[key_pairs.len() - 1], key_pairs.len() - 1);
        let logs =
            sct::embed(&mut unsigned[leaf_level], &issuer_of(leaf_level).public_key, &self.logs)?;
        let staple = || ocsp::respond(&unsigned[leaf_level], issuer_of(leaf_level));
        let ocsp = self.staples.then(staple).transpose()?;
        let signed =
            unsigned.into_iter().enumerate().map(|(level, tbs)| issuer_of(level).certify(tbs));
        let signed = signed.collect::<Result<Vec<_>, _>>()?;
        // A root is not sent, unless it is the leaf as well.
        let mut chain: Vec<_> = signed[leaf_level.min(1)..].iter().rev().cloned().collect();
        let intermediates = chain.split_off(if sends_intermediates { chain.len() } else { 1 });
        let anchor = Anchor::Root { certificate: signed[0].clone(), intermediates };
        let levels = self.levels.iter().map(|level| level.algorithm.clone()).collect();
        Ok(Identity { logs, ocsp, levels, ..self.identity(leaf, chain, anchor)? })
    }

    fn issue_logged(&self, spec: &MtcSpec) -> Result<Identity, CryptoError> {
        let leaf = self.leaf_key_pair()?;
        // The log replaces the issuer, so until then the leaf stands in for it.
        let tbs = match &self.profile {
            Profile::Twin(own) => own.twin_leaf(&leaf)?,
            _ => self.tbs(1, &[leaf.clone(), leaf.clone()])?,
        };
        let (paths, trust) = spec.certify(tbs)?;
        let standalone = paths[paths.len() - 1].chain.clone();
        let mut identity = self.identity(&leaf, standalone, Anchor::MerkleTree(trust))?;
        identity.credential.paths = paths;
        Ok(identity)
    }

    fn leaf_key_pair(&self) -> Result<KeyPair, CryptoError> {
        KeyPair::new(&self.levels[self.levels.len() - 1])
    }

    /// An identity of the leaf alone.
    fn identity(
        &self,
        leaf: &KeyPair,
        chain: Vec<Vec<u8>>,
        anchor: Anchor,
    ) -> Result<Identity, CryptoError> {
        let private_key = leaf.key.private_key_to_pkcs8().doing("write a private key")?;
        let name = match &self.profile {
            Profile::Twin(own) => own.host_name(),
            other => other.names().first().map(|name| name.to_string()),
        };
        let levels = Vec::from_iter(self.levels.last().map(|level| level.algorithm.clone()));
        let credential = Credential { chain, paths: Vec::new(), private_key };
        Ok(Identity { credential, anchor, name, logs: Vec::new(), ocsp: None, levels })
    }

    fn tbs(&self, level: usize, key_pairs: &[KeyPair]) -> Result<TbsCertificate, CryptoError> {
        let (names, below) = (self.profile.names(), key_pairs.len() - 1 - level);
        let name = |level: usize| match (level, key_pairs.len() - 1 - level) {
            (0, _) => "CN=Example Root,O=Example,C=US".to_string(),
            (_, 0) => format!("CN={:.64}", names.first().unwrap_or(&SERVER_NAME)),
            (_, 1) => "CN=Example Issuing CA,O=Example,C=US".into(),
            _ => format!("CN=Example CA {level},O=Example,C=US"),
        };
        let (subject, issuer) = (&key_pairs[level], &key_pairs[level.saturating_sub(1)]);
        let (key, issuer_key) = (&subject.public_key, &issuer.public_key);
        let extensions = match (level, below, &self.profile) {
            (0, ..) => extensions::root(key),
            (_, 0, Profile::Bare(_)) => extensions::bare_leaf(&names),
            (_, 0, profile) => extensions::web_leaf(&names, key, issuer_key, profile.purpose()),
            (_, _, profile) => {
                extensions::intermediate(key, issuer_key, below as u8 - 1, profile.purpose())
            }
        };
        let issuer_name = name(level.saturating_sub(1)).parse()?;
        issuer.tbs(issuer_name, name(level).parse()?, subject, extensions?)
    }
}
