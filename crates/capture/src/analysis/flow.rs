//! One TCP connection, until its handshake's fate is known.

use std::net::SocketAddr;

use pqshake_model::{Nanos, Outcome, Side, Sides, Traffic};

use super::duplicates::{RecentSegments, Seen};
use super::frame::TcpSegment;
use super::handshake::{Handshake, Moment};
use super::records::{CLIENT_HELLO, Item, Records, begins_encrypted_record};
use super::stream::{Stream, position};
use super::vantage::Opening;
use super::window::{Fit, Window};
use super::{Connection, Kind, Skipped};

/// Until a hello says otherwise, the client is the end that spoke first, unless with a SYN-ACK.
#[derive(Debug)]
pub(super) struct Flow {
    ends: Sides<End>,
    /// Whether `ends` has the TLS client as its server.
    is_reversed: bool,
    opening: Opening,
    handshake: Handshake,
    is_under_way: bool,
    file: usize,
    /// Its first segment, which outlives it so that a late copy opens no second connection.
    pub(super) first: Seen,
    pub(super) has_timestamps: bool,
    pub(super) began: Nanos,
    pub(super) latest: Nanos,
}

#[derive(Debug)]
struct End {
    address: SocketAddr,
    recent: RecentSegments,
    window: Window,
    stream: Stream,
    records: Records,
    traffic: Traffic,
    has_closed: bool,
    /// Where its reset fell in the window, if it sent one that may have been accepted.
    reset: Option<Fit>,
}

impl Flow {
    pub(super) fn new(time: Nanos, file: usize, first: &TcpSegment) -> Self {
        let (client, server) = if first.tcp.syn() && first.tcp.ack() {
            (first.to, first.from)
        } else {
            (first.from, first.to)
        };
        let (opening, handshake) = Default::default();
        Self {
            ends: Sides { client, server }.map(End::new),
            is_reversed: false,
            opening,
            handshake,
            is_under_way: false,
            file,
            first: Seen::new(time, first),
            has_timestamps: true,
            began: time,
            latest: time,
        }
    }

    /// Whether the segment opens another connection between the same ports.
    pub(super) fn is_replaced_by(&self, time: Nanos, segment: &TcpSegment) -> bool {
        let first_byte = segment.tcp.sequence_number().wrapping_add(1);
        let origin = self.ends[self.sender(segment)].stream.origin();
        segment.opens_connection()
            && !Seen::new(time, segment).is_copy_of(&self.first)
            && (origin.is_some_and(|origin| origin != first_byte) || self.has_finished())
    }

    /// An error tells why the segment is not counted as the connection's traffic.
    pub(super) fn add(&mut self, time: Nanos, segment: &TcpSegment) -> Result<(), Skipped> {
        let (tcp, from) = (&segment.tcp, self.sender(segment));
        let end = &mut self.ends[from];
        let fit = end.window.fit(tcp.sequence_number());
        if tcp.rst() && fit == Fit::Outside {
            return Err(Skipped::StrayReset);
        }
        let is_new = end.recent.insert(time, segment);
        if is_new {
            end.traffic.packets = end.traffic.packets.saturating_add(1);
            end.traffic.ip_bytes += u64::from(segment.ip.total_bytes);
            self.latest = self.latest.max(time);
            if tcp.syn() {
                self.opening.note_syn(tcp.ack(), time);
            } else if from == Side::Client {
                self.opening.note_clients_ack(time);
            }
        }
        // A copy is followed too, since offloading may have joined it to bytes that are new.
        if tcp.rst() {
            self.add_reset(from, fit);
        } else {
            self.add_segment(time, from, fit, segment);
        }
        if is_new { Ok(()) } else { Err(Skipped::Duplicate) }
    }

    pub(super) fn is_over(&self) -> bool {
        self.handshake.verdict.is_some()
            || (self.ends.client.has_closed && self.ends.server.has_closed)
            || self.any_end(|end| end.reset == Some(Fit::Expected) || end.stream.is_hopeless())
    }

    /// Whether only the server's answer to the client's certificate is still awaited.
    pub(super) fn has_finished(&self) -> bool {
        self.handshake.has_finished()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.ends.client.held_bytes() + self.ends.server.held_bytes()
    }

    /// `has_fallen_silent` if the capture went on for long enough to have shown any more of it.
    pub(super) fn conclude(self, has_fallen_silent: bool) -> Connection {
        let ends = Sides::from_fn(|role| &self.ends[in_role(role, self.is_reversed)]);
        let is_one_sided = self.any_end(|end| end.traffic.packets == 0);
        let kind = match self.handshake.kind(self.ending(ends, has_fallen_silent)) {
            // Successes cannot be seen from one side, so counting its failures would mislead.
            Some(Kind::Ended(_)) if is_one_sided => Kind::Partial,
            Some(kind) => kind,
            None if self.any_end(|end| end.records.is_within_hello()) => Kind::Partial,
            None if is_one_sided && self.any_end(|end| end.records.start().is_some()) => {
                Kind::Partial
            }
            None if self.is_under_way => Kind::UnderWay,
            None if self.any_end(End::lacks_its_start) => Kind::Unknown,
            None => Kind::NotTls,
        };
        let began = self.has_timestamps.then_some(self.began);
        let mut connection = Connection::new(kind, ends.map(|end| end.address), self.file, began);
        connection.is_one_sided = is_one_sided;
        connection.traffic = ends.map(|end| end.traffic);
        connection.legs = self.opening.legs().filter(|_| self.has_timestamps && !self.is_reversed);
        self.handshake.describe(&mut connection, ends.map(|end| end.records.start().unwrap_or(0)));
        connection
    }

    /// How the connection ended, if the capture shows all of it up to there.
    fn ending(&self, ends: Sides<&End>, has_fallen_silent: bool) -> Option<Outcome> {
        let is_not_answered_in_tls = ends.client.records.start() == Some(0)
            && ends.server.records.start().is_none()
            && ends.server.stream.delivered() > 0;
        let ending = match () {
            () if self.any_end(|end| end.has_missed_bytes() || end.stream.is_hopeless()) => None,
            () if self.any_end(|end| end.reset.is_some()) => Some(Outcome::Reset),
            () if self.any_end(|end| end.has_closed) => Some(Outcome::Closed),
            () => has_fallen_silent.then_some(Outcome::Timeout),
        };
        ending.map(|ending| if is_not_answered_in_tls { Outcome::ProtocolError } else { ending })
    }

    fn add_reset(&mut self, from: Side, fit: Fit) {
        self.ends[from].reset = Some(fit);
        if fit == Fit::Expected {
            self.handshake.take_reset(in_role(from, self.is_reversed));
        }
    }

    fn add_segment(&mut self, time: Nanos, from: Side, fit: Fit, segment: &TcpSegment) {
        let (tcp, end) = (&segment.tcp, &mut self.ends[from]);
        let first_byte = tcp.sequence_number().wrapping_add(tcp.syn().into());
        if tcp.syn() {
            end.stream.begin_at(first_byte);
        }
        if fit != Fit::Outside {
            end.window.note_sent(segment);
        }
        self.ends[from.peer()].window.note_reply(tcp);
        if !tcp.payload().is_empty() {
            // An end that goes on sending did not reset the connection.
            self.ends[from].reset = None;
            self.add_payload(time, from, first_byte, tcp.payload());
        }
        let after_payload = first_byte.wrapping_add(segment.payload_bytes);
        let end = &mut self.ends[from];
        if tcp.fin() && end.window.fit(after_payload) != Fit::Outside {
            end.has_closed = true;
            if in_role(from, self.is_reversed) == Side::Client {
                self.handshake.note_clients_close(time, end.stream.delivered().saturating_add(1));
            }
        }
    }

    fn add_payload(&mut self, time: Nanos, from: Side, first_byte: u32, payload: &[u8]) {
        let heard = self.ends[from.peer()].acknowledged_bytes();
        let traffic = Sides::from_fn(|side| self.ends[side].traffic);
        let Self { handshake, is_reversed, .. } = self;
        let End { stream, records, .. } = &mut self.ends[from];
        self.is_under_way |= stream.origin().is_none() && begins_encrypted_record(payload);
        let mut visit = |item: Item, end| {
            if let Item::Hello { kind, .. } = item
                && !handshake.has_begun()
            {
                *is_reversed = (kind == CLIENT_HELLO) != (from == Side::Client);
            }
            let traffic = Sides::from_fn(|role| traffic[in_role(role, *is_reversed)]);
            handshake.take(in_role(from, *is_reversed), item, Moment { time, end, heard, traffic });
        };
        stream.add(first_byte, payload, |bytes| records.add(bytes, &mut visit));
    }

    fn any_end(&self, test: impl Fn(&End) -> bool) -> bool {
        test(&self.ends.client) || test(&self.ends.server)
    }

    fn sender(&self, segment: &TcpSegment) -> Side {
        if segment.from == self.ends.client.address { Side::Client } else { Side::Server }
    }
}

impl End {
    fn new(address: SocketAddr) -> Self {
        let (recent, window, stream, records, traffic) = Default::default();
        Self { address, recent, window, stream, records, traffic, has_closed: false, reset: None }
    }

    /// How much of its stream the receiver has had.
    fn acknowledged_bytes(&self) -> u32 {
        let known = self.window.acknowledged().zip(self.stream.origin());
        known.and_then(|(number, origin)| position(number, origin)).unwrap_or(0)
    }

    /// Whether the receiver has had bytes that the capture lacks. A FIN counts as one.
    fn has_missed_bytes(&self) -> bool {
        self.stream.origin().is_none()
            || self.acknowledged_bytes() > self.stream.delivered().saturating_add(1)
    }

    /// Whether the capture lacks the bytes that would show its protocol.
    fn lacks_its_start(&self) -> bool {
        self.stream.origin().is_some()
            && self.has_missed_bytes()
            && (self.stream.delivered() as usize) < Records::SIGNATURE_BYTES
    }

    fn held_bytes(&self) -> usize {
        self.recent.held_bytes() + self.stream.held_bytes() + self.records.held_bytes()
    }
}

fn in_role(side: Side, is_reversed: bool) -> Side {
    if is_reversed { side.peer() } else { side }
}
