//! What a run is to do, as its manifest stores it.

use itertools::Itertools;
use pqshake_model::{Cell, Devices, Metric, Nanos, PeerKind, Setup, Side, TlsSetup, Trace};
use serde::{Deserialize, Serialize};

/// A plan with every default filled in and every sweep expanded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The confidence level of the intervals, as a fraction.
    pub confidence: f64,
    pub pcap: bool,
    /// A cap on the live handshakes under way at once.
    pub concurrency: Option<usize>,
    pub experiments: Vec<Experiment>,
    pub cells: Vec<PlannedCell>,
    /// The algorithms that speed experiments time.
    pub primitives: Vec<PlannedPrimitive>,
    #[serde(default)]
    pub profiles: Vec<PlannedProfile>,
    /// Those that its cells name.
    #[serde(default, skip_serializing_if = "Devices::is_empty")]
    pub devices: Devices,
}

impl Plan {
    /// A plan with no experiments yet.
    pub fn new(confidence: f64) -> Self {
        Self { confidence, ..Self::default() }
    }

    /// Whether the two give the same samples. A baseline only says how those are shown.
    pub fn has_same_work(&self, other: &Self) -> bool {
        let bare = |plan: &Self| {
            let mut plan = plan.clone();
            plan.cells.iter_mut().for_each(|planned| planned.baseline = None);
            plan
        };
        bare(self) == bare(other)
    }

    pub fn has_live_cells(&self) -> bool {
        self.cells.iter().any(|planned| planned.cell.is_live())
    }

    pub fn has_simulated_cells(&self) -> bool {
        self.cells.iter().any(|planned| !planned.cell.is_live())
    }

    /// The traces of its cells, each once.
    pub fn traces(&self) -> impl Iterator<Item = &Trace> {
        let cells = self.cells.iter().cartesian_product(Side::BOTH);
        let all = cells.filter_map(|(planned, side)| planned.cell.network.traces[side].as_ref());
        all.unique_by(|trace| &trace.name)
    }

    pub fn traces_mut(&mut self) -> impl Iterator<Item = &mut Trace> {
        let all = self.cells.iter_mut().map(|planned| &mut planned.cell.network.traces);
        all.flat_map(|traces| traces.server.iter_mut().chain(&mut traces.client))
    }

    pub(crate) fn first_cell_with(&self, setup: &Setup) -> Option<usize> {
        self.cells.iter().position(|planned| planned.plays(setup))
    }

    pub(crate) fn is_sound(&self) -> bool {
        let is_listed = |index: usize, id: usize, experiment: usize| {
            id == index && experiment < self.experiments.len()
        };
        (0..).zip(&self.primitives).all(|(index, each)| is_listed(index, each.id, each.experiment))
            && (0..)
                .zip(&self.profiles)
                .all(|(index, each)| is_listed(index, each.id, each.experiment))
            && self.cells.iter().enumerate().all(|(id, planned)| {
                is_listed(id, planned.id, planned.experiment)
                    && planned.baseline.is_none_or(|baseline| baseline < self.cells.len())
                    && planned.cell.network.check_mtu().is_ok()
            })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub name: String,
    /// The metric that its table, changes and timelines show.
    pub metric: Metric,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
// An axis that is absent has its default, so a misspelt one must not pass for absent.
#[serde(deny_unknown_fields)]
pub struct PlannedCell {
    /// Its index in [`Plan::cells`], which also names its files.
    pub id: usize,
    pub experiment: usize,
    pub samples: u64,
    /// A live cell ends after this long, even short of its samples.
    #[serde(rename = "duration_ns")]
    pub duration: Option<Nanos>,
    /// The cell that its change is measured from.
    pub baseline: Option<usize>,
    #[serde(flatten)]
    pub cell: Cell,
}

impl PlannedCell {
    /// A cell of the first experiment, with no duration or baseline.
    pub fn new(id: usize, cell: Cell, samples: u64) -> Self {
        Self { id, experiment: 0, samples, duration: None, baseline: None, cell }
    }

    /// Whether its recording is that setup's.
    pub(crate) fn plays(&self, setup: &Setup) -> bool {
        self.cell.tls == setup.tls && self.cell.recorded_setup() == *setup
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedPrimitive {
    /// Its index in [`Plan::primitives`], which also names its files.
    pub id: usize,
    pub experiment: usize,
    pub role: String,
    pub algorithm: String,
    /// Samples per operation; `None` is as many as a time budget allows.
    pub samples: Option<u64>,
    /// The TLS stack whose code is timed.
    #[serde(default)]
    pub stack: PeerKind,
}

impl PlannedPrimitive {
    /// With its stack, unless that is pqshake's own.
    pub fn name(&self) -> String {
        match self.stack.name().filter(|_| self.stack != PeerKind::Own) {
            Some(stack) => format!("{} in {stack}", self.algorithm),
            None => self.algorithm.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedProfile {
    /// Its index in [`Plan::profiles`], which also names its files.
    pub id: usize,
    pub experiment: usize,
    pub tls: TlsSetup,
    #[serde(rename = "duration_ns")]
    pub duration: Nanos,
}

/// The setups that are recorded for the cells, in order of first appearance.
pub fn distinct_setups<'a>(cells: impl IntoIterator<Item = &'a PlannedCell>) -> Vec<Setup> {
    cells.into_iter().map(|planned| planned.cell.recorded_setup()).unique().collect()
}

/// The setups of the cells that play transcripts.
pub fn simulated_setups<'a>(cells: impl IntoIterator<Item = &'a PlannedCell>) -> Vec<Setup> {
    distinct_setups(cells.into_iter().filter(|planned| !planned.cell.is_live()))
}
