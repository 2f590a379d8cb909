//! The key exchanges that pqshake's provider supplies.
//!
//! Unlisted hybrids have code points for private use from 0xfe80 up, well above oqs-provider's,
//! which count up from 0xfe00. Captures and peers depend on them, so a test pins them all.

use hqc_kem::{Hqc128Params, Hqc192Params, Hqc256Params};

use super::provided::{Row, entries};
use crate::Classical::{P256, P384, X448, X25519};
use crate::Status::{Candidate, Selected, Standard, Superseded};
use crate::libraries::hqc::kem as hqc;
use crate::libraries::liboqs::kem as oqs;
use crate::libraries::pqclean::{avx2_code, clean_kem};
use crate::{Algorithm, Code};

pub(super) fn groups() -> Vec<Algorithm> {
    entries(ml_kem().into_iter().chain(current()).chain(superseded()).chain(mceliece()))
}

#[rustfmt::skip]
fn ml_kem() -> [Row; 3] {
    [
        Row::kem("mlkem512", 1, Standard, 0x0200, oqs("ML-KEM-512")).alternative_to("mlkem512", "ML-KEM-512", Standard)
            .with_curve(0x2f4b)
            .with(X25519, 0x2fb6).with_unlisted(0xfe80),
        Row::kem("mlkem768", 3, Standard, 0x0201, oqs("ML-KEM-768")).alternative_to("mlkem768", "ML-KEM-768", Standard)
            .with(X25519, 0x11ec).alternative_to("X25519MLKEM768", "X25519MLKEM768", Standard)
            .with(P256, 0x11eb).alternative_to("SecP256r1MLKEM768", "SecP256r1MLKEM768", Standard)
            .with_curve(0x2f4c)
            .with(X448, 0x2fb7).with_unlisted(0xfe83),
        Row::kem("mlkem1024", 5, Standard, 0x0202, oqs("ML-KEM-1024")).alternative_to("mlkem1024", "ML-KEM-1024", Standard)
            .with(P384, 0x11ed).alternative_to("SecP384r1MLKEM1024", "SecP384r1MLKEM1024", Standard)
            .with_curve(0x2f4d).with_unlisted(0xfe84),
    ]
}

#[rustfmt::skip]
fn current() -> Vec<Row> {
    vec![
        Row::kem("hqc1", 1, Selected, 0xfe33, hqc::<Hqc128Params, 16>()).with_curve(0xfe34).with(X25519, 0xfe35).with_unlisted(0xfe87),
        Row::kem("hqc3", 3, Selected, 0xfe36, hqc::<Hqc192Params, 24>()).with_curve(0xfe37).with(X448, 0xfe38).with_unlisted(0xfe8a),
        Row::kem("hqc5", 5, Selected, 0xfe39, hqc::<Hqc256Params, 32>()).with_curve(0xfe3a).with_unlisted(0xfe8d),
        Row::kem("bikel1", 1, Candidate, 0xfe10, oqs("BIKE-L1")).with_curve(0xfe11).with(X25519, 0xfe12).with_unlisted(0xfe91),
        Row::kem("bikel3", 3, Candidate, 0xfe13, oqs("BIKE-L3")).with_curve(0xfe14).with(X448, 0xfe15).with_unlisted(0xfe94),
        Row::kem("bikel5", 5, Candidate, 0xfe16, oqs("BIKE-L5")).with_curve(0xfe17).with_unlisted(0xfe97),
        Row::kem("frodo640aes", 1, Candidate, 0xfe00, oqs("FrodoKEM-640-AES")).alias("FrodoKEM-640-AES").with_curve(0xfe01).with(X25519, 0xfe02).with_unlisted(0xfe9b),
        Row::kem("frodo640shake", 1, Candidate, 0xfe03, oqs("FrodoKEM-640-SHAKE")).alias("FrodoKEM-640-SHAKE").with_curve(0xfe04).with(X25519, 0xfe05).with_unlisted(0xfe9e),
        Row::kem("frodo976aes", 3, Candidate, 0xfe06, oqs("FrodoKEM-976-AES")).alias("FrodoKEM-976-AES").with_curve(0xfe07).with(X448, 0xfe08).with_unlisted(0xfea1),
        Row::kem("frodo976shake", 3, Candidate, 0xfe09, oqs("FrodoKEM-976-SHAKE")).alias("FrodoKEM-976-SHAKE").with_curve(0xfe0a).with(X448, 0xfe0b).with_unlisted(0xfea4),
        Row::kem("frodo1344aes", 5, Candidate, 0xfe0c, oqs("FrodoKEM-1344-AES")).alias("FrodoKEM-1344-AES").with_curve(0xfe0d).with_unlisted(0xfea7),
        Row::kem("frodo1344shake", 5, Candidate, 0xfe0e, oqs("FrodoKEM-1344-SHAKE")).alias("FrodoKEM-1344-SHAKE").with_curve(0xfe0f).with_unlisted(0xfeab),
        // oqs-provider later gave p256_sntrup761's code point to p256_hqc128.
        Row::kem("sntrup761", 2, Candidate, 0x0233, oqs("sntrup761")).with_curve(0xfef0).with(X25519, 0x2fb3).with_unlisted(0xfeaf),
    ]
}

#[rustfmt::skip]
fn superseded() -> Vec<Row> {
    let row = |name, level, code_point: u16, found| Row::kem(name, level, Superseded, code_point, found);
    let (avx2, portable) = (avx2_code(), Code::Portable);
    let kyber = [
        row("kyber512", 1, 0x023a, oqs("Kyber512")).with_curve(0x2f3a).with(X25519, 0x2f39).with_unlisted(0xfeb2),
        row("kyber768", 3, 0x023c, oqs("Kyber768")).with_curve(0x2f3c).with(X448, 0x2f90)
            .with(X25519, 0x6399).alias("X25519Kyber768Draft00")
            .with(P256, 0x639a).alias("SecP256r1Kyber768Draft00").with_unlisted(0xfeb5),
        row("kyber1024", 5, 0x023d, oqs("Kyber1024")).with_curve(0x2f3d).with_unlisted(0xfeb6),
    ];
    let others = [
        kyber[0].alternative(clean_kem!(pqcrypto_kyber::kyber512, avx2)),
        kyber[1].alternative(clean_kem!(pqcrypto_kyber::kyber768, avx2)),
        kyber[2].alternative(clean_kem!(pqcrypto_kyber::kyber1024, avx2)),
        row("kyber90s512", 1, 0x023e, clean_kem!(pqcrypto_kyber::kyber51290s, avx2)).alias("Kyber512-90s").with_curve(0x2f3e).with(X25519, 0x2fa9).with_unlisted(0xfeba),
        row("kyber90s768", 3, 0x023f, clean_kem!(pqcrypto_kyber::kyber76890s, avx2)).alias("Kyber768-90s").with_curve(0x2f3f).with(X448, 0x2faa).with_unlisted(0xfebd),
        row("kyber90s1024", 5, 0x0240, clean_kem!(pqcrypto_kyber::kyber102490s, avx2)).alias("Kyber1024-90s").with_curve(0x2f40).with_unlisted(0xfec0),
        row("lightsaber", 1, 0x0218, clean_kem!(pqcrypto_saber::lightsaber, avx2)).alias("LightSaber-KEM").with_curve(0x2f18).with(X25519, 0x2f98).with_unlisted(0xfec4),
        row("saber", 3, 0x0219, clean_kem!(pqcrypto_saber::saber, avx2)).alias("Saber-KEM").with_curve(0x2f19).with(X448, 0x2f99).with_unlisted(0xfec7),
        row("firesaber", 5, 0x021a, clean_kem!(pqcrypto_saber::firesaber, avx2)).alias("FireSaber-KEM").with_curve(0x2f1a).with_unlisted(0xfeca),
        row("ntru_hps2048509", 1, 0x0214, clean_kem!(pqcrypto_ntru::ntruhps2048509, avx2)).with_curve(0x2f14).with(X25519, 0x2f94).with_unlisted(0xfece),
        row("ntru_hps2048677", 3, 0x0215, clean_kem!(pqcrypto_ntru::ntruhps2048677, avx2)).with_curve(0x2f15).with(X448, 0x2f95).with_unlisted(0xfed1),
        row("ntru_hps4096821", 5, 0x0216, clean_kem!(pqcrypto_ntru::ntruhps4096821, avx2)).with_curve(0x2f16).with_unlisted(0xfed4),
        row("ntru_hrss701", 3, 0x0217, clean_kem!(pqcrypto_ntru::ntruhrss701, avx2)).with_curve(0x2f17).with(X448, 0x2f97).with_unlisted(0xfed8),
        row("hqc128-r3", 1, 0x022c, clean_kem!(pqcrypto_hqc::hqcrmrs128, portable, decapsulating PQCLEAN_HQCRMRS128_CLEAN_crypto_kem_dec))
            .with_curve(0x2f2c).with(X25519, 0x2fac).with_unlisted(0xfedb),
        row("hqc192-r3", 3, 0x022d, clean_kem!(pqcrypto_hqc::hqcrmrs192, portable, decapsulating PQCLEAN_HQCRMRS192_CLEAN_crypto_kem_dec))
            .with_curve(0x2f2d).with(X448, 0x2fad).with_unlisted(0xfede),
        row("hqc256-r3", 5, 0x022e, clean_kem!(pqcrypto_hqc::hqcrmrs256, portable, decapsulating PQCLEAN_HQCRMRS256_CLEAN_crypto_kem_dec))
            .with_curve(0x2f2e).with_unlisted(0xfee1),
        // The HQC of 2023, whose keys and secrets differ from those of hqc1, hqc3 and hqc5.
        row("hqc128", 1, 0x0244, oqs("HQC-128")).alias("hqc128-2023").with_curve(0x2f44).with(X25519, 0x2fb0).with_unlisted(0xfee5),
        row("hqc192", 3, 0x0245, oqs("HQC-192")).alias("hqc192-2023").with_curve(0x2f45).with(X448, 0x2fb1).with_unlisted(0xfee8),
        row("hqc256", 5, 0x0246, oqs("HQC-256")).alias("hqc256-2023").with_curve(0x2f46).with_unlisted(0xfeeb),
    ];
    kyber.into_iter().chain(others).collect()
}

/// No key share can hold these keys, so they have no code point.
fn mceliece() -> Vec<Row> {
    let sets = [("348864", 1), ("460896", 3), ("6688128", 5), ("6960119", 5), ("8192128", 5)];
    let row = |set: &str, level, variant| {
        let found = oqs(&format!("Classic-McEliece-{set}{variant}"));
        Row::kem(&format!("classic-mceliece-{set}{variant}"), level, Candidate, None, found)
            .alias(&format!("mceliece{set}{variant}"))
            .with_unlisted(None)
    };
    sets.into_iter()
        .flat_map(|(set, level)| ["", "f"].map(|variant| row(set, level, variant)))
        .collect()
}
