//! Plan files: TOML whose keys are the flags' names.

use std::path::Path;

use pqshake_model::Keyword;

use super::keys::{Key, Shape};
use super::layer::{Given, Layer};
use crate::error::Error;
use crate::files::read_text;

/// A plan as it was written, before defaults and sweeps.
#[derive(Debug, Clone, Default)]
pub(super) struct PlanFile {
    /// What every experiment starts from.
    pub(super) common: Layer,
    pub(super) experiments: Vec<WrittenExperiment>,
    pub(super) networks: Vec<(String, Layer)>,
    pub(super) when: Conditions,
    /// As it was written, to be saved with the results.
    pub(super) study: Option<toml::Value>,
}

/// The settings under `when.quick`, and under `when.ENGINE`.
pub(super) type Conditions = Vec<(String, Layer)>;

#[derive(Debug, Clone)]
pub(super) struct WrittenExperiment {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) layer: Layer,
    pub(super) when: Conditions,
}

pqshake_model::keywords! {
    /// What an experiment does.
    Kind, "kind of experiment" {
        Run = "run",
        Speed = "speed",
        Profile = "profile",
    }
}

impl Kind {
    /// The keys that such an experiment may have of its own; `None` is all.
    pub(super) fn keys(self) -> Option<&'static [&'static str]> {
        match self {
            Kind::Run => None,
            Kind::Speed => Some(&["groups", "sigs", "samples", "level"]),
            Kind::Profile => Some(&[
                "groups",
                "sigs",
                "level",
                "chain",
                "scts",
                "ocsp",
                "handshake",
                "flush",
                "duration",
            ]),
        }
    }
}

impl WrittenExperiment {
    /// The one experiment of a plan that has no others.
    pub(super) fn sole(kind: Kind) -> Self {
        Self { name: "1".into(), kind, layer: Layer::default(), when: Vec::new() }
    }
}

impl PlanFile {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let text = read_text(path)?;
        if text.trim().is_empty() {
            return Err(Error::at(&name, "it is empty; for the demonstration, run with no plan"));
        }
        Self::parse(&name, &text)
    }

    /// What an experiment takes of settings that are meant for all. A count that suits handshakes
    /// would take hours for a slow primitive, so beside them the other kinds keep their own.
    pub(super) fn handed_down(&self, settings: &Layer, kind: Kind) -> Layer {
        let mut settings = settings.clone();
        if kind != Kind::Run && self.experiments.iter().any(|other| other.kind == Kind::Run) {
            settings.remove(&["samples", "duration"]);
        }
        settings
    }

    /// The same plan as a file, less what concerns only one sitting.
    pub(super) fn to_toml(&self) -> String {
        let named = |WrittenExperiment { name, kind, layer, .. }: &WrittenExperiment| {
            let mut table = to_table(layer);
            table.insert("name".into(), name.as_str().into());
            table.insert("kind".into(), kind.name().into());
            table
        };
        let mut plan = to_table(&self.common);
        if !self.networks.is_empty() {
            let networks =
                self.networks.iter().map(|(name, layer)| (name.clone(), to_table(layer).into()));
            plan.insert("networks".into(), networks.collect::<toml::Table>().into());
        }
        if !self.experiments.is_empty() {
            plan.insert(
                "experiment".into(),
                self.experiments.iter().map(named).collect::<Vec<_>>().into(),
            );
        }
        plan.extend(self.study.clone().map(|study| ("study".into(), study)));
        format!("# Give this file to `pqshake run` for the same cells and samples.\n{plan}")
    }
}

fn to_table(layer: &Layer) -> toml::Table {
    let entry = |(key, given): (&Key, &Given)| match key.shape {
        Shape::List(_) | Shape::Toggles => (key.name.to_string(), given.texts.clone().into()),
        Shape::One(_) | Shape::Switch => (key.name.to_string(), given.texts.concat().into()),
    };
    layer.entries().filter(|(key, _)| key.shapes_results()).map(entry).collect()
}
