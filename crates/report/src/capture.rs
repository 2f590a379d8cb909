//! What `analyze --summary` prints for people.

use std::collections::BTreeMap;

use pqshake_model::Metric;
use pqshake_results::{Manifest, Results, Source};

use crate::entry::Entry;
use crate::section::text_table;
use crate::{Section, grouped, join, or_dash, plural};

pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let is_by_server = entries.iter().any(|entry| entry.cell.server != entries[0].cell.server);
    let row = |&Entry { cell, result, summary, .. }: &Entry| {
        let vantage = match result.observed.as_ref().map(|observed| &observed.source) {
            Some(Source::Capture(captured)) => captured.vantage(),
            _ => None,
        };
        let server =
            is_by_server.then(|| ("server", cell.server.name().unwrap_or("several").into()));
        let group = if cell.tls.group.is_empty() { "none" } else { &cell.tls.group };
        let mut row = Vec::from_iter(server);
        row.extend([
            ("group", group.into()),
            ("handshake", cell.tls.handshake.to_string()),
            ("count", grouped(summary.samples as f64)),
            ("failed", grouped(summary.failures as f64)),
            ("vantage", vantage.unwrap_or("unknown").into()),
            ("tap_a", or_dash(summary.statistics(Metric::TapA).p50.value)),
            ("tap_b", or_dash(summary.statistics(Metric::TapB).p50.value)),
            ("tap", or_dash(summary.statistics(Metric::Tap).p50.value)),
            ("tap p95", or_dash(summary.statistics(Metric::Tap).p95.value)),
        ]);
        row
    };
    let legend = [
        "tap_a: ClientHello to ServerHello. tap_b: from there to the client's Finished. tap: both.",
        "vantage: where the capture seems to have been taken. The round trip falls in tap_a at the \
         client, and in tap_b at the server.",
    ];
    Section {
        caption: vec!["Median milliseconds, measured at the capture's tap.".into()],
        table: text_table(entries.iter().map(row)),
        legend: legend.map(String::from).into(),
        findings: describe_connections(&results.manifest),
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
