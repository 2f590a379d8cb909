use pqshake_algorithms::Role;
use pqshake_model::{Chain, Flush, Side};
use pqshake_pki::{Identity, read_certificates};
use pqshake_tls::RecordedHandshake;

use crate::common::{algorithm, handshake, identity, refusal};

fn writes(recorded: &RecordedHandshake, side: Side) -> Vec<u32> {
    recorded.steps[side].iter().map(|step| step.writes).filter(|bytes| *bytes > 0).collect()
}

#[test]
fn the_catalogues_notes_on_vector_code_are_for_this_openssl() {
    assert!(pqshake_pki::openssl_version().starts_with("4.1."));
}

#[test]
fn stock_buffering_writes_whenever_4096_bytes_have_gathered() {
    let recorded =
        handshake("x25519", "mldsa44", &identity("mldsa44", Chain::Leaf), Flush::Openssl).unwrap();
    assert!(matches!(writes(&recorded, Side::Server)[..], [4096, _]));
}

#[test]
fn push_sends_the_server_hello_and_the_certificate_before_signing() {
    let identity = identity("rsa:2048", Chain::Leaf);
    let recorded = handshake("x25519", "rsa:2048", &identity, Flush::Push).unwrap();
    let [hello, certificate, rest] = writes(&recorded, Side::Server)[..] else {
        panic!("{recorded:?}")
    };
    assert_eq!(hello, recorded.marks.server_hello_end);
    assert!(certificate as usize > identity.credential.chain[0].len());
    // CertificateVerify and Finished, with 22 bytes of framing for each record.
    assert_eq!(rest, (8 + 256 + 22) + (4 + 48 + 22));
}

#[test]
fn flight_makes_one_write_of_each_flight() {
    let recorded =
        handshake("mlkem1024", "mldsa87", &identity("mldsa87", Chain::Web), Flush::Flight).unwrap();
    assert_eq!(writes(&recorded, Side::Server), [recorded.marks.server_finished_end]);
    assert_eq!(writes(&recorded, Side::Client).len(), 2);
}

#[test]
fn the_client_works_on_each_record_as_it_comes() {
    let recorded =
        handshake("x25519", "ed25519", &identity("ed25519", Chain::Leaf), Flush::Flight).unwrap();
    let mut needs: Vec<u32> = recorded.steps.client.iter().map(|step| step.needs).collect();
    needs.dedup();
    // The start, then ServerHello, ChangeCipherSpec, EncryptedExtensions, Certificate,
    // CertificateVerify and Finished.
    assert_eq!(needs.len(), 7);
    assert_eq!(
        (needs[1], needs[6]),
        (recorded.marks.server_hello_end, recorded.marks.server_finished_end)
    );
    assert!(recorded.wire.key_log.contains("SERVER_HANDSHAKE_TRAFFIC_SECRET"));
}

#[test]
fn a_web_chain_carries_five_signatures_and_two_keys() {
    let recorded =
        handshake("x25519", "mldsa44", &identity("mldsa44", Chain::Web), Flush::Openssl).unwrap();
    let rest = recorded.marks.server_finished_end - (5 * 2420 + 2 * 1312);
    assert!((1000..1600).contains(&rest), "{rest}");
}

#[test]
fn a_log_that_signed_no_sct_fails_the_handshake() {
    let mut identity = identity("ecdsa-p256", Chain::Web);
    identity.logs[1] = self::identity("ecdsa-p256", Chain::Web).logs.remove(0);
    assert!(refusal("ecdsa-p256", &identity).contains("no valid SCTs"));
}

#[test]
fn scts_that_cannot_fit_their_list_are_refused_with_the_remedy() {
    let error =
        Identity::issue(&algorithm(Role::Sig, "slh-dsa-sha2-192f"), Chain::Web).unwrap_err();
    assert!(error.to_string().contains("--chain leaf"));
}

#[test]
fn a_chain_over_openssls_default_limit_still_runs() {
    let mut identity = identity("slh-dsa-sha2-256f", Chain::Leaf);
    let root = read_certificates(identity.root_pem().as_bytes()).unwrap();
    identity.credential.chain.extend([&root[..], &root].concat());
    assert!(identity.credential.chain.iter().map(Vec::len).sum::<usize>() > 102_400);
    let recorded = handshake("x25519", "slh-dsa-sha2-256f", &identity, Flush::Openssl).unwrap();
    // Three certificates and CertificateVerify, each with a signature.
    assert!(recorded.marks.server_finished_end > 4 * 49_856);
}
