//! Turns a profile experiment's settings into the pairs to profile.

use pqshake_model::{Metric, Nanos};
use pqshake_results::{Experiment, Plan, PlannedProfile};

use super::layer::Layer;
use super::sweep::check_size;
use super::{Stock, pairs, positive_time, setups};
use crate::error::Error;

pub(super) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    stock: &Stock,
) -> Result<(), Error> {
    let (pairs, setups) = (pairs::swept(layer, &stock.catalogue)?, setups::swept(layer, stock)?);
    check_size(plan.profiles.len() + pairs.len() * setups.len())?;
    let duration = layer.one("duration", positive_time)?.unwrap_or(Nanos::secs(2));
    for (setup, pair) in setups.iter().flat_map(|setup| pairs.iter().map(move |pair| (setup, pair)))
    {
        let tls = setups::with_pair(setup, pair, layer, stock)?;
        plan.profiles.push(PlannedProfile {
            id: plan.profiles.len(),
            experiment: plan.experiments.len(),
            tls,
            duration,
        });
    }
    plan.experiments.push(Experiment { name: name.into(), metric: Metric::Total });
    Ok(())
}
