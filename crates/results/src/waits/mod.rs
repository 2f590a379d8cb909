//! Where a handshake's time went: its critical path, traced back from its end through its packets.

mod limit;

use pqshake_model::quic::{Datagram, Space};
use pqshake_model::{Cell, Metric, Nanos, Packet, PacketKind, Side, Sides, TransportKind};

use crate::Timeline;

pqshake_model::keywords! {
    Cause, "cause" {
        Opening = "TCP's handshake",
        Travel = "TLS flights under way",
        /// The travel of an ACK to the sender, and of the data that it released.
        Window = "full window",
        Pacing = "pacing",
        /// Queueing, and sending at the link's rate or as its trace allows.
        Rate = "link rate",
        ClientCompute = "client computes",
        ServerCompute = "server computes",
        DelayedAck = "delayed ACK",
        Timer = "timer after a loss",
        Recovery = "repair of a loss",
        Retry = "QUIC's Retry",
        /// The repair of what a Retry turned back, and the client did not send again at once.
        LateResend = "late resend after Retry",
        /// These two are like `Window`.
        Amplification = "amplification limit",
        SendBuffer = "full send buffer",
        ProbeTimeout = "probe timeout",
        /// Like `Window`.
        Nagle = "Nagle's algorithm",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    pub from: Nanos,
    pub to: Nanos,
    pub cause: Cause,
    /// The index of the packet that is in flight, or whose sending ends the wait.
    pub packet: Option<usize>,
}

impl Timeline {
    /// `metric` if it counts from the call to connect, and otherwise `total_ms`.
    pub fn explained_metric(&self, metric: Metric) -> Metric {
        if metric.ends_at().is_some() && self.times_ms.contains_key(&metric) {
            metric
        } else {
            Metric::Total
        }
    }

    /// The waits that cover the metric's span, in order. Empty if the handshake did not finish.
    pub fn waits(&self, metric: Metric, cell: &Cell) -> Vec<Wait> {
        let network = &cell.network;
        let metric = self.explained_metric(metric);
        let Some((end, side)) =
            self.times_ms.get(&metric).map(|ms| Nanos::from_ms(*ms)).zip(metric.ends_at())
        else {
            return Vec::new();
        };
        let mut path = Path {
            packets: &self.packets,
            cell,
            cpu: self.cpu_ns,
            delay: network.one_way_delay(),
            max_reaction: match cell.tls.transport {
                // A QUIC stack's thread has to wake, and its quickest timer is an eighth of the RTT.
                TransportKind::Quic if cell.is_live() => (network.rtt / 10).min(Nanos::millis(5)),
                _ => (network.rtt / 50).min(Nanos::micros(300)),
            },
            waits: Vec::new(),
        };
        let mut next = path.blocked_write(side, end).or_else(|| path.computing(side, end, None));
        while let Some((index, cause)) = next {
            next = path.trace(index, cause);
        }
        path.waits.retain(|wait| wait.to > wait.from);
        path.waits.reverse();
        path.waits
    }

    /// The side whose last segments waited under Nagle's algorithm, on the way to the client's Finished.
    pub fn nagle_stall(&self, cell: &Cell) -> Option<Side> {
        let mut waits =
            self.waits(Metric::Total, cell).into_iter().filter(|wait| wait.cause == Cause::Nagle);
        let data = |wait: Wait| {
            Some(self.packets[wait.packet?]).filter(|it| it.kind() == PacketKind::Data)
        };
        waits.rfind(|wait| data(*wait).is_some()).and_then(data).map(|packet| packet.from)
    }

    /// Whether the packet has been sent before.
    pub fn is_retransmission(&self, index: usize) -> bool {
        earlier_copy(&self.packets, index).is_some()
    }
}

struct Path<'a> {
    packets: &'a [Packet],
    cell: &'a Cell,
    cpu: Sides<Option<Nanos>>,
    delay: Nanos,
    /// A packet sent within this time of an arrival is an answer to it: a real kernel takes a moment.
    max_reaction: Nanos,
    waits: Vec<Wait>,
}

/// The next packet back along the path, and the cause to charge it to if not its own.
type Trigger = Option<(usize, Option<Cause>)>;

impl Path<'_> {
    /// Adds the packet's travel and the wait before it was sent, and returns what triggered it.
    fn trace(&mut self, index: usize, charge_to: Option<Cause>) -> Trigger {
        let packet @ Packet { from, sent, .. } = self.packets[index];
        let payload = packet.payload();
        let trigger = self.latest_arrival(from, sent, index, |_| true);
        let prompt = trigger.filter(|(_, arrived)| sent - *arrived <= self.max_reaction);
        let copy = earlier_copy(self.packets, index);
        let release = match self.cell.tls.transport {
            _ if payload.is_empty() || payload.start == 0 => None,
            TransportKind::Tcp => {
                prompt.filter(|(ack, _)| self.packets[*ack].kind() == PacketKind::Ack)
            }
            // A stack may be busy when the ACK comes, or compute once it has.
            TransportKind::Quic => trigger.filter(|(ack, _)| {
                !self.is_new_input(*ack) && self.follows_own_data(index, self.packets[*ack].arrived)
            }),
        };
        // A flight's first packet waited for its input, however full the last flight's was.
        let is_within_flight =
            self.cell.tls.transport == TransportKind::Tcp || self.follows_own_data(index, None);
        let paced_from = (is_within_flight && (prompt.is_none() || release.is_none()))
            .then(|| self.start_of_pacing(index))
            .flatten();
        let release = release.filter(|_| paced_from.is_none());
        let is_retry =
            |index: usize| self.packets[index].header.as_quic().is_some_and(|it| it.is_retry());
        let follows_retry = prompt.is_some_and(|(before, _)| is_retry(before));
        let cause = match (packet.kind(), copy, release) {
            _ if is_retry(index) => Cause::Retry,
            (PacketKind::Opening, ..) => Cause::Opening,
            (PacketKind::Probe, ..) => Cause::Recovery,
            (_, Some(copy), _) if prompt.is_some() && !follows_retry => {
                if self.cell.turns_back(&self.packets[copy]) {
                    Cause::LateResend
                } else {
                    Cause::Recovery
                }
            }
            (_, None, Some(_))
                if limit::is_nagle(self.packets, self.cell, index, self.max_reaction) =>
            {
                Cause::Nagle
            }
            (_, None, Some((ack, _))) => {
                limit::limit(self.packets, self.cell, from, self.packets[ack].sent)
            }
            _ => Cause::Travel,
        };
        let travel = self.waits.len();
        if let Some(arrived) = packet.arrived {
            let left = (arrived - self.delay).max(sent);
            self.add(left, arrived, charge_to.unwrap_or(cause), Some(index));
            self.add(sent, left, Cause::Rate, Some(index));
        }
        let answered = release
            .filter(|_| copy.is_none())
            .or(prompt.filter(|_| copy.is_some() || payload.is_empty()));
        let timed_from = match packet.kind() {
            PacketKind::Probe => {
                self.packets[..index].iter().rposition(|earlier| earlier.from == from)
            }
            _ => copy,
        };
        match (timed_from, answered, trigger) {
            (_, Some((before, arrived)), _) => {
                let waiting = if prompt.is_some() {
                    charge_to.unwrap_or(cause)
                } else {
                    self.delay_in(from, sent - arrived)
                };
                self.add(arrived, sent, waiting, Some(index));
                Some((before, (!matches!(cause, Cause::Travel | Cause::Opening)).then_some(cause)))
            }
            (Some(copy), ..) => {
                let is_needless = self.cell.tls.transport == TransportKind::Quic
                    && self.packets[copy].arrived.is_some();
                let is_probe = packet.kind() == PacketKind::Probe || is_needless;
                let timer = if is_probe { Cause::ProbeTimeout } else { Cause::Timer };
                self.add(self.packets[copy].sent, sent, timer, Some(index));
                self.origin(copy)
            }
            (None, _, Some((before, arrived))) if payload.is_empty() => {
                // QUIC says how long it has held an ACK back. Any other wait is the stack's work.
                let is_held = |datagram: &Datagram| {
                    datagram.packets().iter().any(|it| it.ack.delay_us >= 1000)
                };
                let is_held = packet.header.as_quic().is_none_or(is_held);
                let cause =
                    if is_held { Cause::DelayedAck } else { self.delay_in(from, sent - arrived) };
                self.add(arrived, sent, cause, Some(index));
                Some((before, None))
            }
            _ => match paced_from {
                Some(first) => {
                    self.add(self.packets[first].sent, sent, Cause::Pacing, Some(index));
                    let trigger = self.origin(first);
                    // It travels in place of the first, which a limit may have held back.
                    if let (Some((_, Some(limit))), None, Some(_)) =
                        (trigger, charge_to, packet.arrived)
                    {
                        self.waits[travel].cause = limit;
                    }
                    trigger
                }
                None => self.computing(from, sent, Some(index)),
            },
        }
    }

    /// Whether its sender has sent data since it last got any, and had by the time `before`.
    fn follows_own_data(&self, index: usize, before: Option<Nanos>) -> bool {
        let Packet { from, sent, .. } = self.packets[index];
        let input = self.latest_arrival(from, sent, index, |other| self.is_new_input(other));
        let is_own_data = |earlier: &&Packet| {
            earlier.from == from
                && earlier.kind() == PacketKind::Data
                && before.is_none_or(|time| earlier.sent < time)
        };
        let previous = self.packets[..index].iter().rev().find(is_own_data);
        previous.is_some_and(|previous| input.is_none_or(|(_, arrived)| previous.sent >= arrived))
    }

    /// Whether it gives its receiver something to compute on.
    fn is_new_input(&self, index: usize) -> bool {
        let packet = &self.packets[index];
        let is_taken = |earlier: &Packet| {
            earlier.arrived.is_some() && is_copy(earlier, packet) && !self.cell.turns_back(earlier)
        };
        !matches!(packet.kind(), PacketKind::Ack | PacketKind::Probe)
            && !self.packets[..index].iter().any(is_taken)
    }

    /// The earlier packet since which this one has only waited for its turn. A full packet before it
    /// shows that its data had been written already.
    fn start_of_pacing(&self, index: usize) -> Option<usize> {
        let from = self.cell.is_paced().then_some(self.packets[index].from)?;
        let is_full = |packet: &Packet| match packet.header.as_quic() {
            Some(datagram) => datagram.bytes >= self.cell.datagram,
            None => packet.payload().len() >= self.cell.max_payload() as usize,
        };
        let is_own_data = |earlier: &usize| {
            self.packets[*earlier].from == from && self.packets[*earlier].kind() == PacketKind::Data
        };
        // A request or a response is written after the handshake's datagram, which may be only padded.
        let has_stream = |index: usize| {
            let mut packets =
                self.packets[index].header.as_quic().into_iter().flat_map(|it| it.packets());
            packets.any(|it| it.space == Space::Application && it.data().next().is_some())
        };
        let mut first = None;
        for earlier in (0..index).rev().filter(is_own_data) {
            let Packet { sent, .. } = self.packets[earlier];
            if !is_full(&self.packets[earlier]) || has_stream(earlier) != has_stream(index) {
                break;
            }
            first = Some(earlier);
            let trigger = self.latest_arrival(from, sent, earlier, |_| true);
            let begins_flight = self.cell.tls.transport == TransportKind::Quic
                && !self.follows_own_data(earlier, None);
            if begins_flight
                || trigger.is_some_and(|(_, arrived)| sent - arrived <= self.max_reaction)
            {
                break;
            }
        }
        first
    }

    /// Like `trace`, but leaves out the packet's travel, since a later packet waited only for its sending.
    fn origin(&mut self, index: usize) -> Trigger {
        let (packets, count) = (self.packets, self.waits.len());
        let trigger = self.trace(index, None);
        let own: Vec<Wait> =
            self.waits.drain(count..).filter(|wait| wait.to <= packets[index].sent).collect();
        self.waits.extend(own);
        trigger
    }

    /// A flight that overfills a QUIC stack's send buffer is written whole only once an ACK makes room.
    fn blocked_write(&mut self, side: Side, until: Nanos) -> Trigger {
        if self.cell.tls.transport != TransportKind::Quic {
            return None;
        }
        let is_own_data = |it: &Packet| it.from == side && it.kind() == PacketKind::Data;
        let (ack, arrived) = self.latest_arrival(side, until, self.packets.len(), |_| true)?;
        let is_new = |index| self.is_new_input(index);
        let (_, input) = self.latest_arrival(side, until, self.packets.len(), is_new)?;
        let sent = self.packets[ack].sent;
        if !self.packets.iter().any(|it| is_own_data(it) && (input..sent).contains(&it.sent)) {
            return None;
        }
        self.add(arrived, until, self.delay_in(side, until - arrived), None);
        // The stall is the whole round trip of the data and its ACK.
        let limit = Some(limit::limit(self.packets, self.cell, side, sent));
        self.trace(ack, limit).map(|(data, _)| (data, limit))
    }

    /// Adds a side's computing, which began when new data last arrived or the connection opened.
    fn computing(&mut self, side: Side, until: Nanos, packet: Option<usize>) -> Trigger {
        let is_new = |index| self.is_new_input(index);
        let input = self.latest_arrival(side, until, packet.unwrap_or(self.packets.len()), is_new);
        let from = input.map_or(Nanos::ZERO, |(_, arrived)| arrived);
        self.add(from, until, self.delay_in(side, until - from), packet);
        input.map(|(index, _)| (index, None))
    }

    /// Why a side that had its input took that long to send. Over QUIC a probe timeout can release new
    /// data, which shows as a wait far beyond all of the side's CPU time.
    fn delay_in(&self, side: Side, wait: Nanos) -> Cause {
        const SCHEDULING: Nanos = Nanos::millis(50);
        let is_quic = self.cell.tls.transport == TransportKind::Quic;
        match side {
            _ if is_quic && self.cpu[side].is_some_and(|cpu| wait > cpu * 2 + SCHEDULING) => {
                Cause::ProbeTimeout
            }
            Side::Client => Cause::ClientCompute,
            Side::Server => Cause::ServerCompute,
        }
    }

    /// The last packet to reach `at` by the time `by`, among those with an index below `before`.
    fn latest_arrival(
        &self,
        at: Side,
        by: Nanos,
        before: usize,
        counts: impl Fn(usize) -> bool,
    ) -> Option<(usize, Nanos)> {
        // Times in a timeline are kept in milliseconds, and may have lost their last digit.
        let arrived = |index: usize| {
            Some((index, self.packets[index].arrived.filter(|time| *time <= by + Nanos(1))?))
        };
        (0..before)
            .rev()
            .filter(|index| self.packets[*index].from != at)
            .filter_map(arrived)
            .find(|(index, _)| counts(*index))
    }

    fn add(&mut self, from: Nanos, to: Nanos, cause: Cause, packet: Option<usize>) {
        self.waits.push(Wait { from, to, cause, packet });
    }
}

fn is_copy(earlier: &Packet, later: &Packet) -> bool {
    (earlier.from, earlier.kind()) == (later.from, later.kind())
        && match later.kind() {
            PacketKind::Data => earlier.payload().contains(&later.payload().start),
            PacketKind::Ack | PacketKind::Probe => false,
            PacketKind::Opening | PacketKind::Reset => true,
        }
}

fn earlier_copy(packets: &[Packet], index: usize) -> Option<usize> {
    packets[..index].iter().rposition(|earlier| is_copy(earlier, &packets[index]))
}
