//! Every entry of the catalogue, in a real handshake and on its own.

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Role};
use pqshake_model::{Chain, Flush};
use pqshake_pki::measure_sizes;
use pqshake_provider::operations_on_this_thread;
use pqshake_tls::{Peers, Primitive, Primitives, record_handshake};

use crate::common::{algorithm, handshake, handshake_between, identity};
use crate::quic::over_quic;

/// Checks each algorithm on all cores, with the stack that McEliece and MAYO need.
fn for_each(role: Role, check: impl Fn(&Algorithm) + Sync) {
    let catalogue = Catalogue::built_in();
    let queue = std::sync::Mutex::new(catalogue.all(role).collect::<Vec<_>>());
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            let worker = std::thread::Builder::new().stack_size(64 << 20);
            worker.spawn_scoped(scope, || std::iter::from_fn(next).for_each(&check)).unwrap();
        }
    });
}

/// The key share extension as RFC 8446 (section 4.2.8) has it, up to the share itself.
fn share_header(group: &Algorithm, bytes: usize) -> Vec<u8> {
    [group.code_point.unwrap().to_be_bytes(), (bytes as u16).to_be_bytes()].concat()
}

fn holds(stream: &[u8], part: &[u8]) -> bool {
    stream.windows(part.len()).any(|window| window == part)
}

#[test]
fn every_group_completes_a_handshake_with_its_code_point_and_sizes_on_the_wire() {
    let identity = identity("ed25519", Chain::Leaf);
    for_each(Role::Group, |group| {
        if group.code_point.is_none() {
            return assert!(group.public_key_bytes > Some(65_535), "{}", group.name);
        }
        let before = operations_on_this_thread();
        let recorded = handshake(&group.name, "ed25519", &identity, Flush::Openssl);
        let wire = recorded.unwrap_or_else(|error| panic!("{}: {error}", group.name)).wire;
        let header = share_header(group, group.public_key_bytes.unwrap());
        assert!(holds(&wire.client, &header), "{}", group.name);
        let header = share_header(group, group.output_bytes.unwrap());
        assert!(holds(&wire.server, &header), "{}", group.name);
        let ours = matches!(group.backend, Backend::Provided(_));
        let operations = operations_on_this_thread() - before;
        assert_eq!(operations, if ours { 2 } else { 0 }, "{}", group.name);

        let recorded = record_handshake(&Peers::from(&over_quic(
            &group.name,
            "ed25519",
            &identity,
            "full",
            None,
        )));
        let wire =
            recorded.unwrap_or_else(|error| panic!("{} over QUIC: {error}", group.name)).wire;
        assert!(holds(&wire.server, &header), "{}", group.name);
    });
}

#[test]
fn every_signature_completes_a_handshake_in_its_own_implementation() {
    for_each(Role::Sig, |sig| {
        let identity = identity(&sig.name, Chain::Leaf);
        let before = operations_on_this_thread();
        let recorded = handshake("x25519", &sig.name, &identity, Flush::Openssl);
        let wire = recorded.unwrap_or_else(|error| panic!("{}: {error}", sig.name)).wire;
        // The signature_algorithms extension, with this one scheme.
        let offer = [[0, 13], [0, 4], [0, 2], sig.code_point.unwrap().to_be_bytes()].concat();
        assert!(holds(&wire.client, &offer), "{}", sig.name);
        // One signature, and the verifications of the leaf and of CertificateVerify.
        let ours = matches!(sig.backend, Backend::Provided(_));
        assert_eq!(operations_on_this_thread() - before, if ours { 3 } else { 0 }, "{}", sig.name);

        let recorded = record_handshake(&Peers::from(&over_quic(
            "x25519", &sig.name, &identity, "full", None,
        )));
        let wire = recorded.unwrap_or_else(|error| panic!("{} over QUIC: {error}", sig.name)).wire;
        assert!(holds(&wire.client, &offer), "{}", sig.name);
    });
}

#[test]
fn every_group_works_on_its_own() {
    for_each(Role::Group, |group| {
        let mut primitive = Primitive::new(group).unwrap();
        for operation in Role::Group.operations() {
            primitive.perform(operation).unwrap_or_else(|error| panic!("{}: {error}", group.name));
        }
    });
}

#[test]
fn a_primitive_notices_a_result_that_does_not_belong_to_its_key() {
    for (role, name) in [
        (Role::Group, "x25519"),
        (Role::Group, "kyber512"),
        (Role::Sig, "p256_falcon512"),
        (Role::Sig, "mayo1"),
    ] {
        let mut primitive = Primitive::new(&algorithm(role, name)).unwrap();
        let [keygen, make, check] = role.operations();
        [keygen, make, check, keygen]
            .into_iter()
            .for_each(|operation| primitive.perform(operation).unwrap());
        assert!(primitive.perform(check).is_err(), "{name}");
    }
}

#[test]
fn the_sizes_listed_for_openssls_signatures_are_those_of_its_keys() {
    for name in [
        "ecdsa-p256",
        "ecdsa-p384",
        "ecdsa-p521",
        "ed25519",
        "ed448",
        "mldsa44",
        "mldsa65",
        "mldsa87",
        "slh-dsa-shake-128s",
        "slh-dsa-sha2-192f",
        "slh-dsa-sha2-256f",
        "rsa3072_falcon512",
    ] {
        let sig = algorithm(Role::Sig, name);
        assert_eq!(measure_sizes(&sig).ok(), sig.public_key_bytes.zip(sig.output_bytes), "{name}");
    }
}

#[test]
fn two_libraries_implementations_interoperate_either_way_round() {
    for (ours, theirs) in [
        (("mlkem768@liboqs", "mldsa44@liboqs"), ("mlkem768", "mldsa44")),
        (("X25519MLKEM768@liboqs", "mldsa65@liboqs"), ("X25519MLKEM768", "mldsa65")),
        (("SecP384r1MLKEM1024@liboqs", "mldsa87@liboqs"), ("SecP384r1MLKEM1024", "mldsa87")),
    ] {
        for (client, server, our_operations) in [(ours, theirs, 1 + 2), (theirs, ours, 1 + 1)] {
            // This chain has no SCTs, which would be verified in their logs' library and not the
            // client's.
            let identity = identity(server.1, Chain::Leaf);
            let before = operations_on_this_thread();
            handshake_between(client, server, &identity, Flush::Openssl).unwrap();
            assert_eq!(operations_on_this_thread() - before, our_operations, "{client:?}");
        }
    }
    let (ours, theirs) = (("kyber768@pqclean", "dilithium3@pqclean"), ("kyber768", "dilithium3"));
    for (client, server) in [(ours, theirs), (theirs, ours)] {
        handshake_between(client, server, &identity(server.1, Chain::Web), Flush::Openssl).unwrap();
    }
}
