//! A plan file for the cells that a manifest lists: the inverse of expanding one.

use pqshake_model::{
    Cell, EngineKind, Keyword, Loss, Netem, Network, Part, PeerKind, Preset, TlsSetup, Trace,
};
use pqshake_results::{Manifest, Plan, PlannedCell};

use crate::expand::default_samples;
use crate::file::{PlanFile, WrittenExperiment};
use crate::keys::Kind;
use crate::layer::Layer;
use crate::{Definitions, baseline, expand, networks, profiles};

/// Not every list of cells is a sweep, so the caller must check what this one expands to.
pub fn rebuild_plan(manifest: &Manifest, definitions: &Definitions) -> PlanFile {
    // Trial expansions read no files, so their traces have only names.
    let mut plan = manifest.plan.clone();
    plan.traces_mut().for_each(|trace| *trace = Trace::named(&trace.name));
    let plan = &plan;
    let mut file = PlanFile { devices: plan.devices.clone(), ..PlanFile::default() };
    file.common.give("seed", &manifest.seed.to_string());
    file.common.give("confidence", &plan.confidence.to_string());
    give_list(&mut file.common, "pcap", plan.pcap.then_some(true));
    give_list(&mut file.common, "concurrency", plan.concurrency);
    for network in plan.cells.iter().map(|planned| &planned.cell.network) {
        let is_known = Preset::named(&network.name).is_some()
            || [Network::CUSTOM, Network::NETEM].contains(&network.name.as_str())
            || file.networks.iter().any(|(name, _)| *name == network.name);
        if !is_known {
            file.networks.push((network.name.clone(), network_table(network)));
        }
    }
    let defined = networks::define(&file.networks).unwrap_or_default();
    for name in distinct(plan.experiments.iter().map(|experiment| &experiment.name)) {
        let is_own = |experiment: usize| plan.experiments[experiment].name == *name;
        let cells: Vec<_> = plan.cells.iter().filter(|each| is_own(each.experiment)).collect();
        let mut experiment = match &cells[..] {
            [] if plan.profiles.iter().any(|each| is_own(each.experiment)) => {
                of_profiles(plan, is_own, definitions)
            }
            [] => of_primitives(plan, is_own),
            cells => of_cells(plan, cells, &defined, definitions),
        };
        experiment.name.clone_from(name);
        file.experiments.push(experiment);
    }
    file
}

fn of_primitives(plan: &Plan, is_own: impl Fn(usize) -> bool) -> WrittenExperiment {
    let own = || plan.primitives.iter().filter(|planned| is_own(planned.experiment));
    let mut layer = Layer::default();
    for (key, role) in [("groups", "group"), ("sigs", "signature")] {
        let of_role = own().filter(|planned| planned.role == role);
        give_list(&mut layer, key, of_role.map(|planned| &planned.algorithm));
    }
    give_list(&mut layer, "samples", own().filter_map(|planned| planned.samples));
    if own().any(|planned| planned.stack != PeerKind::Own) {
        give_list(&mut layer, "stack", own().filter_map(|planned| planned.stack.name()));
    }
    WrittenExperiment { layer, ..WrittenExperiment::sole(Kind::Speed) }
}

fn of_profiles(
    plan: &Plan,
    is_own: impl Fn(usize) -> bool,
    definitions: &Definitions,
) -> WrittenExperiment {
    let own = || plan.profiles.iter().filter(|planned| is_own(planned.experiment));
    let cells: Vec<Cell> =
        own().map(|each| Cell::new(each.tls.clone(), Network::ideal())).collect();
    let mut layer = axes_of(&Vec::from_iter(&cells));
    give_list(&mut layer, "duration", own().map(|planned| planned.duration));
    let fits = |layer: &Layer| {
        let mut trial = Plan::new(plan.confidence);
        profiles::add_experiment(&mut trial, "", layer, definitions).is_ok()
            && trial.profiles.iter().map(|each| &each.tls).eq(own().map(|each| &each.tls))
    };
    let layer = ways_to_pair(&layer).into_iter().find(fits).unwrap_or(layer);
    WrittenExperiment { layer, ..WrittenExperiment::sole(Kind::Profile) }
}

/// What all the engines share is the experiment's own, and the rest goes under `when`.
fn of_cells(
    plan: &Plan,
    cells: &[&PlannedCell],
    defined: &[Network],
    definitions: &Definitions,
) -> WrittenExperiment {
    let on_engine = |engine: EngineKind| {
        let own: Vec<_> = cells.iter().copied().filter(|each| each.cell.engine == engine).collect();
        (engine.to_string(), on_one_engine(plan, &own, defined, definitions))
    };
    let engines = distinct(cells.iter().map(|planned| planned.cell.engine));
    let mut when: Vec<(String, Layer)> = engines.iter().copied().map(on_engine).collect();
    let mut layer = when[0]
        .1
        .only(|key| when.iter().all(|(_, other)| other.text(key.name) == when[0].1.text(key.name)));
    // A bare run stays one only if it names no engine.
    if layer.names_an_axis() || engines != [EngineKind::Sim] {
        give_list(&mut layer, "engine", engines);
    }
    for (_, own) in &mut when {
        *own = own.only(|key| layer.get(key.name).is_none());
    }
    WrittenExperiment { layer, when, ..WrittenExperiment::sole(Kind::Run) }
}

fn on_one_engine(
    plan: &Plan,
    own: &[&PlannedCell],
    defined: &[Network],
    definitions: &Definitions,
) -> Layer {
    let (first, cells) = (own[0], Vec::from_iter(own.iter().map(|planned| &planned.cell)));
    let mut layer = axes_of(&cells);
    add_networks(&mut layer, &distinct(cells.iter().map(|cell| &cell.network)), defined);
    layer.give("metric", plan.experiments[first.experiment].metric.name());
    give_list(&mut layer, "duration", first.duration);
    let usual = default_samples(first.cell.engine, first.duration);
    give_list(&mut layer, "samples", Some(first.samples).filter(|samples| *samples != usual));

    let baseline =
        own.iter().find_map(|planned| planned.baseline).map(|id| &plan.cells[id].cell.tls);
    let names = baseline.into_iter().flat_map(|TlsSetup { group, sig, .. }| {
        [format!("{group}+{sig}"), group.clone(), sig.clone()]
    });
    let with_baseline = |layer: &Layer, name: &Option<String>| {
        let mut layer = layer.clone();
        give_list(&mut layer, "baseline", name);
        layer
    };
    let names = names.chain([baseline::describe(own, plan)]).filter(|name| !name.is_empty());
    let names: Vec<Option<String>> = [None].into_iter().chain(names.map(Some)).collect();
    let ways = ways_to_pair(&layer);
    let expanded = |layer: &Layer| {
        let (mut trial, layers) = (Plan::new(plan.confidence), std::slice::from_ref(layer));
        expand::add_experiment(&mut trial, "", layers, defined, definitions, &mut Vec::new())
            .ok()?;
        trial
            .cells
            .iter()
            .map(|planned| &planned.cell)
            .eq(cells.iter().copied())
            .then_some(trial.cells)
    };
    let has_baselines = |layer: &Layer| {
        let shifted = |planned: &PlannedCell| planned.baseline.map(|id| id + first.id);
        let wanted = own.iter().map(|planned| planned.baseline);
        expanded(layer).is_some_and(|trial| trial.iter().map(shifted).eq(wanted))
    };
    let Some(way) = ways.into_iter().find(|way| expanded(way).is_some()) else { return layer };
    names.iter().map(|name| with_baseline(&way, name)).find(has_baselines).unwrap_or(way)
}

/// Every group with every signature, or only those of one level, or else the usual pairs, or a bare run's.
fn ways_to_pair(layer: &Layer) -> Vec<Layer> {
    let mut by_level = layer.clone();
    by_level.give("level", "1,3,4,5");
    let without = |names: &[&str]| layer.only(|key| !names.contains(&key.name));
    vec![
        layer.clone(),
        by_level,
        without(&["sigs"]),
        without(&["groups", "sigs"]),
        without(&["groups", "sigs", "chain", "network"]),
    ]
}

/// The algorithms, and every other axis but the network that is off its default.
fn axes_of(cells: &[&Cell]) -> Layer {
    let mut layer = Layer::default();
    give_list(&mut layer, "groups", cells.iter().map(|cell| &cell.tls.group));
    give_list(&mut layer, "sigs", cells.iter().map(|cell| &cell.tls.sig));
    for axis in Cell::axes().iter().filter(|axis| axis.flag.part != Part::Network) {
        if cells.iter().any(|cell| !axis.is_default(cell)) {
            give_list(
                &mut layer,
                axis.flag.name,
                cells.iter().filter_map(|cell| cell.text_of(axis)),
            );
        }
    }
    layer
}

/// Bursts and a limit can be said only in netem's words.
fn netem_options(network: &Network) -> Option<String> {
    let bursts =
        matches!(network.loss, Loss::Bursty { .. }).then(|| format!("loss {}", network.loss));
    let limit = network.queue.counts_delayed.then(|| network.queue.to_string());
    bursts.into_iter().chain(limit).reduce(|first, second| format!("{first} {second}"))
}

fn network_table(network: &Network) -> Layer {
    let mut table = Layer::default();
    give_list(&mut table, "netem", netem_options(network));
    let base = table.netem().map_or_else(Network::ideal, |netem| netem.network);
    amend(&mut table, &[network], |_| base.clone());
    table
}

fn add_networks(layer: &mut Layer, networks: &[&Network], defined: &[Network]) {
    if networks[0].name == Network::NETEM {
        layer
            .give("netem", &netem_options(networks[0]).unwrap_or(Netem::DEFAULT_QUEUE.to_string()));
    } else if networks.iter().all(|network| network.name != Network::CUSTOM) {
        give_list(layer, "network", networks.iter().map(|network| &network.name));
    }
    let unnamed = layer.netem().map_or_else(Network::ideal, |netem| netem.network);
    amend(layer, networks, |name| networks::by_name(name, defined).unwrap_or(unnamed.clone()));
}

/// Lists each property in which any of the networks differs from what its name stands for.
fn amend(layer: &mut Layer, networks: &[&Network], named: impl Fn(&str) -> Network) {
    let mut bases: Vec<Network> = networks.iter().map(|network| named(&network.name)).collect();
    for axis in Network::axes() {
        let texts: Vec<Option<String>> = networks.iter().map(|each| axis.text(each)).collect();
        if texts.iter().zip(&bases).any(|(text, base)| *text != axis.text(base)) {
            give_list(layer, axis.flag.name, texts.iter().flatten());
            // One flag may set what a later one would, as `down-rate` does for `up-rate`.
            for (text, base) in texts.iter().zip(&mut bases) {
                if let Some(text) = text {
                    let _ = axis.set(base, text);
                }
            }
        }
    }
}

/// Sets the key to the distinct values, or leaves it unset if there are none.
fn give_list(layer: &mut Layer, name: &str, values: impl IntoIterator<Item: ToString>) {
    let texts = distinct(values.into_iter().map(|value| value.to_string()));
    if !texts.is_empty() {
        layer.give(name, &texts.join(","));
    }
}

/// Drops duplicates, and keeps the order of first appearance.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.iter().rev().any(|other| *other == item) {
            seen.push(item);
        }
    }
    seen
}
