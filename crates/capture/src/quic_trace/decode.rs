//! A live connection's datagrams in the model's terms.

use pqshake_model::quic::{Ack, Control, Datagram, QuicPacket, Space};
use pqshake_model::tcp::ByteRange;
use pqshake_model::{Marks, Side, Sides};
use rustls::quic::DirectionalKeys;

use super::keys::TrafficKeys;
use crate::quic_wire::{self, Frame, Packet, PacketKind, Plaintext, Version};

pub(crate) struct Decoder<'a> {
    marks: &'a Marks,
    keys: TrafficKeys,
    /// Those of the client's first destination ID, and of any that a Retry gave it.
    initial_keys: Sides<Vec<DirectionalKeys>>,
    id_bytes: Sides<usize>,
    largest: Sides<[Option<u64>; 3]>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(marks: &'a Marks, key_log: &str) -> Self {
        let (initial_keys, id_bytes, largest) = Default::default();
        Self { marks, keys: TrafficKeys::from_log(key_log), initial_keys, id_bytes, largest }
    }

    /// Takes the datagrams in order of sending. A packet that cannot be decrypted has only its size.
    pub(crate) fn decode(&mut self, from: Side, bytes: &[u8]) -> Datagram {
        let mut datagram = Datagram::default();
        for packet in quic_wire::packets(bytes, self.id_bytes[from.peer()]).flatten() {
            let space = match packet.kind {
                PacketKind::Initial => Space::Initial,
                PacketKind::Handshake => Space::Handshake,
                PacketKind::OneRtt => Space::Application,
                _ => continue,
            };
            let control = if packet.token.is_empty() { Control::NONE } else { Control::TOKEN };
            let mut decoded = QuicPacket {
                space,
                bytes: packet.bytes.len() as u16,
                control,
                ..Default::default()
            };
            let data = self
                .unprotect(from, space, &packet)
                .map_or_else(Vec::new, |plain| self.read(from, &plain, &mut decoded));
            // Data in more pieces than a packet has places for goes in further ones of no size.
            let mut pieces =
                data.chunks(2).map(|two| [two[0], two.get(1).copied().unwrap_or_default()]);
            datagram.push(QuicPacket { data: pieces.next().unwrap_or_default(), ..decoded });
            for data in pieces {
                datagram.push(QuicPacket {
                    space,
                    number: decoded.number,
                    data,
                    ..Default::default()
                });
            }
        }
        datagram.bytes = bytes.len() as u32;
        datagram
    }

    fn unprotect(&mut self, from: Side, space: Space, packet: &Packet) -> Option<Plaintext> {
        let largest = self.largest[from][space as usize];
        let open = |keys: &DirectionalKeys| {
            quic_wire::unprotect(packet, &*keys.header, &*keys.packet, largest).ok()
        };
        let plain = match space {
            Space::Initial => self.initial_keys[from].iter().find_map(open).or_else(|| {
                for side in Side::BOTH {
                    let keys = quic_wire::initial_keys(Version::V1, packet.destination_id, side)?;
                    self.initial_keys[side].push(keys);
                }
                open(self.initial_keys[from].last()?)
            }),
            _ => open(self.keys.get(from, space)?),
        }?;
        if space == Space::Initial {
            self.id_bytes[from] = packet.source_id.len();
        }
        self.largest[from][space as usize] = largest.max(Some(plain.number));
        Some(plain)
    }

    /// Fills in the packet, and returns its data.
    fn read(&self, from: Side, plain: &Plaintext, packet: &mut QuicPacket) -> Vec<ByteRange> {
        let (space, mut pieces) = (packet.space, Vec::<ByteRange>::new());
        let position =
            |sender, offset: u64| space.positions(self.marks, sender).start + offset as u32;
        packet.number = plain.number as u32;
        for frame in quic_wire::frames(&plain.payload).flatten() {
            match frame {
                // A session ticket is no part of a transcript.
                Frame::Crypto { .. } if space == Space::Application => {}
                Frame::Crypto { offset, data } | Frame::Stream { offset, data, .. } => {
                    let start = position(from, offset);
                    let end = start + data.len() as u32;
                    match pieces.last_mut().filter(|last| last.end == start) {
                        Some(last) => last.end = end,
                        None => pieces.push(ByteRange { start, end }),
                    }
                }
                Frame::Ack(ack) => {
                    let numbers =
                        ack.ranges.into_iter().flat_map(Iterator::rev).take(u64::BITS as usize);
                    numbers.for_each(|number| packet.ack.insert(number as u32));
                    packet.ack.delay_us = (ack.delay as u32).saturating_mul(Ack::DELAY_UNIT_US);
                }
                Frame::Ping => packet.control |= Control::PING,
                Frame::HandshakeDone => packet.control |= Control::HANDSHAKE_DONE,
                Frame::NewToken(_) => packet.control |= Control::NEW_TOKEN,
                Frame::NewConnectionId { .. } => packet.control |= Control::NEW_CONNECTION_ID,
                Frame::MaxStreamData { limit, .. } => {
                    packet.max_data = position(from.peer(), limit)
                }
                _ => {}
            }
        }
        pieces
    }
}
