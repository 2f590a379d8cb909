//! Finds the QUIC packets in a captured UDP payload.
//!
//! With UDP offload (GSO or GRO) a host captures several datagrams as one, and nothing says where
//! each ends. Long headers state their length, so only a short header or padding hides an end.

use crate::quic_wire::{self, Packet, PacketKind, Version, begins_with_long_header};

/// A first byte, a packet number and the sample for header protection (RFC 9001, section 5.4.2).
const MIN_SHORT_PACKET_BYTES: usize = 21;

pub(super) fn packets(payload: &[u8]) -> impl Iterator<Item = Packet<'_>> {
    // Searching all of a transfer's datagrams would be slow, and hellos come before it.
    let (mut rest, may_hide_more) = (payload, begins_with_long_header(payload));
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let mut packet = first_packet(rest);
            let mut end = packet.map_or(rest.len(), |packet| packet.bytes.len());
            if may_hide_more && !packet.is_some_and(|packet| is_supported(&packet)) {
                end =
                    (1..end).find(|start| begins_with_long_header(&rest[*start..])).unwrap_or(end);
                packet = first_packet(&rest[..end]);
            }
            rest = &rest[end..];
            let is_padding = |packet: &Packet| {
                packet.kind == PacketKind::OneRtt && packet.bytes.len() < MIN_SHORT_PACKET_BYTES
            };
            if let Some(packet) = packet.filter(|packet| !is_padding(packet)) {
                return Some(packet);
            }
        }
        None
    })
}

/// Whether a connection may begin with it. Other versions have other layouts, and most that look
/// like one are not QUIC at all, so only the IETF's early drafts and Meta's mvfst count.
pub(super) fn may_open_connection(packet: &Packet) -> bool {
    match (packet.kind, packet.version) {
        (PacketKind::Initial | PacketKind::Retry, _) => true,
        (PacketKind::UnsupportedVersion, Some(version)) => {
            let is_known = version.draft().is_some() || version.0 >> 4 == 0x0fac_eb00;
            is_known && packet.bytes[0] & 0x30 == 0
        }
        _ => false,
    }
}

/// The length of a short header's connection ID is not known here, so it is left in the payload.
fn first_packet(bytes: &[u8]) -> Option<Packet<'_>> {
    quic_wire::packets(bytes, 0).next()?.ok()
}

fn is_supported(packet: &Packet) -> bool {
    packet.version.is_some_and(Version::is_supported)
}
