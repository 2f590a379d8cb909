//! Plan files: TOML whose keys are the flags' names.

use std::path::Path;

use itertools::Itertools;
use pqshake_model::{Devices, Error, Keyword, Result, Shape, Trace};
use pqshake_results::AlgorithmInfo;

use crate::devices::Timed;
use crate::files::read_text;
use crate::keys::{Key, Kind};
use crate::layer::{Given, Layer};
use crate::schemes::SchemeTable;
use crate::{Tables, devices, traces};

/// The first line of a plan that was saved with results, and so has its flags merged into it.
pub(crate) const SAVED: &str = "# Give this file to `pqshake run` for the same cells and samples.";

/// A plan as it was written, before defaults and sweeps.
#[derive(Debug, Clone, Default)]
pub struct PlanFile {
    /// What every experiment starts from.
    pub(crate) common: Layer,
    pub(crate) experiments: Vec<WrittenExperiment>,
    pub(crate) networks: Vec<(String, Layer)>,
    pub(crate) schemes: Vec<SchemeTable>,
    pub(crate) devices: Devices,
    pub(crate) timed: Vec<Timed>,
    pub(crate) when: Conditions,
    /// The `[study]` table as it was written, to be saved with the results.
    pub(crate) study: Option<toml::Value>,
    /// Whether it comes with pqshake, so that the user did not choose its settings.
    pub(crate) is_built_in: bool,
    /// Whether it was taken from a results folder, so that the user may never have seen it.
    pub(crate) is_stored: bool,
    /// Warnings about how the plan was recovered from an earlier run.
    pub(crate) warnings: Vec<String>,
    /// An earlier run's copies, which stand in for the files of those names.
    pub(crate) traces: Vec<Trace>,
    /// The algorithms of a replayed run's providers, which are then named and not loaded.
    pub(crate) provided: Option<Vec<AlgorithmInfo>>,
}

/// The settings under `when.quick`, and under `when.ENGINE`.
pub(crate) type Conditions = Vec<(String, Layer)>;

#[derive(Debug, Clone)]
pub(crate) struct WrittenExperiment {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) layer: Layer,
    pub(crate) when: Conditions,
}

impl WrittenExperiment {
    /// The one experiment of a plan that has no others.
    pub(crate) fn sole(kind: Kind) -> Self {
        Self { name: "1".into(), kind, layer: Layer::default(), when: Vec::new() }
    }
}

impl PlanFile {
    pub(crate) fn read(path: &Path, tables: &Tables) -> Result<Self> {
        let name = path.display().to_string();
        let text = read_text(path)?;
        if text.trim().is_empty() {
            return Err(Error::at(&name, "it is empty; for the demonstration, run with no plan"));
        }
        let traces = if text.contains("trace") { traces::stored_beside(path) } else { Vec::new() };
        Ok(Self { traces, ..tables.over(&name, &text)? })
    }

    /// A plan without experiments is one of handshakes.
    pub(crate) fn has(&self, kind: Kind) -> bool {
        let mut kinds = self.experiments.iter().map(|experiment| experiment.kind);
        (self.experiments.is_empty() && kind == Kind::Run) || kinds.any(|own| own == kind)
    }

    /// Whether the key acts on any of the experiments.
    pub(crate) fn takes(&self, key: &Key) -> bool {
        key.kinds.iter().any(|kind| self.has(*kind))
    }

    /// Refuses a setting that acts on none of the plan's experiments.
    pub(crate) fn check_kinds(&self, settings: &Layer) -> Result<()> {
        let Some((key, _)) = settings.entries().find(|(key, _)| !self.takes(key)) else {
            return Ok(());
        };
        let kinds: Vec<&str> = key.kinds.iter().map(|kind| kind.name()).collect();
        let problem = match key.name {
            "replay" => {
                "timings of primitives and profiles cannot be replayed; run them anew".into()
            }
            _ => format!(
                "it acts only on experiments of kind {}, and this plan has none; drop it",
                kinds.join(" or ")
            ),
        };
        Err(settings.error(key.name, problem))
    }

    pub(crate) fn experiments_or_sole(&self) -> Vec<WrittenExperiment> {
        let sole =
            WrittenExperiment { when: self.when.clone(), ..WrittenExperiment::sole(Kind::Run) };
        if self.experiments.is_empty() { vec![sole] } else { self.experiments.clone() }
    }

    /// The experiment's own settings, over the common ones.
    pub(crate) fn settings_of(&self, experiment: &WrittenExperiment) -> Result<Layer> {
        self.inherited(&self.common, experiment.kind).under(&experiment.layer)
    }

    /// The common settings, and each experiment's.
    pub(crate) fn layers_mut(&mut self) -> impl Iterator<Item = &mut Layer> {
        let own = self.experiments.iter_mut().map(|experiment| &mut experiment.layer);
        own.chain([&mut self.common])
    }

    /// What an experiment takes of settings that are meant for all. A count that suits handshakes
    /// would take hours for a slow primitive, so beside them the other kinds keep their own.
    pub(crate) fn inherited(&self, settings: &Layer, kind: Kind) -> Layer {
        let mut settings = settings.only(|key| key.is_for(kind));
        if kind != Kind::Run && self.has(Kind::Run) {
            settings.remove(&["samples", "duration"]);
        }
        settings
    }

    /// The same plan as a file, without the keys that only say how to run it.
    pub fn to_toml(&self) -> String {
        let named = |WrittenExperiment { name, kind, layer, when }: &WrittenExperiment| {
            let mut table = with_conditions(layer, when);
            table.insert("name".into(), name.as_str().into());
            table.insert("kind".into(), kind.name().into());
            table
        };
        let mut plan = with_conditions(&self.common, &self.when);
        if !self.networks.is_empty() {
            plan.insert("networks".into(), to_tables(&self.networks));
        }
        let schemes =
            self.schemes.iter().map(|each| (each.name.clone(), each.written.clone().into()));
        let devices =
            self.devices.iter().map(|(name, each)| (name.clone(), devices::to_table(each).into()));
        for (key, tables) in
            [("schemes", schemes.collect()), ("devices", toml::Table::from_iter(devices))]
        {
            plan.extend((!tables.is_empty()).then(|| (key.into(), tables.into())));
        }
        if !self.experiments.is_empty() {
            plan.insert(
                "experiment".into(),
                self.experiments.iter().map(named).collect_vec().into(),
            );
        }
        plan.extend(self.study.clone().map(|study| ("study".into(), study)));
        format!("{SAVED}\n{plan}")
    }
}

fn with_conditions(layer: &Layer, when: &Conditions) -> toml::Table {
    let mut table = to_table(layer);
    table.extend((!when.is_empty()).then(|| ("when".into(), to_tables(when))));
    table
}

fn to_tables(named: &[(String, Layer)]) -> toml::Value {
    let tables = named.iter().map(|(name, layer)| (name.clone(), to_table(layer).into()));
    tables.collect::<toml::Table>().into()
}

fn to_table(layer: &Layer) -> toml::Table {
    let entry = |(key, given): (&Key, &Given)| match key.shape {
        Shape::List(_) | Shape::Toggles => (key.name.to_string(), given.texts.clone().into()),
        Shape::One(_) | Shape::Switch => (key.name.to_string(), given.texts.concat().into()),
    };
    layer.entries().filter(|(key, _)| key.shapes_results()).map(entry).collect()
}
