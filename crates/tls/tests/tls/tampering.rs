//! A tampered credential or key share must fail the handshake cleanly.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use pqshake_algorithms::Role;
use pqshake_model::{Chain, Flush, Side};
use pqshake_tls::{Progress, TlsError};

use crate::common::{algorithm, endpoints, identity, refusal};

const SIGS: [&str; 7] = [
    "mldsa44",
    "mldsa44@liboqs",
    "falcon512",
    "mayo1",
    "dilithium2_aes",
    "sphincs128",
    "p256_dilithium2",
];
const GROUPS: [&str; 10] = [
    "hqc1",
    "x448_mlkem1024",
    "mlkem768",
    "mlkem768@liboqs",
    "X25519MLKEM768@liboqs",
    "p256_kyber512",
    "bikel1",
    "hqc128",
    "hqc128-r3",
    "lightsaber",
];

#[test]
fn a_wrong_root_fails() {
    for sig in SIGS {
        let mut chain = identity(sig, Chain::Leaf);
        chain.anchor = identity(sig, Chain::Leaf).anchor;
        assert!(refusal(sig, &chain).contains("certificate signature failure"), "{sig}");
    }
}

#[test]
fn a_corrupted_signature_fails_at_either_depth() {
    for (sig, depth) in SIGS.into_iter().flat_map(|sig| [(sig, 0), (sig, 1)]) {
        let mut chain = identity(sig, Chain::Web);
        let within_signature = chain.credential.chain[depth].len() - 300;
        chain.credential.chain[depth][within_signature] ^= 1;
        assert!(refusal(sig, &chain).contains("certificate signature failure"), "{sig}");
    }
}

#[test]
fn either_half_of_a_hybrid_signature_fails_it_alone() {
    const DILITHIUM2_BYTES: usize = 2420;
    for sig in ["p256_dilithium2", "rsa3072_dilithium2"] {
        let intact = identity(sig, Chain::Leaf);
        // The last byte of the classical half, and the first of the post-quantum one.
        for from_end in [DILITHIUM2_BYTES + 1, DILITHIUM2_BYTES] {
            let mut chain = intact.clone();
            let index = chain.credential.chain[0].len() - from_end;
            chain.credential.chain[0][index] ^= 1;
            assert!(refusal(sig, &chain).contains("certificate signature failure"), "{sig}");
        }
    }
}

#[test]
fn a_certificate_verify_from_the_wrong_secret_fails() {
    let mut chain = identity("p256_dilithium2", Chain::Leaf);
    // This byte is in the secret key's copy of the matrix seed, so the key still matches its
    // certificate.
    let index = chain.credential.private_key.len() - 1312 - 2528 + 5;
    chain.credential.private_key[index] ^= 1;
    assert!(refusal("p256_dilithium2", &chain).contains("bad signature"));
}

#[test]
fn a_key_share_of_the_wrong_length_fails_on_either_side() {
    for group in GROUPS {
        let intact = handshake_with_share(group, Side::Client, |_| {});
        assert_eq!(intact.unwrap(), Progress::Done, "{group}");
        for side in Side::BOTH {
            for change in [
                |share: &mut Vec<u8>| share.push(0),
                |share: &mut Vec<u8>| share.truncate(share.len() - 1),
                |share: &mut Vec<u8>| share.truncate(1),
            ] {
                let error = handshake_with_share(group, side, change).unwrap_err();
                assert!(
                    matches!(error, TlsError::Handshake { side: failed, .. } if failed == side.peer()),
                    "{group}: {error}"
                );
            }
        }
    }
}

#[test]
fn a_corrupted_ciphertext_fails() {
    for group in GROUPS {
        let error =
            handshake_with_share(group, Side::Server, |share| share[200] ^= 0xff).unwrap_err();
        assert!(
            matches!(error, TlsError::Handshake { side: Side::Client, .. }),
            "{group}: {error}"
        );
    }
}

/// Runs a handshake up to the client's Finished, with one side's key share changed on its way.
fn handshake_with_share(
    group: &str,
    sender: Side,
    change: fn(&mut Vec<u8>),
) -> Result<Progress, TlsError> {
    let names = (group, "ed25519");
    let endpoints = endpoints(names, names, &identity("ed25519", Chain::Leaf), Flush::Flight)?;
    let mut client = endpoints.open(Side::Client, Pipe::default())?;
    let mut server = endpoints.open(Side::Server, Pipe::default())?;
    let carry = |side, flight: &[u8]| {
        if side == sender { with_share(group, side, flight, change) } else { flight.into() }
    };
    client.advance()?;
    server.transport().incoming.extend(carry(Side::Client, &client.transport().outgoing));
    server.advance()?;
    client.transport().incoming.extend(carry(Side::Server, &server.transport().outgoing));
    client.advance()
}

/// The flight with its hello's share changed, and every length around it adjusted to match.
fn with_share(group: &str, side: Side, flight: &[u8], change: fn(&mut Vec<u8>)) -> Vec<u8> {
    let group = algorithm(Role::Group, group);
    let is_client = side == Side::Client;
    let length = if is_client { group.public_key_bytes } else { group.output_bytes }.unwrap();
    let header = [group.code_point.unwrap().to_be_bytes(), (length as u16).to_be_bytes()].concat();
    let start = flight.windows(4).position(|window| window == header).unwrap() + 4;
    let mut share = flight[start..start + length].to_vec();
    change(&mut share);

    let number_at =
        |index: usize| usize::from(u16::from_be_bytes([flight[index], flight[index + 1]]));
    // The cipher suites follow both headers, the version, the random and the session ID.
    let suites = 5 + 4 + 2 + 32 + 33;
    let extensions = if is_client { suites + 2 + number_at(suites) + 2 } else { suites + 3 };
    let mut lengths = vec![3, 7, extensions, start - 2, start - 6];
    lengths.extend(is_client.then_some(start - 8));
    let mut changed = [&flight[..start], &share, &flight[start + length..]].concat();
    for index in lengths {
        let adjusted = (number_at(index) + share.len() - length) as u16;
        changed[index..index + 2].copy_from_slice(&adjusted.to_be_bytes());
    }
    changed
}

#[derive(Default)]
struct Pipe {
    incoming: VecDeque<u8>,
    outgoing: Vec<u8>,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.incoming.is_empty() {
            Err(io::ErrorKind::WouldBlock.into())
        } else {
            self.incoming.read(buffer)
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
