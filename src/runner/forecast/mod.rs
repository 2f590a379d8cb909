//! What a plan will take, from a brief trial of some of its parts on this machine.

mod cells;
mod recordings;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use pqshake_model::EngineKind;
use pqshake_results::Results;

use super::engines::Engines;
use super::{Interrupt, slurm, speed};
use crate::error::Error;
use crate::plan::Request;

/// Each kind of work is tried for about this long.
const TRIAL: Duration = Duration::from_secs(4);
/// A profile keeps its stacks.
const PROFILE_BYTES: f64 = 300e3;
const PRIMITIVE_BYTES: f64 = 7e3;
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
    /// Why those that failed their trial cannot run.
    pub(crate) errors: Vec<String>,
}

/// Of one item, or why it cannot run; `None` if it could not be tried.
type Trial = Option<Result<Cost, String>>;

struct Cost {
    seconds: f64,
    bytes: f64,
}

/// Refuses whatever the run would refuse, by the same checks.
pub(crate) fn forecast(request: &Request, interrupt: &Interrupt) -> Result<Vec<Forecast>, Error> {
    let (mut results, replay) = super::inspect(request)?;
    let threads = super::thread_pool(request.jobs)?.current_num_threads();
    let no_endpoints = HashMap::new();
    let engines = Engines::new(&no_endpoints, None);
    if let Some(cluster) = &request.cluster {
        slurm::check(cluster, &results)?;
    } else if !request.record_only {
        engines.note_versions(&mut results)?;
    }

    // A trial has one thread, and its time is shared out among those that the run will have.
    let cores = threads.min(super::cores()) as f64;
    let forecasts = super::thread_pool(Some(1))?.install(|| {
        let mut endpoints = HashMap::new();
        let (forecast, recordings) =
            recordings::try_some(request, &results, replay, &mut endpoints, interrupt)?;
        let mut forecasts = vec![forecast];
        if request.record_only {
            return Ok(forecasts);
        }
        let is_here = request.cluster.is_none();
        let bench = cells::Bench {
            results: &results,
            stock: &request.stock,
            engines: &engines,
            recordings,
            is_here,
            interrupt,
        };
        for (engine, work) in [
            (EngineKind::Sim, "cells on sim"),
            (EngineKind::Ns3, "cells on ns3"),
            (EngineKind::Kernel, "cells on kernel"),
        ] {
            let mut forecast = bench.try_some(work, engine, &mut endpoints)?;
            forecast.seconds /= if engine.is_live() { 1.0 } else { cores };
            forecasts.push(forecast);
        }
        if results.manifest.portion().has_timings {
            forecasts.extend(timings(request, &results)?);
        }
        Ok::<_, Error>(forecasts)
    })?;
    Ok(forecasts.into_iter().filter(|forecast| forecast.count > 0).collect())
}

fn timings(request: &Request, results: &Results) -> Result<[Forecast; 2], Error> {
    let plan = &request.plan;
    let primitives: Vec<_> =
        plan.primitives.iter().filter(|planned| results.primitives[planned.id].is_none()).collect();
    let profiles: Vec<_> =
        plan.profiles.iter().filter(|planned| results.profiles[planned.id].is_none()).collect();
    Ok([
        extrapolate("primitives", &primitives, |planned| {
            let (time, timings) = speed::forecast(planned, &request.stock.catalogue);
            let bytes = PRIMITIVE_BYTES + timings as f64 * TIMING_BYTES;
            Ok(Some(Ok(Cost { seconds: time.as_secs(), bytes })))
        })?,
        extrapolate("profiles", &profiles, |planned| {
            Ok(Some(Ok(Cost { seconds: planned.duration.as_secs(), bytes: PROFILE_BYTES })))
        })?,
    ])
}

/// Tries items from all over the list, for as long as time allows.
fn extrapolate<T>(
    work: &'static str,
    items: &[T],
    mut try_one: impl FnMut(&T) -> Result<Trial, Error>,
) -> Result<Forecast, Error> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|place| (*place as u32).wrapping_mul(0x9e37_79b9));
    let (mut costs, mut errors, mut began) = (Vec::new(), Vec::new(), None);
    for place in order {
        match try_one(&items[place])? {
            Some(Ok(cost)) => costs.push(cost),
            Some(Err(error)) if errors.contains(&error) => {}
            Some(Err(error)) => errors.push(error),
            None => continue,
        }
        if began.get_or_insert_with(Instant::now).elapsed() > TRIAL {
            break;
        }
    }
    let scale = items.len() as f64 / costs.len().max(1) as f64;
    let total = |part: fn(&Cost) -> f64| scale * costs.iter().map(part).fold(0.0, |sum, x| sum + x);
    Ok(Forecast {
        work,
        count: items.len(),
        tried: costs.len(),
        samples: None,
        seconds: total(|cost| cost.seconds),
        bytes: total(|cost| cost.bytes),
        errors,
    })
}

fn interrupted() -> Error {
    Error::Interrupted("nothing was run".into())
}
