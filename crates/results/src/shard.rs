//! Which part of a plan each of several machines runs.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use pqshake_model::Invalid;
use serde::{Deserialize, Serialize};

use crate::Plan;

/// Number `index` of `count`, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// The work that falls to one shard.
#[derive(Debug, Clone, PartialEq)]
pub struct Portion {
    /// Whether each of the plan's cells falls to this shard.
    pub cells: Vec<bool>,
    /// Whether it times the primitives and takes the profiles, which all share one machine.
    pub has_timings: bool,
}

impl Shard {
    /// Slurm's default limit on a job array.
    pub const MAX_COUNT: usize = 1000;
    pub(crate) const WHOLE: Shard = Shard { index: 1, count: 1 };

    pub(crate) fn is_sound(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= Self::MAX_COUNT
    }

    pub fn portion(self, plan: &Plan) -> Portion {
        let cells =
            batches(plan).into_iter().map(|batch| batch % self.count + 1 == self.index).collect();
        Portion { cells, has_timings: self.index == self.count }
    }

    /// How many shards the plan has work for.
    pub fn max_useful(plan: &Plan) -> usize {
        let has_timings = !plan.primitives.is_empty() || !plan.profiles.is_empty();
        batches(plan).into_iter().max().map_or(0, |last| last + 1) + usize::from(has_timings)
    }
}

/// Each cell's batch, which goes to one shard as a whole. A simulated cell is the same anywhere, so
/// it is a batch of its own. The live cells on one network are compared with each other, so they
/// share a machine.
fn batches(plan: &Plan) -> Vec<usize> {
    let (mut by_network, mut count) = (HashMap::new(), 0);
    let mut batches = Vec::with_capacity(plan.cells.len());
    for cell in plan.cells.iter().map(|planned| &planned.cell) {
        let batch = match cell.is_live() {
            true => *by_network.entry(cell.network.describe()).or_insert(count),
            false => count,
        };
        count = count.max(batch + 1);
        batches.push(batch);
    }
    batches
}

impl Portion {
    pub(crate) fn count(&self, plan: &Plan) -> usize {
        let timings =
            if self.has_timings { plan.primitives.len() + plan.profiles.len() } else { 0 };
        self.cells.iter().filter(|is_own| **is_own).count() + timings
    }

    /// Whether any of its results depend on the machine that runs it.
    pub fn measures(&self, plan: &Plan) -> bool {
        plan.cells.iter().any(|planned| self.cells[planned.id] && planned.cell.is_live())
            || (self.has_timings && plan.primitives.len() + plan.profiles.len() > 0)
    }
}

impl FromStr for Shard {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        let max = Self::MAX_COUNT;
        let problem =
            format!("{text:?} is not a shard such as 3/8; they count from 1, up to {max}");
        shard.filter(|shard| shard.is_sound()).ok_or(Invalid(problem))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
