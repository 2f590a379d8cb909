//! The probe timeout, and its backoff (RFC 9002, section 6.2).

use pqshake_model::Nanos;
use pqshake_model::quic::{Ack, Control, Space};

use crate::ack::MAX_ACK_DELAY;
use crate::profile::Probes;
use crate::space::{Keys, SentPacket};
use crate::state::State;

/// More doublings than this are longer than any idle timeout.
const MAX_BACKOFF: u32 = 16;

impl State {
    /// Appendix A.8.
    #[inline]
    pub(crate) fn set_loss_timer(&mut self, now: Nanos) {
        self.loss_timer = match self.earliest_loss() {
            (Nanos::NEVER, _) if self.amplification.is_blocked() => Nanos::NEVER,
            (Nanos::NEVER, _) => self.next_probe(now).0,
            (time, _) => time,
        };
    }

    /// Appendix A.9.
    pub(crate) fn handle_loss_timer(&mut self, now: Nanos) {
        match self.earliest_loss() {
            (Nanos::NEVER, _) => {
                let (_, space) = self.next_probe(now);
                let is_single = self.config.profile.probes == Probes::OnePing
                    || self.space(space).eliciting_in_flight == 0;
                self.space_mut(space).probes_due += if is_single { 1 } else { 2 };
                self.backoff += 1;
                self.probe_timeouts += 1;
            }
            (_, space) => self.detect_losses(now, space, &Ack::default()),
        }
        self.set_loss_timer(now);
    }

    /// Gives a probe that is about to be sent the frames of an earlier packet, if the stack does so
    /// (section 6.2.4).
    pub(crate) fn fill_probe(&mut self, space: Space) {
        let probes = self.config.profile.probes;
        if probes == Probes::OnePing
            || (probes == Probes::TwoOfNewData && self.space(space).outgoing.has_pending())
        {
            return;
        }
        let has_frames = |packet: &SentPacket| {
            packet.is_in_flight_in(space)
                && (packet.data[0].end > 0
                    || packet.control.without(Control::PING | Control::HEADER) != Control::NONE)
        };
        let Some(index) = self.sent.iter().position(has_frames) else { return };
        let oldest = self.sent[index];
        self.resend(&oldest);
        if probes == Probes::TwoOfOldData {
            self.leave_flight(index);
        } else {
            (self.sent[index].data, self.sent[index].control) = Default::default();
        }
    }

    #[inline]
    fn earliest_loss(&self) -> (Nanos, Space) {
        let of = |space| (self.space(space).loss_time, space);
        of(Space::Initial).min(of(Space::Handshake)).min(of(Space::Application))
    }

    #[inline]
    fn next_probe(&self, now: Nanos) -> (Nanos, Space) {
        let (timeout, factor) = (self.rtt.probe_timeout(), 1 << self.backoff.min(MAX_BACKOFF));
        let (mut next, mut is_idle) = ((Nanos::NEVER, Space::Initial), true);
        for space in Space::ALL {
            let own = self.space(space);
            is_idle &= own.eliciting_in_flight == 0;
            // Section 6.2.1: the peer may lack the keys of 1-RTT packets, and may delay their ACK.
            let timeout = match space {
                _ if own.eliciting_in_flight == 0 => continue,
                Space::Application if !self.is_confirmed => continue,
                Space::Application => timeout + MAX_ACK_DELAY,
                _ => timeout,
            };
            next = next.min((own.last_eliciting + timeout * factor, space));
        }
        if !is_idle || self.is_peer_unlimited {
            return next;
        }
        // Section 6.2.2.1: the server may be at its amplification limit, which only more input lifts.
        let has_initial_keys = self.space(Space::Initial).keys != Keys::Discarded;
        (now + timeout * factor, if has_initial_keys { Space::Initial } else { Space::Handshake })
    }
}
