//! Timed handshakes with real servers.

mod candidate;
mod clients;
mod diagnosis;
mod request;
mod save;
mod survey;
mod target;

use clients::Clients;
use pqshake_model::{Error, Observer, Result};
use pqshake_results::{FolderWriter, Results};
use pqshake_runner::thread_pool;
use rayon::prelude::*;
pub use request::{ConnectOptions, Request, Workload};
use survey::Survey;
pub use target::{Family, Target, parse_host};

/// The server's chain as it sent it, and those of the request's groups that it took.
pub fn first_contact(
    request: &Request,
    target: &Target,
    observer: &dyn Observer,
) -> Result<(Vec<Vec<u8>>, Vec<String>)> {
    let clients = Clients::new(&request.connect);
    let survey = thread_pool(Some(1))?
        .install(|| Survey::first_contact(request, &clients, target, observer))?;
    let working = || survey.candidates.iter().filter(|each| each.record.works());
    let first = working().find_map(|each| each.record.handshake.as_ref());
    let first = first
        .ok_or_else(|| Error::Failed(survey.errors().into_iter().next().unwrap_or_default()))?;
    Ok((first.chain.clone(), working().map(|each| each.group.name.clone()).collect()))
}

/// Gives the saved results, and a message for each cell that failed.
pub fn run(
    request: &Request,
    targets: &[Target],
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<(Results, Vec<String>)> {
    let clients = Clients::new(&request.connect);
    let progress = observer.begin("Probing", targets.len() as u64 * survey::WORK);
    let survey = |target| {
        let mut survey = Survey::run(request, &clients, target, &*progress, observer)?;
        if !observer.is_cancelled() {
            diagnosis::diagnose(&mut survey)?;
        }
        Ok::<_, Error>(survey)
    };
    let targets_left = targets.par_iter().with_max_len(1).filter(|_| !observer.is_cancelled());
    let threads = thread_pool(Some(request.jobs.min(targets.len())))?;
    let surveys = threads.install(|| targets_left.map(survey).collect::<Result<Vec<_>>>())?;
    drop(progress);
    let errors = surveys.iter().flat_map(Survey::errors).collect();
    Ok((save::save(request, &surveys, folder, observer)?, errors))
}
