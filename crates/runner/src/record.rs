//! Records handshakes of each setup, interleaved.

use pqshake_model::{Nanos, Observer, ROUNDS, Recording, TlsSetup, share};
use pqshake_plan::RecordingBudget;
use pqshake_tls::{Endpoints, Recorder, record_handshake, thread_cpu_time};

use crate::interleave::{Candidate, Turn, interleave, warm_cost};

/// Each setup's recording, in order, or why it has none; `None` if cancelled.
pub(crate) fn record(
    setups: &[(&TlsSetup, &Endpoints)],
    budget: RecordingBudget,
    observer: &dyn Observer,
) -> Option<Vec<Result<Recording, String>>> {
    let warm_up = |(setup, endpoints)| Pair::warm_up(setup, endpoints, budget);
    let pairs = interleave("Recording handshakes", setups.iter().copied(), warm_up, observer)?;
    Some(pairs.into_iter().map(|pair| Ok(pair?.recorder.finish())).collect())
}

struct Pair<'a> {
    endpoints: &'a Endpoints,
    recorder: Recorder,
    /// The CPU time of one handshake.
    cost: Nanos,
    count: u32,
}

impl<'a> Pair<'a> {
    fn warm_up(
        setup: &TlsSetup,
        endpoints: &'a Endpoints,
        budget: RecordingBudget,
    ) -> Result<Self, String> {
        let cost = warm_cost(5, Nanos::millis(100), || {
            let before = thread_cpu_time();
            record_handshake(endpoints).map_err(|error| error.to_string())?;
            Ok(thread_cpu_time() - before)
        })?;
        Ok(Self {
            endpoints,
            recorder: Recorder::new(setup.clone(), endpoints.compressed()),
            cost,
            count: budget.count(cost),
        })
    }
}

impl Candidate for Pair<'_> {
    fn work(&self) -> u64 {
        self.cost.0 * u64::from(self.count)
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        for _ in turn.repeat(share(self.count.into(), turn.round, ROUNDS)) {
            let handshake = record_handshake(self.endpoints).map_err(|error| error.to_string())?;
            self.recorder.add(turn.round, handshake);
            turn.progress.advance(self.cost.0);
        }
        Ok(())
    }
}
