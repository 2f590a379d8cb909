//! All the connections of a capture, in memory that does not grow with its length.

use std::collections::HashMap;
use std::net::SocketAddr;

use pqshake_model::{Nanos, Sides};

use super::duplicates::{RecentSyns, Seen};
use super::flow::Flow;
use super::frame::{Packet, TcpSegment};
use super::{Connection, Kind, Skipped};

/// Connections whose handshakes are under way at one time.
pub const MAX_OPEN_FLOWS: usize = 50_000;
const MAX_HELD_BYTES: usize = 48 << 20;
/// Longer than TCP's longest wait between retransmissions.
const SILENCE: Nanos = Nanos::secs(130);
const SETTLED_PER_GENERATION: usize = 25_000;

/// Both ends, the lower first.
type Key = [SocketAddr; 2];

#[derive(Default)]
pub(super) struct Flows {
    open: HashMap<Key, Box<Flow>>,
    /// Those whose fate is known and whose packets are passed over: the recent, and the older.
    settled: [HashMap<(Key, Protocol), Settled>; 2],
    syns: RecentSyns,
    held_bytes: usize,
    /// The time of the latest packet that had one.
    now: Nanos,
    /// Silence says nothing of a flow whose last packet came before the capture's last gap.
    last_gap: Nanos,
    /// The gap before that, to go back to if the last one proves to be only a change of files.
    gap_before_seam: Option<Nanos>,
    packets_to_sweep: usize,
    pub(super) ended: Vec<Connection>,
    pub(super) crowded_out: u64,
}

/// A connection that is no longer followed.
#[derive(Clone, Copy, Default)]
struct Settled {
    first: Option<Seen>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocol {
    Tcp,
    Quic,
}

impl Flows {
    /// An error tells why the packet belongs to no connection.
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
                if self.settled(key(from, to), Protocol::Quic).is_some() =>
            {
                Ok(())
            }
            Packet::Udp { from, to, is_quic_initial: true } => {
                self.settle(key(from, to), Protocol::Quic, Settled::default());
                let addresses = Sides { client: from, server: to };
                self.ended.push(Connection::new(Kind::Quic, addresses, file, time));
                Ok(())
            }
            Packet::Udp { .. } => Err(Skipped::Unrelated("UDP")),
        }
    }

    /// Another file begins at this time. One that follows at once may still be of another link,
    /// so it counts as a gap until an open flow goes on in it.
    pub(super) fn resume_at(&mut self, time: Nanos, is_seamless: bool) {
        self.sweep();
        self.gap_before_seam = is_seamless.then_some(self.last_gap);
        self.last_gap = time;
    }

    /// Those that the capture's end leaves open, oldest first.
    pub(super) fn finish(mut self) -> impl Iterator<Item = Connection> {
        let mut open: Vec<(Key, Box<Flow>)> = self.open.drain().collect();
        open.sort_by_key(|(key, flow)| (flow.began, *key));
        open.into_iter().map(move |(_, flow)| {
            let has_timed_out = self.has_timed_out(&flow);
            flow.conclude(has_timed_out)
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
            let syn = opens.then(|| Seen::new(self.now, segment));
            match (self.settled(key, Protocol::Tcp), syn) {
                (Some(_), None) => return Ok(()),
                (Some(Settled { first: Some(first) }), Some(syn)) if syn.is_copy_of(&first) => {
                    return Err(Skipped::Duplicate);
                }
                _ if is_forwarded => {
                    self.settle(key, Protocol::Tcp, Settled { first: syn });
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
            self.last_gap = self.gap_before_seam.take().unwrap_or(self.last_gap);
        }
        flow.has_timestamps &= time.is_some();
        self.held_bytes -= flow.held_bytes();
        let counted = flow.add(now, segment);
        self.held_bytes += flow.held_bytes();
        if flow.is_over() {
            self.close(&key);
        }
        // A sweep looks at every flow, so it waits for as many packets.
        self.packets_to_sweep = self.packets_to_sweep.saturating_sub(1);
        if self.packets_to_sweep == 0 || self.is_crowded() {
            self.sweep();
        }
        counted
    }

    fn is_crowded(&self) -> bool {
        self.open.len() > MAX_OPEN_FLOWS || self.held_bytes > MAX_HELD_BYTES
    }

    fn has_timed_out(&self, flow: &Flow) -> bool {
        flow.has_timestamps && flow.latest >= self.last_gap && self.now - flow.latest > SILENCE
    }

    /// Ends the silent flows, and the idlest half if there are too many.
    fn sweep(&mut self) {
        let mut by_age: Vec<(Nanos, Key)> =
            self.open.iter().map(|(key, flow)| (flow.latest, *key)).collect();
        by_age.sort_unstable();
        let silent = by_age.partition_point(|(latest, _)| self.now - *latest > SILENCE);
        let ending = if self.is_crowded() { silent.max(by_age.len().div_ceil(2)) } else { silent };
        let unfinished =
            by_age[silent..ending].iter().filter(|(_, key)| !self.open[key].has_finished());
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
            self.settle(*key, Protocol::Tcp, Settled { first: Some(flow.first) });
            self.ended.push(flow.conclude(has_timed_out));
        }
    }

    /// One that is still talking stays among the recent.
    fn settled(&mut self, key: Key, protocol: Protocol) -> Option<Settled> {
        if let Some(recent) = self.settled[0].get(&(key, protocol)) {
            return Some(*recent);
        }
        let older = *self.settled[1].get(&(key, protocol))?;
        self.settle(key, protocol, older);
        Some(older)
    }

    fn settle(&mut self, key: Key, protocol: Protocol, settled: Settled) {
        if self.settled[0].len() >= SETTLED_PER_GENERATION {
            self.settled.swap(0, 1);
            self.settled[0].clear();
        }
        self.settled[0].insert((key, protocol), settled);
    }
}

fn key(from: SocketAddr, to: SocketAddr) -> Key {
    [from.min(to), from.max(to)]
}
