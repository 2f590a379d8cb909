//! The TCP and UDP packets that frames are dissected into.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, LaxIpSlice, TcpSlice};

use crate::analysis::Skipped;

pub(crate) enum Packet<'a> {
    Tcp(TcpSegment<'a>),
    Udp(UdpDatagram<'a>),
}

/// Both ends' addresses and ports, the lower one first.
pub(crate) type Ports = [SocketAddr; 2];

pub(crate) struct UdpDatagram<'a> {
    pub(crate) from: SocketAddr,
    pub(crate) to: SocketAddr,
    pub(crate) ip: IpHeader,
    pub(crate) payload: &'a [u8],
    /// The snap length cut it.
    pub(crate) is_snapped: bool,
    /// Why it is skipped if it belongs to no QUIC connection.
    pub(crate) unless_quic: Skipped,
}

pub(crate) struct TcpSegment<'a> {
    pub(crate) from: SocketAddr,
    pub(crate) to: SocketAddr,
    pub(crate) tcp: TcpSlice<'a>,
    pub(crate) ip: IpHeader,
    /// The size as sent, which is more than was captured if the snap length cut it.
    pub(crate) payload_bytes: u32,
    /// A hash of the interface, link addresses and hop limit: it differs between capture points.
    pub(crate) path: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct IpHeader {
    pub(super) source: IpAddr,
    pub(super) destination: IpAddr,
    pub(super) protocol: IpNumber,
    pub(super) header_bytes: u32,
    /// The size as sent, header included.
    pub(crate) total_bytes: u32,
    /// 0 in IPv6.
    pub(crate) id: u16,
    pub(crate) hop_limit: u8,
}

impl IpHeader {
    pub(super) fn of(packet: &LaxIpSlice) -> Self {
        let (header_bytes, stated_bytes, id, hop_limit) = match packet {
            LaxIpSlice::Ipv4(ip) => {
                let (header, ipsec) = (ip.header(), ip.extensions().auth);
                let bytes = header.slice().len() + ipsec.map_or(0, |ipsec| ipsec.slice().len());
                (bytes, header.total_len().into(), header.identification(), header.ttl())
            }
            LaxIpSlice::Ipv6(ip) => {
                let (header, fixed) = (ip.header(), ip.header().slice().len());
                let stated = fixed + usize::from(header.payload_length());
                (fixed + ip.extensions().slice().len(), stated, 0, header.hop_limit())
            }
        };
        Self {
            source: packet.source_addr(),
            destination: packet.destination_addr(),
            protocol: packet.payload().ip_number,
            header_bytes: header_bytes as u32,
            // An offloaded packet may state no length, and a truncated one states more than was
            // captured.
            total_bytes: stated_bytes.max(header_bytes + packet.payload().payload.len()) as u32,
            id,
            hop_limit,
        }
    }
}

impl UdpDatagram<'_> {
    pub(crate) fn ports(&self) -> Ports {
        [self.from.min(self.to), self.from.max(self.to)]
    }
}

impl TcpSegment<'_> {
    pub(crate) fn ports(&self) -> Ports {
        [self.from.min(self.to), self.from.max(self.to)]
    }

    pub(crate) fn is_snapped(&self) -> bool {
        self.tcp.payload().len() < self.payload_bytes as usize
    }

    pub(crate) fn opens_connection(&self) -> bool {
        self.tcp.syn() && !self.tcp.ack()
    }
}
