//! A verdict for each of some real servers, and timed handshakes with them.

mod candidate;
mod chain_findings;
mod dialer;
mod examination;
mod findings;
mod hello;
mod host;
mod list;
mod nmap;
mod prober;
mod request;
mod save;
mod stalls;
mod survey;
mod target;
mod throttle;
mod unreachable;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use host::Host;
pub use list::read_hosts;
use pqshake_model::{Error, Observer, Progress, Result, TransportKind};
use pqshake_results::{FolderWriter, HostProfile, Plan, Results};
use pqshake_runner::{new_manifest, on_threads, thread_pool};
use prober::Prober;
pub use request::{ConnectOptions, Request, Workload};
use survey::Survey;
pub use target::{Family, HostList, Target, parse_host};

/// The steps of progress that examining one host counts for.
const USUAL_HELLOS: u64 = 16;

/// Checks what can be checked with no traffic.
pub fn check(request: &Request, observer: &dyn Observer) -> Result<()> {
    check_transports(request, &[])?;
    thread_pool(Some(1))?.install(|| Prober::new(request, 1, observer).check_credential())
}

/// Refuses QUIC together with what exists only over TCP.
pub fn check_transports(request: &Request, targets: &[Target]) -> Result<()> {
    if !request.transports.contains(&TransportKind::Quic) {
        return Ok(());
    }
    if request.connect.proxy.is_some() {
        let problem = "an HTTP proxy's tunnel carries only TCP; drop it, or use --transport tcp";
        return Err(Error::at("--proxy", problem));
    }
    match targets.iter().find_map(|target| Some((target, target.starttls?))) {
        Some((target, protocol)) => Err(Error::at(
            "--transport",
            format!(
                "{target} is to speak {protocol} before TLS, and QUIC has no STARTTLS; probe it with --transport tcp"
            ),
        )),
        None => Ok(()),
    }
}

/// Examines one host, without timing it. It is an error if it is unreachable or unverified.
pub fn profile(request: &Request, target: &Target, observer: &dyn Observer) -> Result<HostProfile> {
    check_transports(request, std::slice::from_ref(target))?;
    let prober = Prober::new(request, 1, observer);
    let target = target.over(request.transports.first().copied().unwrap_or_default());
    thread_pool(Some(1))?.install(|| Host::examine(&prober, &target, &|| ())?.profile())
}

/// Gives the saved results, and a message for each cell that failed.
pub fn run(
    request: &Request,
    targets: &[Target],
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<(Results, Vec<String>)> {
    check_transports(request, targets)?;
    let begun = new_manifest(Plan::default(), 0);
    let prober = Prober::new(request, targets.len(), observer);
    let steps = (targets.len() * request.transports.len()) as u64 * (USUAL_HELLOS + survey::WORK);
    let progress = observer.begin("Probing", steps);
    // A host's transports take turns, so that neither disturbs the other's times.
    let over_each =
        |target: &Target| Vec::from_iter(request.transports.iter().map(|it| target.over(*it)));
    let hosts = Vec::from_iter(targets.iter().map(over_each));
    // All hosts are examined before any is timed, so that silent ones are waited for meanwhile.
    let (unexamined, untimed) = (Mutex::new(hosts.iter().enumerate()), Mutex::new(Vec::new()));
    let work = |_| {
        while let Some((index, targets)) = with_lock(&unexamined, Iterator::next) {
            let surveys = targets.iter().map(|target| examine(&prober, target, &*progress));
            let surveys: Vec<Survey> = match surveys.collect() {
                Err(Error::Interrupted(_)) => break,
                outcome => outcome?,
            };
            with_lock(&untimed, |untimed| untimed.push((index, surveys)));
        }
        let mut done = Vec::new();
        while let Some((index, surveys)) = with_lock(&untimed, Vec::pop) {
            for mut survey in surveys {
                survey.time(&*progress)?;
                done.push((index, survey));
            }
        }
        Ok(done)
    };
    let done = on_threads(request.jobs.min(targets.len()), work)?;
    let mut surveys = Vec::from_iter(done.into_iter().flatten());
    drop(progress);
    surveys.sort_by_key(|(index, _)| *index);
    let surveys = Vec::from_iter(surveys.into_iter().map(|(_, survey)| survey));
    let errors = surveys.iter().flat_map(Survey::errors).collect();
    Ok((save::save(request, &surveys, begun, folder, observer)?, errors))
}

fn examine<'a>(
    prober: &'a Prober,
    target: &'a Target,
    progress: &dyn Progress,
) -> Result<Survey<'a>> {
    let hellos = AtomicU64::new(0);
    let on_hello = || {
        let earlier = hellos.fetch_add(1, Ordering::Relaxed);
        progress.advance((earlier < USUAL_HELLOS).into());
    };
    let survey = Survey::warm_up(Host::examine(prober, target, &on_hello)?)?;
    progress.advance(USUAL_HELLOS.saturating_sub(hellos.into_inner()));
    Ok(survey)
}

/// Holds the lock for only this step, where `while let` would hold it for its whole body.
fn with_lock<T, R>(queue: &Mutex<T>, step: impl FnOnce(&mut T) -> R) -> R {
    step(&mut throttle::lock(queue))
}
