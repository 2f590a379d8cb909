//! What an operator can choose from.

use pqshake_model::{Chain, TlsSetup};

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

impl Menu {
    pub(crate) fn at(level: u8) -> Self {
        let hybrid = if level <= 3 { "X25519MLKEM768" } else { "SecP384r1MLKEM1024" };
        let (ml_dsa, falcon, slh_dsa) = match level {
            ..=1 => ("mldsa44", "falcon512", "slh-dsa-sha2-128s"),
            2 => ("mldsa44", "falcon1024", "slh-dsa-sha2-192s"),
            3 => ("mldsa65", "falcon1024", "slh-dsa-sha2-192s"),
            _ => ("mldsa87", "falcon1024", "slh-dsa-sha2-256s"),
        };
        Self { hybrid, ml_dsa, falcon, slh_dsa }
    }

    pub(crate) fn options(self, today: &TlsSetup) -> Vec<(Stage, TlsSetup)> {
        let with =
            |sig: &str| TlsSetup { group: self.hybrid.into(), sig: sig.into(), ..today.clone() };
        let certificates =
            [self.ml_dsa, self.falcon, self.slh_dsa].map(|sig| (Stage::Certificates, with(sig)));
        [(Stage::Today, today.clone()), (Stage::KeyExchange, with(&today.sig))]
            .into_iter()
            .chain(certificates)
            .collect()
    }

    /// A chain of that depth which sends less: Falcon for the authorities, who sign seldom and offline;
    /// or SLH-DSA only for the root, whose key lasts longest.
    pub(crate) fn mixed(self, tls: &TlsSetup, depth: usize) -> Option<TlsSetup> {
        let (root, authorities) = match &*tls.sig {
            _ if depth < 2 => return None,
            sig if sig == self.ml_dsa => (self.falcon, self.falcon),
            sig if sig == self.slh_dsa => (self.slh_dsa, Chain::SWEPT),
            _ => return None,
        };
        let levels = [root]
            .into_iter()
            .chain(std::iter::repeat_n(authorities, depth - 2))
            .chain([Chain::SWEPT]);
        let chain = Chain::Levels(levels.map(String::from).collect());
        Some(TlsSetup { sig: self.ml_dsa.into(), chain, ..tls.clone() })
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
