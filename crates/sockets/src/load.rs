//! Many handshakes at once.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::Builder;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Outcome};
use pqshake_tls::thread_cpu_time;

use crate::{Attempt, Call, Manner, dial};

/// Some key exchanges keep megabytes on the stack.
pub(crate) const STACK_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Load {
    pub connections: usize,
    /// Handshakes a second, begun on schedule whatever became of the earlier ones. With none,
    /// each connection begins its next when its last is over.
    pub arrival_rate: Option<f64>,
}

/// What one stretch of load took.
#[derive(Debug, Clone, Copy, Default)]
pub struct Burst {
    pub wall: Nanos,
    /// Of all the client's threads, in user space and in the kernel.
    pub cpu: Nanos,
}

impl Load {
    /// Takes the calls in turn for that long, and gives `take` each attempt, with its call's
    /// place and how far into the burst it was due.
    pub fn run(
        self,
        calls: &[Call],
        length: Nanos,
        take: &(dyn Fn(usize, Nanos, Attempt) + Sync),
        should_stop: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Burst> {
        let (began, tickets) = (Instant::now(), AtomicU64::new(0));
        let work = || {
            // Or every scheduled start would be 50 microseconds late.
            let _ = nix::sys::prctl::set_timerslack(1);
            let cpu_before = thread_cpu_time();
            loop {
                let ticket = tickets.fetch_add(1, Ordering::Relaxed);
                let due = self.arrival_rate.map_or_else(
                    || began.elapsed(),
                    |rate| Duration::from_secs_f64(ticket as f64 / rate),
                );
                if due >= length.into() || !sleep_until(began + due, should_stop) {
                    return thread_cpu_time() - cpu_before;
                }
                let place = ticket as usize % calls.len();
                let attempt = dial(calls[place], Manner::Brisk, began + due);
                let is_hopeless =
                    matches!(attempt.sample.outcome, Outcome::Unreachable | Outcome::LocalError);
                take(place, due.into(), attempt);
                if is_hopeless && self.arrival_rate.is_none() {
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
            // A schedule's last gap is part of it.
            Ok(Burst { wall: if should_stop() { elapsed } else { elapsed.max(length) }, cpu })
        })
    }
}

/// Says whether to go on.
fn sleep_until(time: Instant, should_stop: &dyn Fn() -> bool) -> bool {
    while !should_stop() {
        match time.checked_duration_since(Instant::now()) {
            Some(left) => std::thread::sleep(left.min(Duration::from_millis(100))),
            None => return true,
        }
    }
    false
}
