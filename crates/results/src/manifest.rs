//! `manifest.json`. Later releases must read it, so a new field needs a default.

use std::collections::BTreeMap;

use pqshake_model::{Cell, Settings};
use serde::{Deserialize, Serialize};

use crate::{AlgorithmInfo, Plan, Portion, Shard};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    /// In UTC, as RFC 3339.
    pub started: String,
    pub status: RunStatus,
    pub seed: u64,
    pub environment: Environment,
    /// Where the compute times come from, if they were replayed from an earlier run.
    pub recorded_on: Option<Environment>,
    /// When the run that recorded them began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded_at: Option<String>,
    /// The part of the plan that this folder is to hold, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// In merged results, the shards' machines other than `environment`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_environments: Vec<Environment>,
    /// The settings of each outside program that ran, such as `ns3`, under its name.
    #[serde(flatten)]
    pub programs: BTreeMap<String, Settings>,
    /// How many connections of each kind the captures held, those that gave no sample included.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub connections: BTreeMap<String, u64>,
    /// How many of the captures' packets belong to no connection, for each reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped_packets: BTreeMap<String, u64>,
    pub algorithms: Vec<AlgorithmInfo>,
    pub warnings: Vec<String>,
    /// The cells that could not run.
    pub errors: Vec<CellError>,
    /// The primitives that could not run, by their indices.
    pub primitive_errors: Vec<CellError>,
    #[serde(default)]
    pub profile_errors: Vec<CellError>,
    pub plan: Plan,
}

impl Manifest {
    /// How many cells, primitives and profiles could not run.
    pub fn failures(&self) -> usize {
        self.errors.len() + self.primitive_errors.len() + self.profile_errors.len()
    }

    pub fn portion(&self) -> Portion {
        self.shard.unwrap_or(Shard::WHOLE).portion(&self.plan)
    }

    /// Whether it can be used without a panic: one without a checksum may be damaged.
    pub(crate) fn is_sound(&self) -> bool {
        let plan = &self.plan;
        let within = |errors: &[CellError], count| errors.iter().all(|error| error.cell < count);
        plan.is_sound()
            && (0.5..1.0).contains(&plan.confidence)
            && within(&self.errors, plan.cells.len())
            && within(&self.primitive_errors, plan.primitives.len())
            && within(&self.profile_errors, plan.profiles.len())
    }

    /// The machine whose compute times the samples carry.
    pub fn recording_environment(&self) -> &Environment {
        self.recorded_on.as_ref().unwrap_or(&self.environment)
    }

    /// Each outside program that ran, by the name that its makers give it.
    pub fn programs_run(&self) -> impl Iterator<Item = (String, &Settings)> {
        let ran = self.programs.iter().filter(|(_, settings)| !settings.is_empty());
        ran.map(|(name, settings)| (program_name(name), settings))
    }

    pub(crate) fn host_or_own<'a>(&'a self, host: &'a Option<String>) -> &'a str {
        host.as_ref().unwrap_or(&self.environment.host)
    }

    pub fn group(&self, cell: &Cell) -> Option<&AlgorithmInfo> {
        self.algorithm("group", &cell.tls.group)
    }

    pub fn sig(&self, cell: &Cell) -> Option<&AlgorithmInfo> {
        self.algorithm("signature", &cell.tls.sig)
    }

    /// The first of `others` that is a scheme of the user's own, and that this run defined otherwise.
    pub fn redefined<'a>(&self, others: &'a [AlgorithmInfo]) -> Option<&'a AlgorithmInfo> {
        let differs = |other: &&AlgorithmInfo| {
            self.algorithm(&other.role, &other.name).is_some_and(|own| own.is_redefined_by(other))
        };
        others.iter().find(differs)
    }

    pub fn algorithm(&self, role: &str, name: &str) -> Option<&AlgorithmInfo> {
        self.algorithms.iter().find(|info| info.role == role && info.name == name)
    }
}

/// A program's name, from its key in the manifest.
pub fn program_name(key: &str) -> String {
    key.replace("ns3", "ns-3")
}

pub fn this_host() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname")
        .map_or_else(|_| "unknown".into(), |name| name.trim().into())
}

pqshake_model::keywords! {
    RunStatus, "status" {
        /// Still running, or stopped before its end.
        Unfinished = "unfinished",
        Finished = "finished",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub host: String,
    pub cpu: String,
    pub cores: usize,
    pub architecture: String,
    pub os: String,
    pub kernel: String,
    /// The versions of pqshake and of each library that does work in a handshake.
    pub versions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CellError {
    pub cell: usize,
    pub message: String,
}
