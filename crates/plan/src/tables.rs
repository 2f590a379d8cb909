//! A plan's tables that a program gives beside its flags, since no flag can.

use pqshake_model::Result;
use serde::Deserialize;
use toml::{Table, Value};

use crate::file::{PlanFile, SAVED};

/// What errors call them. Their lines are of no use, since nobody wrote those.
pub(crate) const ORIGIN: &str = "the keywords";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Tables(Table);

impl Tables {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn to_toml(&self) -> String {
        self.0.to_string()
    }

    /// The plan in `text`, in which these tables' keys win.
    pub(crate) fn over(&self, name: &str, text: &str) -> Result<PlanFile> {
        if self.0.is_empty() {
            return PlanFile::parse(name, text);
        }
        let Ok(mut plan) = text.parse::<Table>() else { return PlanFile::parse(name, text) };
        let is_alone = plan.is_empty();
        merge(&mut plan, &self.0, 0);
        let mark = if text.starts_with(SAVED) { SAVED } else { "" };
        let origin = if is_alone { ORIGIN.into() } else { format!("{name} with {ORIGIN}") };
        PlanFile::parse(&origin, &format!("{mark}\n{plan}"))
    }
}

fn merge(lower: &mut Table, upper: &Table, depth: usize) {
    for (key, value) in upper {
        // In a key `_` may stand for `-`, but not in the name of a network or a scheme.
        let is_same = |other: &&String| {
            *other == key || (depth != 1 && other.replace('_', "-") == key.replace('_', "-"))
        };
        let key = lower.keys().find(is_same).unwrap_or(key).clone();
        match (lower.get_mut(&key), value) {
            (Some(Value::Table(lower)), Value::Table(upper)) => merge(lower, upper, depth + 1),
            _ => drop(lower.insert(key, value.clone())),
        }
    }
}
