//! QUIC packets in UDP datagrams. Initials are really protected, and the others only look so.

use pqshake_capture::quic_wire::{PacketKind, Version, initial_keys};
use pqshake_model::Side::{self, Client, Server};
use pqshake_model::Sides;

use super::tls::{client_hello_with, server_hello};
use super::{RAW_IP, pcap};

pub const HYBRID: u16 = 0x11ec;
const TAG_BYTES: usize = 16;

/// Always in eight bytes, which is allowed for all but frame types.
pub fn varint(value: u64) -> [u8; 8] {
    (value | 3 << 62).to_be_bytes()
}

pub fn crypto(offset: u64, data: &[u8]) -> Vec<u8> {
    [&[6][..], &varint(offset), &varint(data.len() as u64), data].concat()
}

/// Acknowledges `smallest` to `largest`.
pub fn ack(smallest: u8, largest: u8) -> Vec<u8> {
    vec![2, largest, 0, 0, largest - smallest]
}

pub fn close(error_code: u64) -> Vec<u8> {
    [&[0x1c][..], &varint(error_code), &[0, 0]].concat()
}

/// For a.example, with the hybrid and X25519. It is too large for one datagram.
pub fn hello() -> Vec<u8> {
    client_hello_with(&[(43, vec![2, 3, 4]), (10, vec![0, 4, 0x11, 0xec, 0, 0x1d])])
}

/// A ServerHello.
pub fn answer(group: u16) -> Vec<u8> {
    without_record(server_hello(group, &[]))
}

pub fn without_record(mut record: Vec<u8>) -> Vec<u8> {
    record.split_off(5)
}

/// One connection's IP packets, with their times in milliseconds, and the state of both its ends.
#[derive(Clone)]
pub struct Dialogue {
    pub packets: Vec<(u32, Vec<u8>)>,
    pub version: Version,
    /// What the Initial keys come from.
    pub key_id: Vec<u8>,
    /// The Source Connection IDs.
    pub ids: Sides<Vec<u8>>,
    /// The Destination Connection ID of the client's packets.
    pub target: Vec<u8>,
    pub token: Vec<u8>,
    /// The next Initial packet numbers.
    pub numbers: Sides<u16>,
    pub client_port: u16,
    pub is_ipv6: bool,
}

impl Dialogue {
    /// Each `serial` has other connection IDs, on the same ports.
    pub fn new(serial: u32) -> Self {
        let id = |tag: u8, length: usize| [&serial.to_be_bytes()[..], &vec![tag; length]].concat();
        Self {
            packets: Vec::new(),
            version: Version::V1,
            key_id: id(0x0d, 4),
            ids: Sides { client: id(0x0c, 1), server: id(0x05, 12) },
            target: id(0x0d, 4),
            token: Vec::new(),
            numbers: Sides::default(),
            client_port: 50_000,
            is_ipv6: false,
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The hello is complete at 11 ms, the ServerHello at 23, and the client finishes at 27.
    pub fn whole(self) -> Self {
        self.ask(10).reply(22, HYBRID).finish(27)
    }

    /// The ClientHello, in datagrams at `time` and a millisecond later.
    pub fn ask(self, time: u32) -> Self {
        let (hello, middle) = (hello(), 1300);
        let first = self.initial(time, Client, &crypto(0, &hello[..middle]));
        first.initial(time + 1, Client, &crypto(middle as u64, &hello[middle..]))
    }

    /// The ServerHello likewise, with a Handshake packet coalesced after it.
    pub fn reply(self, time: u32, group: u16) -> Self {
        let (answer, middle) = (answer(group), 1100);
        let mut this = self.initial(time, Server, &crypto(0, &answer[..middle]));
        let rest = this.seal(Server, &crypto(middle as u64, &answer[middle..]));
        let datagram = [rest, this.handshake(Server)].concat();
        this.send(time + 1, Server, &datagram)
    }

    /// The client's last Initial, its Finished and its first 1-RTT packet, coalesced.
    pub fn finish(mut self, time: u32) -> Self {
        let initial = self.seal(Client, &ack(0, self.numbers.server as u8 - 1));
        let datagram = [initial, self.handshake(Client), self.short(Client)].concat();
        self.send(time, Client, &datagram)
    }

    /// A Retry with this Source Connection ID, which the client follows.
    pub fn retry(self, time: u32, id: &[u8]) -> Self {
        let retry = self.retry_packet(id);
        self.send(time, Server, &retry).with(|this| {
            (this.key_id, this.target, this.token) = (id.into(), id.into(), b"token".into())
        })
    }

    pub fn initial(mut self, time: u32, from: Side, frames: &[u8]) -> Self {
        let packet = self.seal(from, frames);
        self.send(time, from, &packet)
    }

    pub fn send(mut self, time: u32, from: Side, datagram: &[u8]) -> Self {
        let hosts = Sides { client: 2, server: 1 };
        let ports = Sides { client: self.client_port, server: 443 };
        let length = 8 + datagram.len() as u16;
        let udp = [ports[from], ports[from.peer()], length, 0].map(u16::to_be_bytes).concat();
        let (fields, address_bytes) = match self.is_ipv6 {
            true => (vec![0x6000, 0, length, 0x1140], 16),
            false => (vec![0x4500, 20 + length, 0, 0, 0x4011, 0], 4),
        };
        let mut packet: Vec<u8> = fields.into_iter().flat_map(u16::to_be_bytes).collect();
        for side in [from, from.peer()] {
            packet.extend(vec![hosts[side]; address_bytes]);
        }
        self.packets.push((time, [&packet, &udp, datagram].concat()));
        self
    }

    /// A protected Initial. The client takes up the server's ID once the server has made one.
    pub fn seal(&mut self, from: Side, frames: &[u8]) -> Vec<u8> {
        let number = self.numbers[from];
        self.numbers[from] = number.wrapping_add(1);
        // The padding leaves room for the sample.
        let mut payload = [frames, &[0; 2]].concat();
        let token = if from == Client { &self.token[..] } else { &[] };
        let mut header = self.long_header(from, PacketKind::Initial, &self.ids[from]);
        header.extend([&varint(token.len() as u64), token].concat());
        header.extend(varint((2 + payload.len() + TAG_BYTES) as u64));
        let start = header.len();
        header.extend(number.to_be_bytes());

        let keys = initial_keys(self.version, &self.key_id, from).unwrap();
        let tag = keys.packet.encrypt_in_place(number.into(), &header, &mut payload).unwrap();
        payload.extend(tag.as_ref());
        let (front, number) = header.split_at_mut(start);
        keys.header.encrypt_in_place(&payload[2..18], &mut front[0], number).unwrap();
        if from == Server {
            self.target = self.ids.server.clone();
        }
        [header, payload].concat()
    }

    pub fn handshake(&self, from: Side) -> Vec<u8> {
        self.opaque(from, PacketKind::Handshake)
    }

    /// A packet with a long header and no token, which nobody can decrypt.
    pub fn opaque(&self, from: Side, kind: PacketKind) -> Vec<u8> {
        [self.long_header(from, kind, &self.ids[from]), vec![60], vec![0xee; 60]].concat()
    }

    pub fn short(&self, from: Side) -> Vec<u8> {
        [&[0x41], self.destination(from), &[0xee; 40]].concat()
    }

    /// Its integrity tag is not valid.
    pub fn retry_packet(&self, id: &[u8]) -> Vec<u8> {
        [&self.long_header(Server, PacketKind::Retry, id)[..], b"token", &[9; TAG_BYTES]].concat()
    }

    pub fn version_negotiation(&self, listed: Version) -> Vec<u8> {
        let mut packet = self.long_header(Server, PacketKind::Initial, &self.target);
        packet[1..5].fill(0);
        [&packet[..], &listed.0.to_be_bytes()].concat()
    }

    pub fn file(&self) -> Vec<u8> {
        pcap(RAW_IP, self.packets.iter().cloned())
    }

    fn destination(&self, from: Side) -> &[u8] {
        if from == Client { &self.target } else { &self.ids.client }
    }

    fn long_header(&self, from: Side, kind: PacketKind, source: &[u8]) -> Vec<u8> {
        use PacketKind::*;
        let in_v1 = [Initial, ZeroRtt, Handshake, Retry].iter().position(|it| *it == kind).unwrap();
        let number = (in_v1 as u8 + u8::from(self.version == Version::V2)) % 4;
        let mut header = [&[0xc1 | number << 4][..], &self.version.0.to_be_bytes()].concat();
        for id in [self.destination(from), source] {
            header.push(id.len() as u8);
            header.extend(id);
        }
        header
    }
}
