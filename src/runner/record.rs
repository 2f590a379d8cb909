//! Records the setups in interleaved rounds, on one thread, while nothing else runs.

use pqshake_model::{Nanos, Recording, TlsSetup};
use pqshake_tls::{Endpoints, Recorder, TlsError, record_handshake, thread_cpu_time};

use super::rounds::{ROUNDS, share, turns};
use super::{Interrupt, Progress};

const USUAL_RECORDINGS: u32 = 200;
/// Even the slowest signer gets this many, or nothing could be said of its variation.
const MIN_RECORDINGS: u32 = 3;

/// How many handshakes of each setup to record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    Exactly(u32),
    /// As many as fit this much CPU time.
    Within(Nanos),
}

impl Takes {
    pub(crate) const USUAL: Takes = Takes::Within(Nanos::secs(2));

    /// `cost` is that of one handshake.
    pub(super) fn count(self, cost: Nanos) -> u32 {
        match self {
            Takes::Exactly(count) => count,
            Takes::Within(budget) => {
                let count = (budget.0 / cost.0)
                    .clamp(MIN_RECORDINGS.into(), USUAL_RECORDINGS.into())
                    as u32;
                if count > ROUNDS { count - count % ROUNDS } else { count }
            }
        }
    }
}

/// As its flag is written.
impl std::fmt::Display for Takes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Takes::Exactly(count) => write!(f, "--recordings {count}"),
            Takes::Within(time) => write!(f, "--recording-time {time}"),
        }
    }
}

/// Each setup's recording, in order, or why it has none; `None` if interrupted.
pub(super) fn record(
    setups: &[(&TlsSetup, &Endpoints)],
    takes: Takes,
    interrupt: &Interrupt,
) -> Option<Vec<Result<Recording, String>>> {
    let progress = Progress::new("Warming up", setups.len() as u64);
    let mut candidates = Vec::new();
    for (setup, endpoints) in setups {
        if interrupt.is_requested() {
            return None;
        }
        candidates.push(Candidate::warm_up(setup, endpoints, takes));
        progress.advance(1);
    }
    drop(progress);

    let work = candidates.iter().flatten().map(|each| each.cost.0 * u64::from(each.count)).sum();
    let progress = Progress::new("Recording handshakes", work);
    for (round, place) in turns(candidates.len()) {
        let Ok(candidate) = &mut candidates[place] else { continue };
        for _ in 0..share(candidate.count.into(), round, ROUNDS) {
            if interrupt.is_requested() {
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
    fn warm_up(setup: &TlsSetup, endpoints: &'a Endpoints, takes: Takes) -> Result<Self, TlsError> {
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
        let count = takes.count(cost);
        Ok(Self { endpoints, recorder: Recorder::new(setup.clone()), cost, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_signers_get_fewer_recordings_but_never_too_few() {
        let counts = [1, 30, 300, 9000].map(|ms| Takes::USUAL.count(Nanos::millis(ms)));
        assert_eq!(counts, [200, 60, 6, 3]);
    }
}
