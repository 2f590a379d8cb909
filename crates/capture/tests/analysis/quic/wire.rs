//! The parser of packets and frames on its own.

use pqshake_capture::quic_wire::*;
use pqshake_model::Side::{Client, Server};

use super::start;
use crate::builders::quic::crypto;

#[test]
fn a_varint_has_one_two_four_or_eight_bytes() {
    // The examples of RFC 9000, appendix A.1.
    for (mut bytes, value) in [
        (&[0xc2, 0x19, 0x7c, 0x5e, 0xff, 0x14, 0xe8, 0x8c][..], 151_288_809_941_952_652),
        (&[0x9d, 0x7f, 0x3e, 0x7d], 494_878_333),
        (&[0x7b, 0xbd], 15_293),
        (&[0x25], 37),
    ] {
        assert_eq!(read_varint(&mut &bytes[..bytes.len() - 1]), Err(WireError::Truncated));
        assert_eq!((read_varint(&mut bytes), bytes.len()), (Ok(value), 0));
    }
}

#[test]
fn a_datagram_is_split_and_only_the_right_keys_open_a_packet() {
    for version in [Version::V1, Version::V2] {
        let mut it = start().with(|it| (it.version, it.token) = (version, vec![3; 70]));
        it.numbers.client = 300;
        let (initial, early) = (it.seal(Client, &[1]), it.opaque(Client, PacketKind::ZeroRtt));
        let datagram = [initial, early, it.handshake(Client), it.short(Client)].concat();
        let all: Vec<Packet> = packets(&datagram, 8).map(Result::unwrap).collect();
        use PacketKind::*;
        assert!(all.iter().map(|packet| packet.kind).eq([Initial, ZeroRtt, Handshake, OneRtt]));
        assert!(all.iter().all(|packet| packet.destination_id == it.target));
        assert_eq!((all[0].token, all[0].source_id), (&it.token[..], &it.ids.client[..]));

        let open = |packet, sender| {
            let keys = initial_keys(version, &it.key_id, sender).unwrap();
            unprotect(packet, &*keys.header, &*keys.packet, None)
        };
        assert_eq!(open(&all[0], Client), Ok(Plaintext { number: 300, payload: vec![1, 0, 0] }));
        assert_eq!(open(&all[0], Server), Err(WireError::Undecryptable));
        let cut = packets(&datagram[..all[0].bytes.len() - 1], 8).next().unwrap().unwrap();
        assert_eq!(open(&cut, Client), Err(WireError::Truncated));
    }
}

#[test]
fn every_frame_type_is_read_and_none_when_cut_short() {
    use Frame::*;
    let new_id = [&[0x18, 2, 1, 1, 9][..], &[4; 16]].concat();
    let ack = pqshake_capture::quic_wire::Ack {
        delay: 5,
        ranges: vec![9..=10, 2..=5],
        ecn: Some([1, 2, 3]),
    };
    let cases = [
        (&[1][..], Ping),
        (&[3, 10, 5, 1, 1, 2, 3, 1, 2, 3], Ack(ack)),
        (&[4, 1, 2, 3], ResetStream { id: 1, error_code: 2, final_size: 3 }),
        (&[5, 1, 2], StopSending { id: 1, error_code: 2 }),
        (&[6, 7, 1, 9], Crypto { offset: 7, data: &[9] }),
        (&[7, 1, 9], NewToken(&[9])),
        (&[0x0a, 4, 1, 9], Stream { id: 4, offset: 0, data: &[9], is_final: false }),
        (&[0x0f, 4, 7, 1, 9], Stream { id: 4, offset: 7, data: &[9], is_final: true }),
        (&[0x10, 1], MaxData(1)),
        (&[0x11, 1, 2], MaxStreamData { id: 1, limit: 2 }),
        (&[0x12, 1], MaxStreams { is_bidirectional: true, limit: 1 }),
        (&[0x14, 1], DataBlocked(1)),
        (&[0x15, 1, 2], StreamDataBlocked { id: 1, limit: 2 }),
        (&[0x17, 1], StreamsBlocked { is_bidirectional: false, limit: 1 }),
        (
            &new_id,
            NewConnectionId { sequence: 2, retire_prior_to: 1, id: &[9], reset_token: [4; 16] },
        ),
        (&[0x19, 1], RetireConnectionId(1)),
        (&[0x1a; 9], PathChallenge([0x1a; 8])),
        (&[0x1b; 9], PathResponse([0x1b; 8])),
        (&[0x1c, 1, 6, 1, 9], ConnectionClose { error_code: 1, frame_type: Some(6), reason: &[9] }),
        (&[0x1d, 1, 0], ConnectionClose { error_code: 1, frame_type: None, reason: &[] }),
        (&[0x1e], HandshakeDone),
        (&[0x31, 1, 9], Datagram(&[9])),
    ];
    for (bytes, frame) in cases {
        let padded = [bytes, &[0; 3]].concat();
        assert_eq!(Vec::from_iter(frames(&padded)), [Ok(frame), Ok(Padding(3))]);
        for length in 1..bytes.len() {
            assert_eq!(Vec::from_iter(frames(&bytes[..length])), [Err(WireError::Truncated)]);
        }
    }
    let to_the_end = Stream { id: 4, offset: 0, data: &[1, 0], is_final: false };
    assert_eq!(Vec::from_iter(frames(&[8, 4, 1, 0])), [Ok(to_the_end)]);
}

#[test]
fn a_bad_frame_is_the_last() {
    for (bytes, error) in [
        (&[0x21, 1][..], WireError::UnknownFrame(0x21)),
        (&[2, 3, 0, 1, 1, 1, 0, 1], WireError::InvalidFrame("ACK")),
        (&crypto(MAX_VARINT, &[1]), WireError::InvalidFrame("CRYPTO")),
    ] {
        assert_eq!(Vec::from_iter(frames(bytes)), [Err(error)]);
    }
}
