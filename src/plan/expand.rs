//! Turns one experiment's settings into its cells.

use pqshake_algorithms::Catalogue;
use pqshake_model::{
    Cell, EngineKind, Invalid, Keyword, Metric, Nanos, Network, Server, TlsSetup, parse_count,
    parse_factor,
};
use pqshake_results::{Experiment, Plan, PlannedCell};

use super::layer::Layer;
use super::sweep::{check_size, sweep};
use super::{networks, pairs};
use crate::error::Error;

const SIM_SAMPLES: u64 = 10_000;
const SLOWER_ENGINES_SAMPLES: u64 = 200;
const MOST_SAMPLES: u64 = 100_000_000;

/// Adds the experiment to the plan. Algorithms vary fastest, so rivals stand next to each other.
pub(super) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    defined_networks: &[Network],
    catalogue: &Catalogue,
) -> Result<(), Error> {
    let pairs = pairs::swept(layer, catalogue)?;
    let baselines = pairs::baselines(layer, &pairs, catalogue)?;
    let samples = layer.one("samples", |text| parse_count(text, 1..=MOST_SAMPLES))?;
    let duration = layer.one("duration", positive_time)?;
    let metric = layer.one("metric", Metric::parse_loosely)?.unwrap_or(Metric::Total);
    for setting in settings(layer, defined_networks)? {
        let usual_samples = match duration {
            Some(_) => MOST_SAMPLES,
            None if setting.engine == EngineKind::Sim => SIM_SAMPLES,
            None => SLOWER_ENGINES_SAMPLES,
        };
        let first = plan.cells.len();
        check_size(first + pairs.len())?;
        for (pair, baseline) in pairs.iter().zip(&baselines) {
            let (group, sig) = (pair.group.name.clone(), pair.sig.name.clone());
            plan.cells.push(PlannedCell {
                id: plan.cells.len(),
                experiment: plan.experiments.len(),
                samples: samples.unwrap_or(usual_samples),
                duration,
                baseline: baseline.map(|place| first + place),
                cell: Cell { tls: TlsSetup { group, sig, ..setting.tls }, ..setting.clone() },
            });
        }
    }
    plan.experiments.push(Experiment { name: name.into(), metric });
    Ok(())
}

/// Every combination of the axes other than the algorithms, whose names are left empty.
fn settings(layer: &Layer, defined_networks: &[Network]) -> Result<Vec<Cell>, Error> {
    let window = |text: &str| parse_count(text, 1..=10_000);
    let networks = networks::swept(layer, defined_networks)?;

    let cells = vec![unswept(layer)?];
    let cells = sweep(cells, layer.list("engine", EngineKind::parse_runnable)?, |cell, engine| {
        cell.engine = engine
    })?;
    let cells =
        sweep(cells, layer.list("server", Server::parse)?, |cell, server| cell.server = server)?;
    let cells = sweep(cells, Some(networks), |cell, network| cell.network = network)?;
    let cells = sweep(cells, layer.list("cc", Keyword::parse)?, |cell, cc| cell.cc = cc)?;
    let cells =
        sweep(cells, layer.list("initcwnd", window)?, |cell, size| cell.initcwnd.server = size)?;
    let cells = sweep(cells, layer.list("client-initcwnd", window)?, |cell, size| {
        cell.initcwnd.client = size
    })?;
    let cells =
        sweep(cells, layer.list("chain", Keyword::parse)?, |cell, chain| cell.tls.chain = chain)?;
    sweep(cells, layer.list("flush", Keyword::parse)?, |cell, flush| cell.tls.flush = flush)
}

fn unswept(layer: &Layer) -> Result<Cell, Error> {
    let mut cell = Cell::new(TlsSetup::new("", ""), Network::ideal());
    cell.tcp = layer.one("tcp", Keyword::parse)?.unwrap_or(cell.tcp);
    cell.nagle = layer.switch("nagle")?;
    cell.timeout = layer.one("timeout", positive_time)?.unwrap_or(cell.timeout);
    cell.cpu_scale.client = layer.one("client-cpu-scale", parse_factor)?.unwrap_or(1.0);
    cell.cpu_scale.server = layer.one("server-cpu-scale", parse_factor)?.unwrap_or(1.0);
    if let Some(drops) = layer.list("drop", |item| Ok(item.to_string()))? {
        cell.drops = drops.join(",").parse().map_err(|problem| layer.error("drop", problem))?;
    }
    Ok(cell)
}

pub(crate) fn positive_time(text: &str) -> Result<Nanos, Invalid> {
    match text.parse()? {
        Nanos::ZERO => Err(Invalid::new("it must be more than 0, such as 30s")),
        time => Ok(time),
    }
}
