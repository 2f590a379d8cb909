//! What the parsers of all headers share.

use crate::analysis::Skipped;

/// The kind of header that comes next.
#[derive(Clone, Copy)]
pub(super) enum Layer {
    Link(i32),
    Ethernet,
    EtherType(u16),
    Llc,
    Ppp,
    Mpls,
    Gre,
    Wifi { is_padded: bool },
    Amsdu,
    Ip,
}

/// The layer within a header, and its bytes.
pub(super) type Inner<'a> = Result<(Layer, &'a [u8]), Skipped>;

/// A header of fixed size, and what follows it.
pub(super) fn split<const N: usize>(bytes: &[u8]) -> Result<([u8; N], &[u8]), Skipped> {
    bytes.split_first_chunk().map(|(header, rest)| (*header, rest)).ok_or(Skipped::Malformed)
}

pub(super) fn after(bytes: &[u8], header_bytes: usize) -> Result<&[u8], Skipped> {
    bytes.get(header_bytes..).ok_or(Skipped::Malformed)
}
