//! The lines that put the recommended row into effect, each under a comment on where it goes.

use itertools::Itertools;
use pqshake_model::TransportKind;
use pqshake_model::quic::QuicStack;
use pqshake_results::{HostProfile, HostVerdict};

use crate::advice::{Advice, Row};
use crate::options::{BROWSER_HYBRID, Stage};
use crate::remedy::Remedy;

/// What OpenSSL 3.5 and 3.6 take by default, beside the hybrid.
const DEFAULT_GROUPS: [&str; 7] =
    ["X25519", "P-256", "P-384", "X448", "P-521", "ffdhe2048", "ffdhe3072"];

impl Advice<'_> {
    pub(crate) fn configuration(&self, row: Row) -> Vec<String> {
        let (host, cell) = (self.question.host.as_ref(), &row.variant.cell);
        // There the hybrid would break the clients whose small hellos work today.
        if host.is_some_and(|host| host.has(HostVerdict::BreaksOnLargeHello)) {
            return Vec::new();
        }
        // Apache has no HTTP/3.
        let has_apache = cell.tls.transport == TransportKind::Tcp;
        let mut lines = Vec::new();
        if !self.has_key_exchange() {
            if cell.quic != QuicStack::Openssl {
                lines.push(format!(
                    "# {} does not use OpenSSL: put {} first in its TLS library's list of groups",
                    cell.quic, cell.tls.group
                ));
            }
            lines.extend(key_exchange(&group_list(&cell.tls.group, host), host, has_apache));
        }
        if row.option.stage == Stage::Certificates {
            lines.extend(certificates(&cell.tls.sig, has_apache));
        }
        if row.remedy == Some(&Remedy::Initcwnd) {
            lines.extend(initial_window(cell.initcwnd.server));
        }
        if row.remedy == Some(&Remedy::KnownIntermediates) {
            lines.push(
                "# Give every client the intermediates too, and leave only the leaf in chain.pem"
                    .into(),
            );
        }
        if row.remedy == Some(&Remedy::Compress) {
            lines.push(format!("# nginx, if its OpenSSL has {} and it staples no OCSP response. Clients must offer that method", cell.tls.compress));
            lines.push("ssl_certificate_compression on;".into());
        }
        if let Some(remedy @ Remedy::Quic(_)) = row.remedy {
            let settings = remedy.describe(cell);
            lines.push(format!("# Run QUIC {settings}. That is set in the server itself: a route's initcwnd is TCP's alone"));
        }
        lines
    }

    /// Whether the host already gives the option's group to the clients that have it.
    pub(crate) fn has_key_exchange(&self) -> bool {
        let group = &self.options[1].tls.group;
        self.question
            .host
            .as_ref()
            .is_some_and(|host| host.group == BROWSER_HYBRID && host.groups.contains(&&**group))
    }
}

/// In OpenSSL's syntax, where a slash ranks groups and a colon leaves the choice to the client's
/// key shares. The host's groups stay, and so do the defaults, which its neighbours may rely on.
fn group_list(hybrid: &str, host: Option<&HostProfile>) -> String {
    let own = DEFAULT_GROUPS.iter().chain(host.iter().flat_map(|host| &host.groups)).copied();
    let rank = |group: &&str| match *group {
        _ if *group == hybrid => 0,
        BROWSER_HYBRID => 1,
        _ if group.contains("MLKEM") => 2,
        // They are slow, and so only for clients that have nothing else.
        _ if group.starts_with("ffdhe") => 4,
        _ => 3,
    };
    let all = [hybrid, BROWSER_HYBRID].into_iter().chain(own).unique().sorted_by_key(rank);
    all.chunk_by(rank).into_iter().map(|(_, mut tier)| tier.join(":")).join("/")
}

fn key_exchange(groups: &str, host: Option<&HostProfile>, has_apache: bool) -> Vec<String> {
    let mut lines = vec![match host {
        None => "# These need OpenSSL 3.5 or later, and keep its default groups. Add any other that you list today".into(),
        Some(_) => "# These need OpenSSL 3.5 or later. They keep this host's groups and the defaults, for all its sites".to_string(),
    }];
    if host.is_some_and(|host| host.uses_starttls) {
        lines.push("# Its groups, for the setting that it passes to OpenSSL, such as PostgreSQL 18's ssl_groups".into());
        lines.push(groups.into());
        return lines;
    }
    // Older versions that it speaks stay too.
    let versions = host.filter(|host| host.has(HostVerdict::Tls12Only));
    let versions = versions.map(|host| {
        host.versions.iter().copied().chain(["TLSv1.2", "TLSv1.3"]).sorted().dedup().collect_vec()
    });
    let settings = if versions.is_some() { "these settings" } else { "this setting" };

    lines.push(format!("# nginx: in the http block. Take {settings} out of the server blocks"));
    lines.extend(versions.iter().map(|all| format!("ssl_protocols {};", all.join(" "))));
    lines.push(format!("ssl_ecdh_curve {groups};"));

    if has_apache {
        lines.push(format!(
            "# Apache: outside any <VirtualHost>. Take {settings}, or Curves, out of those"
        ));
        lines.extend(versions.iter().map(|all| format!("SSLProtocol -all +{}", all.join(" +"))));
        lines.push(format!("SSLOpenSSLConfCmd Groups {groups}"));
    }

    let words = if versions.is_some() {
        "curves, ecdhe and any limit on versions"
    } else {
        "curves and ecdhe"
    };
    lines.push(format!("# HAProxy: in the global section. Take {words} off the bind lines"));
    let oldest = versions.iter().map(|all| if all[0] == "TLSv1" { "TLSv1.0" } else { all[0] });
    lines.extend(oldest.map(|oldest| {
        format!("ssl-default-bind-options ssl-min-ver {oldest} ssl-max-ver TLSv1.3")
    }));
    lines.push(format!("ssl-default-bind-curves {groups}"));
    lines
}

/// Today's certificate stays, for the clients that lack the signature.
fn certificates(sig: &str, has_apache: bool) -> Vec<String> {
    let name = sig.split('@').next().unwrap_or(sig);
    let mut lines = vec![
        "# First give every client the new root: any client that has the signature gets the new chain".into(),
        "# nginx: the new chain and key, in the server block beside today's".into(),
        format!("ssl_certificate {name}/chain.pem;"),
        format!("ssl_certificate_key {name}/key.pem;"),
    ];
    if has_apache {
        lines.extend([
            "# Apache: in the <VirtualHost>, after today's".into(),
            format!("SSLCertificateFile {name}/chain.pem"),
            format!("SSLCertificateKeyFile {name}/key.pem"),
        ]);
    }
    lines.push(
        "# HAProxy prefers RSA and ECDSA to it, so give the new chain a bind line of its own"
            .into(),
    );
    lines
}

/// `ip` prints words that it does not take back. Only the first route to each prefix is in use, and
/// it is the one that `change` would replace, whichever was named. A wider window stays.
fn initial_window(segments: u32) -> [String; 6] {
    [
        "# Linux, as root: the initial window of each IPv4 and IPv6 route, until it is set anew"
            .into(),
        "for v in -4 -6; do ip -o $v route show type unicast |".into(),
        format!(
            "  awk -F 'initcwnd ' '{{ split($0, word, \" \") }} !seen[word[1]]++ && $2 + 0 < {segments}' |"
        ),
        r"  sed -E 's/\\| (linkdown|dead|(expires|nhid|initcwnd)( lock)? [^ ]+)\b//g' |".into(),
        format!(
            r"  sed -E 's/rto_min lock/rto_min/; s/\snexthop |$/ initcwnd {segments} &/; s/\s*$//' |"
        ),
        "  xargs -r -L 1 ip $v route change; done".into(),
    ]
}
