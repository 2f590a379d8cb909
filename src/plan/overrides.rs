//! What is written over a plan's own settings: those for `--quick`, the flags, and last those for
//! the engine that was chosen, which say what that engine needs.

use pqshake_model::{Keyword, Metric};

use super::conditions::{self, QUICK};
use super::file::PlanFile;
use super::layer::Layer;
use crate::error::Error;

pub(super) fn quickened(file: PlanFile) -> Result<PlanFile, Error> {
    let mut all = file.experiments.iter().flat_map(|each| &each.when).chain(&file.when);
    if !all.any(|(name, _)| name == QUICK) {
        return Err(Error::at(
            "--quick",
            "the plan does not say what is quick; add when.quick = { samples = 100 } to it, or drop the flag",
        ));
    }
    let for_all = conditions::under(&file.when, QUICK);
    let mut file = written_over(file, &for_all)?;
    for experiment in &mut file.experiments {
        experiment.layer = experiment.layer.under(&conditions::under(&experiment.when, QUICK))?;
    }
    Ok(file)
}

pub(super) fn with_flags(mut file: PlanFile, flags: &Layer) -> Result<PlanFile, Error> {
    flags.check_netem()?;
    choose_metric_of_views(&mut file, flags)?;
    conditions::settle(written_over(file, flags)?)
}

/// Over the common keys, and over each experiment's.
fn written_over(mut file: PlanFile, settings: &Layer) -> Result<PlanFile, Error> {
    file.common = Layer::default().under(&file.common)?.under(settings)?;
    for place in 0..file.experiments.len() {
        let own = file.handed_down(settings, file.experiments[place].kind);
        file.experiments[place].layer = file.experiments[place].layer.under(&own)?;
    }
    Ok(file)
}

/// A study's views name their columns, so another metric than the plan's has to be told to them.
fn choose_metric_of_views(file: &mut PlanFile, flags: &Layer) -> Result<(), Error> {
    let (Some(toml::Value::Table(study)), Some(metric)) =
        (&mut file.study, flags.one("metric", Metric::parse_loosely)?)
    else {
        return Ok(());
    };
    if study.contains_key("metric")
        || file.common.one("metric", Metric::parse_loosely)? != Some(metric)
    {
        study.insert("metric".into(), metric.name().into());
    }
    Ok(())
}
