//! Link-layer headers. Those that differ from one capture point to the next go into `path`.

use std::hash::Hasher;

use etherparse::{LaxMacsecPayloadSlice, LaxMacsecSlice};

use super::layer::{Inner, Layer, after, split};
use super::{Skipped, wifi};

/// The numbers are those of tcpdump.org's list of link-layer header types.
pub(super) fn by_link_type<'a>(
    link_type: i32,
    bytes: &'a [u8],
    path: &mut impl Hasher,
) -> Inner<'a> {
    match link_type {
        1 => Ok((Layer::Ethernet, bytes)),
        // BSD loopback, whose family number differs from system to system.
        0 | 108 => Ok((Layer::Ip, after(bytes, 4)?)),
        9 | 50 => Ok((Layer::Ppp, bytes)),
        51 => pppoe(bytes),
        12 | 14 | 101 | 228 | 229 => Ok((Layer::Ip, bytes)),
        105 => Ok((Layer::Wifi { is_padded: false }, bytes)),
        127 => wifi::radiotap(bytes),
        // Linux cooked, versions 1 and 2.
        113 => {
            let (header @ [.., high, low], rest) = split::<16>(bytes)?;
            path.write(&header);
            Ok((ether_type([high, low]), rest))
        }
        276 => {
            let (header @ [high, low, ..], rest) = split::<20>(bytes)?;
            path.write(&header);
            Ok((ether_type([high, low]), rest))
        }
        _ => Err(Skipped::LinkType(link_type)),
    }
}

pub(super) fn ethernet<'a>(bytes: &'a [u8], path: &mut impl Hasher) -> Inner<'a> {
    let ([addresses @ .., high, low], rest) = split::<14>(bytes)?;
    path.write(&addresses);
    Ok((ether_type([high, low]), rest))
}

pub(super) fn by_ether_type<'a>(number: u16, bytes: &'a [u8], path: &mut impl Hasher) -> Inner<'a> {
    match number {
        0x0800 | 0x86dd => Ok((Layer::Ip, bytes)),
        // The length of an IEEE 802.3 frame, or the code for LLC in a Linux cooked or jumbo frame.
        0..=1500 | 0x8870 => Ok((Layer::Llc, bytes)),
        0x8100 | 0x88a8 | 0x9100 => {
            let ([tag @ .., high, low], rest) = split::<4>(bytes)?;
            path.write(&tag);
            Ok((ether_type([high, low]), rest))
        }
        0x6558 => Ok((Layer::Ethernet, bytes)),
        0x8847 | 0x8848 => Ok((Layer::Mpls, bytes)),
        0x880b => Ok((Layer::Ppp, bytes)),
        0x8864 => pppoe(bytes),
        0x88e5 => match LaxMacsecSlice::from_slice(bytes).or(Err(Skipped::Malformed))?.payload {
            LaxMacsecPayloadSlice::Unmodified(inner) => {
                Ok((Layer::EtherType(inner.ether_type.0), inner.payload))
            }
            LaxMacsecPayloadSlice::Modified { .. } => Err(Skipped::Opaque("MACsec")),
        },
        0x0806 | 0x8035 => Err(Skipped::Unrelated("ARP")),
        // LACP, PPPoE discovery, EAPOL, LLDP, PTP and keepalives.
        0x8809 | 0x8863 | 0x888e | 0x88cc | 0x88f7 | 0x9000 => Err(LINK_CONTROL),
        _ => Err(Skipped::EtherType(number)),
    }
}

/// IEEE 802.2, with the SNAP header of RFC 1042 or IEEE 802.1H.
pub(super) fn llc(bytes: &[u8]) -> Inner<'_> {
    match *bytes {
        [0xaa, 0xaa, 3, 0, 0, 0 | 0xf8, high, low, ref rest @ ..] => {
            Ok((ether_type([high, low]), rest))
        }
        [6, 6, 3, ref rest @ ..] => Ok((Layer::Ip, rest)),
        // Spanning tree, and Cisco's protocols between switches.
        [0x42, 0x42, ..] | [0xaa, 0xaa, 3, 0, 0, 0x0c, ..] => Err(LINK_CONTROL),
        _ => Err(Skipped::Opaque("other LLC")),
    }
}

/// With or without HDLC's address and control bytes, and the protocol's leading zero (RFC 1661).
pub(super) fn ppp(bytes: &[u8]) -> Inner<'_> {
    let bytes = bytes.strip_prefix(&[0xff, 3]).unwrap_or(bytes);
    match split(bytes.strip_prefix(&[0]).unwrap_or(bytes))? {
        ([0x21 | 0x57], rest) => Ok((Layer::Ip, rest)),
        ([high], _) if high & 0x81 == 0x80 => Err(LINK_CONTROL),
        _ => Err(Skipped::Opaque("compressed or other PPP")),
    }
}

pub(super) fn ether_type(bytes: [u8; 2]) -> Layer {
    Layer::EtherType(u16::from_be_bytes(bytes))
}

const LINK_CONTROL: Skipped = Skipped::Unrelated("link control");

/// RFC 2516, section 4.
fn pppoe(bytes: &[u8]) -> Inner<'_> {
    match split::<6>(bytes)? {
        ([_, 0, ..], rest) => Ok((Layer::Ppp, rest)),
        _ => Err(LINK_CONTROL),
    }
}
