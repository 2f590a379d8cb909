//! Address validation by Retry, and by token (RFC 9000, sections 8.1.2 and 8.1.3).

use pqshake_model::Nanos;
use pqshake_model::quic::{Control, QuicPacket, Space, Validation};

use crate::profile::AfterRetry;
use crate::state::State;

impl State {
    /// Whether a server goes on with a datagram that begins so. It keeps no state before that, so
    /// each datagram of a long ClientHello gets a Retry of its own.
    #[inline]
    pub(crate) fn admit(&mut self, first: &QuicPacket) -> bool {
        if first.control.has(Control::TOKEN) {
            self.amplification.validate();
        } else if first.space == Space::Initial && self.config.validation == Validation::Retry {
            self.retries_due += 1;
            return false;
        }
        first.space == Space::Initial || self.began != Nanos::NEVER
    }

    /// A client acts on one Retry only (section 17.2.5.2). What it had sent is not lost, so the
    /// window stays (RFC 9002, section 6.3).
    pub(crate) fn handle_retry(&mut self, now: Nanos) {
        if std::mem::replace(&mut self.header, Control::TOKEN) == Control::TOKEN {
            return;
        }
        let after = self.config.profile.retry;
        if after == AfterRetry::AllAndSample && self.backoff == 0 {
            const MIN_SAMPLE: Nanos = Nanos::millis(5);
            self.rtt.update((now - self.began).max(MIN_SAMPLE), Nanos::ZERO);
        }
        if after == AfterRetry::AllAndSample {
            self.backoff = 0;
        }
        let count = if after == AfterRetry::FirstPacket { 1 } else { self.sent.len() };
        for index in 0..self.sent.len() {
            // 0-RTT packets were turned back too (section 17.2.5.3).
            let is_resent = index < count || self.sent[index].control.has(Control::ZERO_RTT);
            if is_resent && self.sent[index].bytes > 0 {
                let packet = self.leave_flight(index);
                self.resend(&packet);
                // OpenSSL never tells its congestion control, so the packet takes up room for good.
                if after == AfterRetry::FirstPacket && packet.space == Space::Initial {
                    self.congestion.in_flight += u32::from(packet.bytes);
                }
            }
        }
    }
}
