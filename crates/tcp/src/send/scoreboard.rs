//! The segments that are sent and not yet acknowledged, and what is known of each (RFC 6675).

use std::collections::VecDeque;

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use super::delivery_rate::{DeliveryRate, Stamp};

#[derive(Debug)]
pub(crate) struct Scoreboard {
    pub(super) delivery: DeliveryRate,
    /// How often a segment has been marked lost.
    losses: u32,
    mss: u32,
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
    /// Whether the next segment was in the same burst, and so may be retransmitted with it.
    joins_next: bool,
    stamp: Stamp,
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
    /// The segments that its D-SACK block (RFC 2883) says arrived twice.
    pub(super) duplicates: u32,
    /// Where the first delivered segment that was sent only once ends.
    pub(super) first_original_end: Option<u32>,
    /// The send time of the first such segment that it acknowledges, and that it SACKs.
    pub(super) acked_sent_at: Option<Nanos>,
    pub(super) sacked_sent_at: Option<Nanos>,
    /// The same of the last such segment of either kind.
    pub(super) newest_sent_at: Option<Nanos>,
    pub(super) acked_retransmission: bool,
}

impl Scoreboard {
    pub(super) fn new(mss: u32) -> Self {
        Self {
            delivery: DeliveryRate::default(),
            losses: 0,
            mss,
            segments: VecDeque::with_capacity(12),
            acknowledged: 0,
            next_byte: 0,
            counts: [0; 4],
        }
    }

    /// Adds a burst of new data.
    pub(super) fn push(&mut self, now: Nanos, bytes: u32) -> ByteRange {
        let burst = ByteRange { start: self.next_byte, end: self.next_byte + bytes };
        let (status, stamp) =
            (Status::InFlight, self.delivery.stamp(now, self.segments.is_empty()));
        while self.next_byte < burst.end {
            let range =
                ByteRange { start: self.next_byte, end: burst.end.min(self.next_byte + self.mss) };
            let joins_next = range.end < burst.end;
            self.segments.push_back(Sent {
                range,
                time: now,
                ever_retransmitted: false,
                status,
                joins_next,
                stamp,
            });
            self.counts[status as usize] += 1;
            self.next_byte = range.end;
        }
        burst
    }

    /// Applies an ACK, and calls `on_delivery` for each segment that it newly covers.
    pub(super) fn apply(
        &mut self,
        now: Nanos,
        ack: &Segment,
        mut on_delivery: impl FnMut(&Sent),
    ) -> AckInfo {
        let blocks = ack.sack.as_slice();
        let dsack = match blocks {
            [first, ..] if first.start < ack.ack => first.end - first.start,
            [first, second, ..] if second.covers(*first) => first.end - first.start,
            _ => 0,
        };
        let (advanced, duplicates) = (ack.ack > self.acknowledged, dsack.div_ceil(self.mss));
        let mut info = AckInfo { advanced, duplicates, ..AckInfo::default() };
        let mut deliver = |info: &mut AckInfo, delivery: &mut DeliveryRate, sent: &Sent| {
            on_delivery(sent);
            delivery.note_delivery(now, (sent.time, sent.range.end), sent.stamp);
            info.delivered += 1;
            let original = (!sent.ever_retransmitted).then_some(sent);
            info.first_original_end = info.first_original_end.or(original.map(|s| s.range.end));
            let sent_at = original.map(|sent| sent.time);
            info.newest_sent_at = sent_at.or(info.newest_sent_at);
            sent_at
        };
        self.acknowledged = self.acknowledged.max(ack.ack);
        while let Some(sent) = self.segments.pop_front_if(|sent| sent.range.end <= ack.ack) {
            self.counts[sent.status as usize] -= 1;
            info.acked_retransmission |= sent.ever_retransmitted;
            if sent.status != Status::Sacked {
                let sent_at = deliver(&mut info, &mut self.delivery, &sent);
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
                let sent_at = deliver(&mut info, &mut self.delivery, &sent);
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
                self.losses += 1;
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

    /// Retransmits the first lost segment with up to `max_segments` in all of its burst. A short one
    /// is merged with those after it that fit in the MSS (the sysctl `tcp_retrans_collapse`).
    pub(super) fn retransmit_first_lost(
        &mut self,
        now: Nanos,
        max_segments: u32,
    ) -> Option<ByteRange> {
        let mut index = self.segments.iter().position(|sent| sent.status == Status::Lost)?;
        let start = self.segments[index].range.start;
        while let Some(&next) = self.segments.get(index + 1)
            && next.status != Status::Sacked
            && next.range.end - start <= self.mss
        {
            self.segments[index].range.end = next.range.end;
            self.counts[next.status as usize] -= 1;
            self.segments.remove(index + 1);
        }
        let last_allowed = index + max_segments as usize - 1;
        loop {
            self.set_status(index, Status::Retransmitted);
            let is_next_lost =
                self.segments.get(index + 1).is_some_and(|next| next.status == Status::Lost);
            let joins_next =
                self.segments[index].joins_next && is_next_lost && index < last_allowed;
            let end = self.retransmit(now, index, joins_next).end;
            if !joins_next {
                return Some(ByteRange { start, end });
            }
            index += 1;
        }
    }

    /// Retransmits the last segment without marking it lost.
    pub(super) fn retransmit_last(&mut self, now: Nanos) -> Option<ByteRange> {
        let last = self.segments.len().checked_sub(1)?;
        if let Some(before) = last.checked_sub(1) {
            self.segments[before].joins_next = false;
        }
        Some(self.retransmit(now, last, false))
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

    pub(super) fn losses(&self) -> u32 {
        self.losses
    }

    pub(super) fn acknowledged(&self) -> u32 {
        self.acknowledged
    }

    pub(super) fn next_byte(&self) -> u32 {
        self.next_byte
    }

    fn retransmit(&mut self, now: Nanos, index: usize, joins_next: bool) -> ByteRange {
        let (sent, stamp) = (&mut self.segments[index], self.delivery.stamp(now, false));
        *sent = Sent { time: now, ever_retransmitted: true, joins_next, stamp, ..*sent };
        sent.range
    }

    fn set_status(&mut self, index: usize, status: Status) {
        let old = std::mem::replace(&mut self.segments[index].status, status);
        self.counts[old as usize] -= 1;
        self.counts[status as usize] += 1;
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
