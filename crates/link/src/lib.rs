//! One direction of a network path: loss, then a queue, a rate and a delay.
//!
//! A link does no I/O, reads no clock and knows no transport. It is told a packet's
//! size and when it is sent, and answers with when it arrives.

mod loss;
mod random;

use std::collections::VecDeque;

use loss::LossProcess;
use pqshake_model::{Cell, Nanos, Queue, Rate, Side};
pub use random::{Rng, Seed};

/// A link's rate counts the Ethernet header as well as the IP packet.
pub const ETHERNET_HEADER_BYTES: u32 = 14;

/// The direction of a cell's network in which one side sends.
#[derive(Debug)]
pub struct Link {
    delay: Nanos,
    jitter: Nanos,
    rate: Option<Rate>,
    queue: Queue,
    loss: LossProcess,
    jitter_rng: Rng,
    /// When each packet in the queue leaves it.
    queued_until: VecDeque<Nanos>,
    idle_from: Nanos,
    last_arrival: Nanos,
}

impl Link {
    pub fn new(cell: &Cell, sender: Side, seed: Seed) -> Self {
        let network = &cell.network;
        Self {
            delay: network.one_way_delay(),
            jitter: network.jitter,
            rate: network.rate,
            queue: network.queue,
            loss: LossProcess::new(network.loss, &cell.drops.0[sender], seed.loss(sender)),
            jitter_rng: seed.jitter(sender),
            queued_until: VecDeque::new(),
            idle_from: Nanos::ZERO,
            last_arrival: Nanos::ZERO,
        }
    }

    /// When a packet sent `now` arrives, or `None` if it is lost. Packets arrive in order.
    #[inline]
    pub fn send(&mut self, now: Nanos, ip_bytes: u32) -> Option<Nanos> {
        if self.loss.drops_next_packet() || self.is_full(now) {
            return None;
        }
        let on_the_wire = self.rate.map(|rate| rate.time_to_send(ip_bytes + ETHERNET_HEADER_BYTES));
        let start = self.idle_from.max(now);
        self.idle_from = start + on_the_wire.unwrap_or_default();
        let arrival = (self.idle_from + self.next_delay()).max(self.last_arrival);
        self.last_arrival = arrival;
        let leaves_queue = if self.queue.counts_delayed { arrival } else { start };
        if leaves_queue > now {
            self.queued_until.push_back(leaves_queue);
        }
        Some(arrival)
    }

    fn is_full(&mut self, now: Nanos) -> bool {
        while self.queued_until.pop_front_if(|leaves| *leaves <= now).is_some() {}
        self.queued_until.len() >= self.queue.packets as usize
    }

    fn next_delay(&mut self) -> Nanos {
        if self.jitter == Nanos::ZERO {
            return self.delay;
        }
        self.delay + (self.jitter * 2).scaled(self.jitter_rng.fraction()) - self.jitter
    }
}
