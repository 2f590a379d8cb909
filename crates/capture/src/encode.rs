//! A simulated packet as the bytes that Linux would have sent.

use std::io;
use std::net::{IpAddr, SocketAddr};

use etherparse::{PacketBuilder, TcpHeader, TcpOptionElement};
use pqshake_model::quic::Datagram;
use pqshake_model::tcp::{self, ByteRange, Segment, SegmentKind};
use pqshake_model::{Header, Packet, Sides, Wire};

const WINDOW_SCALE: u8 = 7;
const TIME_TO_LIVE: u8 = 64;
/// Each SYN has sequence number 0.
const FIRST_BYTE: u32 = 1;

/// `datagram` gives the payload of a UDP packet.
pub(crate) fn encode(
    packet: &Packet,
    addresses: Sides<SocketAddr>,
    ip_payload: u32,
    wire: &Wire,
    datagram: impl Fn(&Datagram) -> Option<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    let (from, to) = (addresses[packet.from], addresses[packet.from.peer()]);
    let payload = packet.payload();
    let data = wire.stream(packet.from).get(payload.start as usize..payload.end as usize);
    let data = data.ok_or_else(|| io::Error::other("a packet lies outside its transcript"))?;
    let ip = match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            PacketBuilder::ipv4(from.octets(), to.octets(), TIME_TO_LIVE)
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            PacketBuilder::ipv6(from.octets(), to.octets(), TIME_TO_LIVE)
        }
        _ => unreachable!("both ends have the cell's version of IP"),
    };
    let mut bytes = Vec::new();
    let written = match &packet.header {
        Header::Tcp(segment) => ip
            .tcp_header(tcp_header(segment, from.port(), to.port(), ip_payload)?)
            .write(&mut bytes, data),
        Header::Quic(header) => {
            let data = datagram(header);
            let data =
                data.ok_or_else(|| io::Error::other("the transcript lacks a datagram's secrets"))?;
            ip.udp(from.port(), to.port()).write(&mut bytes, &data)
        }
    };
    written.map_err(io::Error::other)?;
    Ok(bytes)
}

fn tcp_header(segment: &Segment, from: u16, to: u16, ip_payload: u32) -> io::Result<TcpHeader> {
    let is_syn = matches!(segment.kind, SegmentKind::Syn | SegmentKind::SynAck);
    let window = if is_syn { segment.window } else { segment.window.div_ceil(1 << WINDOW_SCALE) };
    let sequence_number = if is_syn { 0 } else { FIRST_BYTE + segment.seq };
    let mut header = TcpHeader::new(from, to, sequence_number, window.min(65_535) as u16);
    header.syn = is_syn;
    header.rst = segment.kind == SegmentKind::Reset;
    header.ack = matches!(segment.kind, SegmentKind::SynAck | SegmentKind::Ack);
    header.acknowledgment_number = if header.ack { FIRST_BYTE + segment.ack } else { 0 };
    header.set_options(&options(segment, ip_payload)).map_err(io::Error::other)?;
    Ok(header)
}

fn options(segment: &Segment, ip_payload: u32) -> Vec<TcpOptionElement> {
    use TcpOptionElement::*;
    let timestamp = Timestamp(segment.ts_value, segment.ts_echo);
    match (segment.kind, segment.sack.as_slice()) {
        (SegmentKind::Reset, _) => Vec::new(),
        (SegmentKind::Syn | SegmentKind::SynAck, _) => {
            let mss = MaximumSegmentSize((ip_payload - tcp::HEADER_BYTES) as u16);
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
    use pqshake_model::{IpVersion, Keyword, Nanos, Side};

    use super::*;
    use crate::{ClientId, decode_connection, server_address, split_burst};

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
        for &ip in IpVersion::ALL {
            let client = SocketAddr::new(ClientId::of_connection(0).address(ip), 40_000);
            let addresses = Sides { client, server: server_address(ip) };
            let to_bytes = |from, segment: Segment| {
                let packet =
                    Packet { from, sent: Nanos::ZERO, arrived: None, header: segment.into() };
                let bytes = encode(&packet, addresses, 1480, &wire, |_| None).unwrap();
                assert_eq!(bytes.len() as u32, packet.ip_bytes(ip));
                bytes
            };
            let encoded = segments.map(|(from, segment)| (from, to_bytes(from, segment)));
            let decoded = decode_connection(
                encoded.iter().map(|(from, bytes)| (*from, &bytes[..])),
                &Default::default(),
                "",
            );
            assert_eq!(decoded, segments.map(|(_, segment)| Some(segment.into())));

            let parts = split_burst(&encoded[2].1, 40).unwrap();
            let parts = parts.iter().map(|bytes| (Side::Client, &bytes[..]));
            let decoded = decode_connection(
                encoded[..2].iter().map(|(from, bytes)| (*from, &bytes[..])).chain(parts),
                &Default::default(),
                "",
            );
            assert_eq!(decoded[2..], Vec::from_iter(data.split(40).map(|part| Some(part.into()))));
        }
    }
}
