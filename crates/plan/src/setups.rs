//! The axes, beside the algorithms, that shape a handshake.

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Cell, Chain, Invalid, Part, Result, TlsSetup};
use pqshake_pki::ChainSpec;

use crate::layer::Layer;
use crate::pairs::Pair;
use crate::sweep::sweep_axes;
use crate::{Definitions, fit_for_tls};

/// OpenSSL sends at most four key shares, one of which is the client's own.
pub(crate) const MAX_MORE_SHARES: usize = 3;

/// Every combination, with the algorithms' names left empty.
pub(crate) fn swept(layer: &Layer, definitions: &Definitions) -> Result<Vec<TlsSetup>> {
    let mut plain = Cell::default();
    if let Some(own) = &definitions.own {
        (plain.tls.chain, plain.tls.cert, plain.tls.scts) =
            (Chain::Own, Some(own.fingerprint()), Some(own.scts()));
    }
    let (mut setups, catalogue) = (Vec::new(), &definitions.catalogue);
    for Cell { mut tls, .. } in sweep_axes(vec![plain], layer, |flag| flag.part == Part::Tls)? {
        tls.key_shares = shares(&tls.key_shares, catalogue)
            .map_err(|problem| layer.error("key-shares", problem))?;
        tls.chain = chain(tls.chain, catalogue).map_err(|problem| layer.error("chain", problem))?;
        setups.push(tls);
    }
    // Two names may have stood for one algorithm.
    Ok(setups.into_iter().unique().collect())
}

/// Fails unless such a chain can be made. A chain that has no `sig` is named after its leaf.
pub(crate) fn with_pair(
    setup: &TlsSetup,
    pair: &Pair,
    layer: &Layer,
    definitions: &Definitions,
) -> Result<TlsSetup> {
    let (chain, leaf) = (&setup.chain, setup.chain.fixed_leaf());
    if leaf.is_some_and(|leaf| leaf != pair.sig.name) && layer.get("sigs").is_some() {
        let problem =
            format!("no level of {chain} is swept; write sig for the one that --sigs names");
        return Err(layer.error("chain", problem));
    }
    let sig = leaf.unwrap_or(&pair.sig.name);
    let tls = TlsSetup { group: pair.group.name.clone(), sig: sig.into(), ..setup.clone() };
    if tls.cert.is_some() || tls.chain == Chain::Own {
        ChainSpec::of(&tls, &definitions.catalogue, definitions.own.as_ref())
            .map_err(|problem| layer.error("chain", problem))?;
    }
    Ok(tls)
}

/// Replaces each level's name with the catalogue's name for it.
fn chain(chain: Chain, catalogue: &Catalogue) -> Result<Chain, Invalid> {
    let name = |level: String| match &*level {
        Chain::SWEPT => Ok(level),
        _ => catalogue.find(Role::Sig, &level).map(|sig| sig.name.clone()),
    };
    match chain {
        Chain::Levels(levels) => {
            levels.into_iter().map(name).collect::<Result<_, _>>().map(Chain::Levels)
        }
        other => Ok(other),
    }
}

fn shares(names: &[String], catalogue: &Catalogue) -> Result<Vec<String>, Invalid> {
    match fit_for_tls(catalogue, Role::Group, names)? {
        groups if groups.len() > MAX_MORE_SHARES => Err(Invalid(format!(
            "OpenSSL sends at most {MAX_MORE_SHARES} shares beside the client's own; name fewer"
        ))),
        groups => Ok(groups.iter().map(|group| group.name.clone()).collect()),
    }
}
