//! Which of a side's packets its timers sent, read from the packets alone.
//!
//! Linux counts loss probes only for a whole namespace, and an outside server's sockets are out of reach.

use pqshake_model::tcp::{Segment, SegmentKind};
use pqshake_model::{Cell, Nanos, Packet, Side, Timers};

/// The kernel answers a packet within this time.
const REACTION: Nanos = Nanos::millis(1);
/// What SACK blocks may take from a full segment's data.
const MAX_SACK_BYTES: u32 = 28;
const MIN_TIMEOUT: Nanos = Nanos::millis(200);
/// What the kernel adds to a short timer, and how late its tick may make it.
const TIMER_SLACK: Nanos = Nanos::millis(2);
const TICKS: Nanos = Nanos::millis(10);

/// `packets` are a whole connection's, in order of sending.
pub(crate) fn timers_fired(packets: &[Packet], side: Side, cell: &Cell) -> Timers {
    let mut sender = Sender { mss: cell.max_payload(), ..Sender::default() };
    let from_peer = packets.iter().enumerate().filter(|(_, packet)| packet.from != side);
    let mut arrivals = from_peer
        .filter_map(|(index, packet)| Some((index, packet.arrived?, segment(packet))))
        .peekable();
    for (index, packet) in packets.iter().enumerate().filter(|(_, packet)| packet.from == side) {
        while let Some((_, time, segment)) =
            arrivals.next_if(|(earlier, time, _)| *earlier < index && *time <= packet.sent)
        {
            sender.receive(time, &segment);
        }
        sender.send(packet.sent, &segment(packet));
    }
    sender.timers
}

fn segment(packet: &Packet) -> Segment {
    *packet.header.as_tcp().expect("the connection is TCP's")
}

/// As much of a sender's state as its packets show.
#[derive(Default)]
struct Sender {
    timers: Timers,
    mss: u32,
    /// When it last sent an opening packet, and then how long the answer took.
    opened_at: Option<Nanos>,
    rtt: Option<Nanos>,
    last_arrival: Nanos,
    /// When an ACK last showed that more had arrived.
    last_news: Nanos,
    last_data: Nanos,
    /// When it last sent what was then the first unacknowledged byte.
    head_sent: Nanos,
    acknowledged: u32,
    highest_sack: u32,
    sacks: Option<Segment>,
    next_byte: u32,
    /// Whether its latest new segment was full, so that more data was probably waiting.
    was_full: bool,
    /// It sends no probe until this much is acknowledged.
    recovery_end: u32,
    /// The timestamp of the first retransmission by a timeout that no ACK has followed.
    timed_out: Option<u32>,
}

impl Sender {
    fn receive(&mut self, now: Nanos, segment: &Segment) {
        self.last_arrival = now;
        if segment.kind != SegmentKind::Syn {
            self.rtt = self.rtt.or(self.opened_at.map(|sent| now - sent));
        }
        let before = self.sacks.replace(*segment);
        let is_known = |block| {
            before.is_some_and(|before| {
                before.sack.as_slice().iter().any(|known| known.covers(block))
            })
        };
        let blocks = segment.sack.as_slice().iter().filter(|block| block.end > segment.ack);
        if segment.ack > self.acknowledged {
            (self.acknowledged, self.last_news) = (segment.ack, now);
            // An echo of an older timestamp shows that the timeout was spurious, which ends recovery.
            if self.timed_out.take().is_some_and(|stamp| segment.ts_echo < stamp) {
                self.recovery_end = 0;
            }
        } else if blocks.clone().any(|block| !is_known(*block)) {
            self.last_news = now;
        }
        self.highest_sack = blocks.fold(self.highest_sack, |highest, block| highest.max(block.end));
    }

    fn send(&mut self, now: Nanos, segment: &Segment) {
        if matches!(segment.kind, SegmentKind::Syn | SegmentKind::SynAck) {
            let is_answer =
                segment.kind == SegmentKind::SynAck && now - self.last_arrival <= REACTION;
            self.timers.timeouts += u32::from(self.opened_at.replace(now).is_some() && !is_answer);
        } else if segment.len > 0 {
            self.send_data(now, segment);
        }
    }

    fn send_data(&mut self, now: Nanos, segment: &Segment) {
        let (rtt, is_new) = (self.rtt.unwrap_or_default(), segment.seq >= self.next_byte);
        let is_head = segment.seq == self.acknowledged;
        let is_open = self.acknowledged >= self.highest_sack.max(self.recovery_end)
            && self.acknowledged < self.next_byte;
        // A probe waits two round trips, or a whole timeout if that is sooner.
        let silence = now - self.last_news.max(self.last_data);
        let is_probe_due = silence >= (rtt * 3 / 2 + TIMER_SLACK).min(MIN_TIMEOUT);
        let is_tail = if is_new { self.was_full } else { segment.end() == self.next_byte };
        // RACK retransmits on an ACK, or a quarter of a round trip after it.
        let max_reaction =
            if self.highest_sack > self.acknowledged { rtt * 9 / 32 + TICKS } else { REACTION };
        let is_timeout_due =
            now - self.last_news > max_reaction && now - self.head_sent >= MIN_TIMEOUT;
        let is_probe = is_open && is_probe_due && is_tail;
        self.timers.probes += u32::from(is_probe);
        if !is_probe && !is_new && is_head && is_timeout_due {
            self.timers.timeouts += 1;
            self.timed_out.get_or_insert(segment.ts_value);
        }

        if is_new {
            (self.next_byte, self.was_full) =
                (segment.end(), segment.len + MAX_SACK_BYTES >= self.mss);
        }
        if is_probe || !is_new {
            self.recovery_end = self.next_byte;
        }
        if is_head {
            self.head_sent = now;
        }
        self.last_data = now;
    }
}

#[cfg(test)]
mod tests {
    use pqshake_link::Seed;
    use pqshake_model::{Marks, Offload, Sides, Step, Transcript, parse_netem};

    use super::*;

    /// The model knows which timer fired, so it can judge what is read from its packets.
    #[test]
    fn the_counts_are_those_of_the_sender_in_nearly_every_handshake() {
        for (netem, flight) in [
            ("delay 0.1ms loss 10%", 17_000),
            ("delay 15ms loss 15%", 2_400),
            ("delay 50ms loss 5%", 17_000),
            ("delay 50ms loss 15%", 7_000),
            ("delay 150ms loss 10% rate 1mbit", 30_000),
            ("delay 5ms rate 64kbit", 23_000),
        ] {
            for offload in [Offload::None, Offload::Gso] {
                let mut cell = Cell { network: parse_netem(netem).unwrap(), ..Cell::default() };
                cell.network.offload = offload;
                let right =
                    (0..1000).filter(|index| is_read_rightly(&cell, flight, *index)).count();

                assert!(right >= 970, "{netem}, {offload}: {right}");
            }
        }
    }

    fn is_read_rightly(cell: &Cell, flight: u32, index: u64) -> bool {
        let step = |needs, writes| Step { needs, compute: Nanos::micros(500), writes };
        let steps = Sides {
            client: vec![step(0, 1800), step(flight, 80)],
            server: vec![step(1800, flight), step(1880, 0)],
        };
        let transcript = Transcript {
            round: 0,
            steps,
            marks: Marks::default(),
            wire: 0,
            ..Transcript::default()
        };
        let mut packets = Vec::new();
        let sample = pqshake_sim::simulate(
            cell,
            &transcript,
            Seed::of_cell(1, cell),
            index,
            Some(&mut packets),
        );
        sample.timers == Some(Sides::from_fn(|side| timers_fired(&packets, side, cell)))
    }
}
