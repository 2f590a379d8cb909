use std::time::Duration;

use nix::time::ClockId;
use pqshake_algorithms::skipped_time;
use pqshake_model::Nanos;

/// The CPU time that this thread has used. Unlike the wall clock, it stands still while
/// another program has the core. A declared operation's time counts even if it was skipped.
pub fn thread_cpu_time() -> Nanos {
    let now = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    Nanos::from(Duration::from(now.expect("every supported system has a thread CPU clock")))
        + skipped_time()
}
