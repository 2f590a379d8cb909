//! All the connections of a capture, in memory that does not grow with its length.

use std::collections::HashMap;
use std::net::SocketAddr;

use pqshake_model::{Nanos, Sides};

use super::duplicates::{Fingerprint, RecentSyns};
use super::flow::Flow;
use super::frame::{Packet, TcpSegment};
use super::{Connection, Kind, Skipped};

/// The most connections whose handshakes are followed at one time.
pub const MAX_OPEN_FLOWS: usize = 50_000;
const MAX_HELD_BYTES: usize = 48 << 20;
/// Longer than TCP's longest wait between retransmissions.
const IDLE_TIMEOUT: Nanos = Nanos::secs(130);
const RETIRED_PER_GENERATION: usize = 25_000;

/// Both addresses, the lower one first.
type Key = [SocketAddr; 2];

#[derive(Default)]
pub(super) struct Flows {
    open: HashMap<Key, Box<Flow>>,
    /// The connections whose outcome is known and whose packets are ignored, in two generations
    /// with the newer first.
    retired: [HashMap<(Key, Protocol), Retired>; 2],
    syns: RecentSyns,
    held_bytes: usize,
    /// The time of the latest packet that had one.
    now: Nanos,
    /// When the capture last had a gap. A flow that has been idle since before then cannot be said
    /// to have timed out.
    last_gap: Nanos,
    /// The gap before that one. It is restored if the last gap turns out to be a file rotation.
    previous_gap: Option<Nanos>,
    packets_to_sweep: usize,
    pub(super) ended: Vec<Connection>,
    pub(super) crowded_out: u64,
}

/// A connection that is no longer followed.
#[derive(Clone, Copy, Default)]
struct Retired {
    first: Option<Fingerprint>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocol {
    Tcp,
    Quic,
}

impl Flows {
    /// An error says why the packet belongs to no connection.
    pub(super) fn add(
        &mut self,
        time: Option<Nanos>,
        file: usize,
        packet: &Packet,
    ) -> Result<(), Skipped> {
        self.now = time.unwrap_or(self.now);
        match *packet {
            Packet::Tcp(ref segment) => self.add_tcp(time, file, segment),
            Packet::Udp { from, to, .. }
                if self.retired(key(from, to), Protocol::Quic).is_some() =>
            {
                Ok(())
            }
            Packet::Udp { from, to, is_quic_initial: true } => {
                self.retire(key(from, to), Protocol::Quic, Retired::default());
                let addresses = Sides { client: from, server: to };
                self.ended.push(Connection::new(Kind::Quic, addresses, file, time));
                Ok(())
            }
            Packet::Udp { .. } => Err(Skipped::Unrelated("UDP")),
        }
    }

    /// Another file begins at this time. Even one that follows at once may be from another link, so
    /// it counts as a gap until an open flow continues in it.
    pub(super) fn resume_at(&mut self, time: Nanos, is_seamless: bool) {
        self.sweep();
        self.previous_gap = is_seamless.then_some(self.last_gap);
        self.last_gap = time;
    }

    /// The connections that are still open at the capture's end, oldest first.
    pub(super) fn finish(mut self) -> impl Iterator<Item = Connection> {
        let mut open: Vec<(Key, Box<Flow>)> = self.open.drain().collect();
        open.sort_by_key(|(key, flow)| (flow.began, *key));
        open.into_iter().map(move |(_, flow)| {
            let has_timed_out = self.has_timed_out(&flow);
            flow.into_connection(has_timed_out)
        })
    }

    fn add_tcp(
        &mut self,
        time: Option<Nanos>,
        file: usize,
        segment: &TcpSegment,
    ) -> Result<(), Skipped> {
        let (key, opens) = (key(segment.from, segment.to), segment.opens_connection());
        let is_forwarded = opens && !self.syns.insert(self.now, segment);
        if opens && self.open.get(&key).is_some_and(|flow| flow.is_replaced_by(self.now, segment)) {
            self.close(&key);
        }
        if !self.open.contains_key(&key) {
            let syn = opens.then(|| Fingerprint::new(self.now, segment));
            match (self.retired(key, Protocol::Tcp), syn) {
                (Some(_), None) => return Ok(()),
                (Some(Retired { first: Some(first) }), Some(syn)) if syn.is_copy_of(&first) => {
                    return Err(Skipped::Duplicate);
                }
                _ if is_forwarded => {
                    self.retire(key, Protocol::Tcp, Retired { first: syn });
                    let addresses = Sides { client: segment.from, server: segment.to };
                    self.ended.push(Connection::new(Kind::Translated, addresses, file, time));
                    return Ok(());
                }
                _ if segment.payload_bytes == 0 && !segment.tcp.syn() => {
                    return Err(Skipped::StrayControl);
                }
                _ => {}
            }
        }
        let now = self.now;
        let flow = self.open.entry(key).or_insert_with(|| Box::new(Flow::new(now, file, segment)));
        if flow.began < self.last_gap && !segment.tcp.syn() {
            self.last_gap = self.previous_gap.take().unwrap_or(self.last_gap);
        }
        flow.has_timestamps &= time.is_some();
        self.held_bytes -= flow.held_bytes();
        let counted = flow.add(now, segment);
        self.held_bytes += flow.held_bytes();
        if flow.is_over() {
            self.close(&key);
        }
        // A sweep visits every flow, so the packets between sweeps grow with the number of flows.
        self.packets_to_sweep = self.packets_to_sweep.saturating_sub(1);
        if self.packets_to_sweep == 0 || self.is_over_limit() {
            self.sweep();
        }
        counted
    }

    fn is_over_limit(&self) -> bool {
        self.open.len() > MAX_OPEN_FLOWS || self.held_bytes > MAX_HELD_BYTES
    }

    fn has_timed_out(&self, flow: &Flow) -> bool {
        flow.has_timestamps && flow.latest >= self.last_gap && self.now - flow.latest > IDLE_TIMEOUT
    }

    /// Closes the flows that timed out, and the idlest half if there are too many.
    fn sweep(&mut self) {
        let mut by_age: Vec<(Nanos, Key)> =
            self.open.iter().map(|(key, flow)| (flow.latest, *key)).collect();
        by_age.sort_unstable();
        let idle = by_age.partition_point(|(latest, _)| self.now - *latest > IDLE_TIMEOUT);
        let ending = if self.is_over_limit() { idle.max(by_age.len().div_ceil(2)) } else { idle };
        let unfinished =
            by_age[idle..ending].iter().filter(|(_, key)| !self.open[key].has_finished());
        self.crowded_out += unfinished.count() as u64;
        for (_, key) in &by_age[..ending] {
            self.close(key);
        }
        self.packets_to_sweep = 4096 + 4 * self.open.len();
    }

    fn close(&mut self, key: &Key) {
        if let Some(flow) = self.open.remove(key) {
            self.held_bytes -= flow.held_bytes();
            let has_timed_out = self.has_timed_out(&flow);
            self.retire(*key, Protocol::Tcp, Retired { first: Some(flow.first) });
            self.ended.push(flow.into_connection(has_timed_out));
        }
    }

    /// Looks up a retired connection, and moves it to the newer generation since it still has
    /// traffic.
    fn retired(&mut self, key: Key, protocol: Protocol) -> Option<Retired> {
        if let Some(recent) = self.retired[0].get(&(key, protocol)) {
            return Some(*recent);
        }
        let older = *self.retired[1].get(&(key, protocol))?;
        self.retire(key, protocol, older);
        Some(older)
    }

    fn retire(&mut self, key: Key, protocol: Protocol, retired: Retired) {
        if self.retired[0].len() >= RETIRED_PER_GENERATION {
            self.retired.swap(0, 1);
            self.retired[0].clear();
        }
        self.retired[0].insert((key, protocol), retired);
    }
}

fn key(from: SocketAddr, to: SocketAddr) -> Key {
    [from.min(to), from.max(to)]
}
