//! Records handshakes of each setup, interleaved.

use std::time::Instant;

use pqshake_command::{LoopbackRecorder, Programs};
use pqshake_model::{Nanos, Observer, ROUNDS, Recording, Setup, Tools, share};
use pqshake_plan::RecordingBudget;
use pqshake_tls::{
    Endpoints, Peers, RecordedHandshake, Recorder, record_handshake, thread_cpu_time,
};

use crate::interleave::{Candidate, Turn, interleave, warm_cost};

/// Each setup's recording, in order, or why it has none; `None` if cancelled.
pub(crate) fn record(
    setups: &[(&Setup, &Endpoints)],
    budget: RecordingBudget,
    tools: &Tools,
    observer: &dyn Observer,
) -> Option<Vec<Result<Recording, String>>> {
    let programs = Programs::new(tools);
    let warm_up = |(setup, endpoints)| Pair::warm_up(setup, endpoints, &programs, budget);
    let pairs = interleave("Recording handshakes", setups.iter().copied(), warm_up, observer)?;
    Some(pairs.into_iter().map(|pair| Ok(pair?.recorder.finish())).collect())
}

struct Pair<'a> {
    source: Source<'a>,
    recorder: Recorder,
    /// The time that recording one handshake takes.
    cost: Nanos,
    count: u32,
}

enum Source<'a> {
    Memory(Peers<'a>),
    Loopback(Box<LoopbackRecorder<'a>>),
}

impl<'a> Pair<'a> {
    fn warm_up(
        setup: &Setup,
        endpoints: &'a Endpoints,
        programs: &Programs,
        budget: RecordingBudget,
    ) -> Result<Self, String> {
        let peers = Peers::new(endpoints, &setup.peers).map_err(|error| error.to_string())?;
        let (source, compressed) = match setup.processes().next() {
            None => (Source::Memory(peers), endpoints.compressed()),
            Some(_) => {
                let recorder =
                    LoopbackRecorder::start(setup, peers, programs).map_err(|error| error.0)?;
                (Source::Loopback(recorder.into()), None)
            }
        };
        let cost = warm_cost(5, Nanos::millis(100), || source.time_one())?;
        Ok(Self {
            source,
            recorder: Recorder::new(setup.clone(), compressed),
            cost,
            count: budget.count(cost),
        })
    }
}

impl Source<'_> {
    fn record(&self) -> Result<RecordedHandshake, String> {
        match self {
            Source::Memory(peers) => record_handshake(peers).map_err(|error| error.to_string()),
            Source::Loopback(recorder) => recorder.record().map_err(|error| error.0),
        }
    }

    /// In memory it is CPU time, so that the count does not depend on what else the machine does.
    fn time_one(&self) -> Result<Nanos, String> {
        let (cpu, wall) = (thread_cpu_time(), Instant::now());
        self.record()?;
        Ok(match self {
            Source::Memory(_) => thread_cpu_time() - cpu,
            Source::Loopback(_) => wall.elapsed().into(),
        })
    }
}

impl Candidate for Pair<'_> {
    fn work(&self) -> u64 {
        self.cost.0 * u64::from(self.count)
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        for _ in turn.repeat(share(self.count.into(), turn.round, ROUNDS)) {
            self.recorder.add(turn.round, self.source.record()?);
            turn.progress.advance(self.cost.0);
        }
        Ok(())
    }
}
