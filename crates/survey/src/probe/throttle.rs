//! Limits on connections, so that no server is flooded, and no handshake waits for this machine's CPU.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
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
    pacer: Option<Mutex<Pacer>>,
}

/// Spaces the starts of connections, so that they take half of the machine's CPU time.
struct Pacer {
    next_start: Instant,
    /// A moving average of a connection's CPU time.
    cost: Duration,
    cores: u32,
}

impl Throttle {
    pub(super) fn new(is_paced: bool) -> Self {
        let cost = Duration::from_millis(1);
        let pacer = Pacer { next_start: Instant::now(), cost, cores: cores() as u32 };
        let (all, servers) = (Semaphore::new(MAX_CONNECTIONS), Mutex::default());
        Self { all, servers, pacer: is_paced.then(|| pacer.into()) }
    }

    /// Waits for a turn, and then lets `connect` make one connection.
    pub(super) fn run<T>(&self, machine: &str, port: u16, connect: impl FnOnce() -> T) -> T {
        let semaphore = |port, limit| {
            let new = || Arc::new(Semaphore::new(limit));
            lock(&self.servers).entry((machine.into(), port)).or_insert_with(new).clone()
        };
        // The ports of loopback are often tunnels to as many machines.
        let is_loopback = machine.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let per_machine = if is_loopback { usize::MAX } else { MAX_PER_MACHINE };
        let limits = [semaphore(Some(port), MAX_PER_PORT), semaphore(None, per_machine)];
        let _permits = [&*limits[0], &*limits[1], &self.all].map(Semaphore::acquire);
        let Some(pacer) = &self.pacer else { return connect() };

        let start = lock(pacer).reserve();
        std::thread::sleep(start.saturating_duration_since(Instant::now()));
        let (before, outcome) = (thread_cpu_time(), connect());
        let mut pacer = lock(pacer);
        pacer.cost = (pacer.cost * 15 + (thread_cpu_time() - before).into()) / 16;
        outcome
    }
}

impl Pacer {
    fn reserve(&mut self) -> Instant {
        let start = self.next_start.max(Instant::now());
        self.next_start = start + self.cost * 2 / self.cores;
        start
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    /// The most connections that were open at once, of 40 to these ports.
    fn peak(machine: &str, ports: u16) -> usize {
        let (throttle, open, peak) =
            (Throttle::new(false), AtomicUsize::new(0), AtomicUsize::new(0));
        let connect = || {
            peak.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            open.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| {
            for number in 0..40 {
                let throttle = &throttle;
                scope.spawn(move || throttle.run(machine, number % ports, connect));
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
