//! What an ACK shows to have arrived, and to be lost (RFC 9002, section 6.1).

use pqshake_model::Nanos;
use pqshake_model::quic::{Ack, Space};

use crate::ack::MAX_ACK_DELAY;
use crate::state::State;

/// Section 6.1.1.
const PACKET_THRESHOLD: u32 = 3;

impl State {
    /// Appendix A.7.
    #[inline]
    pub(crate) fn handle_ack(&mut self, now: Nanos, space: Space, ack: &Ack) {
        let own = self.space_mut(space);
        own.largest_acknowledged = own.largest_acknowledged.max(Some(ack.largest));
        let was_peer_unlimited = self.is_peer_unlimited;
        self.is_peer_unlimited |= space != Space::Initial;

        // The packets up to the largest that it names: how many, and what they show.
        let (mut count, mut is_news, mut is_eliciting, mut has_gap, mut largest_sent) =
            (0, false, false, false, None);
        for packet in
            self.sent.iter().take_while(|it| it.space != space || it.number <= ack.largest)
        {
            count += 1;
            if packet.is_in_flight_in(space) {
                let has_arrived = ack.covers(packet.number);
                is_news |= has_arrived;
                has_gap |= !has_arrived;
                is_eliciting |= has_arrived && packet.is_ack_eliciting;
                largest_sent = (packet.number == ack.largest).then_some(packet.time);
            }
        }
        if !is_news {
            if self.is_peer_unlimited != was_peer_unlimited {
                self.set_loss_timer(now);
            }
            return;
        }
        // Section 5.1.
        if let Some(sent) = largest_sent.filter(|_| is_eliciting) {
            self.rtt.update(now - sent, Nanos::micros(ack.delay_us.into()).min(MAX_ACK_DELAY));
        }
        let in_flight_before = self.congestion.in_flight;
        self.space_mut(space).loss_time = Nanos::NEVER;
        if has_gap {
            self.detect_losses(now, space, ack);
        }
        for index in 0..count {
            if self.sent[index].is_in_flight_in(space) && ack.covers(self.sent[index].number) {
                self.acknowledge(now, index, in_flight_before);
            }
        }
        while self.sent.pop_front_if(|packet| packet.bytes == 0).is_some() {}
        // Section 6.2.1: a server that has yet to validate the client must not be probed faster.
        if self.is_peer_unlimited {
            self.backoff = 0;
        }
        self.set_loss_timer(now);
    }

    /// Appendix A.10. `ack` names the packets that are about to be acknowledged.
    pub(crate) fn detect_losses(&mut self, now: Nanos, space: Space, ack: &Ack) {
        let Some(largest) = self.space(space).largest_acknowledged else { return };
        let (delay, mut next_loss, mut latest_lost) = (self.rtt.loss_delay(), Nanos::NEVER, None);
        for index in 0..self.sent.len() {
            let packet = self.sent[index];
            if packet.space == space && packet.number > largest {
                break;
            }
            if !packet.is_in_flight_in(space) || ack.covers(packet.number) {
                continue;
            }
            if packet.time + delay <= now || packet.number + PACKET_THRESHOLD <= largest {
                self.leave_flight(index);
                self.resend(&packet);
                latest_lost = Some(packet.time);
            } else {
                next_loss = next_loss.min(packet.time + delay);
            }
        }
        if space == Space::Application || self.config.profile.times_handshake_losses {
            self.space_mut(space).loss_time = next_loss;
        }
        if let Some(sent) = latest_lost {
            self.congestion.on_loss(now, sent);
        }
    }

    #[inline]
    fn acknowledge(&mut self, now: Nanos, index: usize, in_flight_before: u32) {
        let (packet, crypto_buffer) = (self.leave_flight(index), self.config.crypto_buffer);
        let outgoing = &mut self.space_mut(packet.space).outgoing;
        packet.data().for_each(|range| outgoing.on_acknowledged(range));
        if packet.space != Space::Application {
            outgoing.limit = outgoing.acknowledged().saturating_add(crypto_buffer);
        }
        let (bytes, rtt) = (packet.bytes.into(), self.rtt.smoothed);
        self.congestion.on_acknowledged(now, packet.time, bytes, in_flight_before, rtt);
    }
}
