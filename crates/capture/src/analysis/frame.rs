//! From a frame of any link type down to its TCP segment.

use std::net::{IpAddr, SocketAddr};

use etherparse::{EtherType, LaxNetSlice, LaxSlicedPacket, TcpSlice, TransportSlice, UdpSlice};

/// Tunnels within tunnels.
const MOST_LAYERS: usize = 4;

pub(super) enum Content<'a> {
    Tcp(TcpSegment<'a>),
    QuicInitial { from: SocketAddr, to: SocketAddr },
    UnknownLink,
    Other,
}

pub(super) struct TcpSegment<'a> {
    pub(super) from: SocketAddr,
    pub(super) to: SocketAddr,
    pub(super) tcp: TcpSlice<'a>,
    pub(super) ip_bytes: u64,
    pub(super) is_snapped: bool,
}

/// The numbers are those of tcpdump.org's list of link-layer header types.
pub(super) fn content(link_type: i32, bytes: &[u8]) -> Content<'_> {
    let ip_after = |header: usize| LaxSlicedPacket::from_ip(bytes.get(header..)?).ok();
    let typed = |at: usize, header: usize| {
        let ether_type = EtherType(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        Some(LaxSlicedPacket::from_ether_type(ether_type, bytes.get(header..)?))
    };
    let packet = match link_type {
        1 => LaxSlicedPacket::from_ethernet(bytes).ok(),
        // BSD loopback, whose family number differs from system to system.
        0 | 108 => ip_after(4),
        // PPP, as ns-3 writes it or with HDLC's address and control bytes.
        9 => ip_after(if bytes.starts_with(&[0xff, 0x03]) { 4 } else { 2 }),
        12 | 14 | 101 | 228 | 229 => ip_after(0),
        // Linux cooked, versions 1 and 2.
        113 => typed(14, 16),
        276 => typed(0, 20),
        _ => return Content::UnknownLink,
    };
    packet.and_then(|packet| innermost(packet, MOST_LAYERS)).unwrap_or(Content::Other)
}

fn innermost(packet: LaxSlicedPacket<'_>, layers_left: usize) -> Option<Content<'_>> {
    let (from, to, header_bytes, payload): (IpAddr, IpAddr, _, _) = match packet.net.as_ref()? {
        LaxNetSlice::Ipv4(ip) => {
            let header = ip.header();
            (
                header.source_addr().into(),
                header.destination_addr().into(),
                header.slice().len(),
                ip.payload(),
            )
        }
        LaxNetSlice::Ipv6(ip) => {
            let header = ip.header();
            let bytes = header.slice().len() + ip.extensions().slice().len();
            (header.source_addr().into(), header.destination_addr().into(), bytes, ip.payload())
        }
        LaxNetSlice::Arp(_) => return None,
    };
    match packet.transport? {
        TransportSlice::Tcp(tcp) => Some(Content::Tcp(TcpSegment {
            from: (from, tcp.source_port()).into(),
            to: (to, tcp.destination_port()).into(),
            ip_bytes: (header_bytes + payload.payload.len()) as u64,
            is_snapped: payload.incomplete,
            tcp,
        })),
        TransportSlice::Udp(udp) if is_vxlan(&udp) => innermost(
            LaxSlicedPacket::from_ethernet(udp.payload().get(8..)?).ok()?,
            layers_left.checked_sub(1)?,
        ),
        TransportSlice::Udp(udp) if is_quic_initial(udp.payload()) => Some(Content::QuicInitial {
            from: (from, udp.source_port()).into(),
            to: (to, udp.destination_port()).into(),
        }),
        _ => None,
    }
}

/// On IANA's port or Linux's, with the flag that every header has (RFC 7348, section 5).
fn is_vxlan(udp: &UdpSlice) -> bool {
    [4789, 8472].contains(&udp.destination_port())
        && udp.payload().first().is_some_and(|flags| flags & 0x08 != 0)
}

/// RFC 9000, section 17.2.2, its drafts, and RFC 9369.
fn is_quic_initial(payload: &[u8]) -> bool {
    match *payload {
        [first, 0, 0, 0, 1, ..] | [first, 0xff, 0, 0, _, ..] => first & 0xb0 == 0x80,
        [first, 0x6b, 0x33, 0x43, 0xcf, ..] => first & 0xb0 == 0x90,
        _ => false,
    }
}
