//! The changes that can win back what an option costs.

use itertools::Itertools;
use pqshake_model::quic::QuicStack;
use pqshake_model::{Cell, Chain, Compression, TlsSetup};
use pqshake_pki::check_compression;

use crate::Question;
use crate::options::{Menu, Stage};

/// The one method that Chrome offers.
pub(crate) const COMPRESSION: Compression = Compression::Brotli;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Remedy {
    /// TCP's, which a route sets.
    Initcwnd,
    MixedChain,
    KnownIntermediates,
    Compress,
    Raw,
    Early,
    /// Settings of the QUIC stack.
    Quic(pqshake_results::Remedy),
}

impl Question {
    /// The ways for an option to send less. None is tried for an SLH-DSA leaf but another leaf, since
    /// servers cannot use one and it is slow to record.
    pub(crate) fn smaller_setups(&self, stage: Stage, tls: &TlsSetup) -> Vec<(Remedy, TlsSetup)> {
        if stage != Stage::Certificates {
            return Vec::new();
        }
        let depth = match (&self.definitions.own, &self.service.tls.chain) {
            (Some(own), _) => own.depth(),
            (None, Chain::Leaf) => 2,
            (None, _) => 3,
        };
        let (is_signed, is_usable) = (tls.chain.is_signed(), !tls.sig.starts_with("slh-dsa"));
        let known = TlsSetup { known_intermediates: true, ..tls.clone() };
        let compressed = TlsSetup { compress: COMPRESSION, ..tls.clone() };
        let setups = [
            (Remedy::MixedChain, Menu::at(self.level).mixed(tls, depth).filter(|_| is_signed)),
            (Remedy::KnownIntermediates, (is_usable && is_signed && depth > 2).then_some(known)),
            (
                Remedy::Compress,
                (is_usable && check_compression(COMPRESSION).is_ok()).then_some(compressed),
            ),
            (Remedy::Raw, (is_usable && is_signed).then(|| tls.with_chain(Chain::Raw))),
        ];
        setups.into_iter().filter_map(|(remedy, tls)| Some((remedy, tls?))).collect()
    }

    /// 0-RTT speeds only the answer to a resumed connection's request.
    pub(crate) fn can_be_early(&self) -> bool {
        self.resumed > 0.0 && self.metric.needs_response()
    }
}

impl Remedy {
    /// The value of the `remedy` column, such as `initcwnd+validation`.
    pub(crate) fn name(&self) -> String {
        match self {
            Remedy::Initcwnd => "initcwnd".into(),
            Remedy::MixedChain => "mixed-chain".into(),
            Remedy::KnownIntermediates => "known-intermediates".into(),
            Remedy::Compress => "compress".into(),
            Remedy::Raw => "raw".into(),
            Remedy::Early => "early".into(),
            Remedy::Quic(remedy) => remedy.settings.iter().map(|(flag, _)| flag).join("+"),
        }
    }

    /// `cell` is the one that has it.
    pub(crate) fn describe(&self, cell: &Cell) -> String {
        match self {
            Remedy::Initcwnd => format!("with initcwnd {}", cell.initcwnd.server),
            Remedy::MixedChain => match cell.tls.sigs().next() {
                Some(root) if root.starts_with("falcon") => format!("with {root} CAs"),
                _ => format!("with {} below the root", cell.tls.sig),
            },
            Remedy::KnownIntermediates => "with known intermediates".into(),
            Remedy::Compress => format!("with {}", cell.tls.compress),
            Remedy::Raw => "as a raw key".into(),
            Remedy::Early => "with 0-RTT".into(),
            Remedy::Quic(remedy) => {
                let settings = remedy.settings.iter().map(|(flag, value)| match &**flag {
                    "validation" => "a token".into(),
                    "pacing" => "no pacing".into(),
                    "quic" => value.clone(),
                    _ => format!("{flag} {value}"),
                });
                format!("with {}", settings.format(", "))
            }
        }
    }

    /// Whether it is beyond an operator. Only returning clients have a token, no stack has a switch for
    /// pacing, and only quinn has one for its window. Raw keys and 0-RTT change the application.
    pub(crate) fn is_what_if(&self, cell: &Cell) -> bool {
        match self {
            Remedy::Quic(remedy) => {
                let is_quinn = cell.quic == QuicStack::Quinn;
                !remedy
                    .settings
                    .iter()
                    .all(|(flag, _)| flag == "quic" || (flag == "initcwnd" && is_quinn))
            }
            other => matches!(other, Remedy::Raw | Remedy::Early),
        }
    }

    /// Whether it helps only the clients that have been changed for it, or that happen to offer it.
    pub(crate) fn needs_clients(&self) -> bool {
        matches!(self, Remedy::KnownIntermediates | Remedy::Compress)
    }
}
