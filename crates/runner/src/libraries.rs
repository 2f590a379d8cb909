//! Refuses work that needs a library which only a results folder names. Such a folder may be anybody's.

use itertools::Itertools;
use pqshake_algorithms::Role;
use pqshake_model::{Error, Keyword, Result};
use pqshake_plan::Request;
use pqshake_results::Results;

use crate::transcripts::runs_handshakes;

pub(crate) fn has_unloaded(request: &Request) -> bool {
    let catalogue = &request.definitions.catalogue;
    Role::ALL.iter().flat_map(|role| catalogue.all(*role)).any(|algorithm| !algorithm.is_loaded)
}

pub(crate) fn check(request: &Request, results: &Results) -> Result<()> {
    if !has_unloaded(request) {
        return Ok(());
    }
    let pending = results.pending().into_iter().map(|planned| &planned.cell);
    let cells = pending.unique_by(|cell| (cell.setup(), cell.is_live()));
    let cells = cells.filter(|cell| runs_handshakes(request, results, cell)).map(|cell| &cell.tls);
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
