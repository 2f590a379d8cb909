//! Turns a profile experiment's settings into the pairs to profile.

use pqshake_algorithms::Catalogue;
use pqshake_model::{Keyword, Metric, Nanos, TlsSetup};
use pqshake_results::{Experiment, Plan, PlannedProfile};

use super::layer::Layer;
use super::sweep::sweep;
use super::{pairs, positive_time};
use crate::error::Error;

pub(super) fn add_experiment(
    plan: &mut Plan,
    name: &str,
    layer: &Layer,
    catalogue: &Catalogue,
) -> Result<(), Error> {
    let setups = pairs::swept(layer, catalogue)?
        .iter()
        .map(|pair| TlsSetup::new(&pair.group.name, &pair.sig.name))
        .collect();
    let setups =
        sweep(setups, layer.list("chain", Keyword::parse)?, |tls, chain| tls.chain = chain)?;
    let duration = layer.one("duration", positive_time)?.unwrap_or(Nanos::secs(2));
    for tls in sweep(setups, layer.list("flush", Keyword::parse)?, |tls, flush| tls.flush = flush)?
    {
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
