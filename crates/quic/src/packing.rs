//! What goes in the next datagram: packet sizes, coalescing and padding (RFC 9000, sections 12.2 and 14.1).

use pqshake_model::Nanos;
use pqshake_model::quic::{Control, Datagram, Framing, QuicPacket, Space};
use pqshake_model::tcp::ByteRange;

use crate::space::{Keys, SentPacket};
use crate::state::State;

/// What the next datagram may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Allowance {
    /// The window is full, or the pacer has to wait. ACKs are exempt (RFC 9002, sections 7 and 7.7).
    Acks,
    Anything,
    /// Neither of those holds a probe back (RFC 9002, section 7.5).
    Probe,
}

impl State {
    #[inline]
    pub(crate) fn next_datagram(&mut self, now: Nanos) -> Option<Datagram> {
        if self.retries_due > 0 {
            self.retries_due -= 1;
            return Some(Datagram::retry(self.config.framing.retry()));
        }
        let (mut has_frames, mut has_ack, mut has_probe) = (false, false, false);
        for space in Space::ALL.into_iter().filter(|space| self.space(*space).can_send()) {
            has_frames |= self.has_frames(space);
            has_ack |= self.space(space).acks.is_due;
            has_probe |= self.space(space).probes_due > 0;
        }
        (self.congestion.is_app_limited, self.pacing_timer) = (true, Nanos::NEVER);
        if !(has_frames || has_ack || has_probe) || self.amplification.is_blocked() {
            return None;
        }
        let allowance = match () {
            () if has_probe => Allowance::Probe,
            () if has_frames && self.is_held_back(now) => Allowance::Acks,
            () => Allowance::Anything,
        };
        if allowance == Allowance::Acks && !has_ack {
            return None;
        }
        let mut datagram = Datagram::default();
        self.pack(now, allowance, &mut datagram);
        self.commit(now, allowance, datagram)
    }

    /// Whether it has anything to send that must be acknowledged.
    #[inline]
    fn has_frames(&self, space: Space) -> bool {
        let own = self.space(space);
        own.outgoing.has_pending()
            || own.control != Control::NONE
            || (space == Space::Application && self.is_max_data_due)
    }

    #[inline]
    fn is_held_back(&mut self, now: Nanos) -> bool {
        if let Some(pacer) = self.pacer.as_mut().filter(|_| self.congestion.has_room()) {
            self.pacing_timer =
                pacer.delay(now, &self.congestion, &self.rtt).unwrap_or(Nanos::NEVER);
        }
        let is_held_back = !self.congestion.has_room() || self.pacing_timer != Nanos::NEVER;
        self.congestion.is_app_limited = !is_held_back;
        is_held_back
    }

    #[inline]
    fn pack(&mut self, now: Nanos, allowance: Allowance, datagram: &mut Datagram) {
        /// The shortest ACK.
        const MIN_FRAMES_BYTES: u32 = 5;
        for space in Space::ALL {
            let own = self.space(space);
            let has_frames = allowance != Allowance::Acks && self.has_frames(space);
            if !own.can_send() || !(has_frames || own.acks.is_due || own.probes_due > 0) {
                continue;
            }
            let (room, overhead) = (self.config.datagram - datagram.bytes, self.overhead(space));
            if room < (overhead + MIN_FRAMES_BYTES).max(self.config.profile.room_to_coalesce) {
                break;
            }
            if own.probes_due > 0 {
                self.fill_probe(space);
            }
            let packet = self.packet(now, space, allowance, room - overhead);
            if packet.bytes > 0 {
                datagram.push(QuicPacket { bytes: packet.bytes + overhead as u16, ..packet });
            }
        }
    }

    /// Its size is that of its frames alone.
    #[inline]
    fn packet(&self, now: Nanos, space: Space, allowance: Allowance, room: u32) -> QuicPacket {
        const MAX_DATA_FRAME_BYTES: u32 = 6;
        let (own, config) = (self.space(space), &self.config);
        let mut packet = QuicPacket { space, number: own.next_number, ..QuicPacket::default() };
        let must_elicit = allowance == Allowance::Probe
            || (allowance == Allowance::Anything && own.control.has(Control::PING));
        // A byte is kept for a PING.
        let (room, mut bytes) = (room - u32::from(must_elicit), 0);
        let mut fits = |size: u32| {
            let fits = bytes + size <= room;
            bytes += if fits { size } else { 0 };
            fits
        };
        if own.acks.is_due || own.acks.joins_data(config.profile) {
            let ack = own.acks.frame(now, space);
            if fits(ack.frame_bytes()) {
                packet.ack = ack;
            }
        }
        if allowance != Allowance::Acks {
            if space == Space::Application {
                let control = own.control.without(Control::PING);
                if fits(config.framing.control(control, config.side)) {
                    packet.control = control;
                }
                if self.is_max_data_due && fits(MAX_DATA_FRAME_BYTES) {
                    packet.max_data = own.window.limit;
                }
            }
            for (index, slot) in packet.data.iter_mut().enumerate() {
                let Some(ByteRange { start, end }) = own.outgoing.pending(index) else { break };
                let header = Framing::data_header(
                    space,
                    start - own.outgoing.start,
                    (end - start).min(room - bytes),
                );
                let length = (end - start).min((room - bytes).saturating_sub(header));
                if length == 0 {
                    break;
                }
                *slot = ByteRange { start, end: start + length };
                bytes += header + length;
            }
        }
        if must_elicit && !packet.is_ack_eliciting() {
            packet.control |= Control::PING;
            bytes += 1;
        }
        packet.control |= self.header_in(space);
        QuicPacket { bytes: bytes as u16, ..packet }
    }

    /// Pads the datagram, and sends as many of its packets as the amplification limit allows.
    #[inline]
    fn commit(
        &mut self,
        now: Nanos,
        allowance: Allowance,
        mut datagram: Datagram,
    ) -> Option<Datagram> {
        let (first, profile) = (datagram.packets().first()?, self.config.profile);
        let is_padded = first.space == Space::Initial
            && (self.config.is_client() || first.is_ack_eliciting() || profile.pads_every_initial);
        for packet in datagram.packets().iter().filter(|packet| !packet.ack.is_empty()) {
            self.space_mut(packet.space).acks.on_sent();
        }
        if is_padded {
            // Padding counts as in flight, and OpenSSL drops the ACK rather than pass the window.
            if profile.pads_every_initial
                && allowance != Allowance::Probe
                && !self.congestion.has_room()
            {
                return None;
            }
            datagram.packets_mut()[0].bytes += (self.config.datagram - datagram.bytes) as u16;
            datagram.bytes = self.config.datagram;
        }
        let mut has_handshake = false;
        for (index, packet) in datagram.packets().iter().enumerate() {
            let bytes = u32::from(packet.bytes);
            if !self.amplification.try_send(bytes, bytes - self.overhead(packet.space)) {
                return datagram.first(index);
            }
            self.on_sent(now, packet, is_padded && index == 0);
            has_handshake |= packet.space == Space::Handshake;
        }
        // RFC 9001, section 4.9.1.
        if has_handshake
            && self.config.is_client()
            && self.space(Space::Initial).keys != Keys::Discarded
        {
            self.discard(now, Space::Initial);
        }
        Some(datagram)
    }

    /// RFC 9002, appendix A.5.
    #[inline]
    fn on_sent(&mut self, now: Nanos, packet: &QuicPacket, is_padded: bool) {
        let (own, is_ack_eliciting) = (self.space_mut(packet.space), packet.is_ack_eliciting());
        own.next_number += 1;
        if !is_ack_eliciting && !is_padded {
            return;
        }
        let QuicPacket { space, number, bytes, data, control, .. } = *packet;
        let (has_ack, has_max_data) = (!packet.ack.is_empty(), packet.max_data > 0);
        let sent = SentPacket {
            time: now,
            number,
            data,
            bytes,
            space,
            control,
            has_ack,
            has_max_data,
            is_ack_eliciting,
        };
        if is_ack_eliciting {
            sent.data().for_each(|range| own.outgoing.on_sent(range));
            own.control = own.control.without(control | Control::PING);
            own.probes_due = own.probes_due.saturating_sub(1);
            own.eliciting_in_flight += 1;
            own.last_eliciting = now;
            self.is_max_data_due &= !has_max_data;
            self.began = self.began.min(now);
            if !self.idle.has_sent {
                self.restart_idle_timer(now, true);
            }
        }
        self.sent.push_back(sent);
        self.congestion.in_flight += u32::from(bytes);
        if let Some(pacer) = &mut self.pacer {
            pacer.on_sent(now, bytes.into(), &self.congestion, &self.rtt);
        }
        self.set_loss_timer(now);
    }

    #[inline]
    fn overhead(&self, space: Space) -> u32 {
        self.config.framing.overhead(space, self.config.side, self.header_in(space))
    }

    #[inline]
    fn header_in(&self, space: Space) -> Control {
        match space {
            Space::Initial => self.header,
            _ if self.space(space).keys == Keys::ZeroRtt => {
                self.header.without(Control::TOKEN) | Control::ZERO_RTT
            }
            _ => Control::NONE,
        }
    }
}
