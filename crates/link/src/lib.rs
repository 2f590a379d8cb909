//! One direction of a network path: loss, then a queue, a rate or a trace, and a delay.
//!
//! A link does no I/O, reads no clock and knows no transport. It is told a packet's
//! size and when it is sent, and answers with when it arrives.

mod loss;
mod opportunities;
mod random;

use std::collections::VecDeque;

pub use loss::LossProcess;
use loss::Script;
use opportunities::Opportunities;
use pqshake_model::{Cell, Nanos, Network, Queue, Rate, Side, Trace};
pub use random::{Rng, Seed};

/// A link's rate counts the Ethernet header as well as the IP packet.
pub const ETHERNET_HEADER_BYTES: u32 = 14;

/// The direction of a cell's network in which one side sends.
#[derive(Debug)]
pub struct Link {
    delay: Nanos,
    jitter: Nanos,
    capacity: Capacity,
    queue: Queue,
    loss: LossProcess,
    script: Script,
    jitter_rng: Rng,
    /// When each packet in the queue leaves it.
    queued_until: VecDeque<Nanos>,
    idle_from: Nanos,
    last_arrival: Nanos,
}

#[derive(Debug)]
enum Capacity {
    Unlimited,
    Rate(Rate),
    Trace(Opportunities),
}

impl Link {
    /// For a connection that begins at the time `began`.
    #[inline]
    pub fn new(cell: &Cell, sender: Side, seed: Seed, began: Nanos) -> Self {
        let network = &cell.network;
        let capacity = match &network.traces[sender] {
            Some(trace) => {
                // Both directions start at the same point, since a pair of traces is recorded together.
                let periods =
                    Side::BOTH.map(|side| network.traces[side].as_ref().map(Trace::period));
                let longest = periods[0].max(periods[1]).unwrap_or_default();
                let offset = longest.scaled(seed.trace_start().fraction());
                Capacity::Trace(Opportunities::new(trace, began, offset))
            }
            None => network.rate_from(sender).map_or(Capacity::Unlimited, Capacity::Rate),
        };
        Self {
            delay: network.one_way_delay(),
            jitter: network.jitter,
            capacity,
            queue: network.queue,
            loss: LossProcess::new(cell, sender, seed),
            script: Script::new(&cell.drops.0[sender]),
            jitter_rng: seed.jitter(sender),
            queued_until: VecDeque::new(),
            idle_from: Nanos::ZERO,
            last_arrival: Nanos::ZERO,
        }
    }

    /// Whether its [`LossProcess`] is all that chance decides.
    pub fn only_loses_by_chance(network: &Network) -> bool {
        network.jitter == Nanos::ZERO
            && Side::BOTH.iter().all(|side| network.traces[*side].is_none())
    }

    /// When packets that are sent `now` arrive, or `None` if they are lost. Order is kept.
    ///
    /// Several are a burst of `ip_bytes` in all. As under netem, it meets loss once, takes one
    /// place in the queue, and arrives with its last byte.
    #[inline(always)]
    pub fn send(&mut self, now: Nanos, packets: u32, ip_bytes: u32) -> Option<Nanos> {
        let (by_chance, by_script) = (self.loss.drops_next(), self.script.drops_next(packets));
        if by_chance || by_script || self.is_full(now) {
            return None;
        }
        let start = self.idle_from.max(now);
        self.idle_from = match &mut self.capacity {
            Capacity::Unlimited => start,
            Capacity::Rate(rate) => {
                start + rate.time_to_send(ip_bytes + packets * ETHERNET_HEADER_BYTES)
            }
            Capacity::Trace(opportunities) => opportunities.send(now, packets, ip_bytes),
        };
        let arrival = (self.idle_from + self.next_delay()).max(self.last_arrival);
        self.last_arrival = arrival;
        let leaves_queue = if self.queue.counts_delayed { arrival } else { start };
        if leaves_queue > now {
            self.queued_until.push_back(leaves_queue);
        }
        Some(arrival)
    }

    #[inline]
    fn is_full(&mut self, now: Nanos) -> bool {
        while self.queued_until.pop_front_if(|leaves| *leaves <= now).is_some() {}
        self.queued_until.len() >= self.queue.packets as usize
    }

    #[inline]
    fn next_delay(&mut self) -> Nanos {
        if self.jitter == Nanos::ZERO {
            return self.delay;
        }
        self.delay + (self.jitter * 2).scaled(self.jitter_rng.fraction()) - self.jitter
    }
}
