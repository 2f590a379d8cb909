//! The axes, beside the algorithms, that shape a handshake.

use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Chain, Error, Invalid, Keyword, TlsSetup, parse_bytes, parse_count};
use pqshake_tls::Recipe;

use crate::layer::{Layer, parse_toggle};
use crate::pairs::Pair;
use crate::sweep::sweep;
use crate::{Definitions, fit_for_tls};

/// With the client's own, all that OpenSSL sends.
pub(crate) const MAX_MORE_SHARES: usize = 3;
const MAX_RESPONSE_BYTES: u32 = 16 << 20;
const MAX_SCTS: u8 = 20;

/// Every combination, with the algorithms' names left empty.
pub(crate) fn swept(layer: &Layer, definitions: &Definitions) -> Result<Vec<TlsSetup>, Error> {
    let mut plain = TlsSetup::new("", "");
    if let Some(own) = &definitions.own {
        (plain.chain, plain.cert, plain.scts) =
            (Chain::Own, Some(own.fingerprint()), Some(own.scts()));
    }
    let response =
        |text: &str| (text != "none").then(|| parse_bytes(text, MAX_RESPONSE_BYTES)).transpose();
    let setups =
        sweep(vec![plain], layer.list("response", response)?, |tls, bytes| tls.response = bytes)?;
    let setups =
        sweep(setups, layer.list("handshake", str::parse)?, |tls, kind| tls.handshake = kind)?;
    let setups =
        sweep(setups, layer.list("hello", Keyword::parse)?, |tls, hello| tls.hello = hello)?;
    let setups = sweep(
        setups,
        layer.list("key-shares", |text| shares(text, &definitions.catalogue))?,
        |tls, groups| tls.key_shares = groups,
    )?;
    let setups = sweep(
        setups,
        layer.list("chain", |text| chain(text, &definitions.catalogue))?,
        |tls, chain| tls.chain = chain,
    )?;
    let setups =
        sweep(setups, layer.list("scts", |text| parse_count(text, 0..=MAX_SCTS))?, |tls, scts| {
            tls.scts = Some(scts)
        })?;
    let setups = sweep(setups, layer.list("ocsp", parse_toggle)?, |tls, ocsp| tls.ocsp = ocsp)?;
    sweep(setups, layer.list("flush", Keyword::parse)?, |tls, flush| tls.flush = flush)
}

/// Fails unless such a chain can be made. A chain that has no `sig` is named after its leaf.
pub(crate) fn with_pair(
    setup: &TlsSetup,
    pair: &Pair,
    layer: &Layer,
    definitions: &Definitions,
) -> Result<TlsSetup, Error> {
    let sig = match setup.chain.fixed_leaf() {
        Some(leaf) if leaf != pair.sig.name && layer.get("sigs").is_some() => {
            return Err(layer.error(
                "chain",
                format!(
                    "no level of {} is swept; write sig for the one that --sigs names",
                    setup.chain
                ),
            ));
        }
        leaf => leaf.unwrap_or(&pair.sig.name),
    };
    let tls = TlsSetup { group: pair.group.name.clone(), sig: sig.into(), ..setup.clone() };
    if tls.cert.is_some() || tls.chain == Chain::Own {
        Recipe::of(&tls, &definitions.catalogue, definitions.own.as_ref())
            .map_err(|problem| layer.error("chain", problem))?;
    }
    Ok(tls)
}

/// With each level under the catalogue's name for it.
fn chain(text: &str, catalogue: &Catalogue) -> Result<Chain, Invalid> {
    let name = |level: String| {
        if level == Chain::SWEPT {
            Ok(level)
        } else {
            catalogue.find(Role::Sig, &level).map(|sig| sig.name.clone())
        }
    };
    match text.parse()? {
        Chain::Levels(levels) => {
            levels.into_iter().map(name).collect::<Result<_, _>>().map(Chain::Levels)
        }
        other => Ok(other),
    }
}

fn shares(text: &str, catalogue: &Catalogue) -> Result<Vec<String>, Invalid> {
    let names: Vec<String> =
        text.split('+').filter(|name| *name != "none").map(String::from).collect();
    match fit_for_tls(catalogue, Role::Group, &names)? {
        groups if groups.len() > MAX_MORE_SHARES => Err(Invalid(format!(
            "OpenSSL sends at most {MAX_MORE_SHARES} shares beside the client's own; name fewer"
        ))),
        groups => Ok(groups.iter().map(|group| group.name.clone()).collect()),
    }
}
