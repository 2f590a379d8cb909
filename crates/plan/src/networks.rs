//! The networks that an experiment sweeps.

use pqshake_model::{
    Error, Invalid, Loss, Nanos, Network, PRESETS, Preset, Queue, Rate, Wifi, parse_count,
    parse_netem,
};

use crate::layer::Layer;
use crate::sweep::sweep;

/// What a bare `run` shows: a fast line, a mobile one, and one with loss.
const DEMONSTRATION: [&str; 3] = ["fibre", "lte", "5g"];

const DEFAULT_DISTANCE_M: f64 = 5.0;

/// The networks that a plan file's `[networks.NAME]` tables define.
pub(crate) fn define(tables: &[(String, Layer)]) -> Result<Vec<Network>, Error> {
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

pub(crate) fn swept(layer: &Layer, defined: &[Network]) -> Result<Vec<Network>, Error> {
    if !layer.names_an_axis() {
        return Ok(DEMONSTRATION
            .into_iter()
            .filter_map(Preset::named)
            .map(Preset::network)
            .collect());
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

fn amend(layer: &Layer, networks: Vec<Network>) -> Result<Vec<Network>, Error> {
    let time = str::parse::<Nanos>;
    let rate = |text: &str| match text.eq_ignore_ascii_case("unlimited") {
        true => Ok(None),
        false => text.parse::<Rate>().map(Some),
    };
    let mtu = |text: &str| parse_count(text, Network::MTU_RANGE);
    let queue = |text: &str| parse_count(text, Queue::RANGE).map(Queue::of);

    let networks = sweep(networks, layer.list("rtt", time)?, |net, rtt| net.rtt = rtt)?;
    let networks = sweep(networks, layer.list("delay", time)?, |net, delay| net.rtt = delay * 2)?;
    let networks = sweep(networks, layer.list("loss", str::parse)?, |net, loss| {
        net.loss = Loss::Random(loss)
    })?;
    let networks = sweep(networks, layer.list("rate", rate)?, |net, rate| net.rate = rate)?;
    let networks = sweep(networks, layer.list("jitter", time)?, |net, jitter| net.jitter = jitter)?;
    let networks = sweep(networks, layer.list("mtu", mtu)?, |net, mtu| net.mtu = mtu)?;
    let networks = sweep(networks, layer.list("queue", queue)?, |net, queue| net.queue = queue)?;
    let networks = sweep(networks, layer.list("wifi", Wifi::parse_standard)?, |net, standard| {
        net.wifi = Some(Wifi {
            standard,
            distance_m: net.wifi.map_or(DEFAULT_DISTANCE_M, |wifi| wifi.distance_m),
        });
    })?;
    let distances = layer.list("distance", Wifi::parse_distance)?;
    if distances.is_some() && networks.iter().any(|network| network.wifi.is_none()) {
        return Err(layer.error("distance", "only Wi-Fi has one; add --engine ns3 --wifi 802.11b"));
    }
    sweep(networks, distances, |net, distance_m| {
        net.wifi = net.wifi.map(|wifi| Wifi { distance_m, ..wifi })
    })
}
