//! Another implementation of the draft, with other cryptography, judges our certificates from their files.

use mtcs::{
    CaTrust, CosignerInfo, SignatureAlgorithm, TrustStore, TrustedSubtree, VerificationKind,
};
use pqshake_algorithms::Catalogue;
use pqshake_model::{Chain, TlsSetup};
use pqshake_pki::{ChainFile, ChainSpec, Identity, OwnChain, read_certificates};

fn issue(tls: &TlsSetup, own: Option<&OwnChain>) -> Identity {
    ChainSpec::of(tls, &Catalogue::built_in(), own).unwrap().issue().unwrap()
}

/// How each certificate of the server's file verifies against the client's file.
fn verdicts(
    identity: &Identity,
    algorithm: SignatureAlgorithm,
) -> Vec<(VerificationKind, usize, u64)> {
    let root = identity.root_pem();
    let mut ca =
        CaTrust::from_ca_certificate(&read_certificates(root.as_bytes()).unwrap()[0]).unwrap();
    for line in root.lines() {
        match Vec::from_iter(line.split(' '))[..] {
            ["cosigner", id, _, key] => {
                let spki_der = hex::decode(key).unwrap();
                ca.require_cosigner(CosignerInfo { id: id.parse().unwrap(), algorithm, spki_der })
                    .unwrap();
            }
            ["landmark", _, start, end, hash] => ca.trust_subtree(TrustedSubtree {
                log_number: 1,
                start: start.parse().unwrap(),
                end: end.parse().unwrap(),
                hash: hex::decode(hash).unwrap().try_into().unwrap(),
            }),
            _ => {}
        }
    }
    let mut store = TrustStore::new();
    store.add_ca(ca);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let verdict = |leaf: &Vec<u8>| {
        let verified = mtcs::verify_certificate(&store, leaf, now).unwrap();
        (verified.kind, verified.satisfied_cosigners.len(), verified.subtree.size())
    };
    read_certificates(identity.chain_pem().as_bytes()).unwrap().iter().map(verdict).collect()
}

#[test]
fn mtcs_accepts_standalone_certificates() {
    for (cosigner, algorithm, cosigners, subtree) in [
        ("mldsa44", SignatureAlgorithm::MlDsa44, 2, 2_500),
        ("mldsa87", SignatureAlgorithm::MlDsa87, 1, 1),
        ("ecdsa-p256", SignatureAlgorithm::EcdsaP256Sha256, 20, 1 << 40),
        ("ed25519", SignatureAlgorithm::Ed25519, 3, 777),
    ] {
        let tls = TlsSetup {
            chain: Chain::Mtc,
            cosigner_sig: cosigner.into(),
            cosigners,
            subtree: Some(subtree),
            ..TlsSetup::new("", "mldsa65")
        };
        let expected = [(VerificationKind::Standalone, cosigners.into(), subtree)];
        assert_eq!(verdicts(&issue(&tls, None), algorithm), expected);
    }
}

#[test]
fn mtcs_accepts_both_certificates_of_a_twin_with_a_landmark() {
    let catalogue = Catalogue::built_in();
    let names = ["shop.example.org".to_string()];
    let original =
        ChainSpec::of(&TlsSetup::new("", "rsa:2048"), &catalogue, None).unwrap().named(&names);
    let own = OwnChain::new(original.issue().unwrap().sent(), &catalogue).unwrap();
    let tls = TlsSetup {
        chain: Chain::MtcLandmark,
        cert: Some(own.fingerprint()),
        ..TlsSetup::new("", "mldsa44")
    };
    let twin = issue(&tls, Some(&own));

    assert_eq!(twin.name.as_deref(), Some("shop.example.org"));
    assert!(twin.sent()[0].len() < 2_600, "it has kept its SCTs");
    assert_eq!(
        verdicts(&twin, SignatureAlgorithm::MlDsa44),
        [
            (VerificationKind::LandmarkRelative, 0, 4_400_000),
            (VerificationKind::Standalone, 2, 2_500)
        ]
    );
    let file = ChainFile::read(twin.chain_pem().as_bytes()).unwrap();
    assert_eq!(file, ChainFile::Paths(twin.credential.paths));
}
