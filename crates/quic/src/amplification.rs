//! The limit on what a server sends before the client's address is validated (RFC 9000, section 8.1).

use pqshake_model::quic::Amplification;

use crate::profile::AmplificationCheck;

#[derive(Debug)]
pub(crate) struct AmplificationLimit {
    factor: Amplification,
    check: AmplificationCheck,
    received: u32,
    sent: u32,
    /// `u32::MAX` if there is no limit.
    allowed: u32,
}

impl AmplificationLimit {
    pub(crate) fn new(factor: Amplification, check: AmplificationCheck) -> Self {
        Self { factor, check, received: 0, sent: 0, allowed: factor.allowance(0) }
    }

    /// Whole datagrams count, even those that cannot be decrypted.
    #[inline]
    pub(crate) fn on_datagram(&mut self, bytes: u32) {
        if self.allowed != u32::MAX {
            self.received += bytes;
            self.allowed = self.factor.allowance(self.received);
        }
    }

    /// By a token, or by a Handshake packet, which shows that the client has read an Initial.
    #[inline]
    pub(crate) fn validate(&mut self) {
        self.allowed = u32::MAX;
    }

    /// Whether nothing at all can be sent, so that no probe timer runs (RFC 9002, section 6.2.2.1).
    #[inline]
    pub(crate) fn is_blocked(&self) -> bool {
        self.check == AmplificationCheck::FirstByte && self.sent >= self.allowed
    }

    /// Counts a packet of a datagram that was allowed to begin, unless it has to stay behind.
    #[inline]
    pub(crate) fn try_send(&mut self, packet_bytes: u32, frame_bytes: u32) -> bool {
        match self.check {
            _ if self.allowed == u32::MAX => {}
            AmplificationCheck::FirstByte => self.sent += packet_bytes,
            AmplificationCheck::Frames if self.sent + frame_bytes >= self.allowed => return false,
            AmplificationCheck::Frames => self.sent += frame_bytes,
        }
        true
    }
}
