//! What a plan's names can stand for.

use std::path::{Path, PathBuf};

use pqshake_algorithms::Catalogue;
use pqshake_model::{Error, Result};
use pqshake_pki::{OwnChain, read_certificates};

use crate::layer::Layer;
use crate::{catalogue_with, files};

/// The algorithms, and the user's own chain if there is one.
#[derive(Debug)]
pub struct Definitions {
    pub catalogue: Catalogue,
    pub own: Option<OwnChain>,
}

impl Definitions {
    pub fn built_in() -> Self {
        Self { catalogue: Catalogue::built_in(), own: None }
    }

    /// `cert` may hold the certificates themselves, as it does in a saved plan.
    pub fn named_in(layer: &Layer) -> Result<Self> {
        let mut definitions = Self::without_key(layer)?;
        match (layer.one("key", |path| Ok(PathBuf::from(path)))?, &mut definitions.own) {
            (Some(_), None) => {
                return Err(layer.error("key", "it goes with your own chain; add --cert FILE"));
            }
            // Transcripts need no key, and it may be on another machine.
            (Some(path), Some(_)) if layer.get("replay").is_some() && !path.exists() => {}
            (Some(path), Some(own)) => {
                let key = files::read_private_key(&path)?;
                own.set_key(&key)
                    .map_err(|problem| Error::at(&path.display().to_string(), problem))?;
            }
            (None, _) => {}
        }
        Ok(definitions)
    }

    fn without_key(layer: &Layer) -> Result<Self> {
        let providers = layer.list("provider", |path| Ok(PathBuf::from(path)))?.unwrap_or_default();
        let catalogue =
            catalogue_with(&providers).map_err(|problem| layer.error("provider", problem))?;
        match layer.one("cert", |text| Ok(text.to_string()))? {
            Some(pem) if pem.starts_with("-----BEGIN") => {
                let certificates = read_certificates(pem.as_bytes())
                    .map_err(|problem| layer.error("cert", problem))?;
                Self::with_certificates(catalogue, &certificates, &layer.origin("cert"))
            }
            path => Self::with_chain(catalogue, path.as_ref().map(Path::new)),
        }
    }

    pub fn with_chain(catalogue: Catalogue, file: Option<&Path>) -> Result<Self> {
        let Some(file) = file else { return Ok(Self { catalogue, own: None }) };
        let certificates = files::read_certificates(file)?;
        Self::with_certificates(catalogue, &certificates, &file.display().to_string())
    }

    pub fn with_certificates(
        mut catalogue: Catalogue,
        certificates: &[Vec<u8>],
        origin: &str,
    ) -> Result<Self> {
        let mut own = OwnChain::new(certificates, &catalogue)
            .map_err(|problem| Error::at(origin, problem))?;
        own.warnings.iter_mut().for_each(|warning| *warning = format!("{origin}: {warning}"));
        catalogue.add(own.same());
        Ok(Self { catalogue, own: Some(own) })
    }
}
