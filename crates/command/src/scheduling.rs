//! What an unprivileged thread can ask of the scheduler. A refusal only costs precision.

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

/// With it, Linux 6.12 and later let a waking thread run first.
pub const SHORTEST_SLICE_NS: u64 = 100_000;
pub const THIS_THREAD: Pid = Pid::from_raw(0);

/// While it lives, this thread shares one core with some others, and takes over whenever one of them wakes it.
pub(crate) struct SharedCore(Vec<(Pid, CpuSet)>);

impl SharedCore {
    pub(crate) fn with(threads: impl Iterator<Item = Pid>) -> Self {
        let (mut core, mut before) = (CpuSet::new(), Vec::new());
        if sched_getcpu().and_then(|own| core.set(own)).is_ok() {
            for thread in threads.chain([THIS_THREAD]) {
                before.extend(sched_getaffinity(thread).map(|cores| (thread, cores)));
                let _ = sched_setaffinity(thread, &core);
                // It must not take over in its turn, before this thread has gone to sleep.
                set_policy(thread, libc::SCHED_BATCH, 0);
            }
            set_policy(THIS_THREAD, libc::SCHED_OTHER, SHORTEST_SLICE_NS);
        }
        Self(before)
    }
}

impl Drop for SharedCore {
    fn drop(&mut self) {
        for (thread, cores) in &self.0 {
            set_policy(*thread, libc::SCHED_OTHER, 0);
            let _ = sched_setaffinity(*thread, cores);
        }
    }
}

/// A slice of 0 is the usual one.
pub fn set_policy(thread: Pid, policy: libc::c_int, slice_ns: u64) {
    // SAFETY: all zeros is a valid `sched_attr`, and it outlives the call.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        attributes.size = size_of::<libc::sched_attr>() as u32;
        attributes.sched_policy = policy as u32;
        attributes.sched_nice = libc::getpriority(libc::PRIO_PROCESS, thread.as_raw() as _);
        attributes.sched_runtime = slice_ns;
        libc::syscall(libc::SYS_sched_setattr, thread.as_raw(), &raw const attributes, 0);
    }
}
