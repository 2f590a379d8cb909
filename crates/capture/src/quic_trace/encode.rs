//! A simulated datagram as the bytes that a stack would have sent (RFC 9000, sections 17 and 19).

use aws_lc_rs::aead;
use pqshake_model::quic::{
    Ack, Control, Datagram, Framing, QuicPacket, Space, TAG_BYTES, Validation, varint_bytes,
};
use pqshake_model::{Cell, Handshake, Side};

use super::keys::TrafficKeys;
use crate::quic_wire::{Version, initial_keys};

const LONG_HEADER: u8 = 0xc0;
const SHORT_HEADER: u8 = 0x40;
/// Header protection samples from this far after the packet number's start (RFC 9001, section 5.4.2).
const SAMPLE_OFFSET: usize = 4;

pub(crate) struct Encoder<'a> {
    handshake: &'a Handshake<'a>,
    framing: Framing,
    has_retry: bool,
    keys: TrafficKeys,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(cell: &Cell, handshake: &'a Handshake<'a>) -> Self {
        let (framing, has_retry) =
            (Framing::of(cell.quic, cell.validation), cell.validation == Validation::Retry);
        Self { handshake, framing, has_retry, keys: TrafficKeys::from_log(&handshake.wire.key_log) }
    }

    /// `None` if the recording lacks its data or its secrets.
    pub(crate) fn encode(&self, from: Side, datagram: &Datagram) -> Option<Vec<u8>> {
        if datagram.is_retry() {
            return self.retry();
        }
        let packets = datagram.packets().iter().map(|packet| self.packet(from, packet));
        Some(packets.collect::<Option<Vec<_>>>()?.concat())
    }

    fn packet(&self, from: Side, packet: &QuicPacket) -> Option<Vec<u8>> {
        let number_bytes = self.framing.packet_number as usize;
        let mut payload = self.frames(from, packet)?;
        let padded =
            u32::from(packet.bytes) - self.framing.overhead(packet.space, from, packet.control);
        payload.resize(payload.len().max(padded as usize).max(SAMPLE_OFFSET - number_bytes), 0);
        let mut header =
            self.header(from, packet, number_bytes + payload.len() + TAG_BYTES as usize);
        header[0] |= number_bytes as u8 - 1;
        let number_at = header.len();
        header.extend(&packet.number.to_be_bytes()[4 - number_bytes..]);

        // RFC 9001, section 5.2: after a Retry, Initial keys come from the ID that it gave.
        let is_after_retry =
            self.has_retry && (from == Side::Server || packet.control.has(Control::TOKEN));
        let id = if is_after_retry { self.id(Side::Server) } else { self.first_id() };
        let initial = (packet.space == Space::Initial)
            .then(|| initial_keys(Version::V1, &id, from))
            .flatten();
        let keys = match packet.control.has(Control::ZERO_RTT) {
            true => self.keys.early.as_ref(),
            false => initial.as_ref().or(self.keys.get(from, packet.space)),
        }?;
        let tag = keys.packet.encrypt_in_place(packet.number.into(), &header, &mut payload).ok()?;
        payload.extend(tag.as_ref());
        let sample = &payload[SAMPLE_OFFSET - number_bytes..][..keys.header.sample_len()];
        let (start, number) = header.split_at_mut(number_at);
        keys.header.encrypt_in_place(sample, &mut start[0], number).ok()?;
        Some([header, payload].concat())
    }

    /// Up to the packet number. `length` is that of all the rest.
    fn header(&self, from: Side, packet: &QuicPacket, length: usize) -> Vec<u8> {
        let destination = if packet.control.has(Control::FIRST_ID) {
            self.first_id()
        } else {
            self.id(from.peer())
        };
        let mut header = match packet.space {
            _ if packet.control.has(Control::ZERO_RTT) => {
                long_header(1, &destination, &self.id(from))
            }
            Space::Application => return [vec![SHORT_HEADER], destination].concat(),
            Space::Handshake => long_header(2, &destination, &self.id(from)),
            Space::Initial => {
                let token = if packet.control.has(Control::TOKEN) { self.framing.token } else { 0 };
                let mut header = long_header(0, &destination, &self.id(from));
                put_opaque(&mut header, token);
                header
            }
        };
        header.extend((0x4000 | length as u16).to_be_bytes());
        header
    }

    fn frames(&self, from: Side, packet: &QuicPacket) -> Option<Vec<u8>> {
        let (mut bytes, marks) = (Vec::new(), &self.handshake.transcript.marks);
        let offset = |sender, position: u32| position - packet.space.positions(marks, sender).start;
        put_ack(&mut bytes, &packet.ack);
        bytes.extend(packet.control.has(Control::PING).then_some(0x01));
        bytes.extend(packet.control.has(Control::HANDSHAKE_DONE).then_some(0x1e));
        if packet.control.has(Control::NEW_TOKEN) {
            bytes.push(0x07);
            put_opaque(&mut bytes, self.framing.new_token);
        }
        for sequence in (1..=self.framing.new_ids as u8)
            .filter(|_| packet.control.has(Control::NEW_CONNECTION_ID))
        {
            let mut id = self.id(from);
            id[0] ^= sequence << 4;
            bytes.extend(
                [0x18, sequence, 0, id.len() as u8].into_iter().chain(id).chain([sequence; 16]),
            );
        }
        if packet.max_data > 0 {
            put_varints(&mut bytes, [0x11, 0, offset(from.peer(), packet.max_data)]);
        }
        for data in packet.data() {
            let (offset, length) = (offset(from, data.start), data.end - data.start);
            match packet.space {
                Space::Application if offset == 0 => put_varints(&mut bytes, [0x0a, 0, length]),
                Space::Application => put_varints(&mut bytes, [0x0e, 0, offset, length]),
                _ => put_varints(&mut bytes, [0x06, offset, length]),
            }
            bytes.extend(
                self.handshake.wire.stream(from).get(data.start as usize..data.end as usize)?,
            );
        }
        Some(bytes)
    }

    /// Its tag has a fixed key and nonce, and covers the client's first ID too (RFC 9001, section 5.8).
    fn retry(&self) -> Option<Vec<u8>> {
        const KEY: u128 = 0xbe0c690b_9f66575a_1d766b54_e368c84e;
        const NONCE: [u8; 12] =
            [0x46, 0x15, 0x99, 0xd3, 0x5d, 0x63, 0x2b, 0xf2, 0x23, 0x98, 0x25, 0xbb];
        let mut packet = long_header(3, &self.id(Side::Client), &self.id(Side::Server));
        packet.resize(packet.len() + self.framing.token as usize, OPAQUE);
        let covered = [&[self.framing.first_id as u8][..], &self.first_id(), &packet].concat();
        let key = aead::LessSafeKey::new(
            aead::UnboundKey::new(&aead::AES_128_GCM, &KEY.to_be_bytes()).ok()?,
        );
        let nonce = aead::Nonce::assume_unique_for_key(NONCE);
        packet.extend(
            key.seal_in_place_separate_tag(nonce, aead::Aad::from(covered), &mut []).ok()?.as_ref(),
        );
        Some(packet)
    }

    fn id(&self, owner: Side) -> Vec<u8> {
        self.id_of(owner as u8 + 1, self.framing.ids[owner])
    }

    fn first_id(&self) -> Vec<u8> {
        self.id_of(3, self.framing.first_id)
    }

    /// Readers tell connections apart by their IDs, so each has the sample's number.
    fn id_of(&self, role: u8, bytes: u32) -> Vec<u8> {
        let sample = self.handshake.sample.index.to_le_bytes();
        [role].into_iter().chain(sample).chain(std::iter::repeat(0)).take(bytes as usize).collect()
    }
}

/// What tokens are filled with.
const OPAQUE: u8 = b't';

fn long_header(packet_type: u8, destination: &[u8], source: &[u8]) -> Vec<u8> {
    let (first, version) = ([LONG_HEADER | packet_type << 4], Version::V1.0.to_be_bytes());
    [&first[..], &version, &[destination.len() as u8], destination, &[source.len() as u8], source]
        .concat()
}

fn put_ack(bytes: &mut Vec<u8>, ack: &Ack) {
    let ranges = Vec::from_iter(ack.ranges());
    let Some(first) = ranges.first() else { return };
    let (delay, more) = (ack.delay_us / Ack::DELAY_UNIT_US, ranges.len() as u32 - 1);
    put_varints(bytes, [0x02, ack.largest, delay, more, first.end() - first.start()]);
    for pair in ranges.windows(2) {
        put_varints(bytes, [pair[0].start() - pair[1].end() - 2, pair[1].end() - pair[1].start()]);
    }
}

fn put_opaque(bytes: &mut Vec<u8>, length: u32) {
    put_varints(bytes, [length]);
    bytes.resize(bytes.len() + length as usize, OPAQUE);
}

/// The first two bits give the length (RFC 9000, section 16).
fn put_varints<const N: usize>(bytes: &mut Vec<u8>, values: [u32; N]) {
    for value in values {
        let size = varint_bytes(value);
        let encoded = u64::from(value) | u64::from(size.ilog2()) << (8 * size - 2);
        bytes.extend(&encoded.to_be_bytes()[8 - size as usize..]);
    }
}
