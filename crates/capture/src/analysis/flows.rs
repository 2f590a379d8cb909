//! All the connections of a capture, in memory that does not grow with its length.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use pqshake_model::{Nanos, Sides};

use super::flow::Flow;
use super::frame::TcpSegment;
use super::{Connection, Kind};

/// Connections whose handshakes are under way at one time.
pub const MOST_OPEN_FLOWS: usize = 50_000;
const MOST_HELD_BYTES: usize = 48 << 20;
/// Longer than TCP's longest wait between retransmissions.
const SILENCE: Nanos = Nanos::secs(130);
const SETTLED_PER_GENERATION: usize = 25_000;

/// Both ends, the lower first.
type Key = [SocketAddr; 2];

#[derive(Default)]
pub(super) struct Flows {
    open: HashMap<Key, Box<Flow>>,
    /// Those whose fate is known and whose packets are passed over: the recent, and the older.
    settled: [HashSet<(Key, Protocol)>; 2],
    held_bytes: usize,
    now: Nanos,
    packets_to_sweep: usize,
    pub(super) ended: Vec<Connection>,
    pub(super) crowded_out: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocol {
    Tcp,
    Quic,
}

impl Flows {
    pub(super) fn add_tcp(&mut self, time: Nanos, segment: &TcpSegment) {
        let (key, tcp) = (key(segment.from, segment.to), &segment.tcp);
        self.now = time;
        let is_open = match self.open.get(&key) {
            Some(flow) if flow.is_replaced_by(segment) => {
                self.close(&key, false);
                false
            }
            flow => flow.is_some(),
        };
        let is_opening = tcp.syn() && !tcp.ack();
        let says_nothing = tcp.payload().is_empty() && !tcp.syn();
        if !is_open && !is_opening && (self.is_settled(key, Protocol::Tcp) || says_nothing) {
            return;
        }
        let flow = match self.open.entry(key) {
            Entry::Occupied(flow) => flow.into_mut(),
            Entry::Vacant(place) => place.insert(Box::new(Flow::new(time, segment))),
        };
        self.held_bytes -= flow.held_bytes();
        flow.add(time, segment);
        self.held_bytes += flow.held_bytes();
        if flow.is_over() {
            self.close(&key, false);
        }
        self.sweep();
    }

    pub(super) fn add_quic(&mut self, time: Nanos, from: SocketAddr, to: SocketAddr) {
        if !self.is_settled(key(from, to), Protocol::Quic) {
            self.settle(key(from, to), Protocol::Quic);
            self.ended.push(Connection::new(Kind::Quic, Sides { client: from, server: to }, time));
        }
    }

    /// Those that the capture's end leaves open, oldest first.
    pub(super) fn finish(self) -> impl Iterator<Item = Connection> {
        let mut open: Vec<(Key, Box<Flow>)> = self.open.into_iter().collect();
        open.sort_by_key(|(key, flow)| (flow.began, *key));
        open.into_iter().map(move |(_, flow)| {
            let has_fallen_silent = self.now - flow.latest > SILENCE;
            flow.conclude(has_fallen_silent)
        })
    }

    /// Ends the silent flows, and the idlest half if there are too many. It looks at them all,
    /// so it waits for as many packets.
    fn sweep(&mut self) {
        let is_crowded = self.open.len() > MOST_OPEN_FLOWS || self.held_bytes > MOST_HELD_BYTES;
        self.packets_to_sweep = self.packets_to_sweep.saturating_sub(1);
        if !is_crowded && self.packets_to_sweep > 0 {
            return;
        }
        let mut by_age: Vec<(Nanos, Key)> =
            self.open.iter().map(|(key, flow)| (flow.latest, *key)).collect();
        by_age.sort_unstable();
        let silent = by_age.partition_point(|(latest, _)| self.now - *latest > SILENCE);
        let ending = if is_crowded { silent.max(by_age.len().div_ceil(2)) } else { silent };
        for (place, (_, key)) in by_age[..ending].iter().enumerate() {
            self.close(key, place < silent);
        }
        self.crowded_out += (ending - silent) as u64;
        self.packets_to_sweep = 4096 + 4 * self.open.len();
    }

    fn close(&mut self, key: &Key, has_fallen_silent: bool) {
        if let Some(flow) = self.open.remove(key) {
            self.held_bytes -= flow.held_bytes();
            self.ended.push(flow.conclude(has_fallen_silent));
            self.settle(*key, Protocol::Tcp);
        }
    }

    /// One that is still talking stays among the recent.
    fn is_settled(&mut self, key: Key, protocol: Protocol) -> bool {
        if self.settled[0].contains(&(key, protocol)) {
            return true;
        }
        let is_older = self.settled[1].contains(&(key, protocol));
        if is_older {
            self.settle(key, protocol);
        }
        is_older
    }

    fn settle(&mut self, key: Key, protocol: Protocol) {
        if self.settled[0].len() >= SETTLED_PER_GENERATION {
            self.settled.swap(0, 1);
            self.settled[0].clear();
        }
        self.settled[0].insert((key, protocol));
    }
}

fn key(from: SocketAddr, to: SocketAddr) -> Key {
    [from.min(to), from.max(to)]
}
