//! Records the setups in interleaved rounds, on one thread, while nothing else runs.

use pqshake_model::{Nanos, Observer, Recording, TlsSetup};
use pqshake_plan::RecordingBudget;
use pqshake_results::ROUNDS;
use pqshake_tls::{Endpoints, Recorder, TlsError, record_handshake, thread_cpu_time};

use crate::rounds::{share, turns};

/// Each setup's recording, in order, or why it has none; `None` if interrupted.
pub(crate) fn record(
    setups: &[(&TlsSetup, &Endpoints)],
    recording_budget: RecordingBudget,
    observer: &dyn Observer,
) -> Option<Vec<Result<Recording, String>>> {
    let progress = observer.begin("Warming up", setups.len() as u64);
    let mut candidates = Vec::new();
    for (setup, endpoints) in setups {
        if observer.is_cancelled() {
            return None;
        }
        candidates.push(Candidate::warm_up(setup, endpoints, recording_budget));
        progress.advance(1);
    }
    drop(progress);

    let work = candidates.iter().flatten().map(|each| each.cost.0 * u64::from(each.count)).sum();
    let progress = observer.begin("Recording handshakes", work);
    for (round, place) in turns(candidates.len()) {
        let Ok(candidate) = &mut candidates[place] else { continue };
        for _ in 0..share(candidate.count.into(), round, ROUNDS) {
            if observer.is_cancelled() {
                return None;
            }
            match record_handshake(candidate.endpoints) {
                Ok(take) => candidate.recorder.add(round, take),
                Err(error) => {
                    candidates[place] = Err(error);
                    break;
                }
            }
            progress.advance(candidate.cost.0);
        }
    }
    let finish = |candidate: Result<Candidate, TlsError>| {
        candidate.map(|candidate| candidate.recorder.finish()).map_err(|error| error.to_string())
    };
    Some(candidates.into_iter().map(finish).collect())
}

struct Candidate<'a> {
    endpoints: &'a Endpoints,
    recorder: Recorder,
    /// Of one handshake.
    cost: Nanos,
    count: u32,
}

impl<'a> Candidate<'a> {
    /// The first handshakes fill OpenSSL's caches and the processor's, and are thrown away.
    fn warm_up(
        setup: &TlsSetup,
        endpoints: &'a Endpoints,
        recording_budget: RecordingBudget,
    ) -> Result<Self, TlsError> {
        const MAX_HANDSHAKES: usize = 5;
        const LONG_ENOUGH: Nanos = Nanos::millis(100);
        let began = thread_cpu_time();
        let mut cost = Nanos::NEVER;
        for _ in 0..MAX_HANDSHAKES {
            let before = thread_cpu_time();
            record_handshake(endpoints)?;
            cost = cost.min(thread_cpu_time() - before).max(Nanos(1));
            if thread_cpu_time() - began >= LONG_ENOUGH {
                break;
            }
        }
        let count = recording_budget.count(cost);
        Ok(Self { endpoints, recorder: Recorder::new(setup.clone()), cost, count })
    }
}
