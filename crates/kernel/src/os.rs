//! What an unprivileged process can ask of the scheduler and of its limits. A refusal only costs
//! precision, which is measured anyway.

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// Asks for exact timers and the shortest time slice, with which Linux 6.12 and later let a waking
/// thread run first.
pub(crate) fn minimise_latency() {
    const SHORTEST_SLICE_NS: u64 = 100_000;
    let _ = nix::sys::prctl::set_timerslack(1);
    set_policy(libc::SCHED_OTHER, SHORTEST_SLICE_NS);
}

/// Keeps a thread that the relay wakes from preempting the relay.
pub(crate) fn run_as_batch() {
    set_policy(libc::SCHED_BATCH, 0);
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

fn set_policy(policy: libc::c_int, slice_ns: u64) {
    // SAFETY: all zeros is a valid `sched_attr`, and both calls concern only this thread.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        attributes.size = size_of::<libc::sched_attr>() as u32;
        attributes.sched_policy = policy as u32;
        attributes.sched_nice = libc::getpriority(libc::PRIO_PROCESS, 0);
        attributes.sched_runtime = slice_ns;
        libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
    }
}
