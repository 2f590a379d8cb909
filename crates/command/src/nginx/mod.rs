//! A real nginx as the server, as in Tzinos's and Souvatzidaki's experiments: a command with a
//! configuration that pqshake brings along.

mod installation;

use std::sync::OnceLock;

use nix::sys::resource::{Resource, getrlimit};
use pqshake_algorithms::{Backend, Kind};
use pqshake_model::{EngineError, Settings, Side, Tools};
use pqshake_tls::Endpoints;

use crate::placeholders::Placeholders;
use crate::{Program, Surroundings};
pub use installation::Installation;

pub(crate) const NAME: &str = "nginx";
const WORDS: [&str; 7] = [NAME, "-p", "{dir}", "-c", "{config}", "-e", "stderr"];
/// Its paths are relative, so that it holds no text of the user's.
const CONFIG: &str = include_str!("nginx.conf");

pub(crate) fn program(tools: &Tools) -> Result<Program, EngineError> {
    let installation = Installation::find(tools)?;
    Ok(Program {
        side: Side::Server,
        name: NAME.into(),
        path: installation.binary.clone(),
        words: WORDS.map(String::from).into(),
        config: Some(("nginx.conf".into(), CONFIG.into())),
        nginx: Some(installation),
        tools: tools.clone(),
        first_outcome: OnceLock::new(),
    })
}

pub(crate) fn settings(Installation { version, openssl, .. }: &Installation) -> Settings {
    let settings = [("version", &**version), ("openssl", openssl), ("nginx.conf", CONFIG)];
    settings.map(|(name, value)| (name.into(), value.into())).into()
}

/// Fills in the placeholders that only its configuration has, or refuses the algorithms.
pub(crate) fn add_values(
    values: &mut Placeholders,
    installation: &Installation,
    endpoints: &Endpoints,
    surroundings: Surroundings,
) -> Result<(), EngineError> {
    let (algorithms, identities) = (endpoints.server_algorithms(), endpoints.identities());
    if algorithms.iter().any(|algorithm| algorithm.kind != Kind::Classical) {
        installation.check_post_quantum()?;
    }
    if let Some(external) =
        algorithms.iter().find(|each| matches!(each.backend, Backend::External(_)))
    {
        return Err(EngineError(format!(
            "nginx cannot be given {}; use --server pqshake",
            external.name
        )));
    }
    let mut extras = String::new();
    if identities.server.ocsp.is_some() {
        extras += "ssl_stapling on; ssl_stapling_file chain.pem.ocsp; ";
    }
    if identities.client.is_some() {
        extras += "ssl_verify_client on; ssl_verify_depth 10; ssl_trusted_certificate root.pem; ";
    }
    values.set("extras", extras);
    values.set(
        "connections",
        getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft.min(8192)),
    );
    values.set("nodelay", if surroundings.nagle { "off" } else { "on" });
    values.set("timeout", format!("{}s", surroundings.timeout.as_secs().ceil() + 1.0));
    Ok(())
}
