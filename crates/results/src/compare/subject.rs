//! A row of any kind that a results folder has.

use pqshake_model::{Side, TlsSetup};

use crate::{AlgorithmInfo, Results};

/// A cell, an operation or a profile, by its index in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Cell(usize),
    /// A primitive, and the index of one of its operations.
    Operation(usize, usize),
    Profile(usize, Side),
}

impl Subject {
    /// The subjects that have a result.
    pub(super) fn all(run: &Results) -> impl Iterator<Item = Self> {
        let operations = run.timed().flat_map(|(planned, result)| {
            (0..result.operations.len()).map(|index| Self::Operation(planned.id, index))
        });
        let profiles = run
            .profiled()
            .flat_map(|(planned, _)| Side::BOTH.map(|side| Self::Profile(planned.id, side)));
        run.finished().map(|(planned, _)| Self::Cell(planned.id)).chain(operations).chain(profiles)
    }

    /// What was timed, and which part of it: an algorithm's operation, or a handshake's side.
    pub fn timed_name(self, run: &Results) -> Option<[String; 2]> {
        let plan = &run.manifest.plan;
        match self {
            Self::Cell(_) => None,
            Self::Operation(id, index) => Some([
                plan.primitives[id].name(),
                run.primitives[id].as_ref()?.operations[index].operation.clone(),
            ]),
            Self::Profile(id, side) => Some([plan.profiles[id].tls.to_string(), side.to_string()]),
        }
    }

    pub(super) fn experiment(self, run: &Results) -> &str {
        let plan = &run.manifest.plan;
        let index = match self {
            Self::Cell(id) => plan.cells[id].experiment,
            Self::Operation(id, _) => plan.primitives[id].experiment,
            Self::Profile(id, _) => plan.profiles[id].experiment,
        };
        &plan.experiments[index].name
    }

    pub(super) fn is_classical(self, run: &Results) -> bool {
        let (manifest, is_classical) =
            (&run.manifest, |info: &AlgorithmInfo| info.kind == "classical");
        let of_setup = |tls: &TlsSetup| {
            manifest.algorithm("group", &tls.group).is_some_and(is_classical)
                && manifest.algorithm("signature", &tls.sig).is_none_or(is_classical)
        };
        match self {
            Self::Cell(id) => of_setup(&manifest.plan.cells[id].cell.tls),
            Self::Operation(id, _) => {
                let planned = &manifest.plan.primitives[id];
                manifest.algorithm(&planned.role, &planned.algorithm).is_some_and(is_classical)
            }
            Self::Profile(id, _) => of_setup(&manifest.plan.profiles[id].tls),
        }
    }

    /// A cell's is in the plan. That of a timing is the first classical one of its kind.
    pub(super) fn baseline(self, run: &Results) -> Option<Self> {
        let plan = &run.manifest.plan;
        let is_alike = |other: &Self| match (self, *other) {
            (Self::Operation(own, index), Self::Operation(id, its_index)) => {
                index == its_index && plan.primitives[own].role == plan.primitives[id].role
            }
            (Self::Profile(_, side), Self::Profile(_, its_side)) => side == its_side,
            _ => false,
        };
        match self {
            Self::Cell(id) => {
                plan.cells[id].baseline.filter(|id| run.cells[*id].is_some()).map(Self::Cell)
            }
            _ => Self::all(run).filter(is_alike).find(|other| {
                other.experiment(run) == self.experiment(run) && other.is_classical(run)
            }),
        }
    }
}
