use pqshake_model::{Engine, EngineKind};
use pqshake_results::Plan;
use pqshake_sim::Sim;

use crate::error::Error;

pub(super) fn engine(kind: EngineKind) -> &'static dyn Engine {
    match kind {
        EngineKind::Sim => &Sim,
    }
}

/// Refuses the plan if an engine cannot honour one of its cells.
pub(super) fn check(plan: &Plan) -> Result<(), Error> {
    plan.cells.iter().try_for_each(|planned| {
        let cell = &planned.cell;
        engine(cell.engine)
            .check(cell)
            .map_err(|problem| Error::at(&format!("--engine {}", cell.engine), problem))
    })
}
