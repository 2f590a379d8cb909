//! The specification of a chain: its algorithms, names, SCTs and staple.

use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Chain, Invalid, TlsSetup};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};

use crate::key_pair::Level;
use crate::mtc::MtcSpec;
use crate::own_chain::OwnChain;
use crate::sct::Log;

pub const SERVER_NAME: &str = "www.example.com";

#[derive(Debug, Clone)]
pub struct ChainSpec<'a> {
    /// Ordered from the root to the leaf.
    pub(crate) levels: Vec<Level>,
    pub(crate) logs: Vec<Log>,
    pub(crate) staples: bool,
    pub(crate) profile: Profile<'a>,
    pub(crate) form: Form,
    /// The user's chain, if it is to be used as it is and nothing is issued.
    pub(crate) original: Option<&'a OwnChain>,
}

/// What vouches for the leaf's key.
#[derive(Debug, Clone)]
pub(crate) enum Form {
    Signed {
        sends_intermediates: bool,
    },
    MerkleTree(Box<MtcSpec>),
    /// Nothing does: the peer has pinned it.
    Raw,
}

impl Form {
    const WHOLE_CHAIN: Self = Form::Signed { sends_intermediates: true };
}

/// The certificate profile, which decides names and extensions. A name may be an IP address.
#[derive(Debug, Clone)]
pub(crate) enum Profile<'a> {
    /// A leaf with only its names.
    Bare(Vec<String>),
    /// The extensions of a publicly trusted server certificate.
    Web(Vec<String>),
    /// The same, for a client.
    Client(Vec<String>),
    Twin(&'a OwnChain),
}

impl<'a> ChainSpec<'a> {
    pub(crate) fn plain(sig: &Algorithm, is_bare: bool) -> Self {
        let names = [SERVER_NAME, "example.com"].map(String::from);
        let (levels, scts, profile) = if is_bare {
            (2, 0, Profile::Bare(names[..1].into()))
        } else {
            (3, 2, Profile::Web(names.into()))
        };
        let (levels, logs) = (vec![Level::of(sig); levels], vec![Log::of(sig); scts]);
        Self { levels, logs, staples: false, profile, form: Form::WHOLE_CHAIN, original: None }
    }

    /// The server's chain. `own` is the user's chain, if `tls` names one.
    pub fn of(
        tls: &TlsSetup,
        catalogue: &Catalogue,
        own: Option<&'a OwnChain>,
    ) -> Result<Self, Invalid> {
        let own = own.filter(|_| tls.cert.is_some());
        let kept = own.filter(|_| tls.sig == OwnChain::SAME);
        let sig = catalogue.find(Role::Sig, &tls.sig)?;
        let mut spec = Self { staples: tls.ocsp, ..Self::plain(sig, tls.chain == Chain::Leaf) };
        let swept = |index: usize| {
            kept.and_then(|own| own.levels.get(index).cloned()).unwrap_or_else(|| Level::of(sig))
        };
        let level = |(index, name): (usize, &String)| match name.as_str() {
            Chain::SWEPT => Ok(swept(index)),
            _ => catalogue.find(Role::Sig, name).map(Level::of),
        };
        spec.form = match tls.chain {
            Chain::Raw => Form::Raw,
            _ if tls.chain.is_mtc() => {
                let cosigner = catalogue.find(Role::Sig, tls.cosigner())?;
                Form::MerkleTree(Box::new(MtcSpec::of(tls, cosigner)))
            }
            _ => Form::Signed { sends_intermediates: !tls.known_intermediates },
        };
        match (&tls.chain, own) {
            (Chain::Mtc | Chain::MtcLandmark | Chain::Raw, _) => {}
            (Chain::Leaf | Chain::Web, None) => {}
            (Chain::Leaf | Chain::Web, Some(_)) => {
                return Err(Invalid::new(
                    "--cert gives the chain; name only its levels' signatures, or own, mtc, mtc-landmark or raw",
                ));
            }
            (Chain::Own, None) => return Err(Invalid::new("an own chain needs --cert FILE")),
            (Chain::Own, Some(own)) => spec.levels = (0..own.depth()).map(swept).collect(),
            (Chain::Levels(names), Some(own)) if names.len() != own.depth() => {
                return Err(Invalid(format!(
                    "with its root, the chain of --cert has {} levels; name as many",
                    own.depth()
                )));
            }
            (Chain::Levels(names), _) => {
                spec.levels = names.iter().enumerate().map(level).collect::<Result<_, _>>()?
            }
        }
        let log = |index: usize| match own.and_then(|own| own.logs.get(index).or(own.logs.last())) {
            Some(log) if kept.is_some() => log.clone(),
            Some(log) => Log { algorithm: sig.clone(), ..log.clone() },
            None => Log::of(sig),
        };
        spec.logs = (0..tls.sct_count().into()).map(log).collect();
        spec.profile = own.map_or(spec.profile, Profile::Twin);
        let is_unchanged = tls.chain == Chain::Own && !tls.ocsp && !tls.known_intermediates;
        spec.original =
            kept.filter(|own| own.has_key() && is_unchanged && own.scts() == tls.sct_count());
        Ok(spec)
    }

    /// Whether it is the user's own chain and key, and not a twin.
    pub fn is_original(&self) -> bool {
        self.original.is_some()
    }

    /// Replaces the leaf's names, except in a twin.
    pub fn named(self, names: &[String]) -> Self {
        let profile = match self.profile {
            Profile::Bare(_) => Profile::Bare(names.into()),
            Profile::Web(_) => Profile::Web(names.into()),
            other => other,
        };
        Self { profile, ..self }
    }

    /// Gives a Merkle Tree CA another ID than 32473.1.
    pub fn numbered(mut self, ca_number: u8) -> Self {
        if let Form::MerkleTree(spec) = &mut self.form {
            spec.ca_number = ca_number;
        }
        self
    }

    /// A chain of the same depth and algorithms, with no SCTs, as a private CA would issue. Beside a
    /// raw key it is another.
    pub fn for_client(&self) -> Self {
        let names = vec!["client.example.com".into()];
        let is_bare = matches!(self.profile, Profile::Bare(_));
        let profile = if is_bare { Profile::Bare(names) } else { Profile::Client(names) };
        let mut levels = self.levels.clone();
        levels.resize(levels.len().max(2), levels[0].clone());
        let form = if let Form::Raw = self.form { Form::Raw } else { Form::WHOLE_CHAIN };
        Self { levels, logs: Vec::new(), staples: false, profile, form, original: None }
    }
}

impl Profile<'_> {
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Profile::Bare(names) | Profile::Web(names) | Profile::Client(names) => {
                names.iter().map(String::as_str).collect()
            }
            Profile::Twin(_) => Vec::new(),
        }
    }

    pub(crate) fn purpose(&self) -> ObjectIdentifier {
        if let Profile::Client(_) = self { ID_KP_CLIENT_AUTH } else { ID_KP_SERVER_AUTH }
    }
}
