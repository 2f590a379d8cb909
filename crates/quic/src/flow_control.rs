//! The credit that a receiver gives a stream's sender (RFC 9000, section 4).
//!
//! The connection's own limit is left out: with one stream it is the wider of the two.

use pqshake_model::Nanos;

use crate::profile::Profile;

#[derive(Debug)]
pub(crate) struct ReceiveWindow {
    size: u32,
    /// The position up to which the peer may send.
    pub(crate) limit: u32,
    pub(crate) is_update_due: bool,
    /// When the last credit was given, and how far the application had read.
    epoch: Option<(Nanos, u32)>,
}

impl ReceiveWindow {
    pub(crate) fn new(start: u32, profile: &Profile) -> Self {
        let [size, _] = profile.receive_window;
        Self { size, limit: start + size, is_update_due: false, epoch: None }
    }

    /// Section 4.2. The window doubles if four round trips would use it up.
    pub(crate) fn on_read(&mut self, now: Nanos, position: u32, rtt: Nanos, profile: &Profile) {
        let (since, from) = *self.epoch.get_or_insert((now, self.limit - self.size));
        if self.limit - position > self.size - self.size / profile.window_update_part {
            return;
        }
        if (now - since) * self.size.into() < rtt * 4 * (position - from).into() {
            self.size = (2 * self.size).min(profile.receive_window[1]);
        }
        (self.limit, self.is_update_due, self.epoch) =
            (position + self.size, true, Some((now, position)));
    }
}
