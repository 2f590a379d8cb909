//! When an end gives up (RFC 9000, section 10.1).

use pqshake_model::Nanos;

use crate::state::State;

/// All three stacks ask for this.
const IDLE_TIMEOUT: Nanos = Nanos::secs(30);

#[derive(Debug)]
pub(crate) struct IdleTimer {
    pub(crate) deadline: Nanos,
    /// Only the first ack-eliciting packet since one was received restarts it.
    pub(crate) has_sent: bool,
}

impl State {
    #[inline]
    pub(crate) fn restart_idle_timer(&mut self, now: Nanos, has_sent: bool) {
        let deadline = match self.config.profile.handshake_timeouts {
            Some([silence, in_all]) if !self.is_complete => {
                (now + silence).min(self.began + in_all)
            }
            _ => now + IDLE_TIMEOUT.max(self.rtt.probe_timeout() * 3),
        };
        self.idle = IdleTimer { deadline, has_sent };
    }
}
