//! Why a host finishes no hello, and the remedy.

use std::net::IpAddr;

use pqshake_model::{Keyword, Outcome};
use pqshake_results::Finding;
use pqshake_results::HostVerdict::Unreachable;
use pqshake_sockets::{Failure, Stage, StartTls};
use pqshake_tls::alert_name;

use super::Target;

pub(super) fn finding(failure: &Failure, target: &Target) -> Finding {
    const UNRECOGNIZED_NAME: u8 = 112;
    const NO_APPLICATION_PROTOCOL: u8 = 120;
    let Failure { stage, outcome, reason, alert, greeting } = failure;
    let by_port = StartTls::ALL.iter().copied().find(|it| it.default_port() == target.port());
    let protocol = StartTls::of_greeting(greeting)
        .or(by_port)
        .filter(|_| target.starttls.is_none() && !target.is_quic());
    let name = target.name();
    let (kind, detail, remedy) = match (stage, outcome, *alert) {
        (Stage::Lookup, ..) => {
            ("unknown-host", reason.clone(), "check the name's spelling, and its DNS records")
        }
        (Stage::Proxy, ..) => {
            ("proxy", reason.clone(), "check --proxy, its password, and that it allows this port")
        }
        (_, Outcome::LocalError, _) => {
            ("local-error", reason.clone(), "the fault is this machine's; fix it, and probe again")
        }
        (Stage::Connect, Outcome::Timeout, _) => (
            "no-connection",
            reason.clone(),
            "check that the host is up, and that no firewall drops this port",
        ),
        (Stage::Connect, ..) if target.is_quic() => (
            "closed-port",
            format!("the UDP port is closed, or has no route: {reason}"),
            "check the address and the port, and that the server has QUIC turned on",
        ),
        (Stage::QuicVersion, ..) => (
            "quic-version",
            reason.clone(),
            "turn on QUIC version 1, with which browsers begin",
        ),
        (Stage::Connect, ..) => (
            "closed-port",
            format!("the port is closed, or has no route: {reason}"),
            "check the address and the port, and that the server is running",
        ),
        (Stage::StartTls, ..) => (
            "no-starttls",
            reason.clone(),
            "go by its answer: turn on TLS there, lift its limit on connections, or check --starttls and the port",
        ),
        _ if greeting.starts_with(b"HTTP/") || greeting.starts_with(b"<") => (
            "plain-http",
            "it speaks plain HTTP, not TLS".into(),
            "probe its HTTPS port, or turn on TLS on this one",
        ),
        (.., None) if let Some(protocol) = protocol => {
            let detail = format!("it seems to speak {protocol} in the clear first");
            return Finding::new(
                "needs-starttls",
                Some(Unreachable),
                detail,
                format!("add --starttls {protocol}"),
            );
        }
        _ if !greeting.is_empty() => (
            "not-tls",
            format!("it does not speak TLS, but says \"{}\"", greeting.trim_ascii().escape_ascii()),
            "check the port",
        ),
        (.., Some(UNRECOGNIZED_NAME)) => (
            "unknown-name",
            match name.parse::<IpAddr>() {
                Ok(_) => "it needs a name, and refuses a hello that has none with the alert \"unrecognized name\"".into(),
                Err(_) => format!("it refuses the name {name} with the alert \"unrecognized name\""),
            },
            "give a name that it serves, with --sni or in the list",
        ),
        (.., Some(NO_APPLICATION_PROTOCOL)) => (
            "alpn",
            "it refuses the protocols offered by ALPN".into(),
            "name its protocol with --alpn",
        ),
        (.., Some(alert)) => (
            "alert",
            format!("it answers every hello with the alert \"{}\"", alert_name(alert)),
            "give a name that it has a certificate for, with --sni or in the list; its log should have the cause",
        ),
        (_, Outcome::Timeout, _) if target.is_quic() => (
            "silent",
            format!("it finishes no hello over QUIC: {reason}"),
            "check that it serves QUIC on this port and that no firewall drops UDP, or raise --timeout",
        ),
        (_, Outcome::Timeout, _) => (
            "silent",
            "it takes the connection, but answers no hello within the timeout".into(),
            "check that this port speaks TLS and that the server is not stuck, or raise --timeout",
        ),
        _ => (
            "cut-off",
            format!("every hello fails ({outcome}): {reason}"),
            "check that this port speaks TLS, and give a name that it serves with --sni; its log should have the cause",
        ),
    };
    Finding::new(kind, Some(Unreachable), detail, remedy)
}
