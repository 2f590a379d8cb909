//! The networks that an experiment sweeps.

use pqshake_model::{
    Cell, Invalid, Netem, Network, Offload, PRESETS, Part, Preset, Result, parse_netem,
};

use crate::layer::Layer;
use crate::sweep::sweep_axes;

/// What a bare `run` shows: a fast line, a mobile one, and one with loss.
const DEMONSTRATION: [&str; 3] = ["fibre", "lte", "5g"];

/// The networks that a plan file's `[networks.NAME]` tables define.
pub(crate) fn define(tables: &[(String, Layer)]) -> Result<Vec<Network>> {
    let define_one = |(name, layer): &(String, Layer)| {
        let layer = Layer::default().under(layer)?;
        if let Some((key, _)) = layer.entries().find(|(_, given)| given.texts.len() > 1) {
            return Err(layer.error(key.name, "a named network takes one value, not a list"));
        }
        let base = layer.one("netem", parse_netem)?.unwrap_or_else(Network::ideal);
        amend(&layer, vec![Network { name: name.clone(), ..base }])
    };
    Ok(tables.iter().map(define_one).collect::<Result<Vec<_>, _>>()?.concat())
}

pub(crate) fn swept(layer: &Layer, defined: &[Network]) -> Result<Vec<Network>> {
    if !layer.names_an_axis() {
        let presets = DEMONSTRATION.into_iter().filter_map(Preset::named);
        return Ok(presets.map(Preset::network).collect());
    }
    let named = layer.list("network", |name| by_name(name, defined))?;
    let netem = layer.one("netem", parse_netem)?.map(|network| vec![network]);
    if let Some(bases) = named.or(netem) {
        return amend(layer, bases);
    }
    let mut networks = amend(layer, vec![Network::ideal()])?;
    for network in networks.iter_mut().filter(|network| **network != Network::ideal()) {
        network.name = Network::CUSTOM.into();
    }
    Ok(networks)
}

pub(crate) fn by_name(name: &str, defined: &[Network]) -> Result<Network, Invalid> {
    let own = defined.iter().find(|network| network.name.eq_ignore_ascii_case(name)).cloned();
    own.or_else(|| Preset::named(name).map(Preset::network)).ok_or_else(|| {
        let own = defined.iter().map(|network| network.name.as_str());
        Invalid::unknown("network", name, own.chain(PRESETS.iter().map(|preset| preset.name)))
    })
}

/// ns-3 has neither offloads nor netem's queue, so there `--netem` does not imply them.
pub(crate) fn drop_what_netem_implies(network: &mut Network, layer: &Layer) {
    if layer.get("offload").is_none() {
        network.offload = Offload::None;
    }
    network.queue.counts_delayed &= network.queue != Netem::DEFAULT_QUEUE;
}

fn amend(layer: &Layer, networks: Vec<Network>) -> Result<Vec<Network>> {
    let cells = networks.into_iter().map(|network| Cell { network, ..Cell::default() }).collect();
    let cells = sweep_axes(cells, layer, |flag| flag.part == Part::Network)?;
    let checked = |cell: Cell| match cell.network.check_mtu() {
        Ok(()) => Ok(cell.network),
        Err(problem) => Err(layer.error("mtu", problem)),
    };
    cells.into_iter().map(checked).collect()
}
