//! The libraries' sizes against those in each algorithm's specification.

use pqshake_algorithms::{Catalogue, Kind, Role};

/// Name, bytes of public key, and bytes of ciphertext or longest signature.
type Sizes = (&'static str, usize, usize);

#[rustfmt::skip]
const KEMS: &[Sizes] = &[
    ("mlkem512@liboqs", 800, 768), ("mlkem768@liboqs", 1184, 1088), ("mlkem1024@liboqs", 1568, 1568),
    ("kyber512", 800, 768), ("kyber768", 1184, 1088), ("kyber1024", 1568, 1568),
    ("kyber90s512", 800, 768), ("kyber90s768", 1184, 1088), ("kyber90s1024", 1568, 1568),
    ("lightsaber", 672, 736), ("saber", 992, 1088), ("firesaber", 1312, 1472),
    ("ntru_hps2048509", 699, 699), ("ntru_hps2048677", 930, 930), ("ntru_hps4096821", 1230, 1230),
    ("ntru_hrss701", 1138, 1138), ("sntrup761", 1158, 1039),
    ("bikel1", 1541, 1573), ("bikel3", 3083, 3115), ("bikel5", 5122, 5154),
    ("hqc1", 2241, 4433), ("hqc3", 4514, 8978), ("hqc5", 7237, 14421),
    ("hqc128", 2249, 4433), ("hqc192", 4522, 8978), ("hqc256", 7245, 14421),
    ("hqc128-r3", 2249, 4481), ("hqc192-r3", 4522, 9026), ("hqc256-r3", 7245, 14469),
    ("frodo640aes", 9616, 9720), ("frodo976shake", 15632, 15744), ("frodo1344aes", 21520, 21632),
    ("mceliece348864", 261_120, 96), ("mceliece460896f", 524_160, 156), ("mceliece6688128", 1_044_992, 208),
    ("mceliece6960119", 1_047_319, 194), ("mceliece8192128f", 1_357_824, 208),
    ("p256_kyber768", 65 + 1184, 65 + 1088), ("x25519_bikel1", 32 + 1541, 32 + 1573),
    ("p384_bikel1", 97 + 1541, 97 + 1573), ("p256_kyber90s768", 65 + 1184, 65 + 1088),
];

#[rustfmt::skip]
const SIGNATURES: &[Sizes] = &[
    ("mldsa44@liboqs", 1312, 2420), ("mldsa65@liboqs", 1952, 3309), ("mldsa87@liboqs", 2592, 4627),
    ("dilithium2", 1312, 2420), ("dilithium3", 1952, 3293), ("dilithium5", 2592, 4595),
    ("dilithium2_aes", 1312, 2420), ("dilithium3_aes", 1952, 3293), ("dilithium5_aes", 2592, 4595),
    // The specification's 666 and 1,280 are the padded lengths; unpadded ones vary around them.
    ("falconpadded512", 897, 666), ("falconpadded1024", 1793, 1280),
    ("falcon512", 897, 752), ("falcon1024", 1793, 1462),
    ("mayo1", 1420, 454), ("mayo2", 4912, 186), ("mayo3", 2986, 681), ("mayo5", 5554, 964),
    ("p256_dilithium2", 4 + 65 + 1312, 4 + 72 + 2420),
];

const SPHINCS: [Sizes; 6] = [
    ("128s", 32, 7856),
    ("128f", 32, 17088),
    ("192s", 48, 16224),
    ("192f", 48, 35664),
    ("256s", 64, 29792),
    ("256f", 64, 49856),
];

#[test]
fn sizes_are_those_of_the_specifications() {
    let catalogue = Catalogue::built_in();
    for (role, table) in [(Role::Group, KEMS), (Role::Sig, SIGNATURES)] {
        for (name, key, output) in table {
            let algorithm = catalogue.find(role, name).unwrap();
            assert_eq!(
                (algorithm.public_key_bytes, algorithm.output_bytes),
                (Some(*key), Some(*output)),
                "{name}"
            );
        }
    }
}

#[test]
fn all_36_variants_of_sphincs_are_there_with_their_sizes() {
    let catalogue = Catalogue::built_in();
    let mut names = std::collections::BTreeSet::new();
    for hash in ["sha2", "shake", "haraka"] {
        for ((set, key, signature), form) in
            SPHINCS.into_iter().flat_map(|set| [(set, "simple"), (set, "robust")])
        {
            let sig = catalogue.find(Role::Sig, &format!("sphincs{hash}{set}{form}")).unwrap();
            assert_eq!(
                (sig.public_key_bytes, sig.output_bytes, sig.kind),
                (Some(key), Some(signature), Kind::PostQuantum)
            );
            names.insert(&sig.name);
        }
    }
    assert_eq!(names.len(), 36);
}
