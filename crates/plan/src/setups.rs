//! The axes, beside the algorithms, that shape a handshake.

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Cell, Chain, Condition, Invalid, Part, Result, TlsSetup, without_variant};
use pqshake_pki::{ChainSpec, check_compression};

use crate::layer::Layer;
use crate::pairs::Pair;
use crate::sweep::{check_size, sweep, sweep_axes};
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
    let cells = sweep_axes(vec![plain], layer, |flag| flag.part == Part::Tls)?;
    check_conditions(&cells, layer)?;
    // Early data is a request. The other kinds make it too, so that they compare.
    let makes_request =
        layer.get("response").is_none() && cells.iter().any(|cell| cell.tls.handshake.early);
    for mut tls in with_each_variant(cells, catalogue)? {
        tls.response = tls.response.or(makes_request.then_some(0));
        if tls.handshake.early && tls.response.is_none() {
            let problem =
                "--handshake early sends a request; give its response's size, such as 1KiB";
            return Err(layer.error("response", problem));
        }
        check_compression(tls.compress).map_err(|error| layer.error("compress", error))?;
        tls.cosigner_sig = level(tls.cosigner_sig, catalogue)
            .map_err(|problem| layer.error("cosigner-sig", problem))?;
        tls.key_shares = shares(&tls.key_shares, catalogue)
            .map_err(|problem| layer.error("key-shares", problem))?;
        tls.chain = chain(tls.chain, catalogue).map_err(|problem| layer.error("chain", problem))?;
        setups.push(tls.with_chain(tls.chain.clone()));
    }
    // Two names may have stood for one algorithm.
    Ok(setups.into_iter().unique().collect())
}

/// For the commands that make one credential.
pub fn one_setup(layer: &Layer, definitions: &Definitions) -> Result<TlsSetup> {
    if let Some((key, _)) = layer.entries().find(|(_, given)| given.texts.len() > 1) {
        return Err(layer.error(key.name, "give one value, not a list"));
    }
    Ok(swept(layer, definitions)?.swap_remove(0))
}

/// Fails unless such a chain can be made. A chain that has no `sig` is named after its leaf.
pub(crate) fn with_pair(
    setup: &TlsSetup,
    pair: &Pair,
    layer: &Layer,
    definitions: &Definitions,
) -> Result<TlsSetup> {
    let setup = &pair.chain.map_or_else(|| setup.clone(), |chain| setup.with_chain(chain.clone()));
    let (chain, leaf) = (&setup.chain, setup.chain.fixed_leaf());
    if leaf.is_some_and(|leaf| leaf != pair.sig.name) && layer.get("sigs").is_some() {
        let problem =
            format!("no level of {chain} is swept; write sig for the one that --sigs names");
        return Err(layer.error("chain", problem));
    }
    let sig = leaf.unwrap_or(&pair.sig.name);
    let mut tls = TlsSetup { group: pair.group.name.clone(), sig: sig.into(), ..setup.clone() };
    tls.declared = declared_in(&tls, &definitions.catalogue);
    if tls.cert.is_some() || tls.chain == Chain::Own {
        ChainSpec::of(&tls, &definitions.catalogue, definitions.own.as_ref())
            .map_err(|problem| layer.error("chain", problem))?;
    }
    Ok(tls)
}

/// A swept scheme in a chain, a cosigner or a key share gives a setup for each of its variants.
fn with_each_variant(cells: Vec<Cell>, catalogue: &Catalogue) -> Result<Vec<TlsSetup>> {
    let mut all = Vec::new();
    for Cell { mut tls, .. } in cells {
        let names =
            names_mut(&mut tls).map(|(role, name)| (role, name.clone())).unique().collect_vec();
        let mut setups = vec![tls];
        for (role, swept) in names {
            let variants = catalogue.variants(role, &swept);
            if !variants.is_empty() {
                setups = sweep(setups, variants, |tls, variant| {
                    for (_, name) in names_mut(tls).filter(|(_, name)| **name == swept) {
                        name.clone_from(&variant.name);
                    }
                })?;
            }
        }
        all.extend(setups);
        check_size(all.len())?;
    }
    Ok(all)
}

fn names_mut(tls: &mut TlsSetup) -> impl Iterator<Item = (Role, &mut String)> {
    let levels = match &mut tls.chain {
        Chain::Levels(levels) => &mut levels[..],
        _ => &mut [],
    };
    let sigs = levels.iter_mut().chain([&mut tls.cosigner_sig]).map(|name| (Role::Sig, name));
    sigs.chain(tls.key_shares.iter_mut().map(|name| (Role::Group, name)))
}

fn declared_in(tls: &TlsSetup, catalogue: &Catalogue) -> Vec<String> {
    let is_used = |each: &&Algorithm| tls.groups().chain(tls.sigs()).any(|name| *name == each.name);
    let declared = catalogue.own().filter(|each| each.is_declared()).filter(is_used);
    let schemes =
        declared.filter_map(|each| Some(without_variant(&each.own.as_ref()?.scheme.name)));
    schemes.unique().map(String::from).collect()
}

/// Refuses a value that acts on none of the cells, unless it is the default or asks for none.
fn check_conditions(cells: &[Cell], layer: &Layer) -> Result<()> {
    for axis in TlsSetup::axes().iter().filter(|axis| layer.get(axis.flag.name).is_some()) {
        let setups = || cells.iter().map(|cell| &cell.tls);
        if let Some(Condition { holds, otherwise }) = axis.flag.condition
            && !setups().any(holds)
            && setups().any(|tls| !axis.is_default(tls) && axis.text(tls).as_deref() != Some("0"))
        {
            return Err(layer.error(axis.flag.name, otherwise));
        }
    }
    Ok(())
}

/// Replaces each level's name with the catalogue's name for it.
fn chain(chain: Chain, catalogue: &Catalogue) -> Result<Chain, Invalid> {
    let name = |name| level(name, catalogue);
    match chain {
        Chain::Levels(levels) => {
            levels.into_iter().map(name).collect::<Result<_, _>>().map(Chain::Levels)
        }
        other => Ok(other),
    }
}

fn level(name: String, catalogue: &Catalogue) -> Result<String, Invalid> {
    match name.eq_ignore_ascii_case(Chain::SWEPT) {
        true => Ok(Chain::SWEPT.into()),
        false => catalogue.find(Role::Sig, &name).map(|sig| sig.name.clone()),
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
