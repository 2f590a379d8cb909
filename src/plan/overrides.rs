//! What is written over a plan's own settings: those for `--quick`, the flags, and last those for
//! the engine that was chosen, which say what that engine needs.

use super::file::{Conditions, PlanFile, WrittenExperiment};
use super::keys::Key;
use super::layer::Layer;
use crate::error::Error;

pub(super) const QUICK: &str = "quick";

pub(super) fn quickened(file: PlanFile) -> Result<PlanFile, Error> {
    let for_all = under(&file.when, QUICK);
    let mut file = written_over(file, &for_all)?;
    for experiment in &mut file.experiments {
        write_over(experiment, &under(&experiment.when, QUICK))?;
    }
    Ok(file)
}

pub(super) fn with_flags(file: PlanFile, flags: &Layer) -> Result<PlanFile, Error> {
    let mut file = written_over(file, flags)?;
    let engine =
        |layer: &Layer| layer.text("engine").map_or("sim".into(), |name| name.to_lowercase());
    for experiment in &mut file.experiments {
        let engine = engine(&file.common.under(&experiment.layer)?);
        write_over(experiment, &under(&file.when, &engine))?;
        write_over(experiment, &under(&experiment.when, &engine))?;
    }
    if file.experiments.is_empty() {
        file.common = file.common.under(&under(&file.when, &engine(&file.common)))?;
    }
    Ok(file)
}

fn under(conditions: &Conditions, name: &str) -> Layer {
    conditions
        .iter()
        .find(|(known, _)| known == name)
        .map(|(_, layer)| layer.clone())
        .unwrap_or_default()
}

/// Over the common keys, and over each experiment's.
fn written_over(mut file: PlanFile, settings: &Layer) -> Result<PlanFile, Error> {
    file.common = Layer::default().under(&file.common)?.under(settings)?;
    let for_each: Vec<Layer> = file
        .experiments
        .iter()
        .map(|experiment| file.handed_down(settings, experiment.kind))
        .collect();
    for (experiment, settings) in file.experiments.iter_mut().zip(for_each) {
        write_over(experiment, &settings)?;
    }
    Ok(file)
}

fn write_over(experiment: &mut WrittenExperiment, settings: &Layer) -> Result<(), Error> {
    let applies = |key: &Key| {
        experiment.kind.keys().map_or(!key.is_for_whole_run(), |keys| keys.contains(&key.name))
    };
    let mut own = Layer::default();
    for (key, given) in settings.entries().filter(|(key, _)| applies(key)) {
        own.set(key, given.clone());
    }
    experiment.layer = experiment.layer.under(&own)?;
    Ok(())
}
