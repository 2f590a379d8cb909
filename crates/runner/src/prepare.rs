//! Issues certificates and sets up endpoints, on all cores, before anything is timed.

use std::collections::{HashMap, HashSet};

use pqshake_algorithms::{Algorithm, Catalogue, Role, skipping_declared_time};
use pqshake_model::{Hello, Invalid, Observer, Side, TlsSetup};
use pqshake_pki::ChainSpec;
use pqshake_plan::Definitions;
use pqshake_tls::{Algorithms, Endpoints, HandshakeOptions, Identities};
use rayon::prelude::*;

/// Each setup's endpoints, in order, or why it has none.
pub(crate) fn endpoints(
    setups: &[&TlsSetup],
    definitions: &Definitions,
    observer: &dyn Observer,
) -> Vec<Result<Endpoints, String>> {
    let needed: HashSet<(TlsSetup, Side)> =
        setups.iter().flat_map(|tls| sides(tls).map(|side| (chain_of(tls), side))).collect();
    let progress = observer.begin("Issuing certificates", needed.len() as u64);
    let issue = |(tls, side): &(TlsSetup, Side)| {
        if observer.is_cancelled() {
            return Err("interrupted".to_string());
        }
        let spec = ChainSpec::of(tls, &definitions.catalogue, definitions.own.as_ref())
            .map_err(|problem| problem.0)?;
        let identity = if *side == Side::Client { spec.for_client().issue() } else { spec.issue() };
        progress.advance(1);
        identity.map_err(|error| error.to_string())
    };
    let needs = Vec::from_iter(&needed).into_par_iter().with_max_len(1);
    let identities: HashMap<_, _> = needs.map(|need| (need, issue(need))).collect();
    let set_up = |tls: &&TlsSetup| {
        let identity = |side| identities[&(chain_of(tls), side)].clone();
        let identities = Identities {
            server: identity(Side::Server)?,
            client: tls.handshake.mutual.then(|| identity(Side::Client)).transpose()?,
        };
        let group =
            definitions.catalogue.find(Role::Group, &tls.group).map_err(|problem| problem.0)?;
        let key_shares =
            key_shares(tls, group, &definitions.catalogue).map_err(|problem| problem.0)?;
        let leaf = identities.server.levels[identities.server.levels.len() - 1].clone();
        let algorithms = Algorithms { group, sig: &leaf };
        let TlsSetup { transport, flush, handshake: kind, hello, response, compress, .. } = **tls;
        let options =
            HandshakeOptions { transport, flush, kind, key_shares, hello, response, compress };
        // A ticket takes a handshake, which is not timed.
        skipping_declared_time(|| Endpoints::with(algorithms, algorithms, identities, options))
            .map_err(|error| error.to_string())
    };
    setups.par_iter().map(set_up).collect()
}

fn sides(tls: &TlsSetup) -> impl Iterator<Item = Side> {
    [Side::Server].into_iter().chain(tls.handshake.mutual.then_some(Side::Client))
}

/// Resets the axes that have no bearing on the certificates, so that setups can share them.
fn chain_of(tls: &TlsSetup) -> TlsSetup {
    let TlsSetup {
        group, transport, handshake, hello, key_shares, response, flush, compress, ..
    } = TlsSetup::default();
    TlsSetup {
        group,
        transport,
        handshake,
        hello,
        key_shares,
        response,
        flush,
        compress,
        ..tls.clone()
    }
}

/// A browser adds X25519, and a retry needs some wrong guess.
fn key_shares(
    tls: &TlsSetup,
    group: &Algorithm,
    catalogue: &Catalogue,
) -> Result<Vec<Algorithm>, Invalid> {
    let mut names = tls.key_shares.clone();
    names.extend((tls.hello == Hello::Browser).then(|| "x25519".into()));
    let mut shares = catalogue.select_all(Role::Group, &names)?;
    shares.retain(|share| share.code_point != group.code_point);
    if tls.handshake.retry && shares.is_empty() {
        shares.push(
            catalogue
                .find(Role::Group, if group.name == "x25519" { "secp256r1" } else { "x25519" })?,
        );
    }
    Ok(shares.into_iter().cloned().collect())
}
