//! Reads a plan file's TOML, with the line of each setting kept for errors.

use itertools::Itertools;
use pqshake_model::{Error, Invalid, Keyword, Network, Preset, Result};
use pqshake_study::Study;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::conditions::QUICK;
use crate::file::{Conditions, PlanFile, SAVED, WrittenExperiment};
use crate::keys::{KEYS, Key, Kind};
use crate::layer::{Given, Layer};
use crate::source::{Entry, Source};

const MAX_EXPERIMENTS: usize = 1000;

impl PlanFile {
    /// `name` is what errors call the plan.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Source { name, text }.parse()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Location {
    Top,
    Experiment,
    Network,
}

impl Source<'_> {
    fn parse(&self) -> Result<PlanFile> {
        let top =
            DeTable::parse(self.text).map_err(|error| self.syntax_error(&error))?.into_inner();
        let mut plan = PlanFile::default();
        for (key, value) in &top {
            match (key.get_ref().as_ref(), value.get_ref()) {
                ("experiment", DeValue::Array(tables)) => {
                    if let Some(table) = tables.get(MAX_EXPERIMENTS) {
                        let problem = format!(
                            "a plan may have {MAX_EXPERIMENTS} experiments at most; split it"
                        );
                        return Err(self.error(table.span(), problem));
                    }
                    for table in tables {
                        let experiment = self.experiment(table, &plan.experiments)?;
                        plan.experiments.push(experiment);
                    }
                }
                ("experiment", _) => {
                    return Err(self.error(key.span(), "write it as [[experiment]]"));
                }
                ("networks", DeValue::Table(networks)) => {
                    plan.networks =
                        networks.iter().map(|entry| self.network(entry)).try_collect()?;
                }
                ("schemes", DeValue::Table(schemes)) => {
                    plan.schemes = schemes.iter().map(|entry| self.scheme(entry)).try_collect()?;
                }
                ("devices", _) => plan.devices = self.devices(value, &mut plan.timed)?,
                ("when", _) => plan.when = self.conditions(value, Location::Top)?,
                ("study", _) => {
                    Study::in_plan(self.text).map_err(|problem| Error::at(self.name, problem))?;
                    let all = self.text.parse::<toml::Table>();
                    plan.study = all.ok().and_then(|mut all| all.remove("study"));
                }
                _ => self.add(&mut plan.common, Location::Top, (key, value))?,
            }
        }
        // A saved plan has the flags that amended its netem beside it.
        if !self.text.starts_with(SAVED) {
            let own = plan.experiments.iter().map(|each| (&each.layer, &each.when));
            for (layer, tables) in own.chain([(&plan.common, &plan.when)]) {
                layer.check_netem()?;
                tables.iter().try_for_each(|(_, layer)| layer.check_netem())?;
            }
            plan.networks.iter().try_for_each(|(_, layer)| layer.check_netem())?;
        }
        Ok(plan)
    }

    fn experiment(
        &self,
        table: &Spanned<DeValue>,
        earlier: &[WrittenExperiment],
    ) -> Result<WrittenExperiment> {
        let not_a_table = || self.error(table.span(), "write it as [[experiment]]");
        let (mut name, mut layer) = ((earlier.len() + 1).to_string(), Layer::default());
        let (mut kind, mut when) = (Kind::Run, Vec::new());
        for (key, value) in table.get_ref().as_table().ok_or_else(not_a_table)? {
            match key.get_ref().as_ref() {
                "name" => name = self.name(&self.scalar(value)?, value.span())?,
                "kind" => {
                    kind = Kind::parse(&self.scalar(value)?)
                        .map_err(|problem| self.error(value.span(), problem))?
                }
                "when" => when = self.conditions(value, Location::Experiment)?,
                _ => self.add(&mut layer, Location::Experiment, (key, value))?,
            }
        }
        for layer in when.iter().map(|(_, layer)| layer).chain([&layer]) {
            if let Some((key, _)) = layer.entries().find(|(key, _)| !key.is_for(kind)) {
                let taken: Vec<&str> =
                    KEYS.iter().filter(|key| key.is_for(kind)).map(|key| key.name).collect();
                let problem = format!("a {kind} experiment takes only {}", taken.join(", "));
                return Err(layer.error(key.name, format!("{problem}; drop it")));
            }
        }
        if earlier.iter().any(|other| other.name == name) {
            return Err(
                self.error(table.span(), format!("two experiments are named {name:?}; rename one"))
            );
        }
        Ok(WrittenExperiment { name, kind, layer, when })
    }

    fn conditions(&self, table: &Spanned<DeValue>, location: Location) -> Result<Conditions> {
        let misshapen = || {
            self.error(table.span(), "write it as in when.quick = { samples = 100 }; a condition is quick, sim, kernel or ns3")
        };
        let mut conditions = Vec::new();
        for (name, settings) in table.get_ref().as_table().ok_or_else(misshapen)? {
            let (name, mut layer) = (name.get_ref().to_string(), Layer::default());
            let is_known = [QUICK, "sim", "kernel", "ns3"].contains(&name.as_str());
            for entry in settings.get_ref().as_table().filter(|_| is_known).ok_or_else(misshapen)? {
                self.add(&mut layer, location, entry)?;
            }
            conditions.push((name, layer));
        }
        Ok(conditions)
    }

    fn network(&self, (name, table): Entry) -> Result<(String, Layer)> {
        let text = self.name(name.get_ref(), name.span())?;
        let is_taken = Preset::named(&text).is_some()
            || [Network::CUSTOM, Network::NETEM].contains(&text.as_str());
        if is_taken || text.contains(',') {
            return Err(self.error(
                name.span(),
                format!("{text:?} is taken or has a comma; choose another name"),
            ));
        }
        let not_a_table =
            || self.error(name.span(), "write a network as [networks.NAME], with its keys below");
        let mut layer = Layer::default();
        for entry in table.get_ref().as_table().ok_or_else(not_a_table)? {
            self.add(&mut layer, Location::Network, entry)?;
        }
        Ok((text, layer))
    }

    fn add(&self, layer: &mut Layer, location: Location, (name, value): Entry) -> Result<()> {
        let allowed = |key: &&Key| match location {
            Location::Top => true,
            Location::Experiment => !key.is_for_whole_run(),
            Location::Network => key.is_for_network(),
        };
        let word = name.get_ref().as_ref();
        let key = match Key::named(word) {
            Some(key) if allowed(&key) => key,
            Some(_) => {
                let problem =
                    format!("{word} cannot go in this table; move it above the first table");
                return Err(self.error(name.span(), problem));
            }
            None => {
                let tables: &[&str] = if location == Location::Top {
                    &["experiment", "networks", "devices", "study", "when"]
                } else {
                    &["name", "kind", "when"]
                };
                let known =
                    KEYS.iter().filter(allowed).map(|key| key.name).chain(tables.iter().copied());
                return Err(self.error(
                    name.span(),
                    Invalid::unknown("key", word, known.filter(|known| *known != word)),
                ));
            }
        };
        if layer.get(key.name).is_some() {
            return Err(self.error(name.span(), format!("{} is given twice; keep one", key.name)));
        }
        let texts = self.scalars(value)?;
        layer.set(key, Given::new(key, texts, format!("{}: {word}", self.line(name.span()))));
        Ok(())
    }
}
