//! The ClientHellos that a host is examined with.

use pqshake_algorithms::Algorithm;
use pqshake_tls::HelloShape;
use pqshake_tls::Version::{self, Tls10, Tls12, Tls13};

pub(super) const BROWSER_HYBRID: &str = "X25519MLKEM768";
const BROWSER_CURVES: &str = "*X25519:P-256:P-384";
/// Chromium 156's, in its order.
pub(super) const BROWSER_SIGS: &str = "mldsa44:mldsa65:mldsa87:ecdsa_secp256r1_sha256:\
    rsa_pss_rsae_sha256:rsa_pkcs1_sha256:ecdsa_secp384r1_sha384:rsa_pss_rsae_sha384:\
    rsa_pkcs1_sha384:rsa_pss_rsae_sha512:rsa_pkcs1_sha512";

pub(super) const POST_QUANTUM_GROUPS: [&str; 6] = [
    BROWSER_HYBRID,
    "SecP256r1MLKEM768",
    "SecP384r1MLKEM1024",
    "MLKEM512",
    "MLKEM768",
    "MLKEM1024",
];
pub(super) const CLASSICAL_GROUPS: [&str; 13] = [
    "X25519",
    "P-256",
    "P-384",
    "X448",
    "P-521",
    "brainpoolP256r1tls13",
    "brainpoolP384r1tls13",
    "brainpoolP512r1tls13",
    "ffdhe2048",
    "ffdhe3072",
    "ffdhe4096",
    "ffdhe6144",
    "ffdhe8192",
];
/// TLS 1.3 has no code points for these.
pub(super) const TLS12_GROUPS: [&str; 3] =
    ["brainpoolP256r1", "brainpoolP384r1", "brainpoolP512r1"];

#[derive(Debug, Clone, Copy)]
pub(super) enum Hello<'a> {
    /// A browser's versions, groups, key shares and size.
    Browser,
    /// The same, sent in two parts.
    SplitBrowser,
    /// A browser's without the hybrid and the padding, which fits any packet.
    Small,
    /// The same, padded to a browser's size.
    LargeClassical,
    /// Only the standard post-quantum groups.
    PostQuantum,
    /// Every group that OpenSSL has.
    AnyGroup,
    /// TLS 1.0 to 1.2.
    OldVersions,
    /// Only a group that the user named.
    Named(&'a Algorithm),
    /// Only this group, by OpenSSL's name, or only this version.
    Group(&'static str),
    Version(Version),
}

impl Hello<'_> {
    pub(super) fn shape(self) -> HelloShape {
        let any_group =
            || [&CLASSICAL_GROUPS[..], &POST_QUANTUM_GROUPS, &TLS12_GROUPS].concat().join(":");
        let (groups, versions) = match self {
            Hello::Browser | Hello::SplitBrowser => {
                (format!("*{BROWSER_HYBRID}:{BROWSER_CURVES}"), [Tls12, Tls13])
            }
            Hello::Small | Hello::LargeClassical => (BROWSER_CURVES.into(), [Tls12, Tls13]),
            Hello::PostQuantum => (POST_QUANTUM_GROUPS.join(":"), [Tls13; 2]),
            Hello::AnyGroup => (any_group(), [Tls12, Tls13]),
            Hello::OldVersions => (any_group(), [Tls10, Tls12]),
            Hello::Named(group) => (group.tls_name.clone(), [Tls13; 2]),
            Hello::Group(name) if TLS12_GROUPS.contains(&name) => (name.into(), [Tls12; 2]),
            Hello::Group(name) => (name.into(), [Tls13; 2]),
            Hello::Version(version) => (any_group(), [version; 2]),
        };
        let is_padded =
            matches!(self, Hello::Browser | Hello::SplitBrowser | Hello::LargeClassical);
        let sigs = (versions[0] >= Tls12).then_some(BROWSER_SIGS);
        HelloShape { groups, sigs, versions, is_padded }
    }
}

/// `group` is OpenSSL's name.
pub(super) fn is_post_quantum(group: &str) -> bool {
    POST_QUANTUM_GROUPS.iter().any(|name| name.eq_ignore_ascii_case(group))
}
