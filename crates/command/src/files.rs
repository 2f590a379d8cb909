//! The files that a program is given: its credentials, and its OpenSSL's configuration.

use std::path::PathBuf;

use pqshake_algorithms::Backend;
use pqshake_model::{EngineError, Side, Sides, Tools};
use pqshake_tls::{Endpoints, Identities};

/// The file name of pqshake's provider module.
pub const MODULE: &str = "libpqshake_provider.so";
pub(crate) const OPENSSL_CONF: &str = "openssl.cnf";
/// HAProxy looks for the key, and for a staple, under the chain's name.
pub(crate) const KEY: &str = "chain.pem.key";

pub(crate) struct File {
    pub(crate) placeholder: &'static str,
    pub(crate) name: &'static str,
    pub(crate) contents: Vec<u8>,
}

/// The side's own chain and key, and the root that it is to trust. Unless the handshake is mutual,
/// both are the server's.
pub(crate) fn credentials(side: Side, Identities { server, client }: &Identities) -> Vec<File> {
    let of = Sides { client: client.as_ref().unwrap_or(server), server };
    let (own, trusted) = (of[side], of[side.peer()]);
    let files = [
        ("root", "root.pem", trusted.root_pem().into()),
        ("chain", "chain.pem", own.chain_pem().into()),
        ("issuers", "issuers.pem", own.issuers_pem().into()),
        ("key", KEY, own.credential.key_pem().into()),
        ("ocsp", "chain.pem.ocsp", own.ocsp.clone().unwrap_or_default()),
    ];
    files.map(|(placeholder, name, contents)| File { placeholder, name, contents }).into()
}

/// The provider module, if OpenSSL lacks one of the algorithms, and the configuration that loads it.
/// That replaces the host's `openssl.cnf`, so there is one even when it is empty.
pub(crate) fn openssl_configuration(
    endpoints: &Endpoints,
    tools: &Tools,
) -> Result<(Option<PathBuf>, String), EngineError> {
    let algorithms = endpoints.server_algorithms().iter();
    let provided = algorithms.filter(|algorithm| matches!(algorithm.backend, Backend::Provided(_)));
    let names = Vec::from_iter(provided.map(|algorithm| algorithm.provider_name())).join(",");
    if names.is_empty() {
        return Ok((None, String::new()));
    }
    let text = format!(
        "config_diagnostics = 1\nopenssl_conf = init\n\
         [init]\nproviders = providers\nalg_section = preferences\n\
         [providers]\ndefault = stock\npqshake = module\n\
         [preferences]\ndefault_properties = ?provider=pqshake\n\
         [stock]\nactivate = 1\n\
         [module]\nactivate = 1\nalgorithms = {names}\n"
    );
    Ok((Some(find_module(tools)?), text))
}

/// pqshake's provider as a loadable module.
pub fn find_module(tools: &Tools) -> Result<PathBuf, EngineError> {
    let found = tools.provider_modules.iter().find_map(|path| path.canonicalize().ok());
    found.ok_or_else(|| {
        EngineError(format!(
            "another program needs pqshake's provider module for this algorithm; `make build` leaves it in \
             target/release/{MODULE}, so copy that beside the binary or set PQSHAKE_MODULE to it"
        ))
    })
}
