//! What `analyze --summary` prints for people.

use std::collections::BTreeMap;

use pqshake_model::quic::Validation;
use pqshake_model::{HandshakeKind, Metric, TransportKind};
use pqshake_results::{Manifest, Results, Source};

use crate::entry::Entry;
use crate::section::text_table;
use crate::{Section, grouped, join, or_dash, plural};

const TCP_LEGEND: [&str; 2] = [
    "tap_a: ClientHello to ServerHello. tap_b: from there to the client's Finished. tap: both.",
    "vantage: where the capture seems to have been taken. The round trip falls in tap_a at the \
     client, and in tap_b at the server.",
];
const QUIC_LEGEND: [&str; 2] = [
    "tap_a: ClientHello to ServerHello. QUIC encrypts all that follows.",
    "It includes the round trip to the server if the capture was taken at the client.",
];

/// The table of one experiment, and so of one transport.
pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let is_by_server = entries.iter().any(|entry| entry.cell.server != entries[0].cell.server);
    let is_quic = entries[0].cell.tls.transport == TransportKind::Quic;
    let row = |&Entry { cell, result, summary, .. }: &Entry| {
        let vantage = match result.observed.as_ref().map(|observed| &observed.source) {
            Some(Source::Capture(captured)) => captured.vantage(),
            _ => None,
        };
        let server =
            is_by_server.then(|| ("server", cell.server.name().unwrap_or("several").into()));
        let group = if cell.tls.group.is_empty() { "none" } else { &cell.tls.group };
        let median = |metric| or_dash(summary.statistics(metric).p50.value);
        let p95 = |metric| or_dash(summary.statistics(metric).p95.value);
        let mut row = Vec::from_iter(server);
        row.extend([
            ("group", group.into()),
            ("handshake", describe_handshake(cell.tls.handshake, cell.validation)),
            ("count", grouped(summary.samples as f64)),
            ("failed", grouped(summary.failures as f64)),
        ]);
        if is_quic {
            row.extend([("tap_a", median(Metric::TapA)), ("tap_a p95", p95(Metric::TapA))]);
        } else {
            row.extend([
                ("vantage", vantage.unwrap_or("unknown").into()),
                ("tap_a", median(Metric::TapA)),
                ("tap_b", median(Metric::TapB)),
                ("tap", median(Metric::Tap)),
                ("tap p95", p95(Metric::Tap)),
            ]);
        }
        row
    };
    let (over, legend) = if is_quic { (" over QUIC", QUIC_LEGEND) } else { ("", TCP_LEGEND) };
    // The counts are of the whole capture, so they follow only its last table.
    let is_last = is_quic || results.manifest.plan.experiments.len() == 1;
    Section {
        caption: vec![format!("Median milliseconds{over}, measured at the capture's tap.")],
        table: text_table(entries.iter().map(row)),
        legend: legend.map(String::from).into(),
        findings: if is_last { describe_connections(&results.manifest) } else { Vec::new() },
        headings: vec![
            ("tap_a", "tap_a (ms)"),
            ("tap_a p95", "tap_a p95 (ms)"),
            ("tap_b", "tap_b (ms)"),
            ("tap", "tap (ms)"),
            ("tap p95", "tap p95 (ms)"),
        ],
        ..Section::default()
    }
}

/// Such as `full`, or `resumed after Retry`. QUIC's Retry is not TLS's, which is `retry`.
pub fn describe_handshake(kind: HandshakeKind, validation: Validation) -> String {
    match validation {
        Validation::None => kind.to_string(),
        Validation::Token => format!("{kind} with token"),
        Validation::Retry => format!("{kind} after Retry"),
    }
}

/// A sentence on the connections of each kind, and one on the packets that were skipped.
pub fn describe_connections(manifest: &Manifest) -> Vec<String> {
    let connections = match breakdown(&manifest.connections, |kind, n| format!("{n} {kind}")) {
        (0, _) => "There are no TCP or QUIC connections in the capture.".into(),
        (all, kinds) => format!("{}: {kinds}.", plural(all, "connection")),
    };
    let (all, reasons) =
        breakdown(&manifest.skipped_packets, |reason, count| format!("{reason} ({count})"));
    let skipped = (all > 0).then(|| format!("{} skipped: {reasons}.", plural(all, "packet")));
    [connections].into_iter().chain(skipped).collect()
}

/// The sum of the counts, and a list of them with the largest first.
fn breakdown(counts: &BTreeMap<String, u64>, show: fn(&str, &str) -> String) -> (u64, String) {
    let mut kinds: Vec<(&String, &u64)> = counts.iter().collect();
    kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let kinds = kinds.iter().map(|(kind, count)| show(kind, &grouped(**count as f64)));
    (counts.values().sum(), join(kinds, ", "))
}
