//! A recording as it would be on other devices.
//!
//! A device's scale multiplies every step. Where the device has a time for an operation, this machine's
//! time for it is first taken out of its step, and the device's is put in.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    ByOperation, Cell, DeviceSpeed, Devices, Invalid, Nanos, Operation, OperationTime, Recording,
    Side, Sides,
};

/// The public-key operations in a recording's handshakes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Operations {
    pub calls: Vec<Call>,
    /// For each of the recording's wires, the step of its side in which each call is made.
    pub steps: Vec<Vec<usize>>,
    /// Each operation's time on its own on the machine that recorded, by round.
    pub times: ByOperation<BTreeMap<u32, Nanos>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub side: Side,
    pub algorithm: String,
    /// A hybrid's halves, whose times serve if the device has none for the whole.
    pub parts: Vec<String>,
    pub operation: Operation,
}

/// An operation that has a time on the device.
struct Replacement<'a> {
    call: usize,
    operation: Operation,
    here: &'a BTreeMap<u32, Nanos>,
    there: &'a OperationTime,
}

impl Call {
    /// The whole algorithm if the device has its time, and otherwise any halves.
    pub fn timed_as(&self, device: &DeviceSpeed) -> &[String] {
        match self.parts.is_empty() || device.time(&self.algorithm, self.operation).is_some() {
            true => std::slice::from_ref(&self.algorithm),
            false => &self.parts,
        }
    }
}

impl Operations {
    /// One time for several of the same work. A signer may try again at random, so only its quickest
    /// runs can be set against each other.
    pub fn typical(mut times: Vec<Nanos>, has_signing: bool) -> Nanos {
        times.sort();
        times.get(if has_signing { 0 } else { times.len() / 2 }).copied().unwrap_or_default()
    }

    /// Each algorithm and operation of the side for which the device has no time.
    pub fn lacked_by(&self, side: Side, device: &DeviceSpeed) -> BTreeSet<(&str, Operation)> {
        let mut lacked = BTreeSet::new();
        for call in self.calls.iter().filter(|call| call.side == side) {
            let lacks = |name: &&String| device.time(name, call.operation).is_none();
            let names = call.timed_as(device);
            let missing = Vec::from_iter(names.iter().filter(lacks));
            let missing =
                if missing.len() == names.len() { vec![&call.algorithm] } else { missing };
            lacked.extend(missing.into_iter().map(|name| (name.as_str(), call.operation)));
        }
        lacked
    }

    /// How many times as long as here the side's operations take on the device, of those that it has.
    pub fn slowdown(&self, side: Side, device: &DeviceSpeed) -> Option<f64> {
        let all = self.replacements(side, device);
        let here = |each: &Replacement| Self::typical(each.here.values().copied().collect(), false);
        let there: Nanos = all.iter().map(|each| each.there.at(0.5)).sum();
        (!all.is_empty()).then(|| there.as_ms() / all.iter().map(here).sum::<Nanos>().as_ms())
    }

    pub(crate) fn is_sound(&self, recording: &Recording) -> bool {
        recording.transcripts.iter().all(|transcript| {
            self.steps.get(transcript.wire).is_some_and(|steps| {
                let fits =
                    |(call, step): (&Call, &usize)| *step < transcript.steps[call.side].len();
                steps.len() == self.calls.len() && self.calls.iter().zip(steps).all(fits)
            })
        })
    }

    fn replacements<'a>(&'a self, side: Side, device: &'a DeviceSpeed) -> Vec<Replacement<'a>> {
        let mut all = Vec::new();
        for (index, call) in self.calls.iter().enumerate().filter(|(_, call)| call.side == side) {
            let operation = call.operation;
            all.extend(call.timed_as(device).iter().filter_map(|name| {
                let here = self.times.get(name)?.get(&operation)?;
                Some(Replacement {
                    call: index,
                    operation,
                    here,
                    there: device.time(name, operation)?,
                })
            }));
        }
        all
    }
}

impl Recording {
    /// With the steps that the cell's devices would take. Engines scale the cost of sockets themselves.
    pub fn on_devices(&self, cell: &Cell, devices: &Devices) -> Result<Cow<'_, Self>, Invalid> {
        if cell.devices == Sides::default() {
            return Ok(Cow::Borrowed(self));
        }
        let mut retimed = self.clone();
        for side in Side::BOTH {
            let device = &cell.devices[side];
            for transcript in &mut retimed.transcripts {
                for step in &mut transcript.steps[side] {
                    step.compute = step.compute.scaled(device.scale);
                }
                if let Some(process) = &mut transcript.processes[side] {
                    process.cpu = process.cpu.map(|cpu| cpu.scaled(device.scale));
                }
            }
            let Some(speed) = devices.get(&device.name).filter(|it| !it.times.is_empty()) else {
                continue;
            };
            let operations = self.operations.as_ref().ok_or_else(|| {
                Invalid(format!(
                    "the operations of {} were not timed as it was recorded, so {} cannot replace them; \
                     record it anew with a plan that has that device",
                    self.setup, device.name
                ))
            })?;
            self.replace(operations, side, speed, &mut retimed);
        }
        Ok(Cow::Owned(retimed))
    }

    fn replace(&self, operations: &Operations, side: Side, speed: &DeviceSpeed, out: &mut Self) {
        let replacements = operations.replacements(side, speed);
        // The steps that hold the same operations in the same round, as transcripts and their steps.
        let mut alike: BTreeMap<_, Vec<(usize, usize)>> = BTreeMap::new();
        for (index, transcript) in self.transcripts.iter().enumerate() {
            let mut by_step: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for (number, replacement) in replacements.iter().enumerate() {
                let step = operations.steps[transcript.wire][replacement.call];
                by_step.entry(step).or_default().push(number);
            }
            for (step, numbers) in by_step {
                alike.entry((transcript.round, numbers)).or_default().push((index, step));
            }
        }
        for ((round, numbers), places) in alike {
            let held = || numbers.iter().map(|number| &replacements[*number]);
            let recorded =
                |&(index, step): &(usize, usize)| self.transcripts[index].steps[side][step].compute;
            let has_signing = held().any(|each| each.operation == Operation::Sign);
            let whole = Operations::typical(places.iter().map(recorded).collect(), has_signing);
            // A step's own noise must not be scaled up with an operation that is slow on the device.
            let rest = whole - held().filter_map(|each| each.here.get(&round).copied()).sum();
            for (index, step) in places {
                let time = |number: &usize| replacements[*number].there.at(draw(index, *number));
                out.transcripts[index].steps[side][step].compute =
                    rest.scaled(speed.scale.unwrap_or(1.0)) + numbers.iter().map(time).sum();
            }
        }
    }
}

/// Fractions that cover 0 to 1 evenly over the transcripts, in another order for each operation.
fn draw(transcript: usize, operation: usize) -> f64 {
    const PRIMES: [u8; 8] = [2, 3, 5, 7, 11, 13, 19, 23];
    (0.5 + transcript as f64 * f64::from(PRIMES[operation % PRIMES.len()]).sqrt()).fract()
}
