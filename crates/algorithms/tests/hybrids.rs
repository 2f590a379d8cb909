//! Any classical group goes with any KEM.

use pqshake_algorithms::{
    Algorithm, Backend, Catalogue, Classical, Construction, Kind, Provided, Role, Status,
};

fn group(catalogue: &Catalogue, name: &str) -> Algorithm {
    catalogue.find(Role::Group, name).unwrap_or_else(|problem| panic!("{problem}")).clone()
}

#[test]
fn every_classical_group_goes_with_every_kem_under_each_of_its_names() {
    let catalogue = Catalogue::built_in();
    let of_kind = |kind| catalogue.all(Role::Group).filter(move |group| group.kind == kind);
    assert_eq!(of_kind(Kind::Classical).count(), Classical::GROUPS.len());
    for (curve, kem) in of_kind(Kind::Classical)
        .flat_map(|curve| of_kind(Kind::PostQuantum).map(move |kem| (curve, kem)))
    {
        for spelling in curve.aliases.iter().chain([&curve.name]) {
            let hybrid = group(&catalogue, &format!("{spelling}_{}", kem.name));
            let [first, second] = catalogue.parts_of(&hybrid).unwrap();
            assert_eq!((&first.name, second.code_point), (&curve.name, kem.code_point));
            assert_eq!(
                (hybrid.public_key_bytes, hybrid.code_point.is_some()),
                (
                    Some(curve.public_key_bytes.unwrap() + kem.public_key_bytes.unwrap()),
                    kem.code_point.is_some()
                )
            );
            assert!(!kem.is_alternative() || hybrid.library() == kem.library(), "{}", hybrid.name);
        }
    }
}

/// Each KEM's first unlisted hybrid. The others follow it in the order of `Classical::GROUPS`.
#[rustfmt::skip]
const FIRST_CODE_POINTS: [(&str, u16); 35] = [
    ("x448_mlkem512", 0xfe80), ("p521_mlkem768", 0xfe83), ("x25519_mlkem1024", 0xfe84),
    ("x448_hqc1", 0xfe87), ("x25519_hqc3", 0xfe8a), ("x25519_hqc5", 0xfe8d),
    ("x448_bikel1", 0xfe91), ("x25519_bikel3", 0xfe94), ("x25519_bikel5", 0xfe97),
    ("x448_frodo640aes", 0xfe9b), ("x448_frodo640shake", 0xfe9e), ("x25519_frodo976aes", 0xfea1),
    ("x25519_frodo976shake", 0xfea4), ("x25519_frodo1344aes", 0xfea7), ("x25519_frodo1344shake", 0xfeab),
    ("x448_sntrup761", 0xfeaf), ("x448_kyber512", 0xfeb2), ("p521_kyber768", 0xfeb5), ("x25519_kyber1024", 0xfeb6),
    ("x448_kyber90s512", 0xfeba), ("x25519_kyber90s768", 0xfebd), ("x25519_kyber90s1024", 0xfec0),
    ("x448_lightsaber", 0xfec4), ("x25519_saber", 0xfec7), ("x25519_firesaber", 0xfeca),
    ("x448_ntru_hps2048509", 0xfece), ("x25519_ntru_hps2048677", 0xfed1),
    ("x25519_ntru_hps4096821", 0xfed4), ("x25519_ntru_hrss701", 0xfed8),
    ("x448_hqc128-r3", 0xfedb), ("x25519_hqc192-r3", 0xfede), ("x25519_hqc256-r3", 0xfee1),
    ("x448_hqc128", 0xfee5), ("x25519_hqc192", 0xfee8), ("x25519_hqc256", 0xfeeb),
];

#[test]
fn unlisted_hybrids_keep_their_code_points() {
    let catalogue = Catalogue::built_in();
    let mut pinned = 0;
    for (name, first) in FIRST_CODE_POINTS {
        let kem = name.split_once('_').unwrap().1;
        let hybrids =
            Classical::GROUPS.map(|curve| group(&catalogue, &format!("{}_{kem}", curve.prefix())));
        let unlisted: Vec<_> = hybrids.iter().filter(|hybrid| !hybrid.is_listed).collect();
        assert_eq!(unlisted[0].name, name);
        for (hybrid, code_point) in unlisted.into_iter().zip(first..) {
            let found = catalogue.with_code_point(Role::Group, code_point).unwrap();
            assert_eq!(found.name, hybrid.name);
            pinned += 1;
        }
    }
    let needs_a_pin = |group: &&Algorithm| {
        !group.is_listed && !group.is_alternative() && group.code_point.is_some()
    };
    assert_eq!(catalogue.all(Role::Group).filter(needs_a_pin).count(), pinned);
}

#[test]
fn sets_hold_no_unlisted_hybrid() {
    let catalogue = Catalogue::built_in();
    for set in ["all", "hybrid", "candidate", "level1"] {
        let members = catalogue.select(Role::Group, set).unwrap();
        let holds = |name| members.iter().any(|member| member.name == name);
        assert!(holds("p256_bikel1") && !holds("p384_bikel1"), "{set}");
    }
}

#[test]
fn the_classical_share_comes_first_unless_ml_kem_meets_x25519_or_x448() {
    let catalogue = Catalogue::built_in();
    for (name, expected) in [
        ("x25519_mlkem512", false),
        ("X25519MLKEM768@liboqs", false),
        ("x448_mlkem768", false),
        ("x25519_mlkem1024", false),
        ("p521_mlkem768", true),
        ("x25519_kyber768", true),
        ("x25519_hqc1", true),
    ] {
        let Backend::Provided(Provided {
            construction: Construction::Kem { classical_first, .. },
            ..
        }) = group(&catalogue, name).backend
        else {
            panic!("{name}")
        };
        assert_eq!(classical_first, expected, "{name}");
    }
}

#[test]
fn a_users_provider_keeps_a_name_that_only_an_unlisted_hybrid_has() {
    let mut catalogue = Catalogue::built_in();
    for name in ["p384_bikel1", "p256_bikel1"] {
        let theirs = Algorithm {
            implementation: "theirs".into(),
            is_listed: true,
            ..group(&catalogue, name)
        };
        catalogue.add(theirs);
    }
    let libraries = ["p384_bikel1", "p384_bikel1@liboqs", "p256_bikel1", "p256_bikel1@theirs"]
        .map(|name| group(&catalogue, name).library().to_string());
    assert_eq!(libraries, ["theirs", "liboqs", "liboqs", "theirs"]);
}

/// The code points are oqs-provider's, from when it took up liboqs 0.16.
#[test]
fn only_the_hqc_of_2025_is_selected() {
    let catalogue = Catalogue::built_in();
    let selected = catalogue.select(Role::Group, "selected").unwrap();
    assert_eq!(
        Vec::from_iter(selected.iter().map(|kem| (&*kem.name, kem.level, kem.code_point))),
        [("hqc1", 1, Some(65075)), ("hqc3", 3, Some(65078)), ("hqc5", 5, Some(65081))]
    );
    for (name, code_point) in [("HQC-128", 0x0244), ("p384_hqc192", 0x2f45), ("hqc256", 0x0246)] {
        let old = group(&catalogue, name);
        assert_eq!(
            (old.status, old.library(), old.code_point),
            (Status::Superseded, "liboqs", Some(code_point))
        );
    }
}
