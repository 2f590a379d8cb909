//! A simulated packet as the bytes that Linux would have sent.

use std::io;
use std::net::SocketAddrV4;

use etherparse::{PacketBuilder, TcpHeader, TcpOptionElement};
use pqshake_model::tcp::{self, ByteRange, Segment, SegmentKind};
use pqshake_model::{Header, IP_HEADER_BYTES, Packet, Sides, Wire};

const WINDOW_SCALE: u8 = 7;
const TIME_TO_LIVE: u8 = 64;
/// Each SYN has sequence number 0.
const FIRST_BYTE: u32 = 1;

pub(crate) fn encode(
    packet: &Packet,
    addresses: Sides<SocketAddrV4>,
    mtu: u32,
    wire: &Wire,
) -> io::Result<Vec<u8>> {
    let (from, to) = (addresses[packet.from], addresses[packet.from.peer()]);
    let payload = packet.payload();
    let data = wire.stream(packet.from).get(payload.start as usize..payload.end as usize);
    let data = data.ok_or_else(|| io::Error::other("a segment lies outside its transcript"))?;
    let ip = PacketBuilder::ipv4(from.ip().octets(), to.ip().octets(), TIME_TO_LIVE);
    let mut bytes = Vec::with_capacity(packet.ip_bytes() as usize);
    let written = match &packet.header {
        Header::Tcp(segment) => {
            ip.tcp_header(tcp_header(segment, from.port(), to.port(), mtu)?).write(&mut bytes, data)
        }
    };
    written.map_err(io::Error::other)?;
    Ok(bytes)
}

fn tcp_header(segment: &Segment, from: u16, to: u16, mtu: u32) -> io::Result<TcpHeader> {
    let is_syn = matches!(segment.kind, SegmentKind::Syn | SegmentKind::SynAck);
    let window = if is_syn { segment.window } else { segment.window.div_ceil(1 << WINDOW_SCALE) };
    let sequence_number = if is_syn { 0 } else { FIRST_BYTE + segment.seq };
    let mut header = TcpHeader::new(from, to, sequence_number, window.min(65_535) as u16);
    header.syn = is_syn;
    header.rst = segment.kind == SegmentKind::Reset;
    header.ack = matches!(segment.kind, SegmentKind::SynAck | SegmentKind::Ack);
    header.acknowledgment_number = if header.ack { FIRST_BYTE + segment.ack } else { 0 };
    header.set_options(&options(segment, mtu)).map_err(io::Error::other)?;
    Ok(header)
}

fn options(segment: &Segment, mtu: u32) -> Vec<TcpOptionElement> {
    use TcpOptionElement::*;
    let timestamp = Timestamp(segment.ts_value, segment.ts_echo);
    match (segment.kind, segment.sack.as_slice()) {
        (SegmentKind::Reset, _) => Vec::new(),
        (SegmentKind::Syn | SegmentKind::SynAck, _) => {
            let mss = MaximumSegmentSize((mtu - IP_HEADER_BYTES - tcp::HEADER_BYTES) as u16);
            vec![mss, SelectiveAcknowledgementPermitted, timestamp, Noop, WindowScale(WINDOW_SCALE)]
        }
        (SegmentKind::Ack, []) => vec![Noop, Noop, timestamp],
        (SegmentKind::Ack, [first, rest @ ..]) => {
            let edges = |block: &ByteRange| (FIRST_BYTE + block.start, FIRST_BYTE + block.end);
            let rest = std::array::from_fn(|index| rest.get(index).map(edges));
            vec![Noop, Noop, timestamp, Noop, Noop, SelectiveAcknowledgement(edges(first), rest)]
        }
    }
}

#[cfg(test)]
mod tests {
    use pqshake_model::{Nanos, Side};

    use super::*;
    use crate::{SERVER_ADDRESS, client_address, decode_connection};

    #[test]
    fn segments_come_back_from_their_bytes_at_the_size_that_the_link_counted() {
        let syn = Segment {
            kind: SegmentKind::Syn,
            seq: 0,
            len: 0,
            ack: 0,
            window: 64_240,
            sack: Default::default(),
            ts_value: 7,
            ts_echo: 0,
        };
        let data = Segment {
            kind: SegmentKind::Ack,
            seq: 10,
            len: 90,
            ack: 5,
            window: 128_000,
            ts_echo: 3,
            ..syn
        };
        let sack = vec![ByteRange { start: 10, end: 100 }, ByteRange { start: 2, end: 4 }].into();
        let segments = [
            (Side::Client, syn),
            (Side::Server, Segment { kind: SegmentKind::SynAck, ts_echo: 7, ..syn }),
            (Side::Client, data),
            (Side::Server, Segment { seq: 0, len: 0, sack, ..data }),
        ];
        let wire = Wire { client: vec![1; 100], ..Wire::default() };
        let addresses =
            Sides { client: SocketAddrV4::new(client_address(0), 40_000), server: SERVER_ADDRESS };
        let encoded = segments.map(|(from, segment)| {
            let packet = Packet { from, sent: Nanos::ZERO, arrived: None, header: segment.into() };
            let bytes = encode(&packet, addresses, 1500, &wire).unwrap();
            assert_eq!(bytes.len() as u32, packet.ip_bytes());
            (from, bytes)
        });
        let decoded = decode_connection(encoded.iter().map(|(from, bytes)| (*from, &bytes[..])));
        assert_eq!(decoded, segments.map(|(_, segment)| Some(segment.into())));
    }
}
