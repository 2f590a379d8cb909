//! The transport headers of one connection, from its IP packets.

use etherparse::{SlicedPacket, TcpOptionElement, TcpSlice, TransportSlice};
use pqshake_model::tcp::{ByteRange, SackBlocks, Segment, SegmentKind};
use pqshake_model::{Header, Marks, Side, Sides};

use crate::quic_trace::Decoder;

/// Takes the packets in order of sending, from the first SYN on. One that is neither TCP nor UDP
/// gives `None`. QUIC needs the marks and the key log, since it encrypts its frames.
pub fn decode_connection<'a>(
    packets: impl IntoIterator<Item = (Side, &'a [u8])>,
    marks: &Marks,
    key_log: &str,
) -> Vec<Option<Header>> {
    let mut origins = Sides::<Origin>::default();
    let (mut headers, mut quic) = (Vec::new(), None);
    for (from, bytes) in packets {
        headers.push(match SlicedPacket::from_ip(bytes).ok().and_then(|packet| packet.transport) {
            Some(TransportSlice::Tcp(tcp)) => Some(segment(&tcp, from, &mut origins).into()),
            Some(TransportSlice::Udp(udp)) => Some(
                quic.get_or_insert_with(|| Decoder::new(marks, key_log))
                    .decode(from, udp.payload())
                    .into(),
            ),
            _ => None,
        });
    }
    headers
}

/// What a side's SYN announced, which its later segments are relative to.
#[derive(Default)]
struct Origin {
    first_byte: u32,
    window_scale: u8,
}

fn segment(tcp: &TcpSlice, from: Side, origins: &mut Sides<Origin>) -> Segment {
    let kind = match (tcp.rst(), tcp.syn(), tcp.ack()) {
        (true, ..) => SegmentKind::Reset,
        (_, true, false) => SegmentKind::Syn,
        (_, true, true) => SegmentKind::SynAck,
        _ => SegmentKind::Ack,
    };
    let mut segment = Segment {
        kind,
        seq: 0,
        len: tcp.payload().len() as u32,
        ack: 0,
        window: tcp.window_size().into(),
        sack: SackBlocks::default(),
        ts_value: 0,
        ts_echo: 0,
    };
    let peers_first_byte = origins[from.peer()].first_byte;
    // A window probe points one byte before the stream.
    let position =
        |number: u32, first_byte: u32| (number.wrapping_sub(first_byte) as i32).max(0) as u32;
    if tcp.syn() {
        origins[from].first_byte = tcp.sequence_number().wrapping_add(1);
    } else if kind == SegmentKind::Ack {
        segment.seq = position(tcp.sequence_number(), origins[from].first_byte);
        segment.ack = position(tcp.acknowledgment_number(), peers_first_byte);
        segment.window <<= origins[from].window_scale;
    }
    for option in tcp.options_iterator().flatten() {
        match option {
            // RFC 7323, section 2.3.
            TcpOptionElement::WindowScale(shift) => origins[from].window_scale = shift.min(14),
            TcpOptionElement::Timestamp(value, echo) => {
                (segment.ts_value, segment.ts_echo) = (value, echo)
            }
            TcpOptionElement::SelectiveAcknowledgement(first, rest) => {
                let block = |(start, end)| ByteRange {
                    start: position(start, peers_first_byte),
                    end: position(end, peers_first_byte),
                };
                segment.sack =
                    [first].into_iter().chain(rest.into_iter().flatten()).map(block).collect();
            }
            _ => {}
        }
    }
    segment
}
