//! What each peer cannot honour or show, on any engine.

use crate::{
    Cell, Compression, CongestionControl, Flush, Hello, Invalid, Metric, PeerKind, Side,
    TransportKind,
};

impl Cell {
    /// Refuses a setting that the client or the server cannot honour.
    pub fn check_peers(&self) -> Result<(), Invalid> {
        for side in Side::BOTH {
            if let Some(what) = self.lacked_by(side) {
                let kind = self.kind_of(side);
                let (flag, name) = match kind.name().unwrap_or_default() {
                    _ if *kind == PeerKind::Command => (format!("--{side}-command"), "a command"),
                    name => (format!("--{side} {name}"), name),
                };
                return Err(Invalid(format!(
                    "with {name} as the {side}, pqshake cannot do {what}; drop {flag}, or that setting"
                )));
            }
        }
        let are_processes = self.client.is_process() && self.server.is_process();
        let problem = if are_processes && self.tls.handshake.mutual {
            "the end of a mutual handshake between two other programs cannot be seen; use pqshake's own peer on one side"
        } else if are_processes && self.server == PeerKind::Command && self.nagle {
            "commands set up their own sockets; drop --nagle"
        } else {
            return Ok(());
        };
        Err(Invalid::new(problem))
    }

    /// Refuses a metric whose events cannot be seen with these peers.
    pub fn check_metric(&self, metric: Metric) -> Result<(), Invalid> {
        let problem = match metric {
            Metric::ServerDone | Metric::SendA | Metric::SendB if self.server.is_process() => {
                let name = if self.server == PeerKind::Nginx { "nginx" } else { "the server" };
                format!("that --metric lies inside {name}, out of sight; use total_ms or tap_ms")
            }
            Metric::Process if !(self.client.is_process() && self.is_live()) => {
                "only a live client command has process_ms; give --client-command and --engine kernel".into()
            }
            _ => return Ok(()),
        };
        Err(Invalid(problem))
    }

    fn lacked_by(&self, side: Side) -> Option<&'static str> {
        use PeerKind::{Command, Nginx, Own, Rustls};
        let (tls, kind, is_client) = (&self.tls, self.kind_of(side), side == Side::Client);
        // Our own client confirms what a server command sent. Nothing confirms what a client took.
        let has_any_credential = *kind == Command && self.client == Own;
        let needs_pacing = self.pacing == Some(true) && self.cc != CongestionControl::Bbr;
        let limits = [
            ("QUIC", tls.transport == TransportKind::Quic),
            ("resumed handshakes", tls.handshake.resumed),
            ("--response", tls.response.is_some() && *kind != Rustls),
            ("Merkle Tree Certificates or raw keys", !tls.chain.is_signed() && !has_any_credential),
            ("--compress", tls.compress != Compression::None && !has_any_credential),
            ("--flush", tls.flush != Flush::Openssl && !is_client),
            ("--pacing without --cc bbr", needs_pacing && matches!(kind, Nginx | Command)),
            ("--hello", tls.hello != Hello::Minimal && is_client),
            ("--key-shares", !tls.key_shares.is_empty() && is_client),
            ("--ocsp", tls.ocsp && is_client),
            ("--known-intermediates", tls.known_intermediates && is_client),
        ];
        let is_limited = matches!(kind, Rustls | Nginx | Command);
        limits.into_iter().find(|(_, applies)| is_limited && *applies).map(|(what, _)| what)
    }
}
