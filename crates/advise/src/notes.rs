//! The advice in sentences: the decision, what it rests on, and what to watch for.

use itertools::Itertools;
use pqshake_model::{PeerKind, TransportKind};
use pqshake_report::{
    as_percent, describe_limits, grouped, network_label, plural, sentence, significant,
};
use pqshake_results::{Change, HostVerdict};
use pqshake_tls::DEFAULT_CERTIFICATE_LIMIT;

use crate::advice::{Advice, Candidate, Overflow, Row, Variant};
use crate::budget::Standing;
use crate::options::{BROWSER_HYBRID, Stage};
use crate::remedy::{COMPRESSION, Remedy};
use crate::{Countries, Pki};

/// The longest Certificate message that each client accepts by default.
const CHAIN_LIMITS: [(&str, usize); 4] =
    [("Java", 32_768), ("rustls", 65_535), ("OpenSSL", DEFAULT_CERTIFICATE_LIMIT), ("Go", 262_144)];

impl Advice<'_> {
    /// The host's faults that the configuration does not fix, each with its remedy.
    pub fn host_warnings(&self) -> Vec<String> {
        let Some(host) = &self.question.host else { return Vec::new() };
        let is_fixed = |kind: &str| match kind {
            "classical" | "not-preferred" | "tls1.2-only" => true,
            "retry" => self.today().cell.tls.handshake.retry,
            _ => false,
        };
        let findings = host.assessment.findings.iter().filter(|finding| !is_fixed(&finding.kind));
        let breaks = host.has(HostVerdict::BreaksOnLargeHello).then(|| {
            "the hybrid would break this path: its ClientHello is large, so clients that work today would fail as browsers do".into()
        });
        breaks
            .into_iter()
            .chain(findings.map(|finding| format!("{}: {finding}", host.server)))
            .collect()
    }

    /// Those, and the warnings about the input.
    pub(crate) fn all_warnings(&self) -> Vec<String> {
        [self.host_warnings(), self.question.warnings.clone()].concat()
    }

    /// The recommendation and its cost, in a sentence; and then the host's verdict and faults.
    pub(crate) fn headline(&self) -> Vec<String> {
        let verdict = self.question.host.iter().map(|host| {
            let gets = match &host.assessment.browser_groups[..] {
                [] => "cannot connect".into(),
                groups => format!("gets {}", groups.join(" or ")),
            };
            format!(
                "The verdict for {} is {}: a browser {gets}.",
                host.server, host.assessment.verdict
            )
        });
        let faults = self.host_warnings().into_iter().map(|warning| format!("Warning: {warning}."));
        [self.decision()].into_iter().chain(verdict).chain(faults).collect()
    }

    pub(crate) fn assumptions(&self) -> String {
        let (question, tls) = (self.question, &self.today().cell.tls);
        let chain = match &question.definitions.own {
            Some(own) => format!("your chain ({})", own.describe()),
            None => format!("a {} chain of {}", tls.chain, tls.sig),
        };
        let over = match tls.transport {
            TransportKind::Tcp => match &question.service.server {
                PeerKind::Own => String::new(),
                PeerKind::Command => " from recordings of your server".into(),
                other => format!(" from recordings of {}", other.name().unwrap_or_default()),
            },
            TransportKind::Quic => format!(" over QUIC as {}", question.service.quic),
        };
        let networks = match (&question.countries, &question.networks[..]) {
            (Some(countries), _) => format!("the networks of {countries}"),
            (_, [(only, _)]) if network_label(only) == only.name => {
                format!("{} ({})", only.name, only.describe())
            }
            (_, [(only, _)]) => network_label(only),
            (_, all) => format!("a blend of {}", plural(all.len() as u64, "network")),
        };
        format!(
            "Simulated {}{over} on {networks}, for level {}, with {} resumed, {} up to date with landmarks, and initcwnd {}. Today: {}{}{}, and {chain} with {}{}.",
            question.metric,
            question.level,
            as_percent(question.resumed),
            as_percent(question.landmarks),
            question.service.initcwnd.server,
            tls.group,
            if tls.handshake.retry { " after a retry" } else { "" },
            if tls.key_shares.is_empty() { "" } else { " from a browser's offer" },
            plural(tls.sct_count().into(), "SCT"),
            if tls.ocsp { " and a staple" } else { "" },
        )
    }

    /// What certificates would cost, unless they are recommended already.
    pub(crate) fn outlook(&self) -> Option<String> {
        let is_recommended =
            self.recommended().is_some_and(|row| row.option.stage == Stage::Certificates);
        let best = self.next_certificates().filter(|_| !is_recommended)?;
        let remark = match self.question.pki {
            Pki::Public => {
                " Chrome plans on these in place of post-quantum X.509 chains, but no public CA issues them yet; with a CA of your own, add --pki private."
            }
            Pki::Private => "",
        };
        Some(format!(
            "Prepare for {}, which with the hybrid {}.{remark}",
            self.describe(best),
            self.cost(best.variant)
        ))
    }

    pub(crate) fn caveats(&self) -> Vec<String> {
        let (host, mut notes) = (self.question.host.as_ref(), Vec::new());
        if let Some(variant) = &self.for_browsers {
            notes.push(format!(
                "Browsers lack {}. They get {BROWSER_HYBRID}, of level 3, which {}.",
                self.options[1].tls.group,
                self.cost(variant)
            ));
        }
        if host.is_some_and(|host| host.has(HostVerdict::Tls12Only)) {
            notes.push("TLS 1.2 is not simulated, so today's row is TLS 1.3, which takes a round trip less than TLS 1.2 without False Start.".into());
        }
        if host.is_some_and(|host| {
            !self.question.starts_from(host) && !host.has(HostVerdict::Tls12Only)
        }) {
            notes.push(
                "Today's row is a server with X25519, since no browser can connect to this one."
                    .into(),
            );
        }
        if self.question.service.tls.response.is_some()
            && self.rows().any(|row| row.remedy == Some(&Remedy::Initcwnd))
        {
            notes.push("A wider window also speeds the response, and would today; its rows include that gain.".into());
        }
        if host.is_none() && self.today().flight_segments.client > 1 {
            notes.push(format!(
                "A browser's ClientHello takes {} packets already, and breaks some middleboxes: try `pqshake probe`.",
                self.today().flight_segments.client
            ));
        }
        notes.extend(self.options.iter().filter_map(|option| self.obstacles(option)));
        notes.extend(self.question.countries.as_ref().map(|_| Countries::LIMITS.into()));
        if self.rows().any(|row| row.is_what_if() && matches!(row.remedy, Some(Remedy::Quic(_)))) {
            notes.push(
                "Only returning clients have a token, none of these stacks can turn pacing off, and only quinn can widen its window. Rows that need more are never recommended."
                    .into(),
            );
        }
        let has = |remedy| self.rows().any(|row| row.remedy == Some(&remedy));
        notes.extend(has(Remedy::Raw).then(|| "A raw key must be pinned in every client, and no browser takes one, so it is never recommended.".into()));
        notes.extend(has(Remedy::Early).then(|| "0-RTT would save as much today. An attacker can replay its requests, so it is never recommended.".into()));
        let is_early_idle = self.question.can_be_early() && !has(Remedy::Early);
        notes.extend(is_early_idle.then(|| "0-RTT speeds only the connections that resume, and they set neither the median nor the p95.".into()));
        let early = if self.question.can_be_early() {
            ""
        } else {
            " To try 0-RTT, add --resumed and --response."
        };
        let other = match self.today().cell.tls.transport {
            TransportKind::Tcp => "For HTTP/3, add --transport quic.",
            TransportKind::Quic => "Stacks differ by whole round trips: try --quic.",
        };
        notes.push(format!("Not modelled: client certificates.{early} {other}"));
        notes
    }

    fn decision(&self) -> String {
        let Some(row) = self.recommended() else { return self.no_decision() };
        let (host, group) = (self.question.host.as_ref(), &row.variant.cell.tls.group);
        let has = |verdict| host.is_some_and(|host| host.has(verdict));
        let window = format!("set initcwnd {}", row.variant.cell.initcwnd.server);
        let steps = [
            has(HostVerdict::Tls12Only).then(|| "turn on TLS 1.3".into()),
            (!self.has_key_exchange()).then(|| {
                if has(HostVerdict::Inconsistent) {
                    format!("turn on {group} on every backend")
                } else if host.is_some_and(|host| host.groups.contains(&&**group)) {
                    format!("rank {group} first")
                } else {
                    format!("turn on {group}")
                }
            }),
            (row.option.stage == Stage::Certificates).then(|| {
                format!(
                    "add {}",
                    self.describe(Row {
                        remedy: row
                            .remedy
                            .filter(|it| **it == Remedy::MixedChain || it.needs_clients()),
                        ..row
                    })
                )
            }),
            match row.remedy {
                Some(Remedy::Initcwnd) => Some(window),
                Some(remedy @ Remedy::Quic(_)) => {
                    Some(format!("run QUIC {}", remedy.describe(&row.variant.cell)))
                }
                _ => None,
            },
        ];
        let steps = steps.into_iter().flatten().join(" and ");
        let budget =
            self.question.budget.map_or(String::new(), |budget| format!(", and meets {budget}"));
        if steps.is_empty() {
            let step = if has(HostVerdict::BreaksOnLargeHello) {
                "repair the path, and keep"
            } else {
                "keep"
            };
            return format!(
                "Recommended: {step} {group}. The host has it already, so that costs nothing more{budget}."
            );
        }
        let steps = match has(HostVerdict::BreaksOnLargeHello) {
            true => format!("repair the path first, and only then {steps}"),
            false => steps + " now",
        };
        format!("Recommended: {steps}, which {}{budget}.", self.cost(row.variant))
    }

    fn no_decision(&self) -> String {
        let nearest = self
            .nearest()
            .and_then(|row| Some((row, self.question.budget?, self.against_budget(row.variant)?)));
        nearest.map_or(String::new(), |(row, budget, (figure, standing))| {
            if let Some((today, Standing::Over)) = self.against_budget(self.today()) && standing == Standing::Over {
                return format!("No recommendation: even today misses {budget}, at {}, and so does every option that can be deployed.", budget.show(today, &row.variant.cell));
            }
            let is_unclear = if standing == Standing::TooClose { ", which is too close to tell" } else { "" };
            format!(
                "No recommendation: nothing that can be deployed today is shown to meet {budget}. The nearest is {}, at {}{is_unclear}.",
                self.describe(row),
                budget.show(figure, &row.variant.cell)
            )
        })
    }

    pub(crate) fn describe(&self, Row { option, remedy, variant }: Row) -> String {
        let remedy =
            remedy.map_or(String::new(), |remedy| format!(" {}", remedy.describe(&variant.cell)));
        option.name() + &remedy
    }

    /// As in "adds 1.73 ms to today's median of 143.0 ms and adds 1.78 ms to the p95".
    fn cost(&self, variant: &Variant) -> String {
        let amount = |change: Option<Change>, what: &str| match change {
            None => format!("cannot be compared at {what}, as too many handshakes time out"),
            Some(change) if change.is_bounded() && !change.is_detectable() => {
                format!("makes no detectable difference to {what}")
            }
            Some(change) if change.difference < 0.0 => {
                format!("takes {} ms off {what}", significant(-change.difference))
            }
            Some(change) => format!("adds {} ms to {what}", significant(change.difference)),
        };
        let today = self.today().percentile(50.0).value;
        let median = today
            .map_or("the median".into(), |ms| format!("today's median of {} ms", significant(ms)));
        let [median, tail] = [(50.0, &*median), (95.0, "the p95")]
            .map(|(percent, what)| amount(self.added(variant, percent), what));
        format!("{median} and {tail}")
    }

    fn obstacles(&self, option: &Candidate) -> Option<String> {
        let variant = match &option.outcome {
            Ok(variant) => variant,
            Err(reason) => {
                return Some(format!(
                    "{} cannot be used throughout: {}.",
                    option.name(),
                    reason.trim_end_matches('.')
                ));
            }
        };
        let window = option.overflow.map(|overflow| {
            let remark = match overflow {
                Overflow::Remedied => "",
                Overflow::SavesNothing => ", though a wider one saves nothing here",
                Overflow::PastReceiveWindow => {
                    ", and no initcwnd suffices, since clients' first receive window is 64 kB"
                }
            };
            format!(
                "the flight's {} segments overflow the initial window{remark}",
                variant.flight_segments.server
            )
        });
        let bytes = variant.certificate_message_bytes;
        let refusers = CHAIN_LIMITS
            .iter()
            .filter(|(_, limit)| bytes > *limit)
            .map(|(client, _)| client)
            .join(", ");
        let limit = (!refusers.is_empty()).then(|| {
            format!(
                "the Certificate message of {} bytes is over the default limit of {refusers}",
                grouped(bytes as f64)
            )
        });
        let row = Row { option, remedy: None, variant };
        let is_weak =
            self.authentication_level(row).is_some_and(|level| level < self.question.level);
        let others = [
            (self.has_slh_dsa_leaf(row), "OpenSSL 3.5 and 3.6 cannot serve such a leaf"),
            (is_weak, "the level is below --level"),
            (
                variant.cell.tls.transport == TransportKind::Quic
                    && variant.cell.quic.can_overrun(variant.flight_bytes.server.into()),
                "one lost datagram can make this stack close the connection, since the flight is over 16 KiB",
            ),
        ];
        let others =
            others.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into());
        let limits = option
            .diagnosis
            .iter()
            .map(|it| format!("the handshake takes {}", describe_limits(it)));
        let compression =
            option.idle_compression.map(|bytes| format!("{COMPRESSION} saves only {bytes} bytes"));
        let reasons = window
            .into_iter()
            .chain(limits)
            .chain(limit)
            .chain(others)
            .chain(compression)
            .join("; ");
        (!reasons.is_empty()).then(|| sentence(&format!("with {}, {reasons}", option.name())))
    }
}
