//! Advice on one screen, or as rows for programs.

use pqshake_algorithms::{Role, Status};
use pqshake_model::{Cell, Chain, Percent, Side};
use pqshake_pki::OwnChain;
use pqshake_report::{Section, grouped, network_label, plural, signed, significant};
use pqshake_results::{Change, Estimate, Table, Value};
use pqshake_tls::DEFAULT_CERTIFICATE_LIMIT;

use crate::advice::{Advice, Candidate, Remedy, Variant};
use crate::options::{Menu, Stage};

/// The longest Certificate message that each client accepts by default.
const CHAIN_LIMITS: [(&str, usize); 4] =
    [("Java", 32_768), ("rustls", 65_535), ("OpenSSL", DEFAULT_CERTIFICATE_LIMIT), ("Go", 262_144)];

impl Advice<'_> {
    /// Whether there is a budget that no post-quantum option meets, even with a remedy.
    pub fn misses_budget(&self) -> bool {
        self.question.budget.is_some()
            && self.rows().all(|(candidate, _, variant)| {
                candidate.stage == Stage::Today || self.meets_budget(variant) == Some(false)
            })
    }

    /// A row for each option, and for each remedy that was tried on it.
    pub fn table(&self) -> Table {
        let row = |(candidate, remedy, variant): (&Candidate, Option<Remedy>, &Variant)| {
            let (tls, blend) = (&variant.cell.tls, &variant.blend);
            let added = |percent| {
                Value::rounded(self.added(variant, percent).map(|change| change.difference))
            };
            let bound = |percent, of: fn(Change) -> Option<f64>| {
                Value::rounded(self.added(variant, percent).and_then(of))
            };
            let remedy =
                remedy.map(|remedy| ["initcwnd", "mixed-chain", "resumption"][remedy as usize]);
            vec![
                ("option", self.name(candidate).into()),
                ("remedy", remedy.into()),
                ("engine", "sim".into()),
                ("group", Value::text(&tls.group)),
                ("sig", Value::text(&tls.sig)),
                ("chain", Value::text(&tls.chain)),
                ("initcwnd", variant.cell.initcwnd.server.into()),
                ("resumed_percent", Value::rounded(Some(100.0 * variant.resumed))),
                ("standard", self.is_standard(variant).into()),
                ("metric", Value::text(self.question.metric)),
                ("p50_ms", Value::rounded(blend.times.percentile(50.0).value)),
                ("p95_ms", Value::rounded(blend.times.percentile(95.0).value)),
                ("added_p50_ms", added(50.0)),
                ("added_p95_ms", added(95.0)),
                ("round_trips", variant.round_trips.into()),
                ("client_flight_bytes", variant.flight_bytes.client.into()),
                ("server_flight_bytes", variant.flight_bytes.server.into()),
                ("chain_bytes", variant.chain_bytes.into()),
                ("cores_per_10000_per_second", Value::rounded(Some(10.0 * blend.server_cpu_ms))),
                ("meets_budget", self.meets_budget(variant).into()),
                ("run", self.matching_run(variant).into()),
                ("added_p50_ms_low", bound(50.0, |change| change.low)),
                ("added_p50_ms_high", bound(50.0, |change| change.high)),
            ]
        };
        Table::from_named(self.rows().map(row))
    }

    pub fn section(&self) -> Section {
        let row = |(candidate, remedy, variant): (&Candidate, Option<Remedy>, &Variant)| {
            let Variant { cell: Cell { tls, initcwnd, .. }, resumed, blend, .. } = variant;
            let name = match remedy {
                None => self.name(candidate),
                Some(Remedy::Initcwnd) => format!("  with initcwnd {}", initcwnd.server),
                Some(Remedy::MixedChain) => {
                    format!("  with {}", tls.chain).replace(Chain::SWEPT, &tls.sig)
                }
                Some(Remedy::Resumption) => format!("  with {} resumed", Percent(100.0 * resumed)),
            };
            let added = |percent| match self.added(variant, percent) {
                _ if candidate.stage == Stage::Today && remedy.is_none() => {
                    blend.times.percentile(percent).value.map_or("timeout".into(), significant)
                }
                None => "timeout".into(),
                Some(change) if change.is_detectable() => signed(change.difference),
                Some(change) if change.is_bounded() => "~".into(),
                Some(change) => signed(change.difference) + "?",
            };
            let bytes = Side::BOTH.map(|side| grouped(variant.flight_bytes[side].into()));
            let mut row = vec![
                ("option", name + if self.is_standard(variant) { "" } else { " *" }),
                ("median", added(50.0)),
                ("p95", added(95.0)),
                ("trips", variant.round_trips.to_string()),
                ("bytes", bytes.join("/")),
                ("cores", significant(10.0 * blend.server_cpu_ms)),
            ];
            row.extend(self.question.budget.map(|budget| {
                let Estimate { low, high, .. } = variant.blend.times.percentile(budget.percentile);
                let verdict = match [low, high].map(|bound| budget.allows(bound)) {
                    [_, true] => "meets",
                    [true, false] => "too close",
                    [false, false] => "over",
                };
                ("budget", verdict.into())
            }));
            row.into_iter().map(|(name, text)| (name, Value::Text(text))).collect()
        };
        let legend = [
            "Times are added to today's; ~ is no detectable difference. trips and bytes: of a full handshake. \
             cores: the server's for 10,000 handshakes a second, in TLS alone on this machine, without the kernel or the application."
                .to_string(),
            format!("* Falcon is not yet a standard, and OpenSSL lacks it.{}", self.question.budget.map_or(String::new(), |budget| format!(" budget: {budget}."))),
        ];
        let not_modelled = "Not modelled: HTTP/3, certificate compression, BBR. Check that your CA and your clients have an option before you plan on it.";
        let findings = self.cliffs().into_iter().chain([not_modelled.into()]).collect();
        let table = Table::from_named(self.rows().map(row));
        Section { caption: vec![self.caption()], table, legend: legend.into(), findings }
    }

    /// Lines to copy, each under a comment.
    pub fn configuration(&self) -> Vec<String> {
        let tried = |wanted| self.rows().find(|(_, remedy, _)| *remedy == Some(wanted));
        let mut lines = vec![
            "# nginx, on OpenSSL 3.5 or later, which ML-KEM, ML-DSA and SLH-DSA all need"
                .to_string(),
            format!("ssl_ecdh_curve {}:X25519:prime256v1;", Menu::at(self.question.level).hybrid),
        ];
        if tried(Remedy::Resumption).is_some() {
            lines.push(
                "ssl_session_cache shared:SSL:10m; ssl_session_timeout 1d; ssl_session_tickets on;"
                    .into(),
            );
        }
        if let Some((candidate, _, variant)) = tried(Remedy::Initcwnd) {
            lines.push(format!(
                "# The server's initial window for {}, as root; it lasts until the next boot",
                self.name(candidate)
            ));
            lines.push(format!(
                "ip route change $(ip route show default | head -n 1) initcwnd {}",
                variant.cell.initcwnd.server
            ));
        }
        lines
    }

    fn rows(&self) -> impl Iterator<Item = (&Candidate, Option<Remedy>, &Variant)> {
        self.options.iter().flat_map(|option| {
            let plain = option.outcome.iter().map(|variant| (None, variant));
            let remedied = option.remedies.iter().map(|(remedy, variant)| (Some(*remedy), variant));
            plain.chain(remedied).map(move |(remedy, variant)| (option, remedy, variant))
        })
    }

    fn caption(&self) -> String {
        let (question, tls) = (self.question, &self.question.today.tls);
        let chain = match &question.definitions.own {
            Some(own) => format!("your chain ({})", own.describe()),
            None => format!("a {} chain of {}", tls.chain, tls.sig),
        };
        let networks = match &question.networks[..] {
            [(only, _)] if network_label(only) == only.name => {
                format!("{} ({})", only.name, only.describe())
            }
            [(only, _)] => network_label(only),
            all => format!("a blend of {}", plural(all.len() as u64, "network")),
        };
        format!(
            "Simulated {} on {networks}, for level {}, with {} resumed and initcwnd {}. Today: {}, and {chain} with {}.",
            question.metric,
            question.level,
            Percent((question.resumed * 1e4).round() / 100.0),
            question.today.initcwnd.server,
            tls.group,
            plural(tls.sct_count().into(), "SCT"),
        )
    }

    fn cliffs(&self) -> Vec<String> {
        let mut cliffs = Vec::new();
        if let Some(hybrid) =
            self.options[1].outcome.as_ref().ok().filter(|hybrid| hybrid.flight_segments.client > 1)
        {
            cliffs.push(format!(
                "The hybrid ClientHello takes {} packets, which stalls some middleboxes. No setting on the server changes that; `pqshake probe` tests your path.",
                hybrid.flight_segments.client
            ));
        }
        for candidate in &self.options {
            let variant = match &candidate.outcome {
                Ok(variant) => variant,
                Err(reason) => {
                    cliffs.push(format!(
                        "{} cannot be used throughout: {reason}.",
                        self.name(candidate)
                    ));
                    continue;
                }
            };
            let window = candidate.overflows.then(|| {
                let wider =
                    candidate.remedies.iter().find(|(remedy, _)| *remedy == Remedy::Initcwnd);
                let gain = |(_, wider): &(Remedy, Variant)| {
                    let [before, after] = [variant, wider].map(|each| &each.blend.times);
                    let at =
                        |rank| Change::between(before.percentile(rank), after.percentile(rank));
                    at(95.0).zip(at(50.0))
                };
                let unfixable = match wider.map(gain) {
                    None => {
                        ", and no initcwnd suffices, since clients' first receive window is 64 kB"
                    }
                    Some(Some((tail, median))) if tail.difference.min(median.difference) > -1.0 => {
                        ", though a wider one gains under 1 ms here"
                    }
                    Some(_) => "",
                };
                format!(
                    "the flight's {} segments overflow the initial window{unfixable}",
                    variant.flight_segments.server
                )
            });
            let refusers: Vec<&str> = CHAIN_LIMITS
                .iter()
                .filter(|(_, limit)| variant.chain_bytes > *limit)
                .map(|(client, _)| *client)
                .collect();
            let (bytes, names) = (grouped(variant.chain_bytes as f64), refusers.join(", "));
            let limit = format!("its chain of {bytes} bytes is over the default limit of {names}");
            let limit = (!refusers.is_empty()).then_some(limit);
            let reasons: Vec<String> = window.into_iter().chain(limit).collect();
            cliffs.extend(
                (!reasons.is_empty())
                    .then(|| format!("With {}, {}.", self.name(candidate), reasons.join("; "))),
            );
        }
        cliffs
    }

    fn name(&self, candidate: &Candidate) -> String {
        match candidate.stage {
            Stage::Today => "today".into(),
            Stage::KeyExchange => format!("{} alone", candidate.tls.group),
            Stage::Certificates => format!("{} certificates", candidate.tls.sig),
        }
    }

    fn added(&self, variant: &Variant, percent: f64) -> Option<Change> {
        Change::between(
            self.options[0].outcome.as_ref().ok()?.blend.times.percentile(percent),
            variant.blend.times.percentile(percent),
        )
    }

    /// A variant meets the budget only if its whole interval does.
    fn meets_budget(&self, variant: &Variant) -> Option<bool> {
        self.question
            .budget
            .map(|budget| budget.allows(variant.blend.times.percentile(budget.percentile).high))
    }

    fn is_standard(&self, variant: &Variant) -> bool {
        let names = variant.cell.tls.sigs().filter(|name| *name != OwnChain::SAME);
        let catalogue = &self.question.definitions.catalogue;
        let mut sigs = names.filter_map(|name| catalogue.find(Role::Sig, name).ok());
        sigs.all(|sig| sig.status != Status::Selected)
    }

    fn matching_run(&self, variant: &Variant) -> String {
        let (tls, resumed) = (
            &variant.cell.tls,
            if variant.resumed > 0.0 { " --handshake full,resumed" } else { "" },
        );
        let (window, flags) = (variant.cell.initcwnd.server, &self.question.run_flags);
        format!(
            "pqshake run --groups {} --sigs {} --chain '{}' --initcwnd {window}{resumed}{flags}",
            tls.group, tls.sig, tls.chain
        )
    }
}
