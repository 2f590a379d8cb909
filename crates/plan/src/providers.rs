use std::path::Path;

use pqshake_algorithms::Catalogue;
use pqshake_model::Invalid;

/// The built-in algorithms, and those of the user's own OpenSSL providers.
pub fn catalogue_with(providers: &[impl AsRef<Path>]) -> Result<Catalogue, Invalid> {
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
