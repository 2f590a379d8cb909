//! One TCP connection, until its handshake's fate is known.

use std::net::SocketAddr;

use pqshake_model::{Nanos, Outcome, Side, Sides, Traffic};

use super::frame::TcpSegment;
use super::handshake::{CLIENT_HELLO, Handshake, Moment, SERVER_HELLO};
use super::records::{Item, Records, begins_encrypted_record};
use super::stream::Stream;
use super::vantage::Opening;
use super::{Connection, Kind};

/// Until a hello says otherwise, the client is the end that spoke first, unless with a SYN-ACK.
#[derive(Debug)]
pub(super) struct Flow {
    ends: Sides<End>,
    /// Whether `ends` has the TLS client as its server.
    is_reversed: bool,
    opening: Opening,
    handshake: Handshake,
    is_under_way: bool,
    is_reset: bool,
    pub(super) began: Nanos,
    pub(super) latest: Nanos,
}

#[derive(Debug)]
struct End {
    address: SocketAddr,
    stream: Stream,
    records: Records,
    traffic: Traffic,
    has_closed: bool,
}

impl Flow {
    pub(super) fn new(time: Nanos, first: &TcpSegment) -> Self {
        let end = |address| {
            let (stream, records, traffic) = Default::default();
            End { address, stream, records, traffic, has_closed: false }
        };
        let (client, server) = if first.tcp.syn() && first.tcp.ack() {
            (first.to, first.from)
        } else {
            (first.from, first.to)
        };
        let (opening, handshake) = Default::default();
        let ends = Sides { client, server }.map(end);
        Self {
            ends,
            is_reversed: false,
            opening,
            handshake,
            is_under_way: false,
            is_reset: false,
            began: time,
            latest: time,
        }
    }

    /// Whether the segment opens another connection between the same ports.
    pub(super) fn is_replaced_by(&self, segment: &TcpSegment) -> bool {
        let (tcp, origin) = (&segment.tcp, self.ends[self.sender(segment)].stream.origin());
        tcp.syn()
            && !tcp.ack()
            && origin.is_some_and(|origin| origin != tcp.sequence_number().wrapping_add(1))
    }

    pub(super) fn add(&mut self, time: Nanos, segment: &TcpSegment) {
        let (tcp, from) = (&segment.tcp, self.sender(segment));
        let first_byte = tcp.sequence_number().wrapping_add(tcp.syn().into());
        self.latest = self.latest.max(time);
        self.is_reset |= tcp.rst();
        let end = &mut self.ends[from];
        end.traffic.packets = end.traffic.packets.saturating_add(1);
        end.traffic.ip_bytes += segment.ip_bytes;
        end.has_closed |= tcp.fin();
        if tcp.syn() {
            end.stream.begin_at(first_byte);
            self.opening.note_syn(tcp.ack(), time);
        } else if from == Side::Client {
            self.opening.note_clients_ack(time);
        }
        if tcp.ack() {
            self.ends[from.peer()].stream.acknowledge(tcp.acknowledgment_number());
        }
        if !tcp.payload().is_empty() && !tcp.rst() {
            self.add_payload(time, from, first_byte, tcp.payload());
        }
    }

    pub(super) fn is_over(&self) -> bool {
        let Sides { client, server } = &self.ends;
        self.handshake.verdict.is_some()
            || self.is_reset
            || (client.has_closed && server.has_closed)
            || client.stream.is_hopeless()
            || server.stream.is_hopeless()
    }

    pub(super) fn held_bytes(&self) -> usize {
        let held =
            |side| self.ends[side].stream.held_bytes() + self.ends[side].records.held_bytes();
        held(Side::Client) + held(Side::Server)
    }

    /// `has_fallen_silent` if the capture went on for long enough to have shown any more of it.
    pub(super) fn conclude(self, has_fallen_silent: bool) -> Connection {
        let any_end = |test: fn(&End) -> bool| test(&self.ends.client) || test(&self.ends.server);
        let ending = match () {
            () if any_end(|end| end.stream.has_missed_bytes() || end.stream.is_hopeless()) => None,
            () if self.is_reset => Some(Outcome::Reset),
            () if any_end(|end| end.has_closed) => Some(Outcome::Closed),
            () => has_fallen_silent.then_some(Outcome::Timeout),
        };
        let kind = match self.handshake.verdict {
            None if !self.handshake.has_begun() && !any_end(|end| end.records.held_bytes() > 0) => {
                if self.is_under_way {
                    Kind::UnderWay
                } else {
                    Kind::NotTls
                }
            }
            _ => self.handshake.kind(ending),
        };
        let ends = Sides::from_fn(|role| &self.ends[in_role(role, self.is_reversed)]);
        let mut connection = Connection::new(kind, ends.map(|end| end.address), self.began);
        connection.traffic = ends.map(|end| end.traffic);
        connection.legs = self.opening.legs().filter(|_| !self.is_reversed);
        self.handshake.describe(&mut connection, ends.map(|end| end.records.start()));
        connection
    }

    fn add_payload(&mut self, time: Nanos, from: Side, first_byte: u32, payload: &[u8]) {
        let heard = self.ends[from.peer()].stream.acknowledged_bytes();
        let traffic = Sides::from_fn(|side| self.ends[side].traffic);
        let Self { handshake, is_reversed, .. } = self;
        let End { stream, records, .. } = &mut self.ends[from];
        self.is_under_way |= stream.origin().is_none() && begins_encrypted_record(payload);
        let mut visit = |item: Item, end| {
            if let Item::Message { kind: kind @ (CLIENT_HELLO | SERVER_HELLO), .. } = item
                && !handshake.has_begun()
            {
                *is_reversed = (kind == CLIENT_HELLO) != (from == Side::Client);
            }
            let traffic = Sides::from_fn(|role| traffic[in_role(role, *is_reversed)]);
            handshake.take(in_role(from, *is_reversed), item, Moment { time, end, heard, traffic });
        };
        stream.add(first_byte, payload, |bytes| records.add(bytes, &mut visit));
    }

    fn sender(&self, segment: &TcpSegment) -> Side {
        if segment.from == self.ends.client.address { Side::Client } else { Side::Server }
    }
}

fn in_role(side: Side, is_reversed: bool) -> Side {
    if is_reversed { side.peer() } else { side }
}
