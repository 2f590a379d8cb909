//! What a plan's names can stand for.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Catalogue, Role, Source};
use pqshake_model::{Devices, Error, Keyword, Result, TlsSetup};
use pqshake_pki::{OwnChain, read_certificates};
use pqshake_results::PlannedPrimitive;

use crate::providers::{catalogue_naming, catalogue_with};
use crate::schemes::{self, MAX_VARIANTS, SchemeTable};
use crate::{PlanFile, devices, files};

/// The algorithms, the devices, and the user's own chain if there is one.
#[derive(Debug)]
pub struct Definitions {
    pub catalogue: Catalogue,
    pub own: Option<OwnChain>,
    pub devices: Devices,
}

impl Definitions {
    pub fn built_in() -> Self {
        Self::of_catalogue(Catalogue::built_in())
    }

    pub fn of_catalogue(catalogue: Catalogue) -> Self {
        Self { catalogue, own: None, devices: Devices::new() }
    }

    /// For the commands that take no plan: `--provider` and `--schemes`, with warnings about their libraries.
    pub fn of_flags(providers: &[PathBuf], schemes: Option<&Path>) -> Result<(Self, Vec<String>)> {
        let catalogue = catalogue_with(providers).map_err(|why| Error::at("--provider", why))?;
        let tables = schemes.map(schemes::read).transpose()?.unwrap_or_default();
        let mut definitions = Self::of_catalogue(with_schemes(catalogue, &tables)?);
        let warnings = definitions.load(&tables)?;
        Ok((definitions, warnings))
    }

    /// No scheme's library is loaded yet. `cert` may hold the certificates themselves, as it does in a saved plan.
    pub(crate) fn named_in(file: &PlanFile) -> Result<Self> {
        let (layer, mut definitions) = (&file.common, Self::without_key(file)?);
        definitions.devices = devices::with_known_names(file, &definitions.catalogue)?;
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

    fn without_key(file: &PlanFile) -> Result<Self> {
        let layer = &file.common;
        let providers = layer.list("provider", |path| Ok(PathBuf::from(path)))?.unwrap_or_default();
        let catalogue = match &file.provided {
            Some(names) => catalogue_naming(names),
            None => catalogue_with(&providers).map_err(|why| layer.error("provider", why))?,
        };
        let catalogue = with_schemes(catalogue, &file.schemes)?;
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
        let Some(file) = file else { return Ok(Self::of_catalogue(catalogue)) };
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
        Ok(Self { own: Some(own), ..Self::of_catalogue(catalogue) })
    }

    /// The algorithms of these handshakes and primitives, each once.
    pub fn algorithms_of<'a>(
        &self,
        setups: impl IntoIterator<Item = &'a TlsSetup>,
        primitives: impl IntoIterator<Item = &'a PlannedPrimitive>,
    ) -> Vec<&Algorithm> {
        let of_setups = setups.into_iter().flat_map(|tls| {
            let groups = tls.groups().map(|name| (Role::Group, name));
            groups.chain(tls.sigs().map(|name| (Role::Sig, name)))
        });
        let of_primitives = primitives
            .into_iter()
            .filter_map(|planned| Some((Role::parse(&planned.role).ok()?, &planned.algorithm)));
        let names = of_setups.chain(of_primitives).unique();
        names.filter_map(|(role, name)| self.catalogue.lookup(role, name)).collect()
    }

    /// Whether a device has times of its own, so that recordings must say what those replace.
    pub fn has_operation_times(&self) -> bool {
        self.devices.values().any(|device| !device.times.is_empty())
    }

    /// Loads and tries the libraries of these schemes, and gives warnings about them.
    pub(crate) fn load<'a>(
        &mut self,
        tables: impl IntoIterator<Item = &'a SchemeTable>,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for table in tables {
            let scheme = &table.variants[0];
            let Source::Library(library) = &scheme.source else { continue };
            let origin = format!("{}: {}", table.origin, library.path.display());
            // The dynamic linker would look for a bare name in the system's folders.
            let path = library.path.canonicalize().ok().filter(|path| path.is_file()).ok_or_else(
                || {
                    Error::at(
                        &origin,
                        "there is no such file; give its path from the current folder",
                    )
                },
            )?;
            let fingerprint = files::fingerprint(&path)?;
            let (loaded, own) =
                scheme.load(path, fingerprint).map_err(|why| Error::at(&origin, why))?;
            self.catalogue.redefine(&loaded).map_err(|why| Error::at(&origin, why))?;
            warnings.extend(own.iter().map(|warning| format!("{origin}: {warning}")));
        }
        Ok(warnings)
    }
}

fn with_schemes(mut catalogue: Catalogue, tables: &[SchemeTable]) -> Result<Catalogue> {
    let mut count = 0;
    for table in tables {
        count += table.variants.len();
        if count > MAX_VARIANTS {
            let problem = format!("a plan may have {MAX_VARIANTS} schemes and variants; split it");
            return Err(Error::at(&table.origin, problem));
        }
        catalogue.add_scheme(&table.variants).map_err(|why| Error::at(&table.origin, why))?;
    }
    Ok(catalogue)
}
