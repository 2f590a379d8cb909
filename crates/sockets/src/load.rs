//! Many handshakes at once.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::Builder;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Outcome};
use pqshake_tls::thread_cpu_time;

use crate::{Attempt, DialMode, Target, dial};

/// Some key exchanges keep megabytes on the stack.
pub(crate) const STACK_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub connections: usize,
    /// Handshakes a second, begun on schedule whatever became of the earlier ones. Without a rate,
    /// each connection begins its next handshake when the previous one ends.
    pub arrival_rate: Option<f64>,
}

/// The time that one period of load took.
#[derive(Debug, Clone, Copy, Default)]
pub struct Burst {
    pub wall: Nanos,
    /// The CPU time of all the client's threads, in user space and in the kernel.
    pub cpu: Nanos,
}

impl Load {
    /// Dials the targets in turn for `length`. `on_attempt` gets the target's index, when in the
    /// burst the attempt was due, and the attempt.
    pub fn run(
        self,
        targets: &[Target],
        length: Nanos,
        on_attempt: &(dyn Fn(usize, Nanos, Attempt) + Sync),
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Burst> {
        let (began, started) = (Instant::now(), AtomicU64::new(0));
        let work = || {
            // The default timer slack would make every scheduled start 50 microseconds late.
            let _ = nix::sys::prctl::set_timerslack(1);
            let cpu_before = thread_cpu_time();
            loop {
                let number = started.fetch_add(1, Ordering::Relaxed);
                let due = self.arrival_rate.map_or_else(
                    || began.elapsed(),
                    |rate| Duration::from_secs_f64(number as f64 / rate),
                );
                if due >= length.into() || !sleep_until(began + due, should_stop) {
                    return thread_cpu_time() - cpu_before;
                }
                let index = number as usize % targets.len();
                let attempt = dial(targets[index], DialMode::Abortive, began + due);
                let failed_at_once =
                    matches!(attempt.sample.outcome, Outcome::Unreachable | Outcome::LocalError);
                on_attempt(index, due.into(), attempt);
                if failed_at_once && self.arrival_rate.is_none() {
                    // Such a failure takes no time, and the loop would only spin.
                    std::thread::sleep(Duration::from_millis(10));
                }
            }
        };
        std::thread::scope(|scope| {
            let spawn = |_| Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let workers = (0..self.connections).map(spawn).collect::<io::Result<Vec<_>>>()?;
            let times = workers
                .into_iter()
                .map(|worker| worker.join().or(Err(io::Error::other("a thread panicked"))));
            let cpu = times.sum::<io::Result<Nanos>>()?;
            let elapsed = Nanos::from(began.elapsed());
            // The wait after the last scheduled start counts as part of the burst.
            Ok(Burst { wall: if should_stop() { elapsed } else { elapsed.max(length) }, cpu })
        })
    }
}

/// Returns `false` if it was told to stop before that time.
fn sleep_until(time: Instant, should_stop: &dyn Fn() -> bool) -> bool {
    while !should_stop() {
        match time.checked_duration_since(Instant::now()) {
            Some(left) => std::thread::sleep(left.min(Duration::from_millis(100))),
            None => return true,
        }
    }
    false
}
