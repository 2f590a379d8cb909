//! Merkle Tree Certificates, raw keys, known intermediates and compression.

use pqshake_model::{Outcome, TransportKind, record};
use pqshake_pki::{Anchor, Identity, MtcTrust};
use pqshake_tls::{Identities, Peers, TlsError, record_handshake};

use crate::common::{endpoints_of, issue, record, setup};
use crate::quic::connect;

const MLDSA44_SIGNATURE: usize = 2420;

fn flight(sig: &str, axes: &str) -> usize {
    record(sig, axes).marks.flights().server.len()
}

/// Asserts that the changed identity is unverified over TCP, in QUIC's recording and in its real stack.
#[track_caller]
fn assert_refused(axes: &str, change: impl Fn(&mut Identity)) {
    for transport in ["tcp", "quic"] {
        let tls = setup("mldsa44", &format!("{axes} transport={transport}"));
        let mut identities = issue(&tls);
        record_handshake(&Peers::from(&endpoints_of(&tls, identities.clone()))).unwrap();
        change(&mut identities.server);
        let endpoints = endpoints_of(&tls, identities);
        let live =
            (tls.transport == TransportKind::Quic).then(|| connect(&endpoints, false).map(drop));
        for outcome in
            live.into_iter().chain([record_handshake(&Peers::from(&endpoints)).map(drop)])
        {
            let error = outcome.unwrap_err();
            assert!(
                matches!(error, TlsError::Handshake { outcome: Outcome::Unverified, .. }),
                "{error}"
            );
        }
    }
}

/// Flips a bit in the certificate that the client is sent.
fn flip(at: impl Fn(&[u8]) -> usize) -> impl Fn(&mut Identity) {
    move |identity| {
        let leaf = &mut identity.credential.paths[0].chain[0];
        let index = at(leaf);
        leaf[index] ^= 1;
    }
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).rposition(|window| window == part).unwrap()
}

fn trust(identity: &mut Identity) -> &mut MtcTrust {
    let Anchor::MerkleTree(trust) = &mut identity.anchor else { panic!("it has another anchor") };
    trust
}

#[test]
fn a_flipped_bit_in_the_proof_fails() {
    // The last hash comes before the cosignatures, each with its ID and lengths, and their own length.
    assert_refused("chain=mtc", flip(|leaf| leaf.len() - 2 * (MLDSA44_SIGNATURE + 9) - 3 - 5));
    assert_refused("chain=mtc-landmark", flip(|leaf| leaf.len() - 3 - 5));
}

#[test]
fn a_flipped_bit_in_either_cosignature_fails() {
    assert_refused("chain=mtc", flip(|leaf| leaf.len() - 100));
    assert_refused("chain=mtc", flip(|leaf| leaf.len() - MLDSA44_SIGNATURE - 100));
}

#[test]
fn a_flipped_bit_in_the_entry_fails() {
    for chain in ["chain=mtc", "chain=mtc-landmark"] {
        assert_refused(chain, flip(|leaf| find(leaf, b"issuing.crl")));
    }
}

#[test]
fn a_flipped_bit_in_the_raw_key_fails() {
    assert_refused("chain=raw", |identity| {
        let Anchor::PinnedKey(key) = &mut identity.anchor else { panic!("it has another anchor") };
        key[500] ^= 1;
    });
}

#[test]
fn an_unknown_landmark_fails() {
    assert_refused("chain=mtc-landmark", |identity| {
        trust(identity).landmark.as_mut().unwrap().subtree.end += 1
    });
    assert_refused("chain=mtc-landmark", |identity| {
        trust(identity).landmark.as_mut().unwrap().hash[0] ^= 1
    });
}

#[test]
fn a_missing_cosigner_or_another_name_fails() {
    assert_refused("chain=mtc", |identity| {
        let mut third = trust(identity).cosigners[1].clone();
        third.id = third.id.child(1);
        trust(identity).cosigners.push(third);
    });
    assert_refused("chain=mtc-landmark", |identity| {
        identity.name = Some("other.example.org".into())
    });
}

#[test]
fn a_known_intermediate_is_still_verified() {
    assert_refused("known-intermediates=on", |identity| {
        let Anchor::Root { intermediates, .. } = &mut identity.anchor else {
            panic!("it has another anchor")
        };
        *intermediates[0].iter_mut().nth_back(100).unwrap() ^= 1;
    });
}

#[test]
fn a_server_refuses_a_client_with_another_raw_key() {
    let tls = setup("ed25519", "chain=raw handshake=mutual");
    let mut identities = issue(&tls);
    identities.client.as_mut().unwrap().anchor = issue(&tls).server.anchor;
    let error = record_handshake(&Peers::from(&endpoints_of(&tls, identities))).unwrap_err();
    assert!(error.to_string().starts_with("the server ended the handshake"), "{error}");
}

#[test]
fn a_client_that_is_out_of_date_is_sent_the_standalone_certificate() {
    let tls = setup("mldsa44", "chain=mtc-landmark transport=quic");
    let Identities { mut server, .. } = issue(&tls);
    let [landmark, standalone] =
        [0, 1].map(|index| server.credential.paths[index].chain[0].clone());
    let is_sent = |server: &Identity, leaf: &[u8]| {
        let identities = Identities { server: server.clone(), client: None };
        let wire =
            record_handshake(&Peers::from(&endpoints_of(&tls, identities))).unwrap().wire.server;
        // The entry's one extension says that the certificate was asked for.
        let entry = [leaf, &[0, 4, 0xca, 0x34, 0, 0]].concat();
        wire.windows(entry.len()).any(|window| window == entry)
    };
    assert!(is_sent(&server, &landmark));
    trust(&mut server).landmark = None;
    assert!(is_sent(&server, &standalone));
}

#[test]
fn flights_have_the_sizes_of_the_drafts_encoding() {
    let mtc = flight("mldsa44", "chain=mtc");
    // A cosignature has its ID of six bytes, and two lengths.
    assert_eq!(flight("mldsa44", "chain=mtc cosigners=3") - mtc, MLDSA44_SIGNATURE + 6 + 3);
    assert_eq!(
        mtc - flight("mldsa44", "chain=mtc cosigner-sig=ed25519"),
        2 * (MLDSA44_SIGNATURE - 64)
    );
    assert_eq!(flight("mldsa44", "chain=mtc subtree=4097") - mtc, 32);
    assert_eq!(mtc - flight("mldsa44", "chain=mtc subtree=1"), 12 * 32);
    let landmark = flight("mldsa44", "chain=mtc-landmark");
    assert_eq!(landmark - flight("mldsa44", "chain=mtc-landmark subtree=2500"), 11 * 32);
    // Another implementation's leaves, which have other extensions, gave these.
    for (bytes, elsewhere) in
        [(mtc, 10_616), (landmark, 6_114), (flight("mldsa44", "chain=raw"), 5_147)]
    {
        assert!(bytes.abs_diff(elsewhere) * 20 < elsewhere, "{bytes} against {elsewhere}");
    }
}

#[test]
fn every_credential_goes_with_every_kind_of_handshake_and_compression() {
    let chains = [
        "chain=mtc",
        "chain=mtc-landmark compress=zstd",
        "chain=mtc compress=zlib hello=browser",
        "chain=raw",
        "known-intermediates=on ocsp=on",
        "compress=zlib ocsp=on",
        "compress=brotli",
    ];
    for (chain, sig) in
        chains.into_iter().zip(["mldsa44", "falcon512", "ecdsa-p256"].into_iter().cycle())
    {
        for kind in ["full", "retry+mutual", "resumed"] {
            record(sig, &format!("{chain} handshake={kind} flush=push"));
            let tls = setup(sig, &format!("{chain} handshake={kind} transport=quic"));
            let endpoints = endpoints_of(&tls, issue(&tls));
            record_handshake(&Peers::from(&endpoints)).unwrap();
            let [client, _] =
                connect(&endpoints, false).unwrap_or_else(|error| panic!("{tls}: {error}"));
            endpoints.confirm(&client).unwrap();
        }
    }
}

#[test]
fn compression_is_offered_only_if_asked_for_and_saves_what_it_reports() {
    let plain = record("mldsa44", "transport=quic");
    for method in ["zlib", "brotli", "zstd"] {
        let tls = setup("mldsa44", &format!("transport=quic compress={method}"));
        let endpoints = endpoints_of(&tls, issue(&tls));
        let recorded = record_handshake(&Peers::from(&endpoints)).unwrap();
        let saved = plain.wire.server.len() as i64 - recorded.wire.server.len() as i64;

        assert_eq!(recorded.marks.client_hello_end - plain.marks.client_hello_end, 7);
        assert!(
            record::messages(&recorded.wire.server)
                .any(|(kind, _)| kind == record::COMPRESSED_CERTIFICATE)
        );
        assert_eq!(endpoints.compressed().unwrap().saved_bytes, saved);
        assert!(saved > 200, "{method}: {saved}");
    }
}

#[test]
fn push_also_flushes_after_a_compressed_certificate() {
    let writes =
        |axes| record("ed25519", axes).steps.server.iter().filter(|step| step.writes > 0).count();
    assert_eq!([writes("flush=push compress=zlib"), writes("compress=zlib")], [3, 1]);
}
