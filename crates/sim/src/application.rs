//! A program that plays one side of a transcript on a blocking socket.

use pqshake_model::{Cell, Nanos, Side, Step, Transcript};

#[derive(Debug)]
pub(crate) struct Application<'a> {
    /// The current step and all after it.
    steps: &'a [Step],
    cpu_scale: f64,
    wakeup: Nanos,
    /// When its last step ended; `None` before the first.
    idle_since: Option<Nanos>,
    computing_until: Nanos,
    cpu_used: Nanos,
}

impl<'a> Application<'a> {
    pub(crate) fn new(transcript: &'a Transcript, side: Side, cell: &Cell) -> Self {
        Self {
            steps: &transcript.steps[side],
            cpu_scale: cell.cpu_scale[side],
            wakeup: transcript.wakeup(side, cell),
            idle_since: None,
            computing_until: Nanos::NEVER,
            cpu_used: Nanos::ZERO,
        }
    }

    /// The position in the peer's output that it waits for; `None` while it computes, or when done.
    pub(crate) fn reading_up_to(&self) -> Option<u32> {
        self.steps.first().filter(|_| !self.is_computing()).map(|step| step.needs)
    }

    pub(crate) fn is_computing(&self) -> bool {
        self.computing_until != Nanos::NEVER
    }

    pub(crate) fn start_computing(&mut self, now: Nanos) {
        let compute = self.steps[0].compute.scaled(self.cpu_scale);
        self.cpu_used += compute;
        let wakeup = if self.idle_since == Some(now) { Nanos::ZERO } else { self.wakeup };
        self.computing_until = now + wakeup + compute;
    }

    pub(crate) fn next_wake(&self) -> Nanos {
        self.computing_until
    }

    /// Ends the current step, and returns it.
    pub(crate) fn finish_computing(&mut self) -> Step {
        let step = self.steps[0];
        self.steps = &self.steps[1..];
        self.idle_since = Some(std::mem::replace(&mut self.computing_until, Nanos::NEVER));
        step
    }

    pub(crate) fn is_done(&self) -> bool {
        self.steps.is_empty()
    }

    pub(crate) fn cpu_used(&self) -> Nanos {
        self.cpu_used
    }
}
