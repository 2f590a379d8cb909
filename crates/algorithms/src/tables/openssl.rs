//! The algorithms that are built into OpenSSL.
//!
//! OpenSSL cannot be asked which code it runs, so `code` follows its 4.1 sources. A test
//! fails when the vendored version changes, as a reminder to read them again. The exception is
//! whether a NIST curve has code of its own: that depends on the build, so `pqshake-pki` asks.

use crate::code::has_avx2;
use crate::{Algorithm, Backend, Code, KeyParameter, Kind, Native, Role, Status};

/// Name, aliases, level, bytes of a key share, code point (RFC 8446) and NIST name.
type Curve = (&'static str, &'static [&'static str], u8, usize, u16, Option<&'static str>);

const CURVES: [Curve; 5] = [
    ("x25519", &[], 1, 32, 0x001d, None),
    ("x448", &[], 3, 56, 0x001e, None),
    ("secp256r1", &["prime256v1", "p256"], 1, 65, 0x0017, Some("P-256")),
    ("secp384r1", &["p384"], 3, 97, 0x0018, Some("P-384")),
    ("secp521r1", &["p521"], 5, 133, 0x0019, Some("P-521")),
];

/// Parameter set, level, and bytes of key and ciphertext (FIPS 203, Table 3).
const ML_KEM: [(u32, u8, usize, usize); 3] =
    [(512, 1, 800, 768), (768, 3, 1184, 1088), (1024, 5, 1568, 1568)];

/// Name, code point and parts.
const ML_KEM_HYBRIDS: [(&str, u16, &str, &str); 3] = [
    ("X25519MLKEM768", 0x11ec, "x25519", "mlkem768"),
    ("SecP256r1MLKEM768", 0x11eb, "secp256r1", "mlkem768"),
    ("SecP384r1MLKEM1024", 0x11ed, "secp384r1", "mlkem1024"),
];

/// Bits, level, digest, bytes of key and longest signature, and code point.
const ECDSA: [(u32, u8, &str, usize, usize, u16); 3] = [
    (256, 1, "SHA256", 65, 72, 0x0403),
    (384, 3, "SHA384", 97, 104, 0x0503),
    (521, 5, "SHA512", 133, 139, 0x0603),
];

/// Parameter set, level, and bytes of key and signature (FIPS 204, Table 2).
const ML_DSA: [(u32, u8, usize, usize); 3] =
    [(44, 2, 1312, 2420), (65, 3, 1952, 3309), (87, 5, 2592, 4627)];

/// The same for FIPS 205, Table 2.
const SLH_DSA: [(&str, u8, usize, usize); 6] = [
    ("128s", 1, 32, 7856),
    ("128f", 1, 32, 17088),
    ("192s", 3, 48, 16224),
    ("192f", 3, 48, 35664),
    ("256s", 5, 64, 29792),
    ("256f", 5, 64, 49856),
];

pub(super) fn groups() -> Vec<Algorithm> {
    let mut groups = Vec::new();
    for (name, aliases, level, bytes, code_point, nist_name) in CURVES {
        let key_type = nist_name.map_or(name, |_| "EC");
        let known =
            Names { parameter: nist_name.map(KeyParameter::Curve), ..names(name, key_type) };
        groups.push(Algorithm {
            aliases: aliases.iter().map(|alias| alias.to_string()).collect(),
            kind: Kind::Classical,
            code: curve_code(nist_name.unwrap_or(name)),
            ..entry(name, Role::Group, level, (bytes, bytes), code_point, known)
        });
    }
    for ((set, level, key, ciphertext), code_point) in ML_KEM.into_iter().zip(0x0200..) {
        let known = names(&format!("MLKEM{set}"), &format!("ML-KEM-{set}"));
        let name = format!("mlkem{set}");
        groups.push(entry(&name, Role::Group, level, (key, ciphertext), code_point, known));
    }
    for (name, code_point, curve, kem) in ML_KEM_HYBRIDS {
        let parts = || groups.iter().filter(|group| group.name == curve || group.name == kem);
        let level = parts().next_back().map_or(0, |kem| kem.level);
        let key = parts().filter_map(|part| part.public_key_bytes).sum();
        let ciphertext = parts().filter_map(|part| part.output_bytes).sum();
        let hybrid =
            entry(name, Role::Group, level, (key, ciphertext), code_point, names(name, name));
        // oqs-provider's earlier spelling, such as p256_mlkem768.
        let aliases = name.strip_prefix("Sec").map(|rest| rest.replace("r1", "_").to_lowercase());
        let aliases = aliases.into_iter().collect();
        groups.push(Algorithm { kind: Kind::Hybrid, aliases, ..hybrid });
    }
    groups
}

pub(super) fn signatures() -> Vec<Algorithm> {
    let mut sigs: Vec<Algorithm> = [1024, 2048, 3072, 4096].map(rsa).into();
    for (bits, level, digest, key, signature, code_point) in ECDSA {
        let curve = ["P-256", "P-384", "P-521"][usize::from(level / 2)];
        let known = Names {
            parameter: Some(KeyParameter::Curve(curve)),
            digest: Some(digest),
            ..names(&format!("ecdsa_secp{bits}r1_{}", digest.to_lowercase()), "EC")
        };
        let mut aliases = vec![format!("p{bits}"), format!("secp{bits}r1"), known.tls_name.clone()];
        aliases.extend((bits == 256).then(|| "prime256v1".to_string()));
        let name = format!("ecdsa-p{bits}");
        let sig = entry(&name, Role::Sig, level, (key, signature), code_point, known);
        sigs.push(Algorithm { aliases, kind: Kind::Classical, code: curve_code(curve), ..sig });
    }
    for (name, level, sizes, code_point) in
        [("ed25519", 1, (32, 64), 0x0807), ("ed448", 3, (57, 114), 0x0808)]
    {
        let eddsa = entry(name, Role::Sig, level, sizes, code_point, names(name, name));
        sigs.push(Algorithm { kind: Kind::Classical, ..eddsa });
    }
    for ((set, level, key, signature), code_point) in ML_DSA.into_iter().zip(0x0904..) {
        let name = format!("mldsa{set}");
        let known = names(&name, &format!("ML-DSA-{set}"));
        sigs.push(Algorithm {
            code: if has_avx2() { Code::Vector } else { Code::Portable },
            ..entry(&name, Role::Sig, level, (key, signature), code_point, known)
        });
    }
    let slh_dsa = ["sha2", "shake"].into_iter().flat_map(|hash| SLH_DSA.map(|set| (hash, set)));
    for ((hash, (set, level, key, signature)), code_point) in slh_dsa.zip(0x0911..) {
        let name = format!("slh-dsa-{hash}-{set}");
        let known = names(&format!("slhdsa_{hash}_{set}"), &name);
        sigs.push(entry(&name, Role::Sig, level, (key, signature), code_point, known));
    }
    sigs
}

fn rsa(bits: u32) -> Algorithm {
    let (parameter, digest) = (Some(KeyParameter::RsaBits(bits)), Some("SHA256"));
    let known = Names { parameter, digest, ..names("rsa_pss_rsae_sha256", "RSA") };
    let bytes = bits as usize / 8;
    // NIST SP 800-57, Table 2: 3,072 bits are the first to match AES-128.
    let level = u8::from(bits >= 3072);
    let status = if bits < 2048 { Status::Superseded } else { Status::Standard };
    let sig = entry(&format!("rsa:{bits}"), Role::Sig, level, (bytes, bytes), 0x0804, known);
    Algorithm { kind: Kind::Classical, status, code: Code::Assembly, ..sig }
}

fn curve_code(curve: &str) -> Code {
    match curve {
        "P-256" => Code::Assembly,
        "P-384" | "P-521" => Code::Tuned,
        "x25519" if cfg!(target_arch = "x86_64") => Code::Assembly,
        _ => Code::Portable,
    }
}

/// The names and parameters by which OpenSSL knows an algorithm.
struct Names {
    tls_name: String,
    key_type: String,
    parameter: Option<KeyParameter>,
    digest: Option<&'static str>,
}

fn names(tls_name: &str, key_type: &str) -> Names {
    Names { tls_name: tls_name.into(), key_type: key_type.into(), parameter: None, digest: None }
}

fn entry(
    name: &str,
    role: Role,
    level: u8,
    (public_key_bytes, output_bytes): (usize, usize),
    code_point: u16,
    known: Names,
) -> Algorithm {
    let Names { tls_name, key_type, parameter, digest } = known;
    Algorithm {
        status: Status::Standard,
        public_key_bytes: Some(public_key_bytes),
        output_bytes: Some(output_bytes),
        code_point: Some(code_point),
        tls_name,
        key_type,
        implementation: "openssl".into(),
        code: Code::Portable,
        ..Algorithm::new(name, role, level, Backend::Native(Native { parameter, digest }))
    }
}
