//! The packets that are coalesced in a datagram (RFC 9000, sections 12.2 and 17).

use super::reader::{read_varint, take, take_array, take_id, take_sized};
use super::{Version, WireError};

/// RFC 9000, section 17.2.
pub const MAX_ID_BYTES: usize = 20;
const LONG_HEADER: u8 = 0x80;
const RETRY_TAG_BYTES: usize = 16;

/// What a packet shows before its protection is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Packet<'a> {
    pub kind: PacketKind,
    /// `None` in a short header.
    pub version: Option<Version>,
    pub destination_id: &'a [u8],
    /// Empty in a short header.
    pub source_id: &'a [u8],
    /// The token of an Initial or a Retry.
    pub token: &'a [u8],
    /// The whole packet, header included.
    pub bytes: &'a [u8],
    /// Where the packet number begins, or a Version Negotiation packet's list of versions.
    pub header_bytes: usize,
    /// Its Length field runs past the datagram, as when a capture's snap length cut it.
    pub is_truncated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PacketKind {
    Initial,
    ZeroRtt,
    Handshake,
    Retry,
    VersionNegotiation,
    /// A long header of another version, of which only the connection IDs are known (RFC 8999).
    UnsupportedVersion,
    /// A short header.
    OneRtt,
}

/// See [`packets`].
#[derive(Debug, Clone)]
pub struct Packets<'a> {
    rest: &'a [u8],
    short_id_bytes: usize,
}

/// The packets of a datagram, up to and including the first error.
///
/// A short header does not state the length of its connection ID, so `short_id_bytes` does: it is
/// that of the Source Connection ID in the receiver's long headers. The fixed bit is not checked,
/// since peers may agree to grease it (RFC 9287).
pub fn packets(datagram: &[u8], short_id_bytes: usize) -> Packets<'_> {
    Packets { rest: datagram, short_id_bytes }
}

/// Whether the bytes begin with a long header of a supported version.
pub fn begins_with_long_header(bytes: &[u8]) -> bool {
    match *bytes {
        [0x80..=0xff, a, b, c, d, ..] => Version(u32::from_be_bytes([a, b, c, d])).is_supported(),
        _ => false,
    }
}

impl<'a> Iterator for Packets<'a> {
    type Item = Result<Packet<'a>, WireError>;

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = std::mem::take(&mut self.rest);
        // Some stacks pad the datagram with zeros, outside any packet.
        if bytes.iter().all(|byte| *byte == 0) {
            return None;
        }
        let is_long = bytes[0] & LONG_HEADER != 0;
        let packet = if is_long { long(bytes) } else { short(bytes, self.short_id_bytes) };
        if let Ok(packet) = &packet {
            self.rest = &bytes[packet.bytes.len()..];
        }
        Some(packet)
    }
}

impl Packet<'_> {
    /// The versions that a Version Negotiation packet lists, and none for any other.
    pub fn listed_versions(&self) -> impl Iterator<Item = Version> {
        let is_list = self.kind == PacketKind::VersionNegotiation;
        let list = self.bytes.get(self.header_bytes..).filter(|_| is_list).unwrap_or_default();
        list.as_chunks().0.iter().map(|version| Version(u32::from_be_bytes(*version)))
    }
}

fn short(bytes: &[u8], id_bytes: usize) -> Result<Packet<'_>, WireError> {
    let destination_id = take(&mut &bytes[1..], id_bytes as u64)?;
    Ok(Packet {
        kind: PacketKind::OneRtt,
        version: None,
        destination_id,
        source_id: &[],
        token: &[],
        bytes,
        header_bytes: 1 + id_bytes,
        is_truncated: false,
    })
}

fn long(bytes: &[u8]) -> Result<Packet<'_>, WireError> {
    let mut rest = &bytes[1..];
    let version = Version(u32::from_be_bytes(take_array(&mut rest)?));
    let (destination_id, source_id) = (take_id(&mut rest)?, take_id(&mut rest)?);
    let longest_id = destination_id.len().max(source_id.len());
    if version.is_supported() && longest_id > MAX_ID_BYTES {
        return Err(WireError::LongConnectionId(longest_id));
    }
    let kind = long_kind(bytes[0], version);
    let token = match kind {
        PacketKind::Initial => take_sized(&mut rest)?,
        PacketKind::Retry => {
            let length = rest.len().checked_sub(RETRY_TAG_BYTES).ok_or(WireError::Truncated)?;
            take(&mut rest, length as u64)?
        }
        _ => &[],
    };
    let length = match kind {
        PacketKind::Initial | PacketKind::ZeroRtt | PacketKind::Handshake => {
            read_varint(&mut rest)?
        }
        _ => rest.len() as u64,
    };
    let (header_bytes, body) = (bytes.len() - rest.len(), take(&mut rest, length));
    Ok(Packet {
        kind,
        version: Some(version),
        destination_id,
        source_id,
        token,
        bytes: body.map_or(bytes, |body| &bytes[..header_bytes + body.len()]),
        header_bytes,
        is_truncated: body.is_err(),
    })
}

/// Version 2 gives the same four types other numbers (RFC 9369, section 3.2).
fn long_kind(first: u8, version: Version) -> PacketKind {
    use PacketKind::*;
    let number = usize::from(first >> 4 & 3);
    match version {
        Version::NEGOTIATION => VersionNegotiation,
        Version::V2 => [Retry, Initial, ZeroRtt, Handshake][number],
        _ if version.is_supported() => [Initial, ZeroRtt, Handshake, Retry][number],
        _ => UnsupportedVersion,
    }
}
