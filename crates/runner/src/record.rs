//! Records handshakes of each setup, interleaved.

use std::time::Instant;

use pqshake_algorithms::skipped_time;
use pqshake_command::{LoopbackRecorder, Programs};
use pqshake_model::{Nanos, Observer, ROUNDS, Recording, Setup, Sides, Tools, share};
use pqshake_plan::{Definitions, RecordingBudget};
use pqshake_tls::{
    Endpoints, Peers, RecordedHandshake, Recorder, record_handshake, thread_cpu_time,
};

use crate::interleave::{Candidate, Turn, interleave, warm_cost};
use crate::operations::OperationTimer;

/// Each setup's recording, in order, or why it has none; `None` if cancelled.
pub(crate) fn record(
    setups: &[(&Setup, &Endpoints)],
    definitions: &Definitions,
    budget: RecordingBudget,
    tools: &Tools,
    observer: &dyn Observer,
) -> Option<Vec<Result<Recording, String>>> {
    let programs = Programs::new(tools);
    let warm_up =
        |(setup, endpoints)| Pair::warm_up(setup, endpoints, definitions, &programs, budget);
    let pairs = interleave("Recording handshakes", setups.iter().copied(), warm_up, observer)?;
    Some(pairs.into_iter().map(|pair| pair?.finish()).collect())
}

struct Pair<'a> {
    source: Source<'a>,
    recorder: Recorder,
    timer: Option<OperationTimer<'a>>,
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
        definitions: &'a Definitions,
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
        let has_timer = definitions.has_operation_times() && setup.peers == Sides::default();
        Ok(Self {
            source,
            timer: has_timer
                .then(|| OperationTimer::new(endpoints, &definitions.catalogue))
                .transpose()?,
            recorder: Recorder::new(setup.clone(), compressed),
            cost,
            count: budget.count(cost),
        })
    }

    fn finish(self) -> Result<Recording, String> {
        let recording = self.recorder.finish();
        let operations = self.timer.map(|timer| timer.finish(&recording)).transpose()?;
        Ok(Recording { operations, ..recording })
    }
}

impl Source<'_> {
    fn record(&self) -> Result<RecordedHandshake, String> {
        match self {
            Source::Memory(peers) => record_handshake(peers).map_err(|error| {
                error.to_string() + &blame_library(peers.endpoints).unwrap_or_default()
            }),
            Source::Loopback(recorder) => recorder.record().map_err(|error| error.0),
        }
    }

    /// In memory it is CPU time, so that the count does not depend on what else the machine does.
    fn time_one(&self) -> Result<Nanos, String> {
        let (cpu, skipped, wall) = (thread_cpu_time(), skipped_time(), Instant::now());
        self.record()?;
        Ok(match self {
            Source::Memory(_) => thread_cpu_time() - cpu - (skipped_time() - skipped),
            Source::Loopback(_) => wall.elapsed().into(),
        })
    }
}

/// A library has passed a few round trips, and may still fail one in many.
fn blame_library(endpoints: &Endpoints) -> Option<String> {
    let own =
        endpoints.server_algorithms().iter().find(|it| it.own.is_some() && !it.is_declared())?;
    Some(format!("; look for a rare failure in {}, such as two secrets that differ", own.library()))
}

impl Candidate for Pair<'_> {
    fn work(&self) -> u64 {
        self.cost.0 * u64::from(self.count)
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        let count = share(self.count.into(), turn.round, ROUNDS);
        for _ in turn.repeat(count) {
            self.recorder.add(turn.round, self.source.record()?);
            turn.progress.advance(self.cost.0);
        }
        let count = turn.repeat(count).count();
        self.timer.as_mut().map_or(Ok(()), |timer| timer.take_turn(turn.round, count))
    }
}
