//! Turns a speed experiment's settings into the algorithms to time.

use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Metric, Result, parse_count};
use pqshake_results::{Experiment, Plan, PlannedPrimitive};

use crate::layer::Layer;
use crate::pairs::{levels, select, tier};
use crate::sweep::check_size;

const MAX_SAMPLES: u64 = 100_000;

pub(crate) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    catalogue: &Catalogue,
) -> Result<()> {
    let listed = |role| catalogue.listed(role);
    let named = (select(layer, Role::Group, catalogue)?, select(layer, Role::Sig, catalogue)?);
    let mut algorithms = match named {
        (None, None) => listed(Role::Group).chain(listed(Role::Sig)).collect(),
        (groups, sigs) => [groups.unwrap_or_default(), sigs.unwrap_or_default()].concat(),
    };
    if let Some(levels) = levels(layer)? {
        algorithms.retain(|algorithm| levels.contains(&tier(algorithm.level)));
        if algorithms.is_empty() {
            return Err(layer.error("level", "none of the named algorithms is at this level"));
        }
    }
    let samples = layer.one("samples", |text| parse_count(text, 1..=MAX_SAMPLES))?;
    check_size(plan.primitives.len() + algorithms.len())?;
    for algorithm in algorithms {
        let (id, experiment) = (plan.primitives.len(), plan.experiments.len());
        let (role, algorithm) = (algorithm.role.to_string(), algorithm.name.clone());
        plan.primitives.push(PlannedPrimitive { id, experiment, role, algorithm, samples });
    }
    plan.experiments.push(Experiment { name: name.into(), metric: Metric::Total });
    Ok(())
}
