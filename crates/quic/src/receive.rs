//! What a datagram does, and how the handshake moves from space to space (RFC 9001, section 4).

use pqshake_model::quic::{Control, Datagram, QuicPacket, Space, Validation};
use pqshake_model::{Nanos, Outcome};

use crate::space::Keys;
use crate::state::State;

/// The stacks that keep early packets keep this many.
const MAX_EARLY_PACKETS: usize = 32;

impl State {
    #[inline]
    pub(crate) fn handle_datagram(&mut self, now: Nanos, datagram: &Datagram) {
        let Some(first) = datagram.packets().first() else { return self.handle_retry(now) };
        let was_blocked = self.amplification.is_blocked();
        if !self.config.is_client() && !self.admit(first) {
            return;
        }
        self.began = self.began.min(now);
        self.header = self.header.without(Control::FIRST_ID);
        self.amplification.on_datagram(datagram.bytes);
        for packet in datagram.packets() {
            self.handle_packet(now, packet);
        }
        self.replay_early_packets(now);
        self.restart_idle_timer(now, false);
        // RFC 9002, appendix A.6: a probe that the limit has kept waiting goes first.
        if was_blocked {
            self.set_loss_timer(now);
            if self.loss_timer <= now {
                self.handle_loss_timer(now);
            }
        }
    }

    /// TLS has written up to that position, which may give keys or complete the handshake.
    #[inline]
    pub(crate) fn handle_write(&mut self, now: Nanos, written: u32) {
        for space in Space::ALL {
            let own = self.space_mut(space);
            own.outgoing.written = written.clamp(own.outgoing.start, own.outgoing_end);
        }
        let has_written = |space| written >= self.space(space).outgoing_end;
        let (has_hello, has_finished) =
            (has_written(Space::Initial), has_written(Space::Handshake));
        if !self.config.is_client()
            && has_hello
            && self.space(Space::Handshake).keys == Keys::Awaited
        {
            self.space_mut(Space::Handshake).keys = Keys::Ready;
        }
        if has_finished
            && matches!(self.space(Space::Application).keys, Keys::Awaited | Keys::ZeroRtt)
        {
            let (framing, side) = (self.config.framing, self.config.side);
            let application = self.space_mut(Space::Application);
            application.keys = Keys::ForSending;
            if framing.new_ids * framing.ids[side] > 0 {
                application.control |= Control::NEW_CONNECTION_ID;
            }
            if self.config.is_client() {
                self.complete();
                self.replay_early_packets(now);
            }
        }
    }

    #[inline]
    fn handle_packet(&mut self, now: Nanos, packet: &QuicPacket) {
        let (space, profile, is_client) =
            (packet.space, self.config.profile, self.config.is_client());
        match self.space(space).keys {
            _ if self.can_read(packet) => {}
            Keys::Discarded => return,
            // A client's TLS is about to finish, and so to give the keys.
            _ if self.space(Space::Handshake).has_received_all() => {
                return self.early.push(*packet);
            }
            _ if !profile.buffers_early_packets || self.early.len() >= MAX_EARLY_PACKETS => return,
            _ => return self.early.push(*packet),
        }
        // Section 4.9.1, and RFC 9000, section 8.1.
        if !is_client
            && space == Space::Handshake
            && self.space(Space::Initial).keys != Keys::Discarded
        {
            self.amplification.validate();
            self.discard(now, Space::Initial);
        }
        if !packet.ack.is_empty() {
            self.handle_ack(now, space, &packet.ack);
        }
        let own = self.space_mut(space);
        own.acks.on_packet(now, packet, profile);
        own.outgoing.limit = own.outgoing.limit.max(packet.max_data);
        if profile.answers_pings && packet.control.has(Control::PING) && space != Space::Application
        {
            let answer = if space == Space::Initial { space } else { Space::Application };
            self.space_mut(answer).control |= Control::PING;
        }
        if packet.control.has(Control::HANDSHAKE_DONE) && !self.is_confirmed {
            self.confirm(now);
        }
        if packet.data[0].end > 0 {
            self.handle_data(now, packet);
        }
    }

    #[inline]
    fn handle_data(&mut self, now: Nanos, packet: &QuicPacket) {
        let (rtt, own) = (self.rtt.smoothed, self.space_mut(packet.space));
        for range in packet.data.into_iter().filter(|range| range.end > 0) {
            if range.end > own.window.limit {
                self.failure = Some(Outcome::Reset);
                return;
            }
            own.incoming.insert(range);
        }
        let (has_moved, has_all) =
            (own.window.on_read(now, own.incoming.in_order, rtt), own.has_received_all());
        match (packet.space, self.config.is_client()) {
            (Space::Initial, true) if has_all => {
                self.space_mut(Space::Handshake).keys = Keys::Ready
            }
            (Space::Handshake, false) if has_all => {
                self.complete();
                self.confirm(now);
                // OpenSSL gives a token only to a client that has been through a Retry.
                let gives_token =
                    self.config.framing.new_ids > 0 || self.config.validation == Validation::Retry;
                let token = if gives_token { Control::NEW_TOKEN } else { Control::NONE };
                self.space_mut(Space::Application).control |= Control::HANDSHAKE_DONE | token;
            }
            (Space::Application, _) => self.is_max_data_due |= has_moved,
            _ => {}
        }
    }

    #[inline]
    fn replay_early_packets(&mut self, now: Nanos) {
        while let Some(index) = self.early.iter().position(|packet| self.can_read(packet)) {
            let packet = self.early.remove(index);
            self.handle_packet(now, &packet);
        }
    }

    /// The keys of 0-RTT packets come from the whole ClientHello (section 4.6.2).
    #[inline]
    fn can_read(&self, packet: &QuicPacket) -> bool {
        match packet.control.has(Control::ZERO_RTT) {
            true => self.space(Space::Initial).has_received_all(),
            false => self.space(packet.space).keys == Keys::Ready,
        }
    }

    fn complete(&mut self) {
        self.is_complete = true;
        self.space_mut(Space::Application).keys = Keys::Ready;
    }

    /// Section 4.9.2. A server does this at once, so the client's Finished is never acknowledged.
    fn confirm(&mut self, now: Nanos) {
        (self.is_confirmed, self.is_peer_unlimited) = (true, true);
        self.discard(now, Space::Handshake);
    }
}
