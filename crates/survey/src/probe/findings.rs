//! What one address's examination shows, each with its remedy and the verdict that it leads to.

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::Keyword;
use pqshake_report::{grouped, plural};
use pqshake_results::HostVerdict::*;
use pqshake_results::{Finding, HostVerdict};
use pqshake_sockets::{Attempt, Failure, Handshake};
use pqshake_tls::{BROWSER_HELLO_BYTES, Version, alert_name};

use super::examination::{Examination, Obstacle, any_answered};
use super::hello::is_post_quantum;
use super::{Request, Target, chain_findings, unreachable};

const TURN_ON: &str = "turn on X25519MLKEM768, which needs OpenSSL 3.5 or later; `pqshake advise HOST` prints the lines";
pub(super) const ADD_CERTIFICATE: &str =
    "if it serves browsers, add a certificate with an ECDSA P-256 or RSA key";
pub(super) const MAKE_ALIKE: &str = "probe each backend and address on its own, and give all the same TLS settings; \
    if connections fail, look for a backend that is down, or a rate limit";

pub(super) fn of(examination: &Examination, target: &Target, request: &Request) -> Vec<Finding> {
    let mut findings = Vec::from_iter(
        examination
            .obstacle
            .as_ref()
            .map(|it| obstacle(it, examination, target, request.catalogue)),
    );
    findings.extend(inconsistency("a browser's offer", &examination.offers, request));
    findings.extend(inconsistency(
        "a smaller hello than a browser's, which fails,",
        &examination.fallback,
        request,
    ));
    let is_steady =
        findings.iter().all(|it| it.verdict.is_none_or(|verdict| verdict > Inconsistent));
    // Even a steady server may stand for several, of which only some have a post-quantum group.
    let alone = &examination.post_quantum;
    if is_steady && any_answered(alone) {
        findings.extend(inconsistency("an offer of only post-quantum groups", alone, request));
    }
    let distinct = examination.answers().unique_by(|attempt| {
        (describe(attempt, request), attempt.negotiated().map(|handshake| &handshake.chain))
    });
    for (attempt, handshake) in distinct.filter_map(|it| Some((it, it.negotiated()?))) {
        let is_insecure = request.connect.trust.is_insecure;
        findings.extend(chain_findings::of(
            handshake,
            target.name(),
            is_insecure,
            request.catalogue,
        ));
        findings.extend(client_certificate(attempt, handshake, request));
        let is_browsers = !examination.offers.is_empty();
        findings.extend(retry(handshake, request.catalogue).filter(|_| is_browsers));
        findings.extend(key_exchange(handshake, examination, is_steady, request.catalogue));
    }
    let mut handshakes = examination.answers().filter_map(Attempt::negotiated);
    findings.extend(handshakes.any(|handshake| handshake.quic_retry).then(quic_retry));
    findings
}

/// It says nothing of the groups, so it leaves the verdict as it is.
pub(super) fn quic_retry() -> Finding {
    Finding::new(
        "quic-retry",
        None,
        "a new client pays a round trip for a Retry, with which the server validates its address",
        "have it send Retries only when it is under attack",
    )
}

/// All that two answers must share to be alike.
pub(super) fn describe(attempt: &Attempt, request: &Request) -> String {
    let Some(handshake) = attempt.negotiated() else {
        return format!("no handshake ({})", attempt.sample.outcome);
    };
    let agreed = &handshake.agreed;
    let chosen = match agreed.version {
        Version::Tls13 => group_name(&agreed.group, request.catalogue),
        older => format!("TLS {}", older.number()),
    };
    let notes = [
        (handshake.hello_retry, " after a retry"),
        (
            !agreed.verified && !request.connect.trust.is_insecure,
            " with a chain that does not verify",
        ),
        (attempt.refused.is_some(), " and then a refusal"),
    ];
    chosen + &notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| note).join("")
}

/// The catalogue's name for a group that OpenSSL names.
pub(super) fn group_name(tls_name: &str, catalogue: &Catalogue) -> String {
    catalogue.lookup(Role::Group, tls_name).map_or(tls_name, |group| &group.name).into()
}

fn obstacle(
    obstacle: &Obstacle,
    examination: &Examination,
    target: &Target,
    catalogue: &Catalogue,
) -> Finding {
    const REPAIR: &str =
        "update the middlebox or server, so that it reads a ClientHello that spans packets";
    let bytes = grouped(BROWSER_HELLO_BYTES as f64);
    let agreed = examination.answers().find_map(Attempt::negotiated).map(|it| &it.agreed);
    match obstacle {
        Obstacle::Everything(failure) => unreachable::finding(failure, target),
        Obstacle::Size(Failure { outcome, .. }) if target.is_quic() => Finding::new(
            "large-hello",
            Some(BreaksOnLargeHello),
            format!(
                "it fails only on a ClientHello that spans datagrams: one of a browser's size ({bytes} bytes) ends in {outcome}, and one that fits a datagram works"
            ),
            REPAIR,
        ),
        Obstacle::Split(failure) if target.is_quic() => Finding::new(
            "split-hello",
            Some(BreaksOnLargeHello),
            format!(
                "it fails only when the two datagrams of a browser's ClientHello come apart and out of order ({}), as they do when the first is lost",
                how_split_fails(failure)
            ),
            REPAIR,
        ),
        Obstacle::Size(Failure { outcome, .. }) => Finding::new(
            "large-hello",
            Some(BreaksOnLargeHello),
            format!(
                "it fails only on a large or split ClientHello: one of a browser's size ({bytes} bytes) ends in {outcome}, and a smaller one works"
            ),
            REPAIR,
        ),
        Obstacle::Split(failure) => Finding::new(
            "split-hello",
            Some(BreaksOnLargeHello),
            format!(
                "it fails only on a split ClientHello ({}), and most paths split one of a browser's size ({bytes} bytes)",
                how_split_fails(failure)
            ),
            REPAIR,
        ),
        Obstacle::HybridShare(Failure { outcome, .. }) => Finding::new(
            "breaks-on-hybrid",
            Some(if any_answered(&examination.post_quantum) { NotPreferred } else { Classical }),
            format!(
                "a browser's offer ends in {outcome}, though it works without its X25519MLKEM768 share, at any size"
            ),
            "update the middlebox or server, which must pass over a group that it does not know",
        ),
        // In TLS 1.2 the groups also say which certificates a client can verify.
        Obstacle::Groups
            if agreed
                .is_some_and(|it| ["x25519", "secp256r1", "secp384r1"].contains(&&*it.group)) =>
        {
            Finding::new(
                "no-browser-signature",
                Some(NotPreferred),
                "browsers cannot connect, since they lack its certificate's curve",
                ADD_CERTIFICATE,
            )
        }
        Obstacle::Groups => Finding::new(
            "no-browser-group",
            Some(NotPreferred),
            format!(
                "browsers cannot connect, since it has none of their groups; it takes {}",
                agreed.map_or(String::new(), |it| group_name(&it.group, catalogue))
            ),
            "add X25519MLKEM768 to its groups, and X25519 for older clients",
        ),
        Obstacle::Versions => Finding::new(
            "refuses-browsers",
            Some(Tls12Only),
            "browsers cannot connect, since it takes only a hello of older versions",
            "update the server",
        ),
    }
}

fn how_split_fails(failure: &Option<Failure>) -> &'static str {
    failure.as_ref().map_or("another server answers", |it| it.outcome.name())
}

fn inconsistency(hello: &str, attempts: &[Attempt], request: &Request) -> Option<Finding> {
    let counts = attempts.iter().map(|attempt| describe(attempt, request)).counts();
    let mut each = counts
        .iter()
        .sorted()
        .map(|(answer, count)| format!("{answer} {}", plural(*count as u64, "time")));
    let detail = format!("{hello} got {}", each.join(", and "));
    (counts.len() > 1).then(|| inconsistent(detail))
}

pub(super) fn inconsistent(detail: String) -> Finding {
    Finding::new("inconsistent", Some(Inconsistent), detail, MAKE_ALIKE)
}

fn client_certificate(
    attempt: &Attempt,
    handshake: &Handshake,
    request: &Request,
) -> Option<Finding> {
    let alert = attempt.handshake.as_ref().err().and_then(|refusal| refusal.alert).map(alert_name);
    let verdict = Some(NeedsClientCertificate);
    Some(match (alert, request.connect.credential.is_some()) {
        (Some(alert), false) => Finding::new(
            "needs-client-certificate",
            verdict,
            format!("it refuses a client that has no certificate, with the alert \"{alert}\""),
            "give one with --client-cert and --client-key",
        ),
        (Some(alert), true) => Finding::new(
            "refuses-client-certificate",
            verdict,
            format!("it refuses the given client certificate, with the alert \"{alert}\""),
            "give --client-cert a current one from a CA that it trusts, with its intermediates",
        ),
        (None, false) if handshake.was_asked_for_certificate => Finding::new(
            "asks-for-client-certificate",
            None,
            "it asks for a client certificate, and sends no alert if it gets none, though it may close the connection",
            "if its clients send one, time that with --client-cert and --client-key",
        ),
        (None, _) => return None,
    })
}

fn retry(handshake: &Handshake, catalogue: &Catalogue) -> Option<Finding> {
    let group = group_name(&handshake.agreed.group, catalogue);
    let is_shared = is_post_quantum(&group) || group == "x25519";
    let remedy = match is_shared {
        true => "turn off its stateless cookies, since browsers send a share for that group",
        false => "put X25519MLKEM768 first among its groups, since browsers send a share for it",
    };
    let detail = format!("a browser pays a round trip for a HelloRetryRequest to {group}");
    handshake.hello_retry.then(|| Finding::new("retry", Some(NotPreferred), detail, remedy))
}

fn key_exchange(
    handshake: &Handshake,
    examination: &Examination,
    is_steady: bool,
    catalogue: &Catalogue,
) -> Option<Finding> {
    let (agreed, alone) = (&handshake.agreed, &examination.post_quantum);
    let finding = |verdict: HostVerdict, detail: String, remedy| {
        Some(Finding::new(verdict.name(), Some(verdict), detail, remedy))
    };
    if agreed.version < Version::Tls13 {
        let detail = format!(
            "it speaks nothing newer than TLS {}, which has no post-quantum groups",
            agreed.version.number()
        );
        return finding(
            Tls12Only,
            detail,
            "turn on TLS 1.3, with X25519MLKEM768; `pqshake advise HOST` prints the lines",
        );
    }
    let group = group_name(&agreed.group, catalogue);
    let is_refused =
        alone.iter().filter_map(Attempt::failure).any(|failure| failure.alert.is_some());
    // That offer is large, and has the hybrid's share.
    let blocked = match &examination.obstacle {
        Some(Obstacle::Size(failure) | Obstacle::HybridShare(failure)) => Some(failure),
        _ => None,
    };
    let is_blocked_by_alert = blocked.is_some_and(|failure| failure.alert.is_some());
    match alone.iter().find_map(Attempt::negotiated) {
        _ if is_post_quantum(&agreed.group) => None,
        Some(_) if examination.offers.is_empty() => None,
        Some(other) if !is_refused => finding(
            NotPreferred,
            format!(
                "it has {}, but picks {group} from a browser's offer",
                group_name(&other.agreed.group, catalogue)
            ),
            "rank the hybrid first: begin its groups with X25519MLKEM768 and a slash; `pqshake advise HOST` prints the lines",
        ),
        // A connection that is cut off shows a lack of groups only where no other is.
        _ if (is_refused && !is_blocked_by_alert) || (is_steady && blocked.is_none()) => finding(
            Classical,
            format!("it has no standard post-quantum group, and picks {group}"),
            TURN_ON,
        ),
        _ => None,
    }
}
