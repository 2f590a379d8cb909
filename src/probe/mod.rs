//! Timed handshakes with real servers.

mod candidate;
mod clients;
mod diagnosis;
mod save;
mod survey;
mod target;

use pqshake_algorithms::{Algorithm, Catalogue};
use pqshake_model::{Metric, Nanos};
use pqshake_results::{FolderWriter, Results};
use pqshake_sockets::Load;
use pqshake_tls::Trust;
use rayon::prelude::*;

use crate::error::Error;
use crate::runner::{Interrupt, Progress, thread_pool};
use clients::Clients;
use survey::Survey;
pub(crate) use target::{Family, Target};

pub(crate) struct Request<'a> {
    pub(crate) groups: Vec<&'a Algorithm>,
    /// A classical group that the user did not name, and whose failure is no error.
    pub(crate) control: Option<&'a Algorithm>,
    pub(crate) sigs: Vec<&'a Algorithm>,
    pub(crate) reach: Reach,
    pub(crate) effort: Effort,
    pub(crate) metric: Metric,
    pub(crate) confidence: f64,
    pub(crate) jobs: usize,
    pub(crate) catalogue: &'a Catalogue,
}

/// What all calls to a server share.
pub(crate) struct Reach {
    pub(crate) sni: Option<String>,
    pub(crate) alpn: Vec<String>,
    pub(crate) trust: Trust,
    pub(crate) family: Option<Family>,
    pub(crate) timeout: Nanos,
}

/// For each group.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Effort {
    Samples(u64),
    Load(Load, Nanos),
}

/// The server's chain as it sent it, and those of the request's groups that it took.
pub(crate) fn meet(
    request: &Request,
    target: &Target,
    interrupt: &Interrupt,
) -> Result<(Vec<Vec<u8>>, Vec<String>), Error> {
    let clients = Clients::new(&request.reach);
    let survey =
        thread_pool(Some(1))?.install(|| Survey::meet(request, &clients, target, interrupt))?;
    let working = || {
        survey
            .candidates
            .iter()
            .filter_map(|each| Some((each.group.name.clone(), each.record.handshake.as_ref()?)))
    };
    let (_, first) = working()
        .next()
        .ok_or_else(|| Error::Failed(survey.errors().into_iter().next().unwrap_or_default()))?;
    Ok((first.chain.clone(), working().map(|(group, _)| group).collect()))
}

/// Gives the saved results, and a message for each cell that failed.
pub(crate) fn run(
    request: &Request,
    targets: &[Target],
    folder: &FolderWriter,
    interrupt: &Interrupt,
) -> Result<(Results, Vec<String>), Error> {
    let clients = Clients::new(&request.reach);
    let progress = Progress::new("Probing", targets.len() as u64 * survey::WORK);
    let survey = |target| Survey::carry_out(request, &clients, target, &progress, interrupt);
    let surveys = thread_pool(Some(request.jobs.min(targets.len())))?.install(|| {
        targets
            .par_iter()
            .with_max_len(1)
            .filter(|_| !interrupt.is_requested())
            .map(survey)
            .collect::<Result<Vec<_>, _>>()
    })?;
    drop(progress);
    let errors = surveys.iter().flat_map(Survey::errors).collect();
    Ok((save::save(request, &surveys, folder, interrupt)?, errors))
}
