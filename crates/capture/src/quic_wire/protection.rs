//! Removes a packet's protection (RFC 9001, section 5). rustls does the cryptography.

use pqshake_model::Side;
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::quic::{DirectionalKeys, HeaderProtectionKey, PacketKey};

use super::{MAX_VARINT, Packet, PacketKind, Version, WireError};

const MAX_NUMBER_BYTES: usize = 4;

/// A packet with its protection removed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plaintext {
    pub number: u64,
    /// Its frames.
    pub payload: Vec<u8>,
}

/// The keys of `sender`'s Initial packets, or `None` for a version that is not supported.
///
/// `id` is the Destination Connection ID of the client's first Initial, or of its first after a
/// Retry (RFC 9001, section 5.2).
pub fn initial_keys(version: Version, id: &[u8], sender: Side) -> Option<DirectionalKeys> {
    let side = match sender {
        Side::Client => rustls::Side::Client,
        Side::Server => rustls::Side::Server,
    };
    let suite = TLS13_AES_128_GCM_SHA256.tls13()?.quic_suite()?;
    Some(suite.keys(id, side, version.key_schedule()?).local)
}

/// `largest` is the largest packet number so far from this sender in this packet number space.
pub fn unprotect(
    packet: &Packet,
    header_key: &dyn HeaderProtectionKey,
    packet_key: &dyn PacketKey,
    largest: Option<u64>,
) -> Result<Plaintext, WireError> {
    use PacketKind::*;
    if !matches!(packet.kind, Initial | ZeroRtt | Handshake | OneRtt) {
        return Err(WireError::NotProtected);
    }
    // The sample is placed as if the packet number had its largest size (section 5.4.2).
    let (start, sample_start) = (packet.header_bytes, packet.header_bytes + MAX_NUMBER_BYTES);
    let sample = packet.bytes.get(sample_start..sample_start + header_key.sample_len());
    let sample = sample.filter(|_| !packet.is_truncated).ok_or(WireError::Truncated)?;
    let mut header = packet.bytes[..sample_start].to_vec();
    let mut first = header[0];
    header_key
        .decrypt_in_place(sample, &mut first, &mut header[start..])
        .or(Err(WireError::Undecryptable))?;
    header[0] = first;
    header.truncate(start + usize::from(first & 3) + 1);

    let number = expand_number(&header[start..], largest);
    let mut payload = packet.bytes[header.len()..].to_vec();
    let opened = packet_key.decrypt_in_place(number, &header, &mut payload);
    let length = opened.or(Err(WireError::Undecryptable))?.len();
    payload.truncate(length);
    Ok(Plaintext { number, payload })
}

/// The number with these last bytes that is nearest the next one expected (RFC 9000, section 17.1).
fn expand_number(last_bytes: &[u8], largest: Option<u64>) -> u64 {
    let low = last_bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte));
    let window = 1 << (8 * last_bytes.len());
    let expected = largest.map_or(0, |largest| largest.min(MAX_VARINT) + 1);
    let lowest = (expected + 1).saturating_sub(window / 2).min(MAX_VARINT + 1 - window);
    lowest + low.wrapping_sub(lowest) % window
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_number_is_the_nearest_with_its_last_bytes() {
        // The example of RFC 9000, appendix A.3.
        assert_eq!(expand_number(&[0x9b, 0x32], Some(0xa82f_30ea)), 0xa82f_9b32);
        assert_eq!(expand_number(&[0xff], None), 0xff);
        assert_eq!(expand_number(&[0x01], Some(0xfe)), 0x101);
        assert_eq!(expand_number(&[0xfe], Some(0x101)), 0xfe);
        assert_eq!(expand_number(&[0x80], Some(0xff)), 0x180);
        assert_eq!(expand_number(&[0x00], Some(u64::MAX)), MAX_VARINT - 0xff);
    }
}
