//! What a plan will take, from a brief trial of some of its parts on this machine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pqshake_model::{Cell, EngineKind, Job, Nanos, Recording, Side, TlsSetup};
use pqshake_results::{FolderWriter, Manifest, PlannedCell, Results};

use super::engines::Engines;
use super::{Interrupt, Progress, Run, Stop, Takes, simulate, speed};
use crate::error::Error;
use crate::plan::Request;

/// Each kind of work is tried for about this long.
const TRIAL: Duration = Duration::from_secs(4);
const TRIAL_RECORDINGS: u32 = 2;
/// A profile keeps its stacks.
const PROFILE_BYTES: f64 = 300e3;
const TIMING_BYTES: f64 = 12.0;

/// One kind of work.
#[derive(Debug)]
pub(crate) struct Forecast {
    pub(crate) work: &'static str,
    pub(crate) count: usize,
    /// How many of them were tried.
    pub(crate) tried: usize,
    pub(crate) samples: Option<u64>,
    pub(crate) seconds: f64,
    pub(crate) bytes: f64,
}

pub(crate) fn forecast(request: &Request, interrupt: &Interrupt) -> Result<Vec<Forecast>, Error> {
    super::engines::check(request)?;
    let fresh = || {
        Results::begun(
            PathBuf::new(),
            Manifest {
                shard: request.shard,
                ..super::new_manifest(request.plan.clone(), request.seed)
            },
        )
    };
    let earlier = request
        .out
        .as_ref()
        .filter(|_| request.resume)
        .and_then(|out| Results::open(&out.path).ok());
    let results =
        earlier.filter(|earlier| earlier.manifest.plan == request.plan).unwrap_or_else(fresh);
    let (plan, cells) = (&request.plan, results.pending());

    let primitives: Vec<_> =
        plan.primitives.iter().filter(|planned| results.primitives[planned.id].is_none()).collect();
    let profiles: Vec<_> =
        plan.profiles.iter().filter(|planned| results.profiles[planned.id].is_none()).collect();
    let scratch = tempfile::tempdir()?;
    let folder = FolderWriter::create(scratch.path())?;
    let threads = super::thread_pool(request.jobs)?;
    // A trial has one thread, and its time is shared out among those that the run will have.
    let cores = threads.current_num_threads().min(super::cores()) as f64;
    let forecasts = super::thread_pool(Some(1))?.install(|| {
        let mut recordings = HashMap::new();
        let mut forecasts = vec![record_some(request, &cells, &mut recordings, interrupt)?];
        if request.record_only {
            return Ok(forecasts);
        }
        let run = Run {
            manifest: &results.manifest,
            folder: &folder,
            interrupt,
            progress: Progress::hidden(),
        };
        for (engine, work) in [
            (EngineKind::Sim, "cells on sim"),
            (EngineKind::Ns3, "cells on ns3"),
            (EngineKind::Kernel, "cells on kernel"),
        ] {
            let own: Vec<&PlannedCell> =
                cells.iter().copied().filter(|planned| planned.cell.engine == engine).collect();
            let mut forecast = run_some(&run, work, &own, &recordings)?;
            forecast.seconds /= if engine.is_live() { 1.0 } else { cores };
            forecasts.push(forecast);
        }
        if results.manifest.portion().has_timings {
            forecasts.push(extrapolate("primitives", &primitives, |planned| {
                let (time, timings) = speed::forecast(planned, &request.stock.catalogue);
                Ok(Some((time.as_secs(), timings as f64 * TIMING_BYTES)))
            })?);
            forecasts.push(extrapolate("profiles", &profiles, |planned| {
                Ok(Some((planned.duration.as_secs(), PROFILE_BYTES)))
            })?);
        }
        Ok::<_, Error>(forecasts)
    })?;
    Ok(forecasts.into_iter().filter(|forecast| forecast.count > 0).collect())
}

fn record_some(
    request: &Request,
    cells: &[&PlannedCell],
    recordings: &mut HashMap<TlsSetup, Recording>,
    interrupt: &Interrupt,
) -> Result<Forecast, Error> {
    extrapolate("pairs to record", &super::distinct_setups(cells.iter().copied()), |setup| {
        let began = Instant::now();
        let material = super::record_fresh(
            &[setup],
            &request.stock,
            Takes::Exactly(TRIAL_RECORDINGS),
            interrupt,
        )
        .ok_or_else(interrupted)?;
        let Some((setup, Ok(recording))) = material.recordings.into_iter().next() else {
            return Ok(None);
        };
        let cost = Side::BOTH
            .map(|side| recording.typical().compute(side))
            .into_iter()
            .sum::<Nanos>()
            .max(Nanos(1));
        let more = request.takes.count(cost) - TRIAL_RECORDINGS;
        let seconds = began.elapsed().as_secs_f64() + cost.as_secs() * f64::from(more);
        let bytes = json_bytes(&recording) + json_bytes(recording.typical()) * f64::from(more);
        recordings.insert(setup, recording);
        Ok(Some((if request.replay.is_some() { 0.0 } else { seconds }, bytes)))
    })
}

/// Tries cells whose pair was recorded. If there are none, they borrow another pair's transcripts.
fn run_some(
    run: &Run,
    work: &'static str,
    cells: &[&PlannedCell],
    recordings: &HashMap<TlsSetup, Recording>,
) -> Result<Forecast, Error> {
    let no_endpoints = HashMap::new();
    let engines = Engines::new(&no_endpoints, None);
    let has_own = cells.iter().any(|planned| recordings.contains_key(&planned.cell.tls));
    let mut live_samples = Vec::new();
    let mut forecast = extrapolate(work, cells, |planned| {
        let stand_in =
            || recordings.values().min_by_key(|each| each.setup.to_string()).filter(|_| !has_own);
        let Some(recording) = recordings.get(&planned.cell.tls).or_else(stand_in) else {
            return Ok(None);
        };
        let (engine, most) = match planned.cell.engine {
            EngineKind::Ns3 => (EngineKind::Ns3, 64),
            _ => (EngineKind::Sim, 4096),
        };
        if engine == EngineKind::Ns3 {
            engines.ns3.settings()?;
        }
        let cell = Cell { engine, tls: recording.setup.clone(), ..planned.cell.clone() };
        let trial = PlannedCell { samples: planned.samples.min(most), cell, ..(*planned).clone() };
        let (began, before) = (Instant::now(), bytes_in(run.folder.folder()));
        let result = match simulate::simulate_cell(run, engines.get(engine), &trial, recording) {
            Ok(result) => result,
            Err(Stop::Interrupted) => return Err(interrupted()),
            Err(Stop::CannotSave(error)) => return Err(error.into()),
            Err(Stop::CannotRun(_)) => return Ok(None),
        };
        let (mut samples, mut seconds) =
            (planned.samples as f64, began.elapsed().as_secs_f64() / trial.samples as f64);
        if planned.cell.engine.is_live() {
            let mean = result
                .summary
                .statistics(pqshake_model::Metric::ServerDone)
                .mean
                .value
                .map_or(planned.cell.timeout.as_secs(), |ms| ms / 1e3);
            let queueing =
                mean / run.manifest.plan.concurrency.map_or(f64::INFINITY, |most| most as f64);
            // On an idle machine the next handshake need not wait for its turn.
            seconds = pqshake_kernel::spacing(&Job::new(&planned.cell, recording, 0, 0..1))
                .as_secs()
                .min(mean + 1e-3)
                .max(queueing);
            samples = planned
                .duration
                .map_or(samples, |duration| samples.min(duration.as_secs() / seconds));
            live_samples.extend(planned.duration.map(|_| samples));
        }
        let bytes = (bytes_in(run.folder.folder()) - before) as f64 / trial.samples as f64;
        Ok(Some((seconds * samples, bytes * samples)))
    })?;
    forecast.samples =
        live_samples.is_empty().then(|| cells.iter().map(|planned| planned.samples).sum());
    Ok(forecast)
}

/// Tries items from all over the list, for as long as time allows. `try_one` gives seconds and bytes.
fn extrapolate<T>(
    work: &'static str,
    items: &[T],
    mut try_one: impl FnMut(&T) -> Result<Option<(f64, f64)>, Error>,
) -> Result<Forecast, Error> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|place| (*place as u32).wrapping_mul(0x9e37_79b9));
    let (mut tried, mut seconds, mut bytes, mut began) = (0, 0.0, 0.0, None);
    for place in order {
        if let Some(cost) = try_one(&items[place])? {
            (tried, seconds, bytes) = (tried + 1, seconds + cost.0, bytes + cost.1);
            if began.get_or_insert_with(Instant::now).elapsed() > TRIAL {
                break;
            }
        }
    }
    let scale = items.len() as f64 / tried.max(1) as f64;
    Ok(Forecast {
        work,
        count: items.len(),
        tried,
        samples: None,
        seconds: seconds * scale,
        bytes: bytes * scale,
    })
}

fn json_bytes(value: &impl serde::Serialize) -> f64 {
    serde_json::to_vec(value).map_or(0.0, |json| json.len() as f64)
}

fn bytes_in(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

fn interrupted() -> Error {
    Error::Interrupted("nothing was run".into())
}
