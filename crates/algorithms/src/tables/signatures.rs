//! The signatures that pqshake's provider supplies.

use super::provided::{Row, entries};
use crate::Algorithm;
use crate::Status::{Candidate, Selected, Standard, Superseded};
use crate::libraries::liboqs::signer as oqs;
use crate::libraries::pqclean::{aes_code, avx2_code, clean_signer};

pub(super) fn signatures() -> Vec<Algorithm> {
    entries([current(), dilithium(), sphincs_3_1(), sphincs_round_3()].into_iter().flatten())
}

#[rustfmt::skip]
fn current() -> Vec<Row> {
    let ml_dsa = |name, level, ids, key_type| Row::signature(name, level, Standard, ids, oqs(key_type)).alternative_to(name, key_type, Standard);
    let row = |name, level, status, ids, oqs_name| Row::signature(name, level, status, ids, oqs(oqs_name));
    vec![
        ml_dsa("mldsa44", 2, (0x0904, "2.16.840.1.101.3.4.3.17"), "ML-DSA-44").with_classical_signatures(0xff06, "1.3.9999.7.5"),
        ml_dsa("mldsa65", 3, (0x0905, "2.16.840.1.101.3.4.3.18"), "ML-DSA-65").with_classical_signatures(0xff08, "1.3.9999.7.7"),
        ml_dsa("mldsa87", 5, (0x0906, "2.16.840.1.101.3.4.3.19"), "ML-DSA-87").with_classical_signatures(0xff09, "1.3.9999.7.8"),
        row("falcon512", 1, Selected, (0xfed7, "1.3.9999.3.11"), "Falcon-512").with_classical_signatures(0xfed8, "1.3.9999.3.12"),
        row("falcon1024", 5, Selected, (0xfeda, "1.3.9999.3.14"), "Falcon-1024").with_classical_signatures(0xfedb, "1.3.9999.3.15"),
        row("falconpadded512", 1, Selected, (0xfedc, "1.3.9999.3.16"), "Falcon-padded-512").with_classical_signatures(0xfedd, "1.3.9999.3.17"),
        row("falconpadded1024", 5, Selected, (0xfedf, "1.3.9999.3.19"), "Falcon-padded-1024").with_classical_signatures(0xfee0, "1.3.9999.3.20"),
        row("mayo1", 1, Candidate, (0xff32, "1.3.9999.8.1.3"), "MAYO-1").with_curve_signature(0xff36, "1.3.9999.8.1.4"),
        row("mayo2", 1, Candidate, (0xff33, "1.3.9999.8.2.3"), "MAYO-2").with_curve_signature(0xff37, "1.3.9999.8.2.4"),
        row("mayo3", 3, Candidate, (0xff34, "1.3.9999.8.3.3"), "MAYO-3").with_curve_signature(0xff38, "1.3.9999.8.3.4"),
        row("mayo5", 5, Candidate, (0xff35, "1.3.9999.8.5.3"), "MAYO-5").with_curve_signature(0xff39, "1.3.9999.8.5.4"),
    ]
}

#[rustfmt::skip]
fn dilithium() -> Vec<Row> {
    const IDS: [(u16, &str); 3] = [
        (0xfea0, "1.3.6.1.4.1.2.267.7.4.4"),
        (0xfea3, "1.3.6.1.4.1.2.267.7.6.5"),
        (0xfea5, "1.3.6.1.4.1.2.267.7.8.7"),
    ];
    let row = |name, level, ids, found| Row::signature(name, level, Superseded, ids, found);
    let alternative = |name, level, ids, found| row(name, level, ids, found).alternative_to(name, name, Superseded);
    let avx2 = avx2_code();
    vec![
        row("dilithium2", 2, IDS[0], oqs("Dilithium2")).with_classical_signatures(0xfea1, "1.3.9999.2.7.1"),
        row("dilithium3", 3, IDS[1], oqs("Dilithium3")).with_classical_signatures(0xfea4, "1.3.9999.2.7.3"),
        row("dilithium5", 5, IDS[2], oqs("Dilithium5")).with_classical_signatures(0xfea6, "1.3.9999.2.7.4"),
        alternative("dilithium2", 2, IDS[0], clean_signer!(pqcrypto_dilithium::dilithium2, avx2)),
        alternative("dilithium3", 3, IDS[1], clean_signer!(pqcrypto_dilithium::dilithium3, avx2)),
        alternative("dilithium5", 5, IDS[2], clean_signer!(pqcrypto_dilithium::dilithium5, avx2)),
        row("dilithium2_aes", 2, (0xfea7, "1.3.6.1.4.1.2.267.11.4.4"), clean_signer!(pqcrypto_dilithium::dilithium2aes, avx2))
            .with_classical_signatures(0xfea8, "1.3.9999.2.11.1"),
        row("dilithium3_aes", 3, (0xfeaa, "1.3.6.1.4.1.2.267.11.6.5"), clean_signer!(pqcrypto_dilithium::dilithium3aes, avx2))
            .with_classical_signatures(0xfeab, "1.3.9999.2.11.3"),
        row("dilithium5_aes", 5, (0xfeac, "1.3.6.1.4.1.2.267.11.8.7"), clean_signer!(pqcrypto_dilithium::dilithium5aes, avx2))
            .with_classical_signatures(0xfead, "1.3.9999.2.11.4"),
    ]
}

/// The simple SHA2 and SHAKE sets, in the last version before SLH-DSA.
fn sphincs_3_1() -> Vec<Row> {
    // The hash, the parameter set, the code point, and the OID's last two arcs.
    const SETS: [(&str, &str, u16, u8, u8); 12] = [
        ("SHA2", "128f", 0xfeb3, 4, 13),
        ("SHA2", "128s", 0xfeb6, 4, 16),
        ("SHA2", "192f", 0xfeb9, 5, 10),
        ("SHA2", "192s", 0xfebb, 5, 12),
        ("SHA2", "256f", 0xfebd, 6, 10),
        ("SHA2", "256s", 0xfec0, 6, 12),
        ("SHAKE", "128f", 0xfec2, 7, 13),
        ("SHAKE", "128s", 0xfec5, 7, 16),
        ("SHAKE", "192f", 0xfec8, 8, 10),
        ("SHAKE", "192s", 0xfeca, 8, 12),
        ("SHAKE", "256f", 0xfecc, 9, 10),
        ("SHAKE", "256s", 0xfece, 9, 12),
    ];
    let row = |(hash, set, code_point, arc, last): (&str, &str, u16, u8, u8)| {
        let name = format!("sphincs{}{set}simple", hash.to_lowercase());
        let oid = |last| format!("1.3.9999.6.{arc}.{last}");
        let found = oqs(&format!("SPHINCS+-{hash}-{set}-simple"));
        Row::signature(&name, sphincs_level(set), Superseded, (code_point, &oid(last)), found)
            .with_classical_signatures(code_point + 1, &oid(last + 1))
    };
    SETS.map(row).into()
}

/// The Haraka and the robust sets, which ended with round 3.
#[rustfmt::skip]
fn sphincs_round_3() -> Vec<Row> {
    macro_rules! row {
        ($set:ident, $code_point:literal, $arcs:literal) => {{
            let name = stringify!($set);
            let code = if name.contains("haraka") { aes_code() } else { avx2_code() };
            let ids = ($code_point, concat!("1.3.9999.6.", $arcs));
            let row = Row::signature(name, sphincs_level(name), Superseded, ids, clean_signer!(pqcrypto_sphincsplus::$set, code));
            match name.replacen("sha256", "sha2", 1).replacen("shake256", "shake", 1) {
                newer_spelling if newer_spelling != name => row.alias(&newer_spelling),
                _ => row,
            }
        }};
    }
    vec![
        // Sosnowski's `sphincs` is the fastest variant.
        row!(sphincsharaka128fsimple, 0xfe45, "1.4").alias("sphincs128").with_classical_signatures(0xfe46, "1.3.9999.6.1.5"),
        row!(sphincsharaka192fsimple, 0xfe50, "2.3").alias("sphincs192").with_classical_signatures(0xfe51, "1.3.9999.6.2.4"),
        row!(sphincsharaka256fsimple, 0xfe58, "3.3").alias("sphincs256").with_classical_signatures(0xfe59, "1.3.9999.6.3.4"),
        row!(sphincsharaka128ssimple, 0xfe4b, "1.10"),
        row!(sphincsharaka192ssimple, 0xfe54, "2.7"),
        row!(sphincsharaka256ssimple, 0xfe5c, "3.7"),
        row!(sphincsharaka128frobust, 0xfe42, "1.1"),
        row!(sphincsharaka128srobust, 0xfe48, "1.7"),
        row!(sphincsharaka192frobust, 0xfe4e, "2.1"),
        row!(sphincsharaka192srobust, 0xfe52, "2.5"),
        row!(sphincsharaka256frobust, 0xfe56, "3.1"),
        row!(sphincsharaka256srobust, 0xfe5a, "3.5"),
        row!(sphincssha256128frobust, 0xfe5e, "4.1"),
        row!(sphincssha256128srobust, 0xfe64, "4.7"),
        row!(sphincssha256192frobust, 0xfe6a, "5.1"),
        row!(sphincssha256192srobust, 0xfe6e, "5.5"),
        row!(sphincssha256256frobust, 0xfe72, "6.1"),
        row!(sphincssha256256srobust, 0xfe76, "6.5"),
        row!(sphincsshake256128frobust, 0xfe7a, "7.1"),
        row!(sphincsshake256128srobust, 0xfe80, "7.7"),
        row!(sphincsshake256192frobust, 0xfe86, "8.1"),
        row!(sphincsshake256192srobust, 0xfe8a, "8.5"),
        row!(sphincsshake256256frobust, 0xfe8e, "9.1"),
        row!(sphincsshake256256srobust, 0xfe92, "9.5"),
    ]
}

fn sphincs_level(name: &str) -> u8 {
    match name {
        _ if name.contains("128") => 1,
        _ if name.contains("192") => 3,
        _ => 5,
    }
}
