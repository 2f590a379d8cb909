//! Turns a speed experiment's settings into the algorithms to time.

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Invalid, Metric, PeerKind, Result, parse_count};
use pqshake_results::{Experiment, Plan, PlannedPrimitive};
use pqshake_tls::rustls;

use crate::layer::Layer;
use crate::pairs::{levels, select, tier};
use crate::peers::describe_lacking;
use crate::sweep::check_size;

const MAX_SAMPLES: u64 = 100_000;

pub(crate) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    catalogue: &Catalogue,
    lacking: &mut Vec<String>,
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
    let stacks = layer.list("stack", parse_stack)?.unwrap_or(vec![PeerKind::Own]);
    let (first, is_named) =
        (plan.primitives.len(), layer.get("groups").or(layer.get("sigs")).is_some());
    check_size(first + algorithms.len() * stacks.len())?;
    for (algorithm, stack) in algorithms.into_iter().cartesian_product(stacks) {
        if stack == PeerKind::Rustls && !rustls::has(algorithm) {
            lacking.extend(is_named.then(|| algorithm.name.clone()));
            continue;
        }
        let (id, experiment) = (plan.primitives.len(), plan.experiments.len());
        let (role, algorithm) = (algorithm.role.to_string(), algorithm.name.clone());
        plan.primitives.push(PlannedPrimitive { id, experiment, role, algorithm, samples, stack });
    }
    if plan.primitives.len() == first {
        let problem =
            format!("{}; name an algorithm that it has, or add pqshake", describe_lacking(lacking));
        return Err(layer.error("stack", problem));
    }
    plan.experiments.push(Experiment { name: name.into(), metric: Metric::Total });
    Ok(())
}

fn parse_stack(text: &str) -> Result<PeerKind, Invalid> {
    let all = [PeerKind::Own, PeerKind::Rustls];
    let found = all.iter().find(|each| each.name() == Some(&text.to_lowercase())).cloned();
    found.ok_or_else(|| Invalid::unknown("stack", text, all.iter().filter_map(PeerKind::name)))
}
