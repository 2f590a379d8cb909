//! Samples one thread's stack by perf's `cpu-clock` event, which needs no hardware counter.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Clock, SampleFlag};
use pqshake_model::{Library, Nanos, Task};

use crate::unwinder::Unwinder;
use crate::walker::REGISTERS;

/// This does not divide the kernel's tick, so samples do not lock step with it.
const PERIOD: Nanos = Nanos::micros(499);
/// Lattice signatures have large frames, so this is nearly all that a perf record can hold.
const STACK_COPY_BYTES: u32 = 60 << 10;

#[derive(Debug, Clone, Default)]
pub struct Samples {
    /// How many samples fell in each library.
    pub libraries: BTreeMap<Library, u64>,
    /// How often each stack was seen: its task and then its functions, outermost first, joined by `;`.
    pub stacks: BTreeMap<String, u64>,
    /// The CPU time that the samples represent.
    pub time: Nanos,
    pub has_kernel: bool,
}

/// Returns whether the kernel's time can be sampled too, or fails if nothing can be sampled.
pub fn check_sampling() -> io::Result<bool> {
    open().map(|(_, has_kernel)| has_kernel)
}

pub(crate) struct Sampler<'a> {
    unwinder: &'a Unwinder,
    has_kernel: bool,
    should_stop: Arc<AtomicBool>,
    collector: Option<JoinHandle<Vec<StackSample>>>,
}

struct StackSample {
    time: Nanos,
    is_in_kernel: bool,
    /// Innermost first.
    addresses: Vec<u64>,
}

impl<'a> Sampler<'a> {
    /// Samples the calling thread. Another thread drains the buffer, so that this one is not
    /// slowed.
    pub(crate) fn start(unwinder: &'a Unwinder) -> io::Result<Self> {
        let ((mut events, has_kernel), should_stop) = (open()?, Arc::new(AtomicBool::new(false)));
        let (mut walker, stop) = (unwinder.walker(), Arc::clone(&should_stop));
        events.enable()?;
        let collect = move || {
            const IN_KERNEL: u16 = 1;
            let mut stacks = Vec::new();
            loop {
                let is_last = stop.load(Ordering::Relaxed) && events.disable().is_ok();
                while let Some(record) = events.next_record() {
                    let Ok(Record::Sample(sample)) = record.parse_record() else { continue };
                    let registers = sample.regs_user().map_or(&[][..], |registers| &registers.regs);
                    let addresses = walker.walk(registers, sample.stack_user().unwrap_or_default());
                    stacks.push(StackSample {
                        time: Nanos(sample.time().unwrap_or(0)),
                        is_in_kernel: record.misc() & 7 == IN_KERNEL,
                        addresses,
                    });
                }
                if is_last {
                    return stacks;
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        let collector = Some(std::thread::Builder::new().spawn(collect)?);
        Ok(Self { unwinder, has_kernel, should_stop, collector })
    }

    /// `history` is when each task began.
    pub(crate) fn finish(mut self, history: &[(Nanos, Task)]) -> io::Result<Samples> {
        let stacks =
            self.stop().ok_or_else(|| io::Error::other("the sampler's thread panicked"))?;
        let (has_kernel, time) = (self.has_kernel, PERIOD * stacks.len() as u64);
        let mut samples = Samples { has_kernel, time, ..Samples::default() };
        for StackSample { time, is_in_kernel, addresses } in stacks {
            let task = history[..history.partition_point(|(began, _)| *began <= time)]
                .last()
                .map_or(Task::Socket, |(_, task)| *task);
            let frames: Vec<(&str, Library)> =
                addresses.iter().map(|address| self.unwinder.locate(*address)).collect();
            let innermost = frames.first().map_or(Library::Other, |(_, library)| *library);
            let library = if is_in_kernel { Library::Kernel } else { innermost };
            *samples.libraries.entry(library).or_default() += 1;
            // The frames of the harness, and those that started the thread, are left out.
            let names = frames.iter().map(|(name, _)| *name);
            let inner =
                Vec::from_iter(names.take_while(|name| !name.contains("pqshake_profile::pair")));
            let mut stack = task.to_string();
            for name in inner.into_iter().rev().chain(is_in_kernel.then_some("[kernel]")) {
                stack.extend([";", name]);
            }
            *samples.stacks.entry(stack).or_default() += 1;
        }
        Ok(samples)
    }

    fn stop(&mut self) -> Option<Vec<StackSample>> {
        self.should_stop.store(true, Ordering::Relaxed);
        self.collector.take()?.join().ok()
    }
}

impl Drop for Sampler<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Opens the event with kernel time if that is allowed, and with the largest buffer that is.
fn open() -> io::Result<(perf_event::Sampler, bool)> {
    let attempt = |has_kernel: bool, buffer_bytes: usize| {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder
            .sample_period(PERIOD.0)
            .sample(SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER);
        builder.sample_regs_user(REGISTERS).sample_stack_user(STACK_COPY_BYTES);
        builder.clockid(Clock::MONOTONIC).exclude_kernel(!has_kernel);
        Ok((builder.build()?.sampled(buffer_bytes)?, has_kernel))
    };
    let with_any_buffer = |has_kernel| -> io::Result<_> {
        attempt(has_kernel, 2 << 20)
            .or_else(|_: io::Error| attempt(has_kernel, 512 << 10))
            .or_else(|_| attempt(has_kernel, 256 << 10))
    };
    with_any_buffer(true).or_else(|_| with_any_buffer(false))
}
