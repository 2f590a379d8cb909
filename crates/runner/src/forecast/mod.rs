//! What a plan will take, from a brief trial of some of its parts on this machine.

mod cells;
mod estimate;
mod recordings;

use std::collections::HashMap;

use cells::CellTrials;
pub use estimate::Forecast;
use estimate::{Cost, extrapolate};
use itertools::Itertools;
use pqshake_model::{Error, Observer, Result, Tools};
use pqshake_plan::Request;
use pqshake_results::Results;

use crate::engines::{ENGINES, Engines};
use crate::{slurm, speed};

/// A profile keeps its stacks.
const PROFILE_BYTES: f64 = 300e3;
const PRIMITIVE_BYTES: f64 = 7e3;
const TIMING_BYTES: f64 = 12.0;

/// Refuses whatever the run would refuse, by the same checks.
pub fn forecast(
    request: &Request,
    tools: &Tools,
    observer: &dyn Observer,
) -> Result<Vec<Forecast>> {
    let (mut results, replay) = crate::inspect(request, tools, observer)?;
    if !crate::command_flags(results.pending()).is_empty() {
        observer.note(
            "note: a dry run starts no command, so its estimates are those of pqshake's own peers",
        );
    }
    let threads = crate::thread_pool(request.jobs)?.current_num_threads();
    let no_endpoints = HashMap::new();
    let engines = Engines::new(&no_endpoints, None, tools);
    if let Some(cluster) = &request.cluster {
        slurm::check(cluster, &results)?;
    } else if !request.record_only {
        engines.note_programs(&mut results, observer)?;
    }

    // A trial has one thread, and its time is shared out among those that the run will have.
    let cores = threads.min(crate::cores()) as f64;
    let forecasts = crate::thread_pool(Some(1))?.install(|| {
        let mut endpoints = HashMap::new();
        let (forecast, recordings) =
            recordings::try_some(request, &results, replay, &mut endpoints, observer)?;
        let mut forecasts = vec![forecast];
        if request.record_only {
            return Ok(forecasts);
        }

        let (results, engines) = (&results, &engines);
        let trials = CellTrials { request, results, engines, tools, recordings, observer };
        for engine in ENGINES {
            forecasts.push(trials.try_some(engine, cores, &mut endpoints)?);
        }
        if results.manifest.portion().has_timings {
            forecasts.extend(timings(request, results)?);
        }
        Ok::<_, Error>(forecasts)
    })?;
    Ok(forecasts.into_iter().filter(|forecast| forecast.count > 0).collect())
}

fn timings(request: &Request, results: &Results) -> Result<[Forecast; 2], Error> {
    let primitives = results.pending_primitives().collect_vec();
    let profiles = results.pending_profiles().collect_vec();
    Ok([
        extrapolate("primitives", &primitives, |planned| {
            let (time, timings) = speed::forecast(planned, &request.definitions.catalogue);
            let bytes = PRIMITIVE_BYTES + timings as f64 * TIMING_BYTES;
            Ok(Some(Ok(Cost { seconds: time.as_secs(), bytes })))
        })?,
        extrapolate("profiles", &profiles, |planned| {
            Ok(Some(Ok(Cost { seconds: planned.duration.as_secs(), bytes: PROFILE_BYTES })))
        })?,
    ])
}
