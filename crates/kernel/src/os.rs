//! What an unprivileged process can ask of the scheduler and of its limits. A refusal only costs
//! precision, which is measured anyway.

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use pqshake_command::{SHORTEST_SLICE_NS, THIS_THREAD, set_policy};

/// Asks for exact timers and the shortest time slice.
pub(crate) fn minimise_latency() {
    let _ = nix::sys::prctl::set_timerslack(1);
    set_policy(THIS_THREAD, libc::SCHED_OTHER, SHORTEST_SLICE_NS);
}

/// Keeps a thread that the relay wakes from preempting the relay.
pub(crate) fn run_as_batch() {
    set_policy(THIS_THREAD, libc::SCHED_BATCH, 0);
}

/// A core for the relay, and the others for the client. Woken on the relay's core, the client
/// would read nothing until a burst is over, and its receive window would hold the server back.
pub(crate) fn split_cores() -> Option<(CpuSet, CpuSet)> {
    // A fixed core would be shared by all the runs on this machine.
    let core = sched_getcpu().ok()?;
    let (mut one, mut others) = (CpuSet::new(), sched_getaffinity(THIS_THREAD).ok()?);
    one.set(core).and_then(|()| others.unset(core)).ok()?;
    (others != CpuSet::new()).then_some((one, others))
}

pub(crate) fn pin_to(cores: &CpuSet) {
    let _ = sched_setaffinity(THIS_THREAD, cores);
}

/// Raises the limit on open files as far as allowed, and returns it.
pub(crate) fn max_descriptors() -> u64 {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return 1024 };
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).map_or(soft, |()| hard)
}
