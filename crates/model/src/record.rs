//! The framing of TLS records and handshake messages (RFC 8446, sections 5.1 and 4).

use std::ops::Range;

pub const HEADER_BYTES: usize = 5;
pub const MAX_PLAINTEXT_BYTES: usize = 1 << 14;

// Content types.
pub const CHANGE_CIPHER_SPEC: u8 = 20;
pub const ALERT: u8 = 21;
pub const HANDSHAKE: u8 = 22;
pub const APPLICATION_DATA: u8 = 23;

// Handshake message types.
pub const CLIENT_HELLO: u8 = 1;
pub const SERVER_HELLO: u8 = 2;
pub const CERTIFICATE: u8 = 11;
pub const CERTIFICATE_VERIFY: u8 = 15;
pub const FINISHED: u8 = 20;
pub const COMPRESSED_CERTIFICATE: u8 = 25;

/// The content type and body length of the record that `bytes` begin with, if its header is whole.
pub fn header(bytes: &[u8]) -> Option<(u8, usize)> {
    let &[content_type, _, _, high, low] = bytes.first_chunk::<HEADER_BYTES>()?;
    Some((content_type, u16::from_be_bytes([high, low]).into()))
}

/// A handshake message's type and body length, and the bytes after that header.
pub fn message_header(bytes: &[u8]) -> Option<(u8, usize, &[u8])> {
    let (&[message_type, high, middle, low], rest) = bytes.split_first_chunk()?;
    Some((message_type, u32::from_be_bytes([0, high, middle, low]) as usize, rest))
}

/// Where each whole record of a stream lies, header included.
pub fn ranges(stream: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let at = |start: usize| {
        let end = start + HEADER_BYTES + header(&stream[start..])?.1;
        (end <= stream.len()).then_some(start..end)
    };
    std::iter::successors(at(0), move |record| at(record.end))
}

/// The type and place of each whole message in a stream that has no records, as QUIC's has none.
pub fn messages(stream: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
    let at = |start: usize| {
        let (message_type, length, body) = message_header(&stream[start..])?;
        (length <= body.len()).then(|| (message_type, start..stream.len() - body.len() + length))
    };
    std::iter::successors(at(0), move |(_, message)| at(message.end))
}

/// The records that carry each hello. TLS 1.3 encrypts all other handshake messages.
pub fn hellos(stream: &[u8]) -> Vec<Range<u32>> {
    let (mut hellos, mut start, mut message) = (Vec::new(), None, Vec::new());
    for record in ranges(stream).filter(|record| stream[record.start] == HANDSHAKE) {
        let first = *start.get_or_insert(record.start);
        message.extend_from_slice(&stream[record.start + HEADER_BYTES..record.end]);
        if message_header(&message).is_some_and(|(_, length, body)| body.len() >= length) {
            hellos.push(first as u32..record.end as u32);
            (start, message) = (None, Vec::new());
        }
    }
    hellos
}

/// Encodes a vector with a length of `N` bytes (RFC 8446, section 3.4), if that can hold it.
pub fn vector<const N: usize>(bytes: &[u8]) -> Option<Vec<u8>> {
    let length = (bytes.len() as u64).to_be_bytes();
    let (high, low) = length.split_at(length.len() - N);
    high.iter().all(|byte| *byte == 0).then(|| [low, bytes].concat())
}

/// The contents of such a vector, and what follows it.
pub fn split_vector<const N: usize>(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk::<N>()?;
    rest.split_at_checked(length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

/// The contents of each whole vector in a series of them.
pub fn vectors<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(split_vector::<N>(bytes), |(_, rest)| split_vector::<N>(rest))
        .map(|(contents, _)| contents)
}
