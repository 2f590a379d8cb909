use std::path::Path;

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Code, Kind, Native, Role};
use pqshake_model::{Invalid, Keyword};
use pqshake_results::AlgorithmInfo;

/// The built-in algorithms, and those of the user's own OpenSSL providers.
pub(crate) fn catalogue_with(providers: &[impl AsRef<Path>]) -> Result<Catalogue, Invalid> {
    let mut catalogue = Catalogue::built_in();
    for path in providers.iter().map(AsRef::as_ref) {
        let problem =
            |problem: &dyn std::fmt::Display| Invalid(format!("{}: {problem}", path.display()));
        // OpenSSL would look for a relative path in its own modules folder.
        let module =
            path.canonicalize().map_err(|error| problem(&format!("{error}; check the path")))?;
        let algorithms = pqshake_tls::read_provider(&module).map_err(|error| {
            problem(&format!(
                "{error}; name a provider's shared library, built for OpenSSL 3 or later"
            ))
        })?;
        if algorithms.is_empty() {
            return Err(problem(
                &"it offers no TLS groups or signatures; signatures need a build for OpenSSL 3.2 or later",
            ));
        }
        algorithms.into_iter().for_each(|algorithm| catalogue.add(algorithm));
    }
    Ok(catalogue)
}

/// The built-in algorithms, and a name with no code for each of a run's that was the user's own.
pub(crate) fn catalogue_naming<'a>(used: impl IntoIterator<Item = &'a AlgorithmInfo>) -> Catalogue {
    let mut catalogue = Catalogue::built_in();
    for info in used {
        let Ok(role) = Role::parse(&info.role) else { continue };
        let is_built_in = catalogue.lookup(role, &info.name).is_some_and(|found| {
            info.code != Code::Unknown.name() || (found.is_listed && found.name == info.name)
        });
        if !is_built_in {
            catalogue.add(Algorithm {
                kind: Kind::parse(&info.kind).unwrap_or(Kind::PostQuantum),
                implementation: info.implementation.clone(),
                code_point: Some(0),
                is_loaded: false,
                ..Algorithm::new(&info.name, role, info.level, Backend::Native(Native::default()))
            });
        }
    }
    catalogue
}
