//! Refuses work that needs a library which only a results folder names. Such a folder may be anybody's.

use pqshake_algorithms::Role;
use pqshake_model::{Error, Keyword, Result};
use pqshake_plan::Request;
use pqshake_results::{PlannedCell, Results};

use crate::transcripts::own_recording;

pub(crate) fn has_unloaded(request: &Request) -> bool {
    let catalogue = &request.definitions.catalogue;
    Role::ALL.iter().flat_map(|role| catalogue.all(*role)).any(|algorithm| !algorithm.is_loaded)
}

pub(crate) fn check(request: &Request, results: &Results) -> Result<()> {
    if !has_unloaded(request) {
        return Ok(());
    }
    let runs_code = |planned: &&PlannedCell| match planned.cell.is_live() {
        true => !request.record_only,
        false => {
            request.replay.is_none() && own_recording(results, &planned.cell.setup()).is_none()
        }
    };
    let cells = results.pending().into_iter().filter(runs_code).map(|planned| &planned.cell.tls);
    let setups = cells.chain(results.pending_profiles().map(|planned| &planned.tls));
    let needed = request.definitions.algorithms_of(setups, results.pending_primitives());
    let Some(unloaded) = needed.iter().find(|algorithm| !algorithm.is_loaded) else {
        return Ok(());
    };
    let fix = match unloaded.own {
        Some(_) => "--schemes with the run's plan file or its plan.toml",
        None => "its --provider",
    };
    Err(Error::Input(format!(
        "{} needs the library {}, and none is loaded from a results folder; if you trust it, add {fix}",
        unloaded.name,
        unloaded.library()
    )))
}
