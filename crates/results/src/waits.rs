//! Where a handshake's time went: its critical path, traced back from its end through its packets.

use pqshake_model::{Metric, Nanos, Network, Packet, SegmentKind, Side};

use crate::Timeline;

pqshake_model::keywords! {
    Cause, "cause" {
        Opening = "TCP's handshake",
        Travel = "TLS flights under way",
        /// An ACK's way to the sender, and that of the data which it let go.
        Window = "full window",
        /// Queueing and sending at the link's rate.
        Rate = "link rate",
        ClientCompute = "client computes",
        ServerCompute = "server computes",
        DelayedAck = "delayed ACK",
        Timer = "timer after a loss",
        Repair = "repair of a loss",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    pub from: Nanos,
    pub to: Nanos,
    pub cause: Cause,
    /// The place of the packet that is under way, or whose sending ends the wait.
    pub packet: Option<usize>,
}

impl Timeline {
    /// The nearest to `metric` of those that count from the call to connect.
    pub fn explained_metric(&self, metric: Metric) -> Metric {
        if metric.ends_at().is_some() && self.times_ms.contains_key(&metric) {
            metric
        } else {
            Metric::Total
        }
    }

    /// In order, with no gap from the call to connect to the metric's end. None if it did not finish.
    pub fn waits(&self, metric: Metric, network: &Network) -> Vec<Wait> {
        let metric = self.explained_metric(metric);
        let Some((end, side)) =
            self.times_ms.get(&metric).map(|ms| Nanos::from_ms(*ms)).zip(metric.ends_at())
        else {
            return Vec::new();
        };
        // A real kernel takes a moment to answer.
        let mut path = Path {
            packets: &self.packets,
            delay: network.one_way_delay(),
            at_once: (network.rtt / 50).min(Nanos::micros(300)),
            waits: Vec::new(),
        };
        let mut next = path.computing(side, end, None);
        while let Some((place, cause)) = next {
            next = path.carry(place, cause);
        }
        path.waits.retain(|wait| wait.to > wait.from);
        path.waits.reverse();
        path.waits
    }

    /// Whether the packet has been sent before.
    pub fn is_repeat(&self, place: usize) -> bool {
        earlier_copy(&self.packets, place).is_some()
    }
}

struct Path<'a> {
    packets: &'a [Packet],
    delay: Nanos,
    at_once: Nanos,
    waits: Vec<Wait>,
}

/// A packet that something waited for, and what to charge its way to if not to its own kind.
type Link = Option<(usize, Option<Cause>)>;

impl Path<'_> {
    /// Charges the packet's way, and then whatever it was sent for.
    fn carry(&mut self, place: usize, on_behalf: Option<Cause>) -> Link {
        let packet @ Packet { from, sent, segment, .. } = self.packets[place];
        let trigger = self.latest_arrival(from, sent, place, |_| true);
        let prompt = trigger.filter(|(_, arrived)| sent - *arrived <= self.at_once);
        let copy = earlier_copy(self.packets, place);
        let is_let_go = segment.len > 0
            && segment.seq > 0
            && prompt.is_some_and(|(ack, _)| is_bare_ack(&self.packets[ack]));

        let cause = match segment.kind {
            SegmentKind::Syn | SegmentKind::SynAck => Cause::Opening,
            _ if copy.is_some() && prompt.is_some() => Cause::Repair,
            _ if copy.is_none() && is_let_go => Cause::Window,
            _ => Cause::Travel,
        };
        if let Some(arrived) = packet.arrived {
            let left = (arrived - self.delay).max(sent);
            self.add(left, arrived, on_behalf.unwrap_or(cause), Some(place));
            self.add(sent, left, Cause::Rate, Some(place));
        }
        match (copy, prompt, trigger) {
            (_, Some((before, arrived)), _) if copy.is_some() || is_let_go || segment.len == 0 => {
                self.add(arrived, sent, on_behalf.unwrap_or(cause), Some(place));
                Some((before, matches!(cause, Cause::Repair | Cause::Window).then_some(cause)))
            }
            (Some(copy), ..) => {
                self.add(self.packets[copy].sent, sent, Cause::Timer, Some(place));
                self.origin(copy)
            }
            (None, _, Some((before, arrived))) if segment.len == 0 => {
                self.add(arrived, sent, Cause::DelayedAck, Some(place));
                Some((before, None))
            }
            _ => self.computing(from, sent, Some(place)),
        }
    }

    /// What a packet was sent for, whatever became of it.
    fn origin(&mut self, place: usize) -> Link {
        let (packets, count) = (self.packets, self.waits.len());
        let link = self.carry(place, None);
        let own: Vec<Wait> =
            self.waits.drain(count..).filter(|wait| wait.to <= packets[place].sent).collect();
        self.waits.extend(own);
        link
    }

    /// A side computes on the latest data that came in order, or on the connection's opening.
    fn computing(&mut self, side: Side, until: Nanos, packet: Option<usize>) -> Link {
        let cause = if side == Side::Client { Cause::ClientCompute } else { Cause::ServerCompute };
        let is_news = |place: usize| {
            let has_come = |earlier: &Packet| {
                earlier.arrived.is_some() && is_copy(earlier, &self.packets[place])
            };
            !is_bare_ack(&self.packets[place]) && !self.packets[..place].iter().any(has_come)
        };
        let input = self.latest_arrival(side, until, packet.unwrap_or(self.packets.len()), is_news);
        self.add(input.map_or(Nanos::ZERO, |(_, arrived)| arrived), until, cause, packet);
        input.map(|(place, _)| (place, None))
    }

    /// Of those sent before `before`.
    fn latest_arrival(
        &self,
        at: Side,
        by: Nanos,
        before: usize,
        counts: impl Fn(usize) -> bool,
    ) -> Option<(usize, Nanos)> {
        // Times in a timeline are kept in milliseconds, and may have lost their last digit.
        let arrived = |place: usize| {
            Some((place, self.packets[place].arrived.filter(|time| *time <= by + Nanos(1))?))
        };
        (0..before)
            .rev()
            .filter(|place| self.packets[*place].from != at)
            .filter_map(arrived)
            .find(|(place, _)| counts(*place))
    }

    fn add(&mut self, from: Nanos, to: Nanos, cause: Cause, packet: Option<usize>) {
        self.waits.push(Wait { from, to, cause, packet });
    }
}

fn is_bare_ack(packet: &Packet) -> bool {
    packet.segment.kind == SegmentKind::Ack && packet.segment.len == 0
}

fn is_copy(earlier: &Packet, later: &Packet) -> bool {
    let (first, second) = (&earlier.segment, &later.segment);
    let overlaps = first.kind != SegmentKind::Ack || (first.seq..first.end()).contains(&second.seq);
    earlier.from == later.from && first.kind == second.kind && !is_bare_ack(later) && overlaps
}

fn earlier_copy(packets: &[Packet], place: usize) -> Option<usize> {
    packets[..place].iter().rposition(|earlier| is_copy(earlier, &packets[place]))
}
