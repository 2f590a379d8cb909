//! An open connection: a sending half and a receiving half, which share each outgoing segment.

use pqshake_model::tcp::{ByteRange, Segment, SegmentKind};
use pqshake_model::{Nanos, Outcome};

use crate::opening::{Opened, ReplyLimit};
use crate::receive::Receiver;
use crate::send::Sender;
use crate::ticks::Ticks;

#[derive(Debug)]
pub(crate) struct Established {
    pub(crate) sender: Sender,
    pub(crate) receiver: Receiver,
    ticks: Ticks,
    syn_replies: ReplyLimit,
    was_reset: bool,
}

impl Established {
    /// `segment` is the one that opened the connection. It may carry data.
    #[inline]
    pub(crate) fn new(opened: Opened, now: Nanos, segment: &Segment) -> Self {
        let mut socket = Self {
            sender: Sender::new(&opened, segment.window),
            receiver: Receiver::new(opened.config, segment.ts_value),
            ticks: opened.config.ticks,
            syn_replies: ReplyLimit::default(),
            was_reset: false,
        };
        match segment.kind {
            SegmentKind::SynAck => socket.receiver.demand_ack(),
            _ => socket.handle_segment(now, segment),
        }
        socket
    }

    pub(crate) fn handle_segment(&mut self, now: Nanos, segment: &Segment) {
        match segment.kind {
            SegmentKind::Ack => {
                self.sender.handle_ack(now, segment);
                self.receiver.handle_segment(now, segment, self.sender.rtt());
            }
            // A challenge ACK (RFC 5961, section 4.2), which also replaces a lost handshake ACK.
            SegmentKind::Syn | SegmentKind::SynAck => {
                if self.syn_replies.try_reply(now) {
                    self.receiver.demand_ack();
                }
            }
            SegmentKind::Reset => self.was_reset = true,
        }
    }

    #[inline]
    pub(crate) fn next_timer(&self) -> Nanos {
        self.sender.next_timer().min(self.receiver.next_timer())
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        if self.sender.next_timer() <= now {
            self.sender.handle_timer(now);
        } else {
            self.receiver.handle_timer(self.sender.rtt());
        }
    }

    #[inline]
    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        let payload = match self.sender.poll_transmit(now) {
            Some(payload) => {
                self.receiver.note_data_sent(now);
                payload
            }
            None if self.receiver.is_ack_due() => {
                self.sender.note_ack_sent(now);
                let next = self.sender.next_byte();
                ByteRange { start: next, end: next }
            }
            None => return None,
        };
        let ack = self.receiver.acknowledge();
        Some(Segment {
            kind: SegmentKind::Ack,
            seq: payload.start,
            len: payload.end - payload.start,
            ack: ack.next_expected,
            window: ack.window,
            sack: ack.sack,
            ts_value: self.ticks.timestamp(now),
            ts_echo: ack.ts_echo,
        })
    }

    #[inline]
    pub(crate) fn failure(&self) -> Option<Outcome> {
        let gave_up = self.sender.has_given_up().then_some(Outcome::Timeout);
        self.was_reset.then_some(Outcome::Reset).or(gave_up)
    }
}
