//! A thread's CPU clock, and how a declared operation spends its time on it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use pqshake_model::Nanos;

/// Between readings of the clock, which is a system call. They take about a microsecond.
const SPINS: u32 = 40;

thread_local! {
    static IS_SKIPPING: Cell<bool> = const { Cell::new(false) };
    static SKIPPED: Cell<Nanos> = const { Cell::new(Nanos::ZERO) };
}

/// Within `work`, a declared operation returns at once and adds its time to [`skipped_time`].
pub fn skipping_declared_time<T>(work: impl FnOnce() -> T) -> T {
    let was_skipping = IS_SKIPPING.replace(true);
    let outcome = work();
    IS_SKIPPING.set(was_skipping);
    outcome
}

/// All the declared time that this thread has skipped.
pub fn skipped_time() -> Nanos {
    SKIPPED.get()
}

/// The CPU time that this thread has used, and any that it has skipped. Unlike the wall clock, it stands
/// still while another program has the core.
pub fn thread_cpu_time() -> Nanos {
    let now = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    let now = Duration::from(now.expect("every supported system has a thread CPU clock"));
    Nanos::from(now) + skipped_time()
}

/// Does `work`, and makes up the rest of `time`.
pub(crate) fn taking<T>(time: Nanos, work: impl FnOnce() -> T) -> T {
    if IS_SKIPPING.get() {
        let (began, outcome) = (Instant::now(), work());
        SKIPPED.set(SKIPPED.get() + (time - began.elapsed().into()));
        return outcome;
    }
    // Real code makes no progress while another program has the core.
    let (end, outcome) = (thread_cpu_time() + time, work());
    while thread_cpu_time() < end {
        for _ in 0..SPINS {
            std::hint::spin_loop();
        }
    }
    outcome
}
