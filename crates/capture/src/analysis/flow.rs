//! Follows one TCP connection until the outcome of its handshake is known.

use std::net::SocketAddr;

use pqshake_model::record::CLIENT_HELLO;
use pqshake_model::{Nanos, Outcome, Side, Sides, Traffic};

use super::duplicates::{Fingerprint, RecentSegments};
use super::frame::TcpSegment;
use super::handshake::Handshake;
use super::records::{Item, Records, begins_encrypted_record};
use super::snapshot::Snapshot;
use super::stream::{Stream, position};
use super::vantage::TcpHandshake;
use super::window::{Window, WindowFit};
use super::{Connection, Kind, Skipped};

/// Until a hello shows otherwise, the client is the sender of the first segment, or its receiver if
/// that is a SYN-ACK.
#[derive(Debug)]
pub(super) struct Flow {
    ends: Sides<Endpoint>,
    /// Whether `ends` has the TLS client as its server.
    is_reversed: bool,
    tcp_handshake: TcpHandshake,
    handshake: Handshake,
    began_earlier: bool,
    file: usize,
    /// The first segment. It is kept after the flow ends, so that a late copy opens no new flow.
    pub(super) first: Fingerprint,
    pub(super) has_timestamps: bool,
    pub(super) began: Nanos,
    pub(super) latest: Nanos,
}

#[derive(Debug)]
struct Endpoint {
    address: SocketAddr,
    recent: RecentSegments,
    window: Window,
    stream: Stream,
    records: Records,
    traffic: Traffic,
    has_closed: bool,
    /// Where its reset fell in the window, if it sent one that may have been accepted.
    reset: Option<WindowFit>,
}

impl Flow {
    pub(super) fn new(time: Nanos, file: usize, first: &TcpSegment) -> Self {
        let is_reply = first.tcp.syn() && first.tcp.ack();
        let (client, server) =
            if is_reply { (first.to, first.from) } else { (first.from, first.to) };
        let (tcp_handshake, handshake) = Default::default();
        Self {
            ends: Sides { client, server }.map(Endpoint::new),
            is_reversed: false,
            tcp_handshake,
            handshake,
            began_earlier: false,
            file,
            first: Fingerprint::new(time, first),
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
            && !Fingerprint::new(time, segment).is_copy_of(&self.first)
            && (origin.is_some_and(|origin| origin != first_byte) || self.has_finished())
    }

    /// An error says why the segment does not count as the connection's traffic.
    pub(super) fn add(&mut self, time: Nanos, segment: &TcpSegment) -> Result<(), Skipped> {
        let (tcp, from) = (&segment.tcp, self.sender(segment));
        let end = &mut self.ends[from];
        let fit = end.window.fit(tcp.sequence_number());
        if tcp.rst() && fit == WindowFit::Outside {
            return Err(Skipped::StrayReset);
        }
        let is_new = end.recent.insert(time, segment);
        if is_new {
            end.traffic.packets = end.traffic.packets.saturating_add(1);
            end.traffic.ip_bytes += u64::from(segment.ip.total_bytes);
            self.latest = self.latest.max(time);
            if tcp.syn() {
                self.tcp_handshake.on_syn(tcp.ack(), time);
            } else if from == Side::Client {
                self.tcp_handshake.on_client_ack(time);
            }
        }
        // A copy is still processed, since offloading may have merged it with new bytes.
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
            || self.any_end(|end| {
                end.reset == Some(WindowFit::Expected) || end.stream.has_permanent_gap()
            })
    }

    /// Whether only the server's answer to the client's certificate is still awaited.
    pub(super) fn has_finished(&self) -> bool {
        self.handshake.has_finished()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.ends.client.held_bytes() + self.ends.server.held_bytes()
    }

    /// `has_timed_out` says that the capture went on long enough to have shown any further packet.
    pub(super) fn into_connection(self, has_timed_out: bool) -> Connection {
        let ends = Sides::from_fn(|role| &self.ends[in_role(role, self.is_reversed)]);
        let is_one_sided = self.any_end(|end| end.traffic.packets == 0);
        let kind = match self.handshake.kind(self.ending(ends, has_timed_out)) {
            // Successes cannot be seen from one side, so counting its failures would mislead.
            Some(Kind::Ended(_)) if is_one_sided => Kind::Partial,
            Some(kind) => kind,
            None if self.any_end(|end| end.records.is_within_hello()) => Kind::Partial,
            None if is_one_sided && self.any_end(|end| end.records.start().is_some()) => {
                Kind::Partial
            }
            None if self.began_earlier => Kind::UnderWay,
            None if self.any_end(Endpoint::lacks_its_start) => Kind::Unknown,
            None => Kind::NotTls,
        };
        let began = self.has_timestamps.then_some(self.began);
        let mut connection = Connection::new(kind, ends.map(|end| end.address), self.file, began);
        connection.is_one_sided = is_one_sided;
        connection.traffic = Some(ends.map(|end| end.traffic));
        connection.legs =
            self.tcp_handshake.legs().filter(|_| self.has_timestamps && !self.is_reversed);
        self.handshake.describe(&mut connection, ends.map(|end| end.records.start().unwrap_or(0)));
        connection
    }

    /// How the connection ended, if the capture shows all of it up to there.
    fn ending(&self, ends: Sides<&Endpoint>, has_timed_out: bool) -> Option<Outcome> {
        let is_not_answered_in_tls = ends.client.records.start() == Some(0)
            && ends.server.records.start().is_none()
            && ends.server.stream.delivered() > 0;
        let has_gap = self.any_end(|end| end.has_missed_bytes() || end.stream.has_permanent_gap());
        let ending = match () {
            () if has_gap => None,
            () if self.any_end(|end| end.reset.is_some()) => Some(Outcome::Reset),
            () if self.any_end(|end| end.has_closed) => Some(Outcome::Closed),
            () => has_timed_out.then_some(Outcome::Timeout),
        };
        ending.map(|ending| if is_not_answered_in_tls { Outcome::ProtocolError } else { ending })
    }

    fn add_reset(&mut self, from: Side, fit: WindowFit) {
        self.ends[from].reset = Some(fit);
        if fit == WindowFit::Expected {
            self.handshake.on_reset(in_role(from, self.is_reversed));
        }
    }

    fn add_segment(&mut self, time: Nanos, from: Side, fit: WindowFit, segment: &TcpSegment) {
        let (tcp, end) = (&segment.tcp, &mut self.ends[from]);
        let first_byte = tcp.sequence_number().wrapping_add(tcp.syn().into());
        if tcp.syn() {
            end.stream.begin_at(first_byte);
        }
        if fit != WindowFit::Outside {
            end.window.on_sent(segment);
        }
        self.ends[from.peer()].window.on_reply(tcp);
        if !tcp.payload().is_empty() {
            // An end that goes on sending did not reset the connection.
            self.ends[from].reset = None;
            self.add_payload(time, from, first_byte, tcp.payload());
        }
        let after_payload = first_byte.wrapping_add(segment.payload_bytes);
        let end = &mut self.ends[from];
        if tcp.fin() && end.window.fit(after_payload) != WindowFit::Outside {
            end.has_closed = true;
            if in_role(from, self.is_reversed) == Side::Client {
                self.handshake.on_client_close(time, end.stream.delivered().saturating_add(1));
            }
        }
    }

    fn add_payload(&mut self, time: Nanos, from: Side, first_byte: u32, payload: &[u8]) {
        let acked = self.ends[from.peer()].acknowledged_bytes();
        let traffic = Sides::from_fn(|side| self.ends[side].traffic);
        let Self { handshake, is_reversed, .. } = self;
        let Endpoint { stream, records, .. } = &mut self.ends[from];
        self.began_earlier |= stream.origin().is_none() && begins_encrypted_record(payload);
        let mut visit = |item: Item, end| {
            if let Item::Hello { kind, .. } = item
                && !handshake.has_begun()
            {
                *is_reversed = (kind == CLIENT_HELLO) != (from == Side::Client);
            }
            let traffic = Sides::from_fn(|role| traffic[in_role(role, *is_reversed)]);
            let snapshot = Snapshot { time, end, acked, traffic };
            handshake.on_item(in_role(from, *is_reversed), item, snapshot);
        };
        stream.add(first_byte, payload, |bytes| records.add(bytes, &mut visit));
    }

    fn any_end(&self, test: impl Fn(&Endpoint) -> bool) -> bool {
        test(&self.ends.client) || test(&self.ends.server)
    }

    fn sender(&self, segment: &TcpSegment) -> Side {
        if segment.from == self.ends.client.address { Side::Client } else { Side::Server }
    }
}

impl Endpoint {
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
