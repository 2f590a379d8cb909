//! What is wrong with the certificates that a host sends, and the remedies.

use itertools::Itertools;
use pqshake_algorithms::Catalogue;
use pqshake_pki::CertificateSummary;
use pqshake_results::{Finding, HostVerdict};
use pqshake_sockets::Handshake;
use pqshake_tls::{ChainFault, ChainFaultKind};

/// The kinds whose cause may be how the host was probed, and not the host.
pub(super) const UP_TO_THE_CLIENT: [&str; 3] = ["untrusted-root", "self-signed", "wrong-name"];

/// `name` is what the leaf must be for.
pub(super) fn of(
    handshake: &Handshake,
    name: &str,
    is_insecure: bool,
    catalogue: &Catalogue,
) -> Vec<Finding> {
    let verdict = (!is_insecure).then_some(HostVerdict::Unverified);
    let summary = |der: &Vec<u8>| CertificateSummary::of(der, catalogue).unwrap_or_default();
    let faults = handshake.chain_faults.iter().map(|fault| {
        let (kind, detail, remedy) = describe(fault, &summary(&fault.certificate), name);
        Finding::new(kind, verdict, detail, remedy)
    });
    let repeated = handshake.chain.iter().duplicates().map(|der| {
        let detail = format!(
            "it sends a certificate repeated ({}), at {} bytes a time",
            summary(der).subject,
            der.len()
        );
        Finding::new(
            "repeated-certificate",
            None,
            detail,
            "remove the duplicate from its chain file",
        )
    });
    let roots = handshake.chain.iter().unique().skip(1).map(|der| (summary(der), der.len()));
    let roots = roots.filter(|(it, _)| !it.subject.is_empty() && it.subject == it.issuer).map(
        |(root, bytes)| {
            let detail = format!(
                "it sends its root ({}), whose {bytes} bytes no client needs",
                root.subject
            );
            Finding::new("sends-root", None, detail, "remove the root from its chain file")
        },
    );
    let is_weak = |it: &CertificateSummary| {
        it.key
            .strip_prefix("rsa:")
            .is_some_and(|bits| bits.parse().is_ok_and(|bits: u32| bits < 2048))
    };
    let weak = handshake.chain.iter().map(summary).filter(is_weak).map(
        |CertificateSummary { subject, key, .. }| {
            let detail = format!("many clients refuse the {key} key of {subject}");
            Finding::new(
                "weak-key",
                None,
                detail,
                "have that certificate issued again, with ECDSA P-256 or RSA of 2,048 bits",
            )
        },
    );
    faults.chain(repeated).chain(roots).chain(weak).collect()
}

fn describe(
    fault: &ChainFault,
    certificate: &CertificateSummary,
    name: &str,
) -> (&'static str, String, &'static str) {
    let CertificateSummary { subject, issuer, validity: [from, until], .. } = certificate;
    let is_leaf = fault.depth == 0;
    let which = if is_leaf {
        "its certificate".into()
    } else {
        format!("its issuer's certificate ({subject})")
    };
    match fault.kind {
        ChainFaultKind::Expired => (
            "expired",
            format!("{which} expired at {until}"),
            if is_leaf {
                "renew the certificate"
            } else {
                "renew the chain: get the CA's current certificates"
            },
        ),
        ChainFaultKind::NotYetValid => (
            "not-yet-valid",
            format!("{which} is not valid until {from}"),
            "check this machine's clock, and keep the earlier certificate until then",
        ),
        ChainFaultKind::WrongName if !certificate.has_alternative_names => (
            "no-names",
            "its certificate has no subjectAltName, and browsers take no name from the subject"
                .into(),
            "have the certificate issued again, with the host's names in subjectAltName",
        ),
        ChainFaultKind::WrongName => (
            "wrong-name",
            format!("its certificate is not for the name {name}"),
            "give the name that its clients use, with --sni or in the list, or get a certificate for this one",
        ),
        ChainFaultKind::UnknownIssuer if certificate.is_mtc() => (
            "untrusted-root",
            "it has a Merkle Tree Certificate that no trusted CA has cosigned".into(),
            "name its CA's certificate with --cafile",
        ),
        ChainFaultKind::UnknownIssuer if is_leaf => (
            "incomplete-chain",
            format!("its chain is incomplete: the issuer {issuer} is neither sent nor trusted"),
            "send the intermediate after the leaf, as in fullchain.pem; if a private root signs the leaf itself, name that with --cafile",
        ),
        ChainFaultKind::UnknownRoot if is_leaf => (
            "self-signed",
            "its certificate is self-signed".into(),
            "get a certificate from a CA, or trust this one with --cafile",
        ),
        ChainFaultKind::UnknownIssuer | ChainFaultKind::UnknownRoot => (
            "untrusted-root",
            format!("its chain leads to {issuer}, which is not trusted"),
            "name a private root with --cafile; if that issuer is an intermediate, send it too",
        ),
        ChainFaultKind::Other(reason) => (
            "bad-certificate",
            format!("{which} does not verify: {reason}"),
            "have the certificate issued again",
        ),
    }
}
