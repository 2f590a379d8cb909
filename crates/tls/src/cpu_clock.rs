use std::time::Duration;

use nix::time::ClockId;
use pqshake_model::Nanos;

/// The CPU time that this thread has used. Unlike the wall clock, it stands still while
/// another program has the core.
pub fn thread_cpu_time() -> Nanos {
    let now = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    Duration::from(now.expect("every supported system has a thread CPU clock")).into()
}
