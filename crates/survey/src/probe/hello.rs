//! The ClientHellos that a host is examined with.

use pqshake_algorithms::Algorithm;
use pqshake_model::TransportKind;
use pqshake_tls::HelloShape;
use pqshake_tls::Version::{self, Tls10, Tls12, Tls13};

pub(super) const BROWSER_HYBRID: &str = "X25519MLKEM768";
const BROWSER_CURVES: &str = "*X25519:P-256:P-384";
/// Chromium 156's, in its order.
const BROWSER_SIGS: &str = "mldsa44:mldsa65:mldsa87:ecdsa_secp256r1_sha256:\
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
    /// The same, sent in two parts. Over QUIC they are its two datagrams, and the first comes last.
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
    /// QUIC has nothing older than TLS 1.3 (RFC 9001, section 4.2).
    pub(super) fn exists_over(self, transport: TransportKind) -> bool {
        transport == TransportKind::Tcp || self.shape(transport).versions == [Tls13; 2]
    }

    pub(super) fn shape(self, transport: TransportKind) -> HelloShape {
        let usual = if transport == TransportKind::Tcp { [Tls12, Tls13] } else { [Tls13; 2] };
        let any_group =
            || [&CLASSICAL_GROUPS[..], &POST_QUANTUM_GROUPS, &TLS12_GROUPS].concat().join(":");
        let (groups, versions) = match self {
            Hello::Browser | Hello::SplitBrowser => {
                (format!("*{BROWSER_HYBRID}:{BROWSER_CURVES}"), usual)
            }
            Hello::Small | Hello::LargeClassical => (BROWSER_CURVES.into(), usual),
            Hello::PostQuantum => (POST_QUANTUM_GROUPS.join(":"), [Tls13; 2]),
            Hello::AnyGroup => (any_group(), usual),
            Hello::OldVersions => (any_group(), [Tls10, Tls12]),
            Hello::Named(group) => (group.tls_name.clone(), [Tls13; 2]),
            Hello::Group(name) if TLS12_GROUPS.contains(&name) => (name.into(), [Tls12; 2]),
            Hello::Group(name) => (name.into(), [Tls13; 2]),
            Hello::Version(version) => (any_group(), [version; 2]),
        };
        let is_padded =
            matches!(self, Hello::Browser | Hello::SplitBrowser | Hello::LargeClassical);
        let sigs = (versions[0] >= Tls12).then(|| browser_sigs(transport));
        HelloShape { groups, sigs, versions, is_padded }
    }
}

/// Chromium 156 offers ML-DSA only over TCP.
pub(super) fn browser_sigs(transport: TransportKind) -> &'static str {
    match transport {
        TransportKind::Tcp => BROWSER_SIGS,
        TransportKind::Quic => BROWSER_SIGS.trim_start_matches("mldsa44:mldsa65:mldsa87:"),
    }
}

/// `group` is OpenSSL's name.
pub(super) fn is_post_quantum(group: &str) -> bool {
    POST_QUANTUM_GROUPS.iter().any(|name| name.eq_ignore_ascii_case(group))
}
