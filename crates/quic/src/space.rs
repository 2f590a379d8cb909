//! What each packet number space has of its own (RFC 9000, section 12.3).

use std::ops::Range;

use pqshake_model::Nanos;
use pqshake_model::quic::{Control, Space};
use pqshake_model::tcp::ByteRange;

use crate::ack::AckTimer;
use crate::flow_control::{ReceiveWindow, WindowRule};
use crate::ranges::Reassembly;
use crate::send_buffer::SendBuffer;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    Awaited,
    /// A client may send 0-RTT packets, which have data alone (RFC 9000, section 12.4).
    ZeroRtt,
    /// A server may send 1-RTT packets before it may read any (RFC 9001, section 5.7).
    ForSending,
    Ready,
    /// RFC 9001, section 4.9.
    Discarded,
}

#[derive(Debug)]
pub(crate) struct PacketSpace {
    pub(crate) keys: Keys,
    pub(crate) next_number: u32,
    pub(crate) outgoing: SendBuffer,
    /// Where its part of this side's output ends, and of the peer's.
    pub(crate) outgoing_end: u32,
    pub(crate) incoming_end: u32,
    pub(crate) incoming: Reassembly,
    pub(crate) window: ReceiveWindow,
    /// The frames other than data that are to be sent.
    pub(crate) control: Control,
    pub(crate) acks: AckTimer,
    pub(crate) largest_acknowledged: Option<u32>,
    /// When the next packet will be lost by the time threshold.
    pub(crate) loss_time: Nanos,
    pub(crate) eliciting_in_flight: u32,
    pub(crate) last_eliciting: Nanos,
    pub(crate) probes_due: u32,
}

/// A packet that is in flight (RFC 9002, appendix A.1.1).
#[derive(Debug, Clone, Copy)]
pub(crate) struct SentPacket {
    pub(crate) time: Nanos,
    pub(crate) number: u32,
    pub(crate) data: [ByteRange; 2],
    /// 0 once it has left the flight.
    pub(crate) bytes: u16,
    pub(crate) space: Space,
    pub(crate) control: Control,
    pub(crate) has_ack: bool,
    pub(crate) has_max_data: bool,
    pub(crate) is_ack_eliciting: bool,
}

impl PacketSpace {
    #[inline]
    pub(crate) fn new(
        outgoing: Range<u32>,
        incoming: Range<u32>,
        room: u32,
        rule: &'static WindowRule,
    ) -> Self {
        Self {
            keys: Keys::Awaited,
            next_number: 0,
            outgoing: SendBuffer::new(outgoing.start, room),
            outgoing_end: outgoing.end,
            incoming_end: incoming.end,
            incoming: Reassembly::from(incoming.start),
            window: ReceiveWindow::new(incoming.start, rule),
            control: Control::NONE,
            acks: AckTimer::new(),
            largest_acknowledged: None,
            loss_time: Nanos::NEVER,
            eliciting_in_flight: 0,
            last_eliciting: Nanos::ZERO,
            probes_due: 0,
        }
    }

    #[inline]
    pub(crate) fn can_send(&self) -> bool {
        matches!(self.keys, Keys::ZeroRtt | Keys::ForSending | Keys::Ready)
    }

    #[inline]
    pub(crate) fn has_received_all(&self) -> bool {
        self.incoming.in_order >= self.incoming_end
    }
}

impl SentPacket {
    #[inline]
    pub(crate) fn data(&self) -> impl Iterator<Item = ByteRange> + use<> {
        self.data.into_iter().filter(|range| range.end > 0)
    }

    #[inline]
    pub(crate) fn is_in_flight_in(&self, space: Space) -> bool {
        self.bytes > 0 && self.space == space
    }
}
