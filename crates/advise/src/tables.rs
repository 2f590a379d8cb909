//! The advice as rows for programs, and as a brief for people.

use pqshake_model::{Cell, Chain, Keyword, Side, TransportKind};
use pqshake_report::{grouped, signed, significant, unfinished};
use pqshake_results::{Change, Table, Value};

use crate::advice::{Advice, Row, Variant};
use crate::budget::Standing;
use crate::decision::Reach;
use crate::options::{Menu, Stage};
use crate::remedy::Remedy;
use crate::{Brief, Pki};

/// The flags for QUIC that advice takes, or that a remedy sets.
pub const QUIC_KEYS: [&str; 8] = [
    "transport",
    "quic",
    "datagram",
    "initial-rtt",
    "amplification",
    "validation",
    "pacing",
    "client-initcwnd",
];

/// The flags that differ between rows, beside the chain.
const CREDENTIAL_KEYS: [&str; 5] =
    ["scts", "ocsp", "known-intermediates", "compress", "cosigner-sig"];

impl Advice<'_> {
    /// A row for each option, and for each remedy that helps it. Its column names are a contract.
    pub fn table(&self) -> Table {
        let (question, recommended) = (self.question, self.recommended());
        let warnings = self.all_warnings().join(" | ");
        let values = |row @ Row { option, remedy, variant }: Row| {
            let (tls, standing) = (&variant.cell.tls, self.against_budget(variant));
            let is_quic = tls.transport == TransportKind::Quic;
            let added = |percent, part: fn(Change) -> Option<f64>| {
                Value::rounded(self.added(variant, percent).and_then(part))
            };
            vec![
                ("option", option.name().into()),
                ("remedy", remedy.map(Remedy::name).into()),
                ("engine", "sim".into()),
                ("group", Value::text(&tls.group)),
                ("sig", Value::text(&tls.sig)),
                ("chain", Value::text(&tls.chain)),
                ("initcwnd", variant.cell.initcwnd.server.into()),
                ("resumed_percent", Value::rounded(Some(100.0 * question.resumed))),
                ("standard", self.is_standard(row).into()),
                ("metric", Value::text(question.metric)),
                ("p50_ms", Value::rounded(variant.percentile(50.0).value)),
                ("p95_ms", Value::rounded(variant.percentile(95.0).value)),
                ("added_p50_ms", added(50.0, |change| Some(change.difference))),
                ("added_p95_ms", added(95.0, |change| Some(change.difference))),
                ("round_trips", variant.round_trips.into()),
                ("client_flight_bytes", variant.flight_bytes.client.into()),
                ("server_flight_bytes", variant.flight_bytes.server.into()),
                ("chain_bytes", variant.chain_bytes.into()),
                ("cores_per_10000_per_second", Value::rounded(Some(variant.cores()))),
                ("meets_budget", standing.map(|(_, standing)| standing == Standing::Meets).into()),
                ("run", self.matching_run(variant).into()),
                ("added_p50_ms_low", added(50.0, |change| change.low)),
                ("added_p50_ms_high", added(50.0, |change| change.high)),
                ("recommended", recommended.is_some_and(|it| it.is(row)).into()),
                ("deployable", self.reach(row).name().into()),
                ("budget_figure", Value::rounded(standing.and_then(|(figure, _)| figure.value))),
                ("budget_limit", Value::rounded(question.budget.map(|budget| budget.limit()))),
                (
                    "host_verdict",
                    question.host.as_ref().map(|host| host.assessment.verdict.name()).into(),
                ),
                ("warnings", Value::unless_empty(warnings.clone())),
                ("transport", Value::text(tls.transport)),
                ("quic", is_quic.then(|| variant.cell.quic.name()).into()),
                ("rests_on", self.rests_on(row).into()),
                (
                    "landmarks_percent",
                    Value::rounded(
                        (tls.chain == Chain::MtcLandmark).then_some(100.0 * question.landmarks),
                    ),
                ),
            ]
        };
        Table::from_named(self.rows().map(values))
    }

    pub fn brief(&self) -> Brief {
        let (question, recommended) = (self.question, self.recommended());
        let mut columns = Vec::from(
            ["option", "median", "p95", "trips", "bytes", "cores", "usable"].map(String::from),
        );
        columns.extend(question.budget.map(|budget| budget.to_string()));
        let (mut rows, mut times, mut stage) = (Vec::new(), Vec::new(), Stage::Today);
        for row @ Row { option, remedy, variant } in self.rows() {
            if option.stage != stage {
                stage = option.stage;
                let mut heading = vec![String::new(); columns.len()];
                heading[0] = self.heading(stage).into();
                rows.push(heading);
            }
            let remedy = remedy.map(|remedy| remedy.describe(&variant.cell));
            let name = match (&remedy, &option.outcome) {
                (None, _) => option.name(),
                (Some(remedy), Ok(_)) => format!("  {remedy}"),
                // The option has no row of its own to stand under.
                (Some(remedy), Err(_)) => format!("{} {remedy}", option.tls.sig),
            };
            let mark = if recommended.is_some_and(|it| it.is(row)) { "> " } else { "  " };
            let star = if self.is_standard(row) { "" } else { " *" };
            let mark = if stage == Stage::Today { "" } else { mark };
            rows.push([vec![format!("{mark}{name}{star}")], self.figures(row)].concat());
            times.push((
                self.describe(row),
                [50.0, 95.0].map(|percent| variant.percentile(percent).value),
            ));
        }
        let legend = format!(
            "{}Times are added to today's; ~ is no detectable difference. trips and bytes: of a full handshake. \
             cores: the server's for 10,000 handshakes a second, {} on this machine. \
             usable: today on the public web, in a private PKI, or not yet. Marked *: rests on a draft, \
             as mtc does on {}; the others rest on standards.",
            if recommended.is_some() { "> is recommended. " } else { "" },
            if self.question.service.server.is_process() {
                "for whole connections"
            } else {
                "in TLS alone"
            },
            Chain::MTC_DRAFT,
        );
        Brief {
            headline: self.headline(),
            assumptions: self.assumptions(),
            columns,
            rows,
            legend,
            outlook: self.outlook(),
            caveats: self.caveats(),
            configuration: recommended.map_or(Vec::new(), |row| self.configuration(row)),
            warnings: question.warnings.clone(),
            times,
        }
    }

    fn heading(&self, stage: Stage) -> &'static str {
        match (stage, self.question.pki) {
            (Stage::Certificates, Pki::Public) => "To prepare for: certificates too",
            (Stage::Certificates, Pki::Private) => "In your own PKI: certificates too",
            _ => "To do now: key exchange",
        }
    }

    fn figures(&self, row @ Row { variant, .. }: Row) -> Vec<String> {
        let added = |percent| match self.added(variant, percent) {
            _ if std::ptr::eq(variant, self.today()) => variant
                .percentile(percent)
                .value
                .map_or(unfinished(&variant.cell).into(), significant),
            None => unfinished(&variant.cell).into(),
            Some(change) if change.is_detectable() => signed(change.difference),
            Some(change) if change.is_bounded() => "~".into(),
            Some(change) => signed(change.difference) + "?",
        };
        let bytes = Side::BOTH.map(|side| grouped(variant.flight_bytes[side].into())).join("/");
        let standing = self.question.budget.zip(self.against_budget(variant));
        let standing = standing.map(|(budget, (figure, standing))| {
            // The screen has no room to repeat a column.
            if budget.is_added_time() && [50.0, 95.0].contains(&budget.percentile) {
                return standing.to_string();
            }
            format!("{} {standing}", budget.show(figure, &variant.cell))
        });
        let figures = [
            added(50.0),
            added(95.0),
            variant.round_trips.to_string(),
            bytes,
            significant(variant.cores()),
            match self.reach(row) {
                Reach::PublicWeb => "web",
                Reach::PrivatePki => "private",
                Reach::NotYet => "not yet",
            }
            .into(),
        ];
        figures.into_iter().chain(standing).collect()
    }

    fn matching_run(&self, variant: &Variant) -> String {
        let (tls, window) = (&variant.cell.tls, variant.cell.initcwnd.server);
        let is_blend = tls.chain == Chain::MtcLandmark && self.question.landmarks < 1.0;
        let standalone = Menu::at(self.question.level).with_chain(tls, Chain::Mtc);
        let (chain, named) = match is_blend {
            true => (
                format!("{},{}", tls.chain, standalone.chain),
                Cell { tls: standalone, ..variant.cell.clone() },
            ),
            false => (tls.chain.to_string(), variant.cell.clone()),
        };
        let mut run = format!(
            "pqshake run --groups {} --sigs {} --chain '{chain}' --initcwnd {window}",
            tls.group, tls.sig
        );
        if !tls.key_shares.is_empty() {
            run += &format!(" --key-shares {}", tls.key_shares.join("+"));
        }
        run += match (tls.handshake.retry, self.question.resumed > 0.0) {
            (false, false) => "",
            (false, true) if variant.is_early => " --handshake full,early",
            (false, true) => " --handshake full,resumed",
            (true, false) => " --handshake retry",
            (true, true) => " --handshake retry,retry+resumed",
        };
        let is_named = |name: &str| QUIC_KEYS.contains(&name) || CREDENTIAL_KEYS.contains(&name);
        for axis in
            Cell::axes().iter().filter(|axis| is_named(axis.flag.name) && !axis.is_default(&named))
        {
            run.extend(axis.text(&named).map(|text| format!(" --{} {text}", axis.flag.name)));
        }
        run + &self.question.run_flags
    }
}
