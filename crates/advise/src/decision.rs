//! Which row is recommended, and which meet the budget.

use std::cmp::Reverse;

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Backend, Kind, Role, Status};
use pqshake_model::quic::QuicStack;
use pqshake_model::{Chain, TransportKind};
use pqshake_pki::OwnChain;
use pqshake_plan::Definitions;
use pqshake_results::Estimate;

use crate::Pki;
use crate::advice::{Advice, Row, Variant};
use crate::budget::Standing;
use crate::options::Stage;
use crate::remedy::Remedy;

/// The percentiles that the tables show.
const USUAL: [f64; 2] = [50.0, 95.0];

pqshake_model::keywords! {
    /// Where a row can be deployed today, the widest first.
    Reach, "reach" {
        PublicWeb = "public-web",
        PrivatePki = "private-pki",
        NotYet = "not-yet",
    }
}

impl Advice<'_> {
    /// Whether there is a budget that no post-quantum option meets, even with a remedy. `only` is
    /// the one option that counts.
    pub fn misses_budget(&self, only: Option<&str>) -> bool {
        let counts = |row: &Row| {
            only.map_or(row.option.stage != Stage::Today, |name| row.option.name() == name)
        };
        self.question.budget.is_some()
            && !self
                .rows()
                .filter(counts)
                .any(|row| !row.is_what_if() && self.is_within_budget(row.variant))
    }

    /// The strongest protection that is standard, can be deployed today and meets the budget; and
    /// of its rows, the quickest that needs no more of the clients, if any.
    pub(crate) fn recommended(&self) -> Option<Row<'_>> {
        let rows = self.eligible().filter(|row| self.is_within_budget(row.variant));
        rows.min_by_key(|row| {
            let needs_clients = row.remedy.is_some_and(Remedy::needs_clients);
            (Reverse(self.authentication_level(*row)), needs_clients, slowness(row.variant, &USUAL))
        })
    }

    /// The row that would be recommended, if the budget were just wide enough for one.
    pub(crate) fn nearest(&self) -> Option<Row<'_>> {
        let percent = self.question.budget?.percentile;
        self.eligible().min_by_key(|row| slowness(row.variant, &[percent]))
    }

    /// The quickest certificates that are worth preparing for. On the public web they are Merkle Tree
    /// Certificates, and every server needs the standalone one.
    pub(crate) fn next_certificates(&self) -> Option<Row<'_>> {
        let is_next = |row: &Row| match self.question.pki {
            Pki::Public => {
                row.variant.cell.tls.chain == Chain::Mtc && self.is_an_upgrade(*row, Reach::NotYet)
            }
            Pki::Private => self.is_an_upgrade(*row, Reach::PrivatePki),
        };
        let rows = self.rows().filter(|row| !row.is_what_if() && is_next(row));
        rows.min_by_key(|row| slowness(row.variant, &USUAL))
    }

    /// The row's figure in the budget's terms, and its standing.
    pub(crate) fn against_budget(&self, variant: &Variant) -> Option<(Estimate, Standing)> {
        let budget = self.question.budget?;
        let [own, today] = [variant, self.today()].map(|each| each.percentile(budget.percentile));
        let figure = budget.figure(own, self.added(variant, budget.percentile), today);
        Some((figure, budget.judge(figure)))
    }

    pub(crate) fn is_standard(&self, row: Row) -> bool {
        !row.variant.cell.tls.chain.is_mtc()
            && self.new_sigs(row).iter().all(|sig| sig.status == Status::Standard)
    }

    /// The standards and drafts that the row adds to today's TLS.
    pub(crate) fn rests_on(&self, row: Row) -> String {
        let chain = &row.variant.cell.tls.chain;
        let of_sig = |sig: &Algorithm| match &*sig.name {
            _ if sig.kind == Kind::Classical => None,
            name if name.starts_with("mldsa") => Some("FIPS 204".into()),
            name if name.starts_with("slh-dsa") => Some("FIPS 205".into()),
            name => Some(format!("{name} ({}, not yet a standard)", sig.status)),
        };
        let others = [
            (chain.is_mtc(), Chain::MTC_DRAFT),
            (*chain == Chain::Raw, "RFC 7250"),
            (row.remedy == Some(&Remedy::Compress), "RFC 8879"),
            (row.remedy == Some(&Remedy::KnownIntermediates), "RFC 5280"),
            (row.variant.is_early, "RFC 8446"),
        ];
        let key_exchange = if row.option.stage == Stage::Today { "RFC 8446" } else { "RFC 10024" };
        let sigs = self.new_sigs(row).into_iter().filter_map(of_sig);
        let others =
            others.into_iter().filter(|(applies, _)| *applies).map(|(_, name)| name.into());
        [key_exchange.to_string()].into_iter().chain(sigs).chain(others).unique().join("; ")
    }

    /// No public CA issues post-quantum certificates, and servers have only what OpenSSL 3.5 has.
    pub(crate) fn reach(&self, row: Row) -> Reach {
        let sigs = self.new_sigs(row);
        let is_in_openssl = sigs
            .iter()
            .all(|sig| matches!(sig.backend, Backend::Native(_)) || sig.is_alternative());
        let is_public = |sig: &&Algorithm| {
            sig.kind == Kind::Classical && ["RSA", "EC"].contains(&&*sig.key_type)
        };
        let cell = &row.variant.cell;
        let lacks_0_rtt =
            cell.tls.transport == TransportKind::Quic && cell.quic == QuicStack::Openssl;
        match () {
            () if row.variant.is_early && lacks_0_rtt => Reach::NotYet,
            () if !self.is_standard(row) || !is_in_openssl || self.has_slh_dsa_leaf(row) => {
                Reach::NotYet
            }
            () if matches!(row.remedy, Some(Remedy::Raw | Remedy::KnownIntermediates)) => {
                Reach::PrivatePki
            }
            () if sigs.iter().all(is_public) => Reach::PublicWeb,
            () => Reach::PrivatePki,
        }
    }

    pub(crate) fn has_slh_dsa_leaf(&self, row: Row) -> bool {
        row.option.stage == Stage::Certificates && row.variant.cell.tls.sig.starts_with("slh-dsa")
    }

    /// The NIST level of the chain's weakest key, if all of them are new and post-quantum.
    pub(crate) fn authentication_level(&self, row: Row) -> Option<u8> {
        self.new_sigs(row).iter().map(|sig| post_quantum_level(sig)).min()?
    }

    fn eligible(&self) -> impl Iterator<Item = Row<'_>> {
        let reach =
            if self.question.pki == Pki::Private { Reach::PrivatePki } else { Reach::PublicWeb };
        self.rows().filter(move |row| match row.option.stage {
            _ if row.is_what_if() => false,
            Stage::Today => false,
            Stage::KeyExchange => true,
            Stage::Certificates => self.is_an_upgrade(*row, reach),
        })
    }

    /// Whether its certificates can be deployed, are at the level, and are stronger than today's.
    fn is_an_upgrade(&self, row: Row, reach: Reach) -> bool {
        let Definitions { own, catalogue, .. } = &self.question.definitions;
        let keys = own.as_ref().map(OwnChain::describe).unwrap_or_default();
        let today = keys
            .split('>')
            .map(|key| post_quantum_level(catalogue.lookup(Role::Sig, key)?))
            .min()
            .flatten();
        let level = self.authentication_level(row);
        self.reach(row) <= reach && level >= Some(self.question.level) && level > today
    }

    fn is_within_budget(&self, variant: &Variant) -> bool {
        self.against_budget(variant).is_none_or(|(_, standing)| standing == Standing::Meets)
    }

    /// The algorithms of the chain, unless it is today's.
    fn new_sigs(&self, row: Row) -> Vec<&Algorithm> {
        let names = row
            .variant
            .cell
            .tls
            .sigs()
            .filter(|name| row.option.stage == Stage::Certificates && *name != OwnChain::SAME);
        names
            .filter_map(|name| self.question.definitions.catalogue.find(Role::Sig, name).ok())
            .collect()
    }
}

fn post_quantum_level(sig: &Algorithm) -> Option<u8> {
    (sig.kind != Kind::Classical).then_some(sig.level)
}

/// The sum of these percentiles, in nanoseconds.
fn slowness(variant: &Variant, percents: &[f64]) -> u64 {
    let ms: Option<f64> = percents.iter().map(|percent| variant.percentile(*percent).value).sum();
    ms.map_or(u64::MAX, |ms| (ms * 1e6) as u64)
}
