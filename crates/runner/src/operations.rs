//! Times a handshake's public-key operations on their own, so that a device's times can replace them.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Catalogue, skipped_time, skipping_declared_time};
use pqshake_model::{ByOperation, Call, Nanos, Operation, Operations, Recording};
use pqshake_tls::{Calls, Endpoints, Primitive, Primitives};

use crate::speed::time_once;

pub(crate) struct OperationTimer<'a> {
    calls: Calls<'a>,
    catalogue: &'a Catalogue,
    /// Each algorithm, and each half of a hybrid, with the operations to time.
    primitives: Vec<(&'a Algorithm, Primitive, Vec<Operation>)>,
    times: BTreeMap<(&'a str, Operation, u32), Vec<Nanos>>,
}

impl<'a> OperationTimer<'a> {
    pub(crate) fn new(endpoints: &'a Endpoints, catalogue: &'a Catalogue) -> Result<Self, String> {
        let (calls, mut primitives) = (Calls::of(endpoints), Vec::new());
        let wholes = calls.iter().map(|(_, algorithm, _)| algorithm);
        let all = wholes.flat_map(|it| catalogue.parts_of(it).into_iter().flatten().chain([it]));
        for algorithm in all.unique_by(|it| (it.role, &it.name)) {
            let mut primitive = Primitive::new(algorithm).map_err(|error| error.to_string())?;
            let mut operations = primitive.operations();
            // This warms it up, and makes the one signing key that it needs.
            for operation in &operations {
                time(&mut primitive, *operation)?;
            }
            if operations.contains(&Operation::Sign) {
                operations.retain(|operation| *operation != Operation::Keygen);
            }
            primitives.push((algorithm, primitive, operations));
        }
        Ok(Self { calls, catalogue, primitives, times: BTreeMap::new() })
    }

    /// Times each operation as often as the round has handshakes.
    pub(crate) fn take_turn(&mut self, round: u32, count: usize) -> Result<(), String> {
        for (algorithm, primitive, operations) in &mut self.primitives {
            // One after another of the same, as `speed` times them on the device.
            for operation in operations.iter().filter(|_| count > 0) {
                let times = (0..count).map(|_| time(primitive, *operation)).try_collect()?;
                self.times.insert((&algorithm.name, *operation, round), times);
            }
        }
        Ok(())
    }

    pub(crate) fn finish(self, recording: &Recording) -> Result<Operations, String> {
        let call = |(side, algorithm, operation): (_, &Algorithm, _)| {
            let parts = self.catalogue.parts_of(algorithm).into_iter().flatten();
            let parts = parts.map(|part| part.name.clone()).collect();
            Call { side, algorithm: algorithm.name.clone(), parts, operation }
        };
        let steps = recording.wires.iter().enumerate().map(|(index, wire)| {
            self.calls.steps(recording.transcripts.iter().find(|it| it.wire == index)?, wire)
        });
        let steps =
            steps.collect::<Option<_>>().ok_or("its operations cannot be found in its steps")?;
        let mut times: ByOperation<BTreeMap<u32, Nanos>> = ByOperation::new();
        for ((name, operation, round), all) in self.times {
            let by_round = times.entry(name.into()).or_default().entry(operation).or_default();
            by_round.insert(round, Operations::typical(all, operation == Operation::Sign));
        }
        Ok(Operations { calls: self.calls.iter().map(call).collect(), steps, times })
    }
}

fn time(primitive: &mut Primitive, operation: Operation) -> Result<Nanos, String> {
    // A step is timed by the CPU clock. That is slow to read, but the wall clock counts interruptions.
    let (cpu, skipped) = (pqshake_tls::thread_cpu_time(), skipped_time());
    let wall = skipping_declared_time(|| time_once(primitive, operation))?;
    Ok((wall + (skipped_time() - skipped)).min(pqshake_tls::thread_cpu_time() - cpu))
}
