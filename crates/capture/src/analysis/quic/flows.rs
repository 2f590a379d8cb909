//! Gives each QUIC packet to its connection. Many may share their addresses and ports, and only
//! connection IDs tell them apart (RFC 9000, section 5.2).

use std::collections::BTreeMap;

use pqshake_model::{Nanos, Side};

use super::datagram::{self, may_open_connection};
use super::decrypted::Decrypted;
use super::flow::QuicFlow;
use super::ids::{ConnectionId, Ids};
use crate::analysis::Skipped;
use crate::analysis::duplicates::{MAX_DELAY, RecentOpenings, hash_of};
use crate::analysis::frame::{Ports, UdpDatagram};
use crate::analysis::retired::Retired;
use crate::quic_wire::{Packet, PacketKind};

/// A packet is compared with each open flow on its ports, so their number is limited.
pub const MAX_QUIC_FLOWS_ON_PORTS: usize = 1024;
/// The most flows whose keys are tried on one packet. Only clients that reuse an ID need several.
const MAX_TRIALS: usize = 8;

/// An open flow's ports, and its place in the order of opening.
pub(crate) type Handle = (Ports, u64);

#[derive(Default)]
pub(crate) struct QuicFlows {
    open: BTreeMap<Handle, Box<QuicFlow>>,
    opened: u64,
    /// Hashes of the ports of flows that have ended, alone and with each pair of their IDs. The
    /// value is when the handshake finished, if it did.
    retired: Retired<u64, Option<Nanos>, 100_000>,
    openings: RecentOpenings,
    pub(crate) held_bytes: usize,
}

/// What a datagram did.
#[derive(Default)]
pub(crate) struct Effects {
    /// When the oldest flow that it belongs to began.
    pub(crate) began: Option<Nanos>,
    /// The flows whose outcome is now known.
    pub(crate) ended: Vec<QuicFlow>,
    /// The flows that were given up to make room for another on the same ports.
    pub(crate) crowded_out: Vec<QuicFlow>,
}

/// When and where a datagram was captured.
pub(crate) struct Arrival<'a> {
    pub(crate) now: Nanos,
    pub(crate) has_timestamp: bool,
    pub(crate) file: usize,
    pub(crate) datagram: &'a UdpDatagram<'a>,
}

impl QuicFlows {
    /// An error says why the datagram belongs to no connection.
    pub(crate) fn add(&mut self, arrival: &Arrival) -> Result<Effects, Skipped> {
        let (datagram, mut effects) = (arrival.datagram, Effects::default());
        let mut previous: Option<(Handle, &[u8])> = None;
        for packet in datagram::packets(datagram.payload) {
            let (handle, initial) = match (packet.kind, previous.take()) {
                // Coalesced packets have the same Destination Connection ID (section 12.2), so
                // anything else may be padding.
                (PacketKind::OneRtt, Some((handle, id))) => {
                    (packet.bytes[1..].starts_with(id).then_some(handle), None)
                }
                (PacketKind::OneRtt, _) => (self.route_short(datagram, &packet), None),
                _ => self.route_long(arrival, &packet, &mut effects),
            };
            let Some((handle, flow)) = handle.and_then(|it| Some((it, self.open.get_mut(&it)?)))
            else {
                continue;
            };
            let from = flow.side_of(datagram.from);
            if packet.kind != PacketKind::OneRtt {
                previous = Some((handle, packet.destination_id));
            } else if from == Side::Server || !flow.has_client_handshake() {
                // A server sends these before the handshake's end, and after a first Initial they
                // can only be padding.
                continue;
            }
            effects.began = Some(effects.began.map_or(flow.began, |other| other.min(flow.began)));
            flow.has_timestamps &= arrival.has_timestamp;
            self.held_bytes -= flow.held_bytes();
            flow.add(arrival.now, from, &packet, initial);
            self.held_bytes += flow.held_bytes();
            if flow.is_over() {
                effects.ended.extend(self.remove(&handle));
            }
        }
        let ports = datagram.ports();
        let is_quic = effects.began.is_some()
            || self.on(ports).next().is_some()
            || self.retired.get(hash_of(ports)).is_some();
        if is_quic { Ok(effects) } else { Err(datagram.unless_quic) }
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Handle, &QuicFlow)> {
        self.open.iter().map(|(handle, flow)| (*handle, &**flow))
    }

    /// The flow's later packets are ignored.
    pub(crate) fn remove(&mut self, handle: &Handle) -> Option<QuicFlow> {
        let (flow, (ports, _)) = (self.open.remove(handle)?, *handle);
        self.held_bytes -= flow.held_bytes();
        self.retired.insert(hash_of(ports), None);
        for id in &flow.ids.server {
            let finished = flow.has_finished().then_some(flow.latest);
            self.retired.insert(hash_of_ids(ports, [flow.ids.client, *id]), finished);
        }
        Some(*flow)
    }

    /// The open flows on these ports, the newest first.
    fn on(&self, ports: Ports) -> impl Iterator<Item = (Handle, &QuicFlow)> {
        let flows = self.open.range((ports, 0)..=(ports, u64::MAX));
        flows.rev().map(|(handle, flow)| (*handle, &**flow))
    }

    /// Only a client's first short header matters: it shows that the handshake has finished.
    fn route_short(&mut self, datagram: &UdpDatagram, packet: &Packet) -> Option<Handle> {
        let flows = || {
            let all = self.on(datagram.ports());
            all.filter(|(_, flow)| flow.side_of(datagram.from) == Side::Client)
        };
        if let Some((handle, _)) = flows().find(|(_, flow)| flow.ids.is_for_server(packet)) {
            return Some(handle);
        }
        let (newest, flow) = flows().next()?;
        // The client may have moved to an ID that the server gave it in secret (section 5.1.1).
        if !flow.shares_ports && flow.has_client_handshake() {
            return Some(newest);
        }
        // It is from a connection that began before the capture.
        self.open.get_mut(&newest)?.shares_ports = true;
        None
    }

    /// Opens a flow if the packet may begin one. Also gives the plaintext of an Initial.
    fn route_long(
        &mut self,
        arrival: &Arrival,
        packet: &Packet,
        effects: &mut Effects,
    ) -> (Option<Handle>, Option<Decrypted>) {
        if let Some(initial) = Decrypted::opening(packet) {
            return (self.route_opening(arrival, packet, &initial, effects), Some(initial));
        }
        let (from, ports) = (arrival.datagram.from, arrival.datagram.ports());
        let with_client_id = self.on(ports).filter_map(|(handle, flow)| {
            let ids = Ids::in_header(flow.side_of(from), packet);
            (ids.client == flow.ids.client).then(|| (handle, flow, flow.ids.is_servers(ids.server)))
        });
        let (exact, loose): (Vec<_>, Vec<_>) = with_client_id.partition(|(.., is_exact)| *is_exact);
        for (handle, flow, _) in exact.iter().chain(&loose).take(MAX_TRIALS) {
            if let Some(initial) = flow.decrypt(flow.side_of(from), packet) {
                return (Some(*handle), Some(initial));
            }
        }
        let (exact, loose) = (exact.first().map(|it| it.0), loose.first().map(|it| it.0));
        let handle = match () {
            () if exact.is_some() => exact,
            // It only offers an ID, so it does no harm if it is an earlier connection's.
            () if packet.kind == PacketKind::Retry && loose.is_some() => loose,
            () if self.retired.get(hash_of_header(ports, packet)).is_some() => None,
            // This one echoes both IDs (section 17.2.1). In others the server's may be new.
            () if packet.kind == PacketKind::VersionNegotiation => None,
            () if loose.is_some() => loose,
            () if may_open_connection(packet) => Some(self.open_flow(arrival, packet, effects)),
            () => None,
        };
        (handle, None)
    }

    /// For an Initial whose keys come from its own Destination Connection ID.
    fn route_opening(
        &mut self,
        arrival: &Arrival,
        packet: &Packet,
        initial: &Decrypted,
        effects: &mut Effects,
    ) -> Option<Handle> {
        let (from, ports) = (arrival.datagram.from, arrival.datagram.ports());
        let ids = Ids::in_header(Side::Client, packet);
        let own = || {
            self.on(ports).filter(|(_, flow)| {
                flow.side_of(from) == Side::Client
                    && flow.ids.client == ids.client
                    && !flow.is_superseded_by(from, packet)
            })
        };
        if let Some((handle, _)) = own().find(|(_, flow)| flow.ids.is_servers(ids.server)) {
            return Some(handle);
        }
        let retried = own().find(|(_, flow)| flow.was_retried_with(packet, initial)).map(|it| it.0);
        // A client sends no Initial once it has finished (RFC 9001, section 4.9.1), so one that
        // comes much later is no copy.
        let is_copy =
            |finished: Option<Nanos>| finished.is_none_or(|at| arrival.now - at <= MAX_DELAY);
        if self.retired.get(hash_of_header(ports, packet)).is_some_and(is_copy) {
            return None;
        }
        if retried.is_some() {
            return retried;
        }
        let superseded = self.on(ports).find(|(_, flow)| flow.is_superseded_by(from, packet));
        if let Some(flow) = superseded.map(|it| it.0).and_then(|handle| self.open.remove(&handle)) {
            self.held_bytes -= flow.held_bytes();
        }
        Some(self.open_flow(arrival, packet, effects))
    }

    fn open_flow(&mut self, arrival: &Arrival, first: &Packet, effects: &mut Effects) -> Handle {
        let Arrival { now, file, datagram, .. } = *arrival;
        let ports = datagram.ports();
        let mut flow = Box::new(QuicFlow::new(now, file, [datagram.from, datagram.to], first));
        flow.is_translated = !self.openings.insert(now, hash_of(first.bytes), &datagram.ip);
        flow.shares_ports = self.retired.get(hash_of(ports)).is_some();
        let mut others = self.open.range_mut((ports, 0)..=(ports, u64::MAX)).rev();
        if let Some((_, newest)) = others.next() {
            (newest.shares_ports, flow.shares_ports) = (true, true);
        }
        if let Some((&oldest, _)) = others.nth(MAX_QUIC_FLOWS_ON_PORTS - 2) {
            effects.crowded_out.extend(self.remove(&oldest));
        }
        self.opened += 1;
        self.held_bytes += flow.held_bytes();
        self.open.insert((ports, self.opened), flow);
        (ports, self.opened)
    }
}

fn hash_of_header(ports: Ports, packet: &Packet) -> u64 {
    hash_of_ids(ports, [packet.source_id, packet.destination_id].map(ConnectionId::new))
}

/// The same for both directions.
fn hash_of_ids(ports: Ports, [one, other]: [ConnectionId; 2]) -> u64 {
    hash_of((ports, one.min(other), one.max(other)))
}
