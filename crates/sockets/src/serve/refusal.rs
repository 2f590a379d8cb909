//! The CONNECTION_CLOSE that OpenSSL's server leaves out.
//!
//! If it refuses a hello before it has sent anything, as it does one that fits a datagram, it
//! sends only an ACK. The client would then wait for its whole timeout.

use pqshake_capture::quic_wire::{Version, initial_keys, packets};
use pqshake_model::Side;

/// A long header of an Initial whose packet number has one byte (RFC 9000, section 17.2.2).
const INITIAL: u8 = 0xc0;
/// The ACK had the number before.
const PACKET_NUMBER: u8 = 1;
/// The alert handshake_failure, which may stand for any (RFC 9001, section 4.8), with no reason.
const CLOSE_FRAME: [u8; 5] = [0x1c, 0x41, 0x28, 0, 0];

/// An Initial that refuses the hello in `datagram`. `own_id` is the ID that the server has given.
pub(super) fn refusal(datagram: &[u8], own_id: &[u8]) -> Option<Vec<u8>> {
    let hello = packets(datagram, 0).next()?.ok()?;
    let keys = initial_keys(Version::V1, hello.destination_id, Side::Server)?;
    let mut header = [&[INITIAL][..], &Version::V1.0.to_be_bytes()].concat();
    for id in [hello.source_id, own_id] {
        header.push(id.len() as u8);
        header.extend(id);
    }
    let (no_token, length) = (0, 1 + CLOSE_FRAME.len() + keys.packet.tag_len());
    header.extend([no_token, length as u8, PACKET_NUMBER]);

    let mut payload = CLOSE_FRAME.to_vec();
    let tag = keys.packet.encrypt_in_place(PACKET_NUMBER.into(), &header, &mut payload).ok()?;
    payload.extend(tag.as_ref());
    // The sample is placed as if the packet number had four bytes (RFC 9001, section 5.4.2).
    let sample = payload.get(3..3 + keys.header.sample_len())?;
    let [first, .., number] = &mut header[..] else { return None };
    keys.header.encrypt_in_place(sample, first, std::slice::from_mut(number)).ok()?;
    Some([header, payload].concat())
}
