//! What a chain is to be made of.

use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Chain, Invalid, TlsSetup};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};

use super::{OwnChain, SERVER_NAME};
use crate::sct::Log;

#[derive(Debug, Clone)]
pub struct Recipe<'a> {
    /// From the root to the leaf.
    pub(super) levels: Vec<Level>,
    pub(super) logs: Vec<Log>,
    pub(super) staples: bool,
    pub(super) model: Model<'a>,
}

#[derive(Debug, Clone)]
pub(super) struct Level {
    pub(super) algorithm: Algorithm,
    pub(super) signs_with_pss: bool,
}

/// Where the names and extensions come from. A name may be an IP address.
#[derive(Debug, Clone)]
pub(super) enum Model<'a> {
    /// A leaf with only its names.
    Bare(Vec<String>),
    /// As publicly trusted certificates are.
    Web(Vec<String>),
    /// The same, for a client.
    Client(Vec<String>),
    Twin(&'a OwnChain),
}

impl<'a> Recipe<'a> {
    pub(super) fn plain(sig: &Algorithm, is_bare: bool) -> Self {
        let names = [SERVER_NAME, "example.com"].map(String::from);
        let (levels, scts, model) = if is_bare {
            (2, 0, Model::Bare(names[..1].into()))
        } else {
            (3, 2, Model::Web(names.into()))
        };
        Self {
            levels: vec![Level::of(sig); levels],
            logs: vec![Log::of(sig); scts],
            staples: false,
            model,
        }
    }

    /// The server's. `own` is the chain that `tls` names, if it names one.
    pub fn of(
        tls: &TlsSetup,
        catalogue: &Catalogue,
        own: Option<&'a OwnChain>,
    ) -> Result<Self, Invalid> {
        let own = own.filter(|_| tls.cert.is_some());
        let kept = own.filter(|_| tls.sig == OwnChain::SAME);
        let sig = catalogue.find(Role::Sig, &tls.sig)?;
        let mut recipe = Self { staples: tls.ocsp, ..Self::plain(sig, tls.chain == Chain::Leaf) };
        let swept = |place: usize| {
            kept.and_then(|own| own.levels.get(place).cloned()).unwrap_or_else(|| Level::of(sig))
        };
        let level = |(place, name): (usize, &String)| {
            if name == Chain::SWEPT {
                Ok(swept(place))
            } else {
                catalogue.find(Role::Sig, name).map(Level::of)
            }
        };
        match (&tls.chain, own) {
            (Chain::Leaf | Chain::Web, None) => {}
            (Chain::Leaf | Chain::Web, Some(_)) => {
                return Err(Invalid::new(
                    "--cert gives the chain; name only its levels' signatures, or leave --chain out",
                ));
            }
            (Chain::Own, None) => return Err(Invalid::new("an own chain needs --cert FILE")),
            (Chain::Own, Some(own)) => recipe.levels = (0..own.depth()).map(swept).collect(),
            (Chain::Levels(names), Some(own)) if names.len() != own.depth() => {
                return Err(Invalid(format!(
                    "with its root, the chain of --cert has {} levels; name as many",
                    own.depth()
                )));
            }
            (Chain::Levels(names), _) => {
                recipe.levels = names.iter().enumerate().map(level).collect::<Result<_, _>>()?
            }
        }
        let log = |place: usize| match own.and_then(|own| own.logs.get(place).or(own.logs.last())) {
            Some(log) if kept.is_some() => log.clone(),
            Some(log) => Log { algorithm: sig.clone(), ..log.clone() },
            None => Log::of(sig),
        };
        recipe.logs = (0..tls.sct_count().into()).map(log).collect();
        recipe.model = own.map_or(recipe.model, Model::Twin);
        Ok(recipe)
    }

    /// For these names instead; a twin keeps its own.
    pub fn named(self, names: &[String]) -> Self {
        let model = match self.model {
            Model::Bare(_) => Model::Bare(names.into()),
            Model::Web(_) => Model::Web(names.into()),
            other => other,
        };
        Self { model, ..self }
    }

    /// A chain of the same depth and algorithms, with no SCTs, as a private CA would issue.
    pub fn for_client(&self) -> Self {
        let names = vec!["client.example.com".into()];
        let model =
            if let Model::Bare(_) = self.model { Model::Bare(names) } else { Model::Client(names) };
        let mut levels = self.levels.clone();
        levels.resize(levels.len().max(2), levels[0].clone());
        Self { levels, logs: Vec::new(), staples: false, model }
    }
}

impl Level {
    pub(super) fn of(algorithm: &Algorithm) -> Self {
        Self { algorithm: algorithm.clone(), signs_with_pss: false }
    }
}

impl Model<'_> {
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Model::Bare(names) | Model::Web(names) | Model::Client(names) => {
                names.iter().map(String::as_str).collect()
            }
            Model::Twin(_) => Vec::new(),
        }
    }

    pub(super) fn purpose(&self) -> ObjectIdentifier {
        if let Model::Client(_) = self { ID_KP_CLIENT_AUTH } else { ID_KP_SERVER_AUTH }
    }
}
