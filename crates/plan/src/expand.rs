//! Turns one experiment's settings into its cells.

use pqshake_model::{
    Cell, EngineKind, Flag, Metric, Nanos, Network, Part, Result, TlsSetup, parse_count,
    positive_time,
};
use pqshake_results::{Experiment, Plan, PlannedCell};

use crate::layer::Layer;
use crate::sweep::{check_size, sweep, sweep_axes, with_defaults};
use crate::{Definitions, baseline, devices, networks, pairs, peers, setups};

const SIM_SAMPLES: u64 = 10_000;
const SLOWER_ENGINES_SAMPLES: u64 = 200;
const MAX_SAMPLES: u64 = 100_000_000;

/// Adds the experiment to the plan, from its settings for each engine.
pub(crate) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layers: &[Layer],
    defined_networks: &[Network],
    definitions: &Definitions,
    lacking: &mut Vec<String>,
) -> Result<()> {
    let mut added: Vec<(Metric, Vec<PlannedCell>)> = Vec::new();
    let (start, mut ranges) = (plan.cells.len(), Vec::new());
    for layer in layers {
        let part = cells(layer, defined_networks, definitions, lacking)?;
        let metric = part.0;
        // Two engines may both hand the experiment to a third.
        if added.contains(&part) {
            continue;
        }
        if added.last().is_none_or(|(last, _)| *last != metric) {
            plan.experiments.push(Experiment { name: name.into(), metric });
        }
        let (first, experiment) = (plan.cells.len(), plan.experiments.len() - 1);
        check_size(first + part.1.len())?;
        plan.cells.extend(part.1.iter().map(|planned| PlannedCell {
            id: first + planned.id,
            experiment,
            ..planned.clone()
        }));
        added.push(part);
        ranges.push((layer, first - start..plan.cells.len() - start));
    }
    // A baseline may be on another engine, so this waits for all the cells.
    for (layer, range) in ranges {
        baseline::set(&mut plan.cells[start..], range, layer, &definitions.catalogue)?;
    }
    Ok(())
}

pub(crate) fn default_samples(engine: EngineKind, duration: Option<Nanos>) -> u64 {
    match duration {
        Some(_) => MAX_SAMPLES,
        None if engine == EngineKind::Sim => SIM_SAMPLES,
        None => SLOWER_ENGINES_SAMPLES,
    }
}

/// The cells are numbered from 0. Algorithms vary fastest, so that the cells to compare are
/// neighbours.
fn cells(
    layer: &Layer,
    defined_networks: &[Network],
    definitions: &Definitions,
    lacking: &mut Vec<String>,
) -> Result<(Metric, Vec<PlannedCell>)> {
    let pairs = pairs::to_run(layer, &definitions.catalogue)?;
    let samples = layer.one("samples", |text| parse_count(text, 1..=MAX_SAMPLES))?;
    let duration = layer.one("duration", positive_time)?;
    let setups = setups::swept(layer, definitions)?;
    let usual = metric(layer, &setups)?;
    let mut cells: Vec<PlannedCell> = Vec::new();
    let settings = sweep(settings(layer, defined_networks)?, setups, |cell, tls| cell.tls = tls)?;
    let mut settings = with_defaults(settings, layer)?;
    peers::settle(&mut settings, layer)?;
    devices::settle(&mut settings, layer, &definitions.devices)?;
    // Of another program's server, only the arrival of the client's certificate can be seen.
    let is_hidden = layer.get("metric").is_none()
        && settings.iter().any(|cell| cell.check_metric(usual).is_err());
    let metric = if is_hidden { Metric::Tap } else { usual };
    for setting in settings {
        let first = cells.len();
        check_size(first + pairs.len())?;
        // A chain with no swept level is the same for every signature.
        let is_fixed = setting.tls.chain.fixed_leaf().is_some();
        for pair in &pairs {
            let tls = setups::with_pair(&setting.tls, pair, layer, definitions)?;
            let cell = Cell { tls, ..setting.clone() };
            let lacked = peers::lacking(&cell, &definitions.catalogue);
            let is_repeat =
                is_fixed && cells[first..].iter().any(|planned| planned.cell.tls == cell.tls);
            if !is_repeat && lacked.is_empty() {
                let samples = samples.unwrap_or(default_samples(setting.engine, duration));
                cells
                    .push(PlannedCell { duration, ..PlannedCell::new(cells.len(), cell, samples) });
            }
            lacking.extend(lacked);
        }
    }
    if cells.is_empty() {
        let key = if layer.text("server").is_some_and(|names| names.contains("rustls")) {
            "server"
        } else {
            "client"
        };
        return Err(layer.error(
            key,
            format!(
                "{}; name an algorithm that it has, or add pqshake",
                peers::describe_lacking(lacking)
            ),
        ));
    }
    Ok((metric, cells))
}

/// Every combination of the axes that do not shape the handshake itself.
fn settings(layer: &Layer, defined_networks: &[Network]) -> Result<Vec<Cell>> {
    let networks = networks::swept(layer, defined_networks)?;
    let is_outer = |flag: &Flag| ["engine", "server", "client"].contains(&flag.name);
    let cells = sweep_axes(vec![Cell::default()], layer, is_outer)?;
    let cells = sweep(cells, networks, |cell, network| {
        cell.network = network;
        if cell.engine == EngineKind::Ns3 {
            networks::drop_what_netem_implies(&mut cell.network, layer);
        }
    })?;
    sweep_axes(cells, layer, |flag| flag.part == Part::Cell && !is_outer(flag))
}

/// The default is the latest metric that any cell calls for and that all the cells have.
fn metric(layer: &Layer, setups: &[TlsSetup]) -> Result<Metric> {
    let all_respond = setups.iter().all(|tls| tls.response.is_some());
    let usual = setups.iter().map(Metric::usual_for);
    let usual = usual.filter(|metric| all_respond || !metric.needs_response()).max();
    match layer.one("metric", Metric::parse_loosely)? {
        Some(metric) if metric.needs_response() && !all_respond => {
            Err(layer.error("metric", "only a response has it; add --response 16KiB"))
        }
        named => Ok(named.or(usual).unwrap_or(Metric::Total)),
    }
}
