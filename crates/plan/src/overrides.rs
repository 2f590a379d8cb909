//! What is written over a plan's own settings: those for `--quick`, the flags, and last those for
//! the engine that was chosen, which say what that engine needs.

use std::path::PathBuf;

use pqshake_model::{Error, Keyword, Metric, Result};

use crate::conditions::{self, QUICK};
use crate::file::PlanFile;
use crate::layer::Layer;
use crate::schemes;

impl PlanFile {
    pub fn quickened(self) -> Result<Self> {
        let mut all = self.experiments.iter().flat_map(|each| &each.when).chain(&self.when);
        if !all.any(|(name, _)| name == QUICK) {
            return Err(Error::at(
                "--quick",
                "the plan does not say what is quick; add when.quick = { samples = 100 } to it, or drop the flag",
            ));
        }
        let for_all = conditions::under(&self.when, QUICK);
        let mut file = written_over(self, &for_all)?;
        for experiment in &mut file.experiments {
            experiment.layer =
                experiment.layer.under(&conditions::under(&experiment.when, QUICK))?;
        }
        if let Some(toml::Value::Table(study)) = &mut file.study {
            study.insert(QUICK.into(), true.into());
        }
        Ok(file)
    }

    pub fn with_flags(mut self, flags: &Layer) -> Result<Self> {
        flags.check_netem()?;
        let named = ["trace", "up-trace"]
            .into_iter()
            .filter_map(|key| flags.get(key))
            .flat_map(|given| &given.texts);
        self.traces.retain(|trace| named.clone().all(|name| *name != trace.name));
        choose_metric_of_views(&mut self, flags)?;
        conditions::settle(written_over(self, flags)?)?.with_named_schemes()
    }

    /// Takes in the tables of the file that `schemes` names, so that a saved plan needs no other file.
    pub(crate) fn with_named_schemes(mut self) -> Result<Self> {
        if let Some(path) = self.common.one("schemes", |path| Ok(PathBuf::from(path)))? {
            let tables = schemes::read(&path)?;
            self.schemes.retain(|own| tables.iter().all(|table| table.name != own.name));
            self.schemes.extend(tables);
            self.common.remove(&["schemes"]);
        }
        Ok(self)
    }
}

/// Writes the settings over the common keys, and over each experiment's.
fn written_over(mut file: PlanFile, settings: &Layer) -> Result<PlanFile> {
    file.common = Layer::default().under(&file.common)?.under(settings)?;
    for index in 0..file.experiments.len() {
        let own = file.inherited(settings, file.experiments[index].kind);
        file.experiments[index].layer = file.experiments[index].layer.under(&own)?;
    }
    Ok(file)
}

/// A study's views name their columns, so another metric than the plan's has to be told to them.
fn choose_metric_of_views(file: &mut PlanFile, flags: &Layer) -> Result<()> {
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
