//! The pairs of a group and a signature that an experiment sweeps.

use pqshake_algorithms::{Algorithm, Catalogue, MAX_SHARE_BYTES, Role};
use pqshake_model::{Chain, Error, Invalid, Result, parse_count};
use pqshake_pki::OwnChain;
use pqshake_report::grouped;

use crate::layer::Layer;

/// Classical, hybrid key exchange, a post-quantum signature as well, and nothing classical left.
const DEMONSTRATION: [(&str, &str); 4] = [
    ("x25519", "ecdsa-p256"),
    ("X25519MLKEM768", "ecdsa-p256"),
    ("X25519MLKEM768", "mldsa44"),
    ("mlkem768", "mldsa65"),
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub(crate) group: &'a Algorithm,
    pub(crate) sig: &'a Algorithm,
    /// In place of the swept one.
    pub(crate) chain: Option<&'a Chain>,
}

/// A bare `run` also shows ML-DSA-44 as a Merkle Tree Certificate, beside its web chain.
pub(crate) fn to_run<'a>(layer: &Layer, catalogue: &'a Catalogue) -> Result<Vec<Pair<'a>>> {
    let mut pairs = swept(layer, catalogue)?;
    let beside = pairs.iter().position(|pair| pair.sig.name == DEMONSTRATION[2].1);
    if let Some(index) = beside.filter(|_| !layer.names_an_axis()) {
        pairs.insert(index + 1, Pair { chain: Some(&Chain::Mtc), ..pairs[index] });
    }
    Ok(pairs)
}

pub(crate) fn swept<'a>(layer: &Layer, catalogue: &'a Catalogue) -> Result<Vec<Pair<'a>>> {
    // The user's own chain replaces the usual classical signature.
    let find = |role, name| {
        let own =
            catalogue.find(Role::Sig, OwnChain::SAME).ok().filter(|_| name == DEMONSTRATION[0].1);
        own.map_or_else(|| catalogue.find(role, name), Ok)
            .map_err(|problem| Error::Input(problem.0))
    };
    let mut pairs = Vec::new();
    match (tls_groups(layer, catalogue)?, select(layer, Role::Sig, catalogue)?) {
        (None, None) => {
            for (group, sig) in DEMONSTRATION {
                pairs.push(Pair {
                    group: find(Role::Group, group)?,
                    sig: find(Role::Sig, sig)?,
                    chain: None,
                });
            }
        }
        (groups, sigs) => {
            let (classical_group, classical_sig) = DEMONSTRATION[0];
            let sigs = sigs.unwrap_or(vec![find(Role::Sig, classical_sig)?]);
            for group in groups.unwrap_or(vec![find(Role::Group, classical_group)?]) {
                pairs.extend(sigs.iter().map(|sig| Pair { group, sig, chain: None }));
            }
        }
    }
    if let Some(levels) = levels(layer)? {
        pairs.retain(|Pair { group, sig, .. }| {
            tier(group.level) == tier(sig.level) && levels.contains(&tier(group.level))
        });
        if pairs.is_empty() {
            return Err(
                layer.error("level", "no pair of the named groups and signatures is at this level")
            );
        }
    }
    Ok(pairs)
}

/// The algorithms that the role's key names, in order and without repeats.
pub(crate) fn select<'a>(
    layer: &Layer,
    role: Role,
    catalogue: &'a Catalogue,
) -> Result<Option<Vec<&'a Algorithm>>> {
    let key = if role == Role::Group { "groups" } else { "sigs" };
    let Some(names) = layer.list(key, |name| Ok(name.to_string()))? else { return Ok(None) };
    if names.iter().any(|name| name == OwnChain::SAME)
        && catalogue.find(role, OwnChain::SAME).is_err()
    {
        let problem = "`same` keeps the key types of your own chain; add --cert FILE";
        return Err(layer.error(key, problem));
    }
    catalogue.select_all(role, &names).map(Some).map_err(|problem| layer.error(key, problem))
}

fn tls_groups<'a>(layer: &Layer, catalogue: &'a Catalogue) -> Result<Option<Vec<&'a Algorithm>>> {
    let names = layer.list("groups", |name| Ok(name.to_string()))?;
    let groups = names.map(|names| fit_for_tls(catalogue, Role::Group, &names));
    groups.transpose().map_err(|problem| layer.error("groups", problem))
}

/// Without repeats. Sets leave out what TLS cannot carry; to name such a group is an error.
pub fn fit_for_tls<'a>(
    catalogue: &'a Catalogue,
    role: Role,
    names: &[String],
) -> Result<Vec<&'a Algorithm>, Invalid> {
    let mut named = names.iter().flat_map(|name| {
        catalogue.lookup(role, name).into_iter().chain(catalogue.variants(role, name))
    });
    if let Some(group) = named.find(|group| group.code_point.is_none()) {
        let (part, bytes) = match group.public_key_bytes > Some(MAX_SHARE_BYTES) {
            true => ("public key", group.public_key_bytes),
            false => ("ciphertext", group.output_bytes),
        };
        let fix = match group.is_declared() {
            true => "declare less".into(),
            false => format!("time it with `pqshake speed --groups {}`", group.name),
        };
        return Err(Invalid(format!(
            "{} cannot be a TLS group: its {part} has {} bytes, and a key share can have {} of a \
             hello's 65,535; {fix}",
            group.name,
            grouped(bytes.unwrap_or(0) as f64),
            grouped(MAX_SHARE_BYTES as f64),
        )));
    }
    let mut selected = catalogue.select_all(role, names)?;
    selected.retain(|algorithm| algorithm.code_point.is_some());
    Ok(selected)
}

pub(crate) fn levels(layer: &Layer) -> Result<Option<Vec<u8>>> {
    layer.list("level", |text| parse_count(text, 1..=5).map(tier))
}

/// Few algorithms are at level 2, and the papers count them with level 1.
pub(crate) fn tier(level: u8) -> u8 {
    if level == 2 { 1 } else { level }
}
