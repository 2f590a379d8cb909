//! The segments that are sent and not yet acknowledged, and what is known of each (RFC 6675).

use std::collections::VecDeque;

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

#[derive(Debug)]
pub(crate) struct Scoreboard {
    segments: VecDeque<Sent>,
    acknowledged: u32,
    next_byte: u32,
    /// How many segments are in each [`Status`].
    counts: [u32; 4],
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Sent {
    pub(super) range: ByteRange,
    /// When it was last transmitted.
    pub(super) time: Nanos,
    pub(super) ever_retransmitted: bool,
    pub(super) status: Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    InFlight,
    Sacked,
    Lost,
    /// Was lost, and is in flight again.
    Retransmitted,
}

/// The new information in one ACK.
#[derive(Debug, Default)]
pub(super) struct AckInfo {
    /// Segments newly known to have arrived.
    pub(super) delivered: u32,
    pub(super) advanced: bool,
    pub(super) sacked: bool,
    /// It has a D-SACK block (RFC 2883), so some data arrived twice.
    pub(super) dsack: bool,
    /// Where the first delivered segment that was sent only once ends.
    pub(super) first_original_end: Option<u32>,
    /// The send time of the first such segment that it acknowledges, and that it SACKs.
    pub(super) acked_sent_at: Option<Nanos>,
    pub(super) sacked_sent_at: Option<Nanos>,
    pub(super) acked_retransmission: bool,
}

impl Scoreboard {
    pub(super) fn new() -> Self {
        Self {
            segments: VecDeque::with_capacity(12),
            acknowledged: 0,
            next_byte: 0,
            counts: [0; 4],
        }
    }

    pub(super) fn push(&mut self, now: Nanos, bytes: u32) -> ByteRange {
        let range = ByteRange { start: self.next_byte, end: self.next_byte + bytes };
        let status = Status::InFlight;
        self.segments.push_back(Sent { range, time: now, ever_retransmitted: false, status });
        self.counts[status as usize] += 1;
        self.next_byte = range.end;
        range
    }

    /// Applies an ACK, and calls `on_delivery` for each segment that it newly covers.
    pub(super) fn apply(&mut self, ack: &Segment, mut on_delivery: impl FnMut(&Sent)) -> AckInfo {
        let blocks = ack.sack.as_slice();
        let dsack = match blocks {
            [first, ..] if first.start < ack.ack => true,
            [first, second, ..] => second.covers(*first),
            _ => false,
        };
        let mut info =
            AckInfo { advanced: ack.ack > self.acknowledged, dsack, ..AckInfo::default() };
        let mut deliver = |info: &mut AckInfo, sent: &Sent| {
            on_delivery(sent);
            info.delivered += 1;
            let original = (!sent.ever_retransmitted).then_some(sent);
            info.first_original_end = info.first_original_end.or(original.map(|s| s.range.end));
            original.map(|sent| sent.time)
        };
        self.acknowledged = self.acknowledged.max(ack.ack);
        while let Some(sent) = self.segments.pop_front_if(|sent| sent.range.end <= ack.ack) {
            self.counts[sent.status as usize] -= 1;
            info.acked_retransmission |= sent.ever_retransmitted;
            if sent.status != Status::Sacked {
                let sent_at = deliver(&mut info, &sent);
                info.acked_sent_at = info.acked_sent_at.or(sent_at);
            }
        }
        if let Some(head) = self.segments.front_mut() {
            head.range.start = head.range.start.max(ack.ack);
        }
        for index in 0..if blocks.is_empty() { 0 } else { self.segments.len() } {
            let sent = self.segments[index];
            if sent.status != Status::Sacked && blocks.iter().any(|block| block.covers(sent.range))
            {
                let sent_at = deliver(&mut info, &sent);
                info.sacked_sent_at = info.sacked_sent_at.or(sent_at);
                info.sacked = true;
                self.set_status(index, Status::Sacked);
            }
        }
        info
    }

    /// Marks as lost the segments in flight that `is_lost` picks.
    pub(super) fn mark_lost(&mut self, mut is_lost: impl FnMut(&Sent) -> bool) -> Losses {
        let mut losses = Losses::default();
        for index in 0..self.segments.len() {
            let sent = &self.segments[index];
            if matches!(sent.status, Status::InFlight | Status::Retransmitted) && is_lost(sent) {
                losses.any = true;
                losses.of_a_retransmission |= sent.status == Status::Retransmitted;
                self.set_status(index, Status::Lost);
            }
        }
        losses
    }

    /// Marks every lost or retransmitted segment as in flight again.
    pub(super) fn unmark_lost(&mut self) {
        for index in 0..self.segments.len() {
            if matches!(self.segments[index].status, Status::Lost | Status::Retransmitted) {
                self.set_status(index, Status::InFlight);
            }
        }
    }

    /// Retransmits the first lost segment, merged with those after it that fit in the MSS
    /// (the sysctl `tcp_retrans_collapse`).
    pub(super) fn retransmit_first_lost(&mut self, now: Nanos, mss: u32) -> Option<ByteRange> {
        let index = self.segments.iter().position(|sent| sent.status == Status::Lost)?;
        let start = self.segments[index].range.start;
        while let Some(&next) = self.segments.get(index + 1)
            && next.status != Status::Sacked
            && next.range.end - start <= mss
        {
            self.segments[index].range.end = next.range.end;
            self.counts[next.status as usize] -= 1;
            self.segments.remove(index + 1);
        }
        self.set_status(index, Status::Retransmitted);
        Some(self.segments[index].retransmit(now))
    }

    /// Retransmits the last segment without marking it lost.
    pub(super) fn retransmit_last(&mut self, now: Nanos) -> Option<ByteRange> {
        Some(self.segments.back_mut()?.retransmit(now))
    }

    pub(super) fn head(&self) -> Option<&Sent> {
        self.segments.front()
    }

    pub(super) fn count(&self, status: Status) -> u32 {
        self.counts[status as usize]
    }

    /// Segments not yet cumulatively acknowledged.
    pub(super) fn outstanding(&self) -> u32 {
        self.segments.len() as u32
    }

    /// Segments thought to be in the network: RFC 6675's *pipe*.
    pub(super) fn in_flight(&self) -> u32 {
        self.count(Status::InFlight) + self.count(Status::Retransmitted)
    }

    /// Whether some segment was found lost and has not arrived since.
    pub(super) fn has_losses(&self) -> bool {
        self.count(Status::Lost) + self.count(Status::Retransmitted) > 0
    }

    pub(super) fn acknowledged(&self) -> u32 {
        self.acknowledged
    }

    pub(super) fn next_byte(&self) -> u32 {
        self.next_byte
    }

    fn set_status(&mut self, index: usize, status: Status) {
        let old = std::mem::replace(&mut self.segments[index].status, status);
        self.counts[old as usize] -= 1;
        self.counts[status as usize] += 1;
    }
}

impl Sent {
    fn retransmit(&mut self, now: Nanos) -> ByteRange {
        self.time = now;
        self.ever_retransmitted = true;
        self.range
    }
}

/// What one pass of loss detection found.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Losses {
    pub(super) any: bool,
    pub(super) of_a_retransmission: bool,
    /// How long until every segment that may only be reordered is overdue.
    pub(super) reordering_wait: Option<Nanos>,
}
