//! All the connections of a capture, in memory that does not grow with its length.

use std::collections::HashMap;

use pqshake_model::{Nanos, Sides};

use super::duplicates::{Fingerprint, RecentOpenings};
use super::flow::Flow;
use super::frame::{Packet, Ports, TcpSegment, UdpDatagram};
use super::quic::{self, Arrival, QuicFlow, QuicFlows};
use super::retired::Retired;
use super::{Connection, Kind, Skipped};

/// The most connections whose handshakes are followed at one time.
pub const MAX_OPEN_FLOWS: usize = 50_000;
const MAX_HELD_BYTES: usize = 48 << 20;
/// Longer than TCP's longest wait between retransmissions.
const IDLE_TIMEOUT: Nanos = Nanos::secs(130);

#[derive(Default)]
pub(super) struct Flows {
    tcp: HashMap<Ports, Box<Flow>>,
    /// The TCP connections whose outcome is known and whose packets are ignored, with their first
    /// segments.
    retired: Retired<Ports, Option<Fingerprint>, 25_000>,
    syns: RecentOpenings,
    tcp_held_bytes: usize,
    quic: QuicFlows,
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

/// Names an open flow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Handle {
    Tcp(Ports),
    Quic(quic::Handle),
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
        let counted = match packet {
            Packet::Tcp(segment) => self.add_tcp(time, file, segment),
            Packet::Udp(datagram) => self.add_udp(time, file, datagram),
        };
        // A sweep visits every flow, so the packets between sweeps grow with the number of flows.
        self.packets_to_sweep = self.packets_to_sweep.saturating_sub(1);
        if self.packets_to_sweep == 0 || self.is_over_limit() {
            self.sweep();
        }
        counted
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
        let open = self.sorted_by(|flow| flow.began, |flow| flow.began);
        open.into_iter().filter_map(move |(_, handle)| self.close(handle))
    }

    fn add_udp(
        &mut self,
        time: Option<Nanos>,
        file: usize,
        datagram: &UdpDatagram,
    ) -> Result<(), Skipped> {
        let arrival = Arrival { now: self.now, has_timestamp: time.is_some(), file, datagram };
        let effects = self.quic.add(&arrival)?;
        if let Some(began) = effects.began {
            self.on_continued(began);
        }
        self.crowded_out += effects.crowded_out.len() as u64;
        let ended = effects.crowded_out.into_iter().chain(effects.ended);
        self.ended.extend(ended.map(|flow| flow.into_connection(false)));
        Ok(())
    }

    fn add_tcp(
        &mut self,
        time: Option<Nanos>,
        file: usize,
        segment: &TcpSegment,
    ) -> Result<(), Skipped> {
        let (key, opens) = (segment.ports(), segment.opens_connection());
        let is_forwarded =
            opens && !self.syns.insert(self.now, segment.tcp.sequence_number().into(), &segment.ip);
        if opens && self.tcp.get(&key).is_some_and(|flow| flow.is_replaced_by(self.now, segment)) {
            self.end(Handle::Tcp(key));
        }
        if !self.tcp.contains_key(&key) {
            let syn = opens.then(|| Fingerprint::new(self.now, segment));
            match (self.retired.get(key), syn) {
                (Some(_), None) => return Ok(()),
                (Some(Some(first)), Some(syn)) if syn.is_copy_of(&first) => {
                    return Err(Skipped::Duplicate);
                }
                _ if is_forwarded => {
                    self.retired.insert(key, syn);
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
        let flow = self.tcp.entry(key).or_insert_with(|| Box::new(Flow::new(now, file, segment)));
        flow.has_timestamps &= time.is_some();
        self.tcp_held_bytes -= flow.held_bytes();
        let counted = flow.add(now, segment);
        self.tcp_held_bytes += flow.held_bytes();
        let (began, is_over) = (flow.began, flow.is_over());
        if !segment.tcp.syn() {
            self.on_continued(began);
        }
        if is_over {
            self.end(Handle::Tcp(key));
        }
        counted
    }

    /// A flow that began at this time has another packet.
    fn on_continued(&mut self, began: Nanos) {
        if began < self.last_gap {
            self.last_gap = self.previous_gap.take().unwrap_or(self.last_gap);
        }
    }

    fn len(&self) -> usize {
        self.tcp.len() + self.quic.len()
    }

    fn is_over_limit(&self) -> bool {
        self.len() > MAX_OPEN_FLOWS || self.tcp_held_bytes + self.quic.held_bytes > MAX_HELD_BYTES
    }

    /// Whether a flow whose latest packet has this time has timed out.
    fn has_timed_out(&self, latest: Nanos) -> bool {
        latest >= self.last_gap && self.now - latest > IDLE_TIMEOUT
    }

    fn sorted_by(
        &self,
        tcp_time: fn(&Flow) -> Nanos,
        quic_time: fn(&QuicFlow) -> Nanos,
    ) -> Vec<(Nanos, Handle)> {
        let tcp = self.tcp.iter().map(|(key, flow)| (tcp_time(flow), Handle::Tcp(*key)));
        let quic = self.quic.iter().map(|(key, flow)| (quic_time(flow), Handle::Quic(key)));
        let mut flows: Vec<_> = tcp.chain(quic).collect();
        flows.sort_unstable();
        flows
    }

    /// Closes the flows that timed out, and the idlest half if there are too many.
    fn sweep(&mut self) {
        let by_age = self.sorted_by(|flow| flow.latest, |flow| flow.latest);
        let idle = by_age.partition_point(|(latest, _)| self.now - *latest > IDLE_TIMEOUT);
        let ending = if self.is_over_limit() { idle.max(by_age.len().div_ceil(2)) } else { idle };
        let unfinished = by_age[idle..ending].iter().filter(|(_, handle)| match handle {
            Handle::Tcp(key) => !self.tcp[key].has_finished(),
            Handle::Quic(_) => true,
        });
        self.crowded_out += unfinished.count() as u64;
        for (_, handle) in &by_age[..ending] {
            self.end(*handle);
        }
        self.packets_to_sweep = 4096 + 4 * self.len();
    }

    fn end(&mut self, handle: Handle) {
        let connection = self.close(handle);
        self.ended.extend(connection);
    }

    fn close(&mut self, handle: Handle) -> Option<Connection> {
        Some(match handle {
            Handle::Tcp(key) => {
                let flow = self.tcp.remove(&key)?;
                self.tcp_held_bytes -= flow.held_bytes();
                self.retired.insert(key, Some(flow.first));
                let has_timed_out = flow.has_timestamps && self.has_timed_out(flow.latest);
                flow.into_connection(has_timed_out)
            }
            Handle::Quic(key) => {
                let flow = self.quic.remove(&key)?;
                let has_timed_out = flow.has_timestamps && self.has_timed_out(flow.latest);
                flow.into_connection(has_timed_out)
            }
        })
    }
}
