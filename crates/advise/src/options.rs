//! What an operator can choose from.

use pqshake_model::{Chain, HandshakeKind, Hello, Invalid, TlsSetup};
use pqshake_results::{HostProfile, HostVerdict};

use crate::Question;

/// The one post-quantum group that browsers offer.
pub(crate) const BROWSER_HYBRID: &str = "X25519MLKEM768";
const BROWSER_GROUPS: [&str; 4] = [BROWSER_HYBRID, "x25519", "secp256r1", "secp384r1"];

/// The smallest of each family that NIST has standardised or selected, at or above a level.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Menu {
    pub(crate) hybrid: &'static str,
    ml_dsa: &'static str,
    falcon: &'static str,
    slh_dsa: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Today,
    KeyExchange,
    Certificates,
}

impl Question {
    /// Today first, the key exchange second, and then each kind of certificate.
    pub(crate) fn options(&self) -> Vec<(Stage, TlsSetup)> {
        let (menu, own) = (Menu::at(self.level), &self.service.tls);
        let with =
            |sig: &str| TlsSetup { group: menu.hybrid.into(), sig: sig.into(), ..own.clone() };
        let usual = [menu.ml_dsa, menu.falcon, menu.slh_dsa].map(String::from);
        let sigs = if self.sigs.is_empty() { &usual[..] } else { &self.sigs };
        let first = [(Stage::Today, self.today()), (Stage::KeyExchange, with(&own.sig))];
        let logged = sigs.iter().find(|sig| sig.starts_with("mldsa")).unwrap_or(&sigs[0]);
        let logged =
            [Chain::Mtc, Chain::MtcLandmark].map(|chain| menu.with_chain(&with(logged), chain));
        let certificates = sigs.iter().map(|sig| with(sig)).chain(logged);
        first.into_iter().chain(certificates.map(|tls| (Stage::Certificates, tls))).collect()
    }

    /// Refuses a name that the `option` column will not have, and otherwise gives its spelling there.
    pub fn find_option(&self, name: &str) -> Result<String, Invalid> {
        let names = Vec::from_iter(self.options().iter().map(|(stage, tls)| stage.name(tls)));
        let is_meant = |known: &&String| {
            known.eq_ignore_ascii_case(name)
                || known.split(' ').next().is_some_and(|first| first.eq_ignore_ascii_case(name))
                || known
                    .split(' ')
                    .nth(1)
                    .is_some_and(|kind| kind.starts_with("mtc") && kind.eq_ignore_ascii_case(name))
        };
        let found = names.iter().find(is_meant).cloned();
        found.ok_or_else(|| Invalid::unknown("option", name, names.iter().map(String::as_str)))
    }

    /// Whether today's row can be what a browser gets from the host.
    pub(crate) fn starts_from(&self, host: &HostProfile) -> bool {
        BROWSER_GROUPS.contains(&&*host.group) && !host.has(HostVerdict::Tls12Only)
    }

    /// A browser sends its hybrid share whatever the server has.
    fn today(&self) -> TlsSetup {
        let host = self.host.as_ref().filter(|host| self.starts_from(host));
        let group = host.map_or("x25519", |host| &host.group);
        let (own, is_hybrid) = (&self.service.tls, group == BROWSER_HYBRID);
        let is_browser = own.hello == Hello::Browser;
        let retry = is_browser
            && host.is_some_and(|host| host.hello_retry)
            && !is_hybrid
            && group != "x25519";
        TlsSetup {
            group: group.into(),
            key_shares: Vec::from_iter((is_browser && !is_hybrid).then(|| BROWSER_HYBRID.into())),
            handshake: HandshakeKind { retry, ..HandshakeKind::default() },
            ..own.clone()
        }
    }
}

impl Stage {
    /// The value of the `option` column.
    pub(crate) fn name(self, tls: &TlsSetup) -> String {
        match self {
            Stage::Today => "today".into(),
            Stage::KeyExchange => format!("{} alone", tls.group),
            Stage::Certificates if tls.chain.is_mtc() => format!("{} {}", tls.sig, tls.chain),
            Stage::Certificates => format!("{} certificates", tls.sig),
        }
    }
}

impl Menu {
    pub(crate) fn at(level: u8) -> Self {
        let hybrid = if level <= 3 { BROWSER_HYBRID } else { "SecP384r1MLKEM1024" };
        let (ml_dsa, falcon, slh_dsa) = match level {
            ..=1 => ("mldsa44", "falcon512", "slh-dsa-sha2-128s"),
            2 => ("mldsa44", "falcon1024", "slh-dsa-sha2-192s"),
            3 => ("mldsa65", "falcon1024", "slh-dsa-sha2-192s"),
            _ => ("mldsa87", "falcon1024", "slh-dsa-sha2-256s"),
        };
        Self { hybrid, ml_dsa, falcon, slh_dsa }
    }

    /// Cosigners have ML-DSA at the level.
    pub(crate) fn with_chain(self, tls: &TlsSetup, chain: Chain) -> TlsSetup {
        TlsSetup { cosigner_sig: self.ml_dsa.into(), ..tls.clone() }.with_chain(chain)
    }

    /// A chain of that depth which sends less: Falcon for the authorities, who sign seldom and offline;
    /// or SLH-DSA only for the root, whose key lasts longest.
    pub(crate) fn mixed(self, tls: &TlsSetup, depth: usize) -> Option<TlsSetup> {
        let (root, authorities, leaf) = match &*tls.sig {
            _ if depth < 2 => return None,
            sig if sig.starts_with("mldsa") => {
                let falcon = if sig.starts_with("mldsa44") { self.falcon } else { "falcon1024" };
                (falcon, falcon, sig)
            }
            sig if sig.starts_with("slh-dsa") => (sig, Chain::SWEPT, self.ml_dsa),
            _ => return None,
        };
        let levels = [root]
            .into_iter()
            .chain(std::iter::repeat_n(authorities, depth - 2))
            .chain([Chain::SWEPT]);
        let chain = Chain::Levels(levels.map(String::from).collect());
        Some(TlsSetup { sig: leaf.into(), chain, ..tls.clone() })
    }
}

#[cfg(test)]
mod tests {
    use pqshake_algorithms::{Catalogue, Role, Status};

    use super::*;

    #[test]
    fn no_option_is_superseded_or_below_its_level() {
        let catalogue = Catalogue::built_in();
        for (level, Menu { hybrid, ml_dsa, falcon, slh_dsa }) in
            (1..=5).map(|level| (level, Menu::at(level)))
        {
            for (role, name) in [
                (Role::Group, hybrid),
                (Role::Sig, ml_dsa),
                (Role::Sig, falcon),
                (Role::Sig, slh_dsa),
            ] {
                let algorithm = catalogue.find(role, name).unwrap();
                assert!(algorithm.level >= level && algorithm.status <= Status::Selected, "{name}");
            }
        }
    }
}
