//! Which code the linked OpenSSL has for the NIST curves. A build that does not read
//! `.cargo/config.toml` configures OpenSSL without its curve-specific code.

use std::sync::LazyLock;

use foreign_types::ForeignType;
use openssl::ec::EcGroup;
use openssl::nid::Nid;
use pqshake_algorithms::{Algorithm, Code, Kind};
use pqshake_model::Keyword;

use crate::ffi;
use crate::library::ignore_host_configuration;

const NIST_CURVES: [(&str, Nid); 3] =
    [("P-256", Nid::X9_62_PRIME256V1), ("P-384", Nid::SECP384R1), ("P-521", Nid::SECP521R1)];

/// NIST's names for the curves that run in OpenSSL's generic code.
pub fn generic_curves() -> &'static [&'static str] {
    static GENERIC: LazyLock<Vec<&str>> = LazyLock::new(|| {
        NIST_CURVES.into_iter().filter(|(_, nid)| is_generic(*nid)).map(|(name, _)| name).collect()
    });
    &GENERIC
}

/// The kind of code that runs in this build. A hybrid with a generic curve names the code of both
/// halves, as in `generic+vector`.
pub fn code_of(algorithm: &Algorithm) -> String {
    code_given(algorithm, generic_curves())
}

pub(crate) fn has_generic_curve(algorithm: &Algorithm) -> bool {
    code_of(algorithm).starts_with(Code::Generic.name())
}

fn code_given(algorithm: &Algorithm, generic: &[&str]) -> String {
    match algorithm.nist_curve().is_some_and(|curve| generic.contains(&curve)) {
        true if algorithm.kind == Kind::Hybrid => format!("{}+{}", Code::Generic, algorithm.code),
        true => Code::Generic.to_string(),
        false => algorithm.code.to_string(),
    }
}

fn is_generic(curve: Nid) -> bool {
    ignore_host_configuration();
    EcGroup::from_curve_name(curve).is_ok_and(|group| {
        // SAFETY: the group is live, and the methods are constants that are only compared.
        unsafe {
            [ffi::EC_GFp_mont_method(), ffi::EC_GFp_nist_method()]
                .contains(&ffi::EC_GROUP_method_of(group.as_ptr()))
        }
    })
}

#[cfg(test)]
mod tests {
    use pqshake_algorithms::{Catalogue, Role};

    use super::*;

    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn this_build_has_each_nist_curves_own_code() {
        assert_eq!(generic_curves(), [""; 0], "was .cargo/config.toml read?");
        // No configuration gives this curve code of its own, so the check can tell.
        assert!(is_generic(Nid::SECP256K1));
    }

    #[test]
    fn a_generic_curve_shows_in_all_that_use_it() {
        let catalogue = Catalogue::built_in();
        for (role, name, tuned, generic) in [
            (Role::Group, "secp521r1", "tuned", "generic"),
            (Role::Sig, "ecdsa-p384", "tuned", "generic"),
            (Role::Sig, "ecdsa-p256", "assembly", "assembly"),
            (Role::Group, "SecP384r1MLKEM1024", "portable", "generic+portable"),
            (Role::Group, "SecP256r1MLKEM768", "portable", "portable"),
            (Role::Group, "p521_hqc128", "portable", "generic+portable"),
            (Role::Group, "x448_hqc128", "portable", "portable"),
        ] {
            let algorithm = catalogue.find(role, name).unwrap();
            assert_eq!(code_given(algorithm, &[]), tuned, "{name}");
            assert_eq!(code_given(algorithm, &["P-384", "P-521"]), generic, "{name}");
        }
    }
}
