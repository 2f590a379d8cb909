//! When to acknowledge (RFC 9000, section 13.2).

use pqshake_model::Nanos;
use pqshake_model::quic::{Ack, QuicPacket, Space};

use crate::profile::Profile;

/// The default `max_ack_delay` (section 18.2), which all three stacks keep.
pub(crate) const MAX_ACK_DELAY: Nanos = Nanos::millis(25);

#[derive(Debug)]
pub(crate) struct AckTimer {
    received: Ack,
    /// When the packet with the largest number came.
    largest_at: Nanos,
    /// Ack-eliciting packets since the last ACK.
    unacknowledged: u32,
    has_acknowledged: bool,
    pub(crate) is_due: bool,
    pub(crate) deadline: Nanos,
}

impl AckTimer {
    pub(crate) fn new() -> Self {
        let (received, largest_at, unacknowledged, has_acknowledged, is_due) = Default::default();
        Self {
            received,
            largest_at,
            unacknowledged,
            has_acknowledged,
            is_due,
            deadline: Nanos::NEVER,
        }
    }

    #[inline]
    pub(crate) fn on_packet(&mut self, now: Nanos, packet: &QuicPacket, profile: &Profile) {
        let is_in_order = self.received.is_empty() || packet.number == self.received.largest + 1;
        if packet.number >= self.received.largest {
            self.largest_at = now;
        }
        self.received.insert(packet.number);
        if !packet.is_ack_eliciting() {
            return;
        }
        self.unacknowledged += 1;
        // Sections 13.2.1 and 13.2.2: only 1-RTT packets may wait, and only one that came in order.
        self.is_due |= packet.space != Space::Application
            || self.unacknowledged >= 2
            || !is_in_order
            || (profile.acks_only_when_due && !self.has_acknowledged);
        self.deadline = if self.is_due { Nanos::NEVER } else { now + MAX_ACK_DELAY };
    }

    pub(crate) fn on_timer(&mut self, now: Nanos) {
        if self.deadline <= now {
            (self.is_due, self.deadline) = (true, Nanos::NEVER);
        }
    }

    /// Whether an ACK goes in a packet that is sent anyway (section 13.2.1).
    #[inline]
    pub(crate) fn joins_data(&self, profile: &Profile) -> bool {
        self.unacknowledged > 0 && !profile.acks_only_when_due
    }

    /// Peers ignore the delay during the handshake (RFC 9002, section 5.3).
    #[inline]
    pub(crate) fn frame(&self, now: Nanos, space: Space) -> Ack {
        let delay = if space == Space::Application { now - self.largest_at } else { Nanos::ZERO };
        Ack { delay_us: (delay.0 / 1000).min(u32::MAX.into()) as u32, ..self.received }
    }

    #[inline]
    pub(crate) fn on_sent(&mut self) {
        (self.unacknowledged, self.has_acknowledged) = (0, true);
        (self.is_due, self.deadline) = (false, Nanos::NEVER);
    }
}
