//! From a plan as it was written to its cells, primitives and profiles.

use pqshake_model::{Invalid, Percent, Result, parse_count};
use pqshake_results::Plan;

use crate::{
    Definitions, Kind, Layer, PlanFile, conditions, devices, expand, networks, peers, primitives,
    profiles, traces,
};

impl PlanFile {
    pub fn resolve(&self, definitions: &Definitions) -> Result<Plan> {
        self.resolve_skipping(definitions, &mut Vec::new())
    }

    /// Adds to `lacking` each algorithm that is left out for a stack that lacks it.
    pub(crate) fn resolve_skipping(
        &self,
        definitions: &Definitions,
        lacking: &mut Vec<String>,
    ) -> Result<Plan> {
        let confidence = self.common.one("confidence", parse_confidence)?.unwrap_or(0.95);
        let mut plan = Plan {
            pcap: self.common.switch("pcap")?,
            concurrency: self.common.one("concurrency", |text| parse_count(text, 1..=100_000))?,
            ..Plan::new(confidence)
        };
        let networks = networks::define(&self.networks)?;
        let mut runs = Vec::new();
        for experiment in self.experiments_or_sole() {
            let (name, layer) = (&experiment.name, &self.settings_of(&experiment)?);
            match experiment.kind {
                Kind::Run => {
                    let variants = conditions::variants(layer, &experiment.when)?;
                    let layers: Vec<Layer> = variants.into_iter().map(|each| each.layer).collect();
                    expand::add_experiment(
                        &mut plan,
                        name,
                        &layers,
                        &networks,
                        definitions,
                        lacking,
                    )?;
                    runs.extend(layers);
                }
                Kind::Speed => primitives::add_experiment(
                    &mut plan,
                    name,
                    layer,
                    &definitions.catalogue,
                    lacking,
                )?,
                Kind::Profile => profiles::add_experiment(&mut plan, name, layer, definitions)?,
            }
        }
        runs.iter().try_for_each(|layer| peers::check_commands(&plan, layer))?;
        plan.devices = devices::used_by(&plan, &definitions.devices);
        traces::read_all(&mut plan, &self.traces)?;
        Ok(plan)
    }
}

pub fn parse_confidence(text: &str) -> Result<f64, Invalid> {
    let fraction = text.parse::<Percent>().map(Percent::fraction).ok().or(text.parse().ok());
    let fraction = fraction.filter(|fraction| (0.5..=0.9999).contains(fraction));
    fraction
        .ok_or_else(|| Invalid(format!("{text:?} is not a level from 50% to 99.99%, such as 99%")))
}
