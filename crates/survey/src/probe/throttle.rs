//! Limits on connections, so that no server is flooded, and no handshake waits for this machine's CPU.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use pqshake_runner::cores;
use pqshake_tls::thread_cpu_time;

/// Well within the usual limit of 1,024 descriptors.
const MAX_CONNECTIONS: usize = 256;
const MAX_PER_PORT: usize = 4;
const MAX_PER_MACHINE: usize = 16;

/// An address, or a name that a proxy looks up; and one of its ports, or all.
type Key = (String, Option<u16>);

pub(super) struct Throttle {
    all: Semaphore,
    servers: Mutex<HashMap<Key, Arc<Semaphore>>>,
    cpu: Option<CpuGate>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Examining,
    /// Its time is a sample, so it must not share a core.
    Timing,
}

impl Throttle {
    /// One host on its own has the CPU to itself.
    pub(super) fn new(hosts: usize) -> Self {
        let (all, servers) = (Semaphore::new(MAX_CONNECTIONS), Mutex::default());
        Self { all, servers, cpu: (hosts > 1).then(|| CpuGate::new(cores())) }
    }

    /// Waits for a turn, and then lets `connect` make one connection.
    pub(super) fn run<T>(
        &self,
        machine: &str,
        port: u16,
        purpose: Purpose,
        connect: impl FnOnce() -> T,
    ) -> T {
        let semaphore = |port, limit| {
            let new = || Arc::new(Semaphore::new(limit));
            lock(&self.servers).entry((machine.into(), port)).or_insert_with(new).clone()
        };
        // The ports of loopback are often tunnels to as many machines.
        let is_loopback = machine.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let per_machine = if is_loopback { usize::MAX } else { MAX_PER_MACHINE };
        let limits = [semaphore(Some(port), MAX_PER_PORT), semaphore(None, per_machine)];
        let _permits = [&*limits[0], &*limits[1], &self.all].map(Semaphore::acquire);
        match &self.cpu {
            Some(cpu) => cpu.run(purpose, connect),
            None => connect(),
        }
    }
}

/// Lets only a few connections begin at a time. Each holds its share until it ends, or until it has
/// had time for all its computing, and so must be waiting for the network.
struct CpuGate {
    /// In halves of a core.
    capacity: usize,
    /// Only the connection that holds this waits for `changed`.
    queue: Mutex<()>,
    state: Mutex<Shares>,
    changed: Condvar,
}

struct Shares {
    /// Each holder's thread, its share, and when that lapses.
    held: Vec<(ThreadId, usize, Instant)>,
    /// A moving average of a connection's CPU time.
    cost: Duration,
}

impl CpuGate {
    fn new(cores: usize) -> Self {
        let state = Shares { held: Vec::new(), cost: Duration::from_millis(1) }.into();
        Self { capacity: 2 * cores, queue: Mutex::new(()), state, changed: Condvar::new() }
    }

    fn run<T>(&self, purpose: Purpose, connect: impl FnOnce() -> T) -> T {
        let (share, costs) = if purpose == Purpose::Timing { (2, 3) } else { (1, 4) };
        let thread = std::thread::current().id();
        {
            let (_first_in_line, mut state) = (lock(&self.queue), lock(&self.state));
            while let Some(wait) = state.wait_for(self.capacity - share) {
                state = self
                    .changed
                    .wait_timeout(state, wait)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
            }
            let lapse = Instant::now() + state.cost * costs;
            state.held.push((thread, share, lapse));
        }
        let (before, outcome) = (thread_cpu_time(), connect());
        let mut state = lock(&self.state);
        state.cost = (state.cost * 15 + (thread_cpu_time() - before).into()) / 16;
        state.held.retain(|(holder, ..)| *holder != thread);
        self.changed.notify_one();
        outcome
    }
}

impl Shares {
    /// How long until the next share lapses, if more than `limit` is held.
    fn wait_for(&mut self, limit: usize) -> Option<Duration> {
        let now = Instant::now();
        self.held.retain(|(.., lapse)| *lapse > now);
        let is_full = self.held.iter().map(|(_, share, _)| share).sum::<usize>() > limit;
        self.held.iter().map(|(.., lapse)| *lapse - now).min().filter(|_| is_full)
    }
}

struct Semaphore {
    permits: Mutex<usize>,
    released: Condvar,
}

struct Permit<'a>(&'a Semaphore);

impl Semaphore {
    fn new(permits: usize) -> Self {
        Self { permits: permits.into(), released: Condvar::new() }
    }

    fn acquire(&self) -> Permit<'_> {
        let permits = self.released.wait_while(lock(&self.permits), |permits| *permits == 0);
        *permits.unwrap_or_else(PoisonError::into_inner) -= 1;
        Permit(self)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.permits) += 1;
        self.0.released.notify_one();
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    /// The most connections that were open at once, of 40 to these ports.
    fn peak(machine: &str, ports: u16) -> usize {
        let (throttle, open, peak) = (Throttle::new(1), AtomicUsize::new(0), AtomicUsize::new(0));
        let connect = || {
            peak.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            open.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| {
            for number in 0..40 {
                let throttle = &throttle;
                scope.spawn(move || {
                    throttle.run(machine, number % ports, Purpose::Examining, connect)
                });
            }
        });
        peak.into_inner()
    }

    #[test]
    fn a_port_and_a_machine_each_have_a_limit() {
        assert!(peak("127.0.0.1", 1) <= MAX_PER_PORT);
        assert!(peak("192.0.2.1", 40) <= MAX_PER_MACHINE);
    }
}
