//! Times each algorithm's operations in interleaved rounds, on one thread, while nothing else runs.

use std::time::Instant;

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Keyword, Nanos, Operation, PeerKind, ROUNDS, Result, share};
use pqshake_results::{
    CellError, OperationResult, PlannedPrimitive, PrimitiveResult, Results, Timings,
};
use pqshake_tls::{Primitive, Primitives, rustls};

use crate::context::Context;
use crate::interleave::{Candidate, Turn, interleave, warm_cost};
use crate::warnings;

/// The time that one operation gets, unless the user asks for a number of samples.
const BUDGET: Nanos = Nanos::millis(100);
const MIN_SAMPLES: u64 = 3;
const MAX_SAMPLES: u64 = 2000;

/// Times and saves the plan's primitives that have no result yet.
pub(crate) fn time_primitives(context: Context, results: &mut Results) -> Result<()> {
    let Context { request, folder, observer, .. } = context;

    let pending = results.pending_primitives().cloned().collect_vec();
    let warm_up = |planned| Algorithm::warm_up(planned, &request.definitions.catalogue);
    let Some(outcomes) = interleave("Timing", &pending, warm_up, observer) else { return Ok(()) };
    for (planned, outcome) in pending.iter().zip(outcomes) {
        match outcome {
            Ok(candidate) => {
                let timings =
                    candidate.operations.into_iter().map(|each| each.timings).collect_vec();
                let summarise = |timings| {
                    let result = OperationResult::of(timings, results.manifest.plan.confidence);
                    let warnings = warnings::about_operation(&results.manifest, planned, &result);
                    OperationResult { warnings, ..result }
                };
                let result = PrimitiveResult {
                    operations: timings.iter().map(summarise).collect(),
                    host: Some(pqshake_results::this_host()),
                };
                folder.save_primitive(&results.manifest, planned, &timings, &result)?;
                results.primitives[planned.id] = Some(result);
            }
            Err(message) => {
                results.manifest.primitive_errors.push(CellError { cell: planned.id, message })
            }
        }
    }
    Ok(())
}

/// How long timing it will take, from a warm-up, and how many timings it will give.
pub(crate) fn forecast(planned: &PlannedPrimitive, catalogue: &Catalogue) -> (Nanos, u64) {
    let began = Instant::now();
    let operations = Vec::from_iter(
        Algorithm::warm_up(planned, catalogue).into_iter().flat_map(|each| each.operations),
    );
    let timing: Nanos = operations.iter().map(|each| each.cost * each.count).sum();
    (timing + began.elapsed().into(), operations.iter().map(|each| each.count).sum())
}

struct Algorithm {
    primitive: Box<dyn Primitives>,
    operations: Vec<Timed>,
    /// Each operation needs the one before it, so a slow one sets the number for all.
    turns: u32,
    turns_taken: u32,
}

struct Timed {
    operation: Operation,
    cost: Nanos,
    count: u64,
    timings: Timings,
}

impl Algorithm {
    fn warm_up(planned: &PlannedPrimitive, catalogue: &Catalogue) -> Result<Self, String> {
        let algorithm =
            Role::parse(&planned.role).and_then(|role| catalogue.find(role, &planned.algorithm));
        let algorithm = algorithm.map_err(|problem| problem.0)?;
        let primitive = match planned.stack {
            PeerKind::Rustls => rustls::primitives(algorithm),
            _ => Primitive::new(algorithm).map(|own| Box::new(own) as _),
        };
        let mut primitive = primitive.map_err(|error| error.to_string())?;
        let operations = primitive.operations().into_iter().map(|operation| {
            let cost = warm_cost(10, Nanos::millis(20), || time_once(&mut *primitive, operation))?;
            let count =
                planned.samples.unwrap_or((BUDGET.0 / cost.0).clamp(MIN_SAMPLES, MAX_SAMPLES));
            let timings = Timings { operation: operation.to_string(), samples: Vec::new() };
            Ok::<_, String>(Timed { operation, cost, count, timings })
        });
        let operations = operations.collect::<Result<Vec<_>, _>>()?;
        let turns = operations.iter().map(|each| each.count).fold(ROUNDS.into(), u64::min) as u32;
        Ok(Self { primitive, operations, turns, turns_taken: 0 })
    }
}

impl Candidate for Algorithm {
    fn work(&self) -> u64 {
        self.operations.iter().map(|each| each.cost.0 * each.count).sum()
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        if share(self.turns.into(), turn.round, ROUNDS) == 0 {
            return Ok(());
        }
        for timed in &mut self.operations {
            let count = share(timed.count, self.turns_taken, self.turns);
            for _ in turn.repeat(count) {
                let time = time_once(&mut *self.primitive, timed.operation)?;
                timed.timings.samples.push((turn.round, time.0 as f64 / 1e3));
            }
            turn.progress.advance(timed.cost.0 * count);
        }
        self.turns_taken += 1;
        Ok(())
    }
}

/// By the wall clock: reading the thread's CPU clock would cost a tenth of the quickest operations.
pub(crate) fn time_once(
    primitive: &mut dyn Primitives,
    operation: Operation,
) -> Result<Nanos, String> {
    primitive.prepare(operation).map_err(|error| error.to_string())?;
    let start = Instant::now();
    primitive.perform(operation).map_err(|error| error.to_string())?;
    Ok(start.elapsed().into())
}
