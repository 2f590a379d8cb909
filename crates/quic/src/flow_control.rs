//! How far beyond what it has read a receiver takes data: a stream's flow control (RFC 9000, section 4),
//! and the buffer for CRYPTO frames, of which the sender is not told (section 7.5).
//!
//! The connection's own limit is left out: with one stream it is the wider of the two.

use pqshake_model::Nanos;

#[derive(Debug)]
pub(crate) struct WindowRule {
    pub(crate) initial: u32,
    pub(crate) max: u32,
    /// It moves on once one part in this many has been read.
    pub(crate) parts: u32,
}

#[derive(Debug)]
pub(crate) struct ReceiveWindow {
    rule: &'static WindowRule,
    size: u32,
    /// The position up to which it takes data.
    pub(crate) limit: u32,
    /// When it last moved on, and how far the application had read.
    epoch: (Nanos, u32),
}

impl ReceiveWindow {
    #[inline]
    pub(crate) fn new(start: u32, rule: &'static WindowRule) -> Self {
        Self { rule, size: rule.initial, limit: start + rule.initial, epoch: (Nanos::NEVER, start) }
    }

    /// Returns whether the limit has moved. The window doubles if four round trips would use it up
    /// (section 4.2).
    #[inline]
    pub(crate) fn on_read(&mut self, now: Nanos, position: u32, rtt: Nanos) -> bool {
        self.epoch.0 = self.epoch.0.min(now);
        let (since, from) = self.epoch;
        if u64::from(position - from) * u64::from(self.rule.parts) < u64::from(self.size) {
            return false;
        }
        if (now - since) * self.size.into() < rtt * 4 * (position - from).into() {
            self.size = (2 * self.size).min(self.rule.max);
        }
        (self.limit, self.epoch) = (position + self.size, (now, position));
        true
    }
}
