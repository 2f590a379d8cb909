//! What a TUN device gives and takes: a `virtio_net_hdr`, and then an IP packet or a burst.

use std::net::IpAddr;

use etherparse::{NetSlice, SlicedPacket, TransportSlice};
use pqshake_capture::{ClientId, split_burst};
use pqshake_model::Side;

const HEADER_BYTES: usize = 10;
/// The flag that says that the checksum is left to the interface.
const NEEDS_CHECKSUM: u8 = 1;
/// Where the header has the size of a burst's segments, which is 0 for a single packet.
const SEGMENT_SIZE_AT: usize = 4;
pub(crate) const MAX_BYTES: usize = HEADER_BYTES + (1 << 17);

#[derive(Debug, Clone)]
pub(crate) struct Frame {
    pub(crate) bytes: Vec<u8>,
    pub(crate) client: ClientId,
    pub(crate) client_port: u16,
    pub(crate) is_reset: bool,
    pub(crate) has_data: bool,
    /// The packets that it makes on the wire, and their size in all.
    pub(crate) packets: u32,
    pub(crate) ip_bytes: u32,
}

impl Frame {
    /// `None` unless it is TCP or UDP.
    pub(crate) fn parse(from: Side, bytes: &[u8]) -> Option<Self> {
        let ip_packet = bytes.get(HEADER_BYTES..)?;
        let SlicedPacket { net, transport, .. } = SlicedPacket::from_ip(ip_packet).ok()?;
        let (data, is_reset, ports) = match transport? {
            TransportSlice::Tcp(tcp) => {
                (tcp.payload().len(), tcp.rst(), [tcp.source_port(), tcp.destination_port()])
            }
            TransportSlice::Udp(udp) => {
                (udp.payload().len(), false, [udp.source_port(), udp.destination_port()])
            }
            _ => return None,
        };
        let (source, destination): (IpAddr, IpAddr) = match net? {
            NetSlice::Ipv4(ip) => {
                (ip.header().source_addr().into(), ip.header().destination_addr().into())
            }
            NetSlice::Ipv6(ip) => {
                (ip.header().source_addr().into(), ip.header().destination_addr().into())
            }
            NetSlice::Arp(_) => return None,
        };
        let packets = data.div_ceil(segment_size(bytes)).max(1);
        Some(Self {
            bytes: bytes.into(),
            client: ClientId::at(if from == Side::Client { source } else { destination }),
            client_port: ports[usize::from(from == Side::Server)],
            is_reset,
            has_data: data > 0,
            packets: packets as u32,
            ip_bytes: (data + packets * (ip_packet.len() - data)) as u32,
        })
    }

    /// Swaps the source and destination addresses, which changes no checksum.
    ///
    /// A client that is another program has the server's address, and connects to the one that its
    /// connection is known by. Mirrored, its packets are like any other client's.
    pub(crate) fn mirror(frame: &mut [u8]) {
        let is_v4 = frame.get(HEADER_BYTES).is_some_and(|first| first >> 4 == 4);
        let (start, bytes) = if is_v4 { (12, 4) } else { (8, 16) };
        if let Some(addresses) =
            frame.get_mut(HEADER_BYTES + start..HEADER_BYTES + start + 2 * bytes)
        {
            addresses.rotate_left(bytes);
        }
    }

    pub(crate) fn wire_packets(&self) -> Vec<Vec<u8>> {
        let ip_packet = &self.bytes[HEADER_BYTES..];
        match self.bytes[0] & NEEDS_CHECKSUM {
            0 => vec![ip_packet.into()],
            _ => split_burst(ip_packet, segment_size(&self.bytes)).unwrap_or_default(),
        }
    }
}

fn segment_size(frame: &[u8]) -> usize {
    match u16::from_ne_bytes([frame[SEGMENT_SIZE_AT], frame[SEGMENT_SIZE_AT + 1]]) {
        0 => MAX_BYTES,
        size => size.into(),
    }
}
