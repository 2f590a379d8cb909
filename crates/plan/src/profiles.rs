//! Turns a profile experiment's settings into the pairs to profile.

use pqshake_model::{Metric, Nanos, Result, positive_time};
use pqshake_results::{Experiment, Plan, PlannedProfile};

use crate::layer::Layer;
use crate::sweep::check_size;
use crate::{Definitions, pairs, setups};

pub(crate) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    definitions: &Definitions,
) -> Result<()> {
    let (pairs, setups) =
        (pairs::swept(layer, &definitions.catalogue)?, setups::swept(layer, definitions)?);
    check_size(plan.profiles.len() + pairs.len() * setups.len())?;
    let duration = layer.one("duration", positive_time)?.unwrap_or(Nanos::secs(2));
    for (setup, pair) in setups.iter().flat_map(|setup| pairs.iter().map(move |pair| (setup, pair)))
    {
        let tls = setups::with_pair(setup, pair, layer, definitions)?;
        let (id, experiment) = (plan.profiles.len(), plan.experiments.len());
        plan.profiles.push(PlannedProfile { id, experiment, tls, duration });
    }
    plan.experiments.push(Experiment { name: name.into(), metric: Metric::Total });
    Ok(())
}
