//! The headers of tunnels and of remote port mirrors.

use etherparse::{IpNumber, UdpSlice};

use super::Skipped;
use super::layer::{Inner, Layer, after, split};
use super::link::ether_type;
use crate::quic_wire::begins_with_long_header;

/// Handles any IP protocol other than TCP and UDP.
pub(super) fn in_ip(protocol: IpNumber, bytes: &[u8]) -> Inner<'_> {
    match protocol {
        IpNumber::IPV4 | IpNumber::IPV6 => Ok((Layer::Ip, bytes)),
        IpNumber::GRE => Ok((Layer::Gre, bytes)),
        IpNumber::MPLS_IN_IP => Ok((Layer::Mpls, bytes)),
        IpNumber::ICMP | IpNumber::IPV6_ICMP => Err(Skipped::Unrelated("ICMP")),
        IpNumber::IGMP | IpNumber::EIGRP | IpNumber::OSPFIGP | IpNumber::PIM | IpNumber::VRRP => {
            Err(Skipped::Unrelated("routing protocols"))
        }
        _ => Err(Skipped::IpProtocol(protocol.0)),
    }
}

/// `None` unless both the port and the first bytes are a tunnel's, since a client may use any port.
pub(super) fn in_udp<'a>(udp: &UdpSlice<'a>) -> Option<Inner<'a>> {
    let bytes = udp.payload();
    let uses = |port| udp.source_port() == port || udp.destination_port() == port;
    Some(match (udp.destination_port(), bytes) {
        // A QUIC server's answer. None of these tunnels sets the bit that is QUIC's fixed bit.
        (_, [0xc0..=0xff, ..]) if begins_with_long_header(bytes) => return None,
        // VXLAN, on IANA's port or Linux's (RFC 7348, section 5).
        (4789 | 8472, [flags, _, _, _, _, _, _, _, rest @ ..]) if flags & 0x08 != 0 => {
            Ok((Layer::Ethernet, rest))
        }
        // Geneve, version 0, whose first byte counts its options in words (RFC 8926, section 3.4).
        (6081, &[words @ 0..0x40, _, high, low, _, _, _, 0, ref rest @ ..]) => {
            after(rest, 4 * usize::from(words)).map(|rest| (ether_type([high, low]), rest))
        }
        (2152, [0x30..0x38, 0xff, ..]) => gtp(bytes),
        (4754, [_, 0, ..]) => Ok((Layer::Gre, bytes)),
        (_, [1..=4, 0, 0, 0, ..]) if uses(51_820) => Err(Skipped::Opaque("WireGuard")),
        _ => return None,
    })
}

/// Why a datagram is skipped if it is not QUIC. These tunnels are known only by their ports, which a
/// QUIC client may happen to use.
pub(super) fn by_udp_port(udp: &UdpSlice) -> Skipped {
    let uses = |port| udp.source_port() == port || udp.destination_port() == port;
    match () {
        () if uses(4500) => Skipped::Opaque("IPsec in UDP"),
        () if uses(1194) => Skipped::Opaque("OpenVPN"),
        () if uses(1701) => Skipped::Opaque("L2TP"),
        () => Skipped::Unrelated("UDP"),
    }
}

/// RFC 2784, with the key and sequence number of RFC 2890 and PPTP's acknowledgment (RFC 2637).
pub(super) fn gre(bytes: &[u8]) -> Inner<'_> {
    const CHECKSUM_KEY_SEQUENCE: u8 = 0xb0;
    const ROUTING: u8 = 0x40;
    const SEQUENCE: u8 = 0x10;
    const ACKNOWLEDGMENT: u8 = 0x80;
    let ([flags, version, high, low], rest) = split(bytes)?;
    let words =
        (flags & CHECKSUM_KEY_SEQUENCE).count_ones() + (version & ACKNOWLEDGMENT).count_ones();
    let rest = after(rest, 4 * words as usize)?;
    match u16::from_be_bytes([high, low]) {
        _ if flags & ROUTING != 0 => Err(Skipped::Opaque("source-routed GRE")),
        _ if rest.is_empty() => Err(Skipped::Unrelated("link control")),
        // ERSPAN's type I has no header and no sequence number, and type II has both.
        0x88be => Ok((Layer::Ethernet, after(rest, if flags & SEQUENCE == 0 { 0 } else { 8 })?)),
        0x22eb => erspan_3(rest),
        _ => Ok((ether_type([high, low]), rest)),
    }
}

/// Removes one label (RFC 3032). Nothing names the payload under the last label, so it is inferred
/// from its first four bits, as in RFC 4385.
pub(super) fn mpls(bytes: &[u8]) -> Inner<'_> {
    let ([_, _, bottom, _], rest) = split(bytes)?;
    match rest.first().map(|first| first >> 4) {
        _ if bottom & 1 == 0 => Ok((Layer::Mpls, rest)),
        Some(4 | 6) => Ok((Layer::Ip, rest)),
        Some(0) => Ok((Layer::Ethernet, after(rest, 4)?)),
        _ => Err(Skipped::Opaque("MPLS pseudowires")),
    }
}

/// draft-foschiano-erspan-03, section 4.3.
fn erspan_3(bytes: &[u8]) -> Inner<'_> {
    const IP_PACKET: u8 = 2;
    let ([.., frame_type, has_subheader], rest) = split::<12>(bytes)?;
    let layer = if frame_type >> 2 & 0x1f == IP_PACKET { Layer::Ip } else { Layer::Ethernet };
    Ok((layer, after(rest, 8 * usize::from(has_subheader & 1))?))
}

/// A user's packet in a mobile core (3GPP TS 29.281, section 5).
fn gtp(bytes: &[u8]) -> Inner<'_> {
    const OPTIONAL_FIELDS: u8 = 7;
    const EXTENSIONS: u8 = 4;
    let ([flags, ..], mut rest) = split::<8>(bytes)?;
    // The optional fields take one word. Their last byte, and each extension's, is the type of the
    // next extension.
    let mut words = usize::from(flags & OPTIONAL_FIELDS != 0);
    while words > 0 {
        let (header, tail) = rest.split_at_checked(4 * words).ok_or(Skipped::Malformed)?;
        let has_next = flags & EXTENSIONS != 0 && header.last() != Some(&0);
        rest = tail;
        words = rest.first().filter(|_| has_next).map_or(0, |words| usize::from(*words));
    }
    Ok((Layer::Ip, rest))
}
