//! What `analyze --summary` prints for people.

use std::collections::BTreeMap;

use pqshake_model::Metric;
use pqshake_results::{Manifest, Results, Source, Table, Value};

use crate::overview::Entry;
use crate::{Section, grouped, plural, significant};

pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let is_by_server =
        entries.iter().any(|(planned, _)| planned.cell.server != entries[0].0.cell.server);
    let row = |&(planned, result): &Entry| {
        let (cell, summary) = (&planned.cell, &result.summary);
        let number = |value: Option<f64>| value.map_or("-".into(), significant);
        let vantage = match result.observed.as_ref().map(|observed| &observed.source) {
            Some(Source::Capture(captured)) => captured.vantage(),
            _ => None,
        };
        let mut row = Vec::from_iter(
            is_by_server.then(|| ("server", cell.server.name().unwrap_or("several").into())),
        );
        row.extend([
            (
                "group",
                if cell.tls.group.is_empty() { "none".into() } else { cell.tls.group.clone() },
            ),
            ("handshake", cell.tls.handshake.to_string()),
            ("count", grouped(summary.samples as f64)),
            ("failed", grouped(summary.failures as f64)),
            ("vantage", vantage.unwrap_or("unknown").into()),
            ("tap_a", number(summary.statistics(Metric::TapA).p50.value)),
            ("tap_b", number(summary.statistics(Metric::TapB).p50.value)),
            ("tap", number(summary.statistics(Metric::Tap).p50.value)),
            ("tap p95", number(summary.statistics(Metric::Tap).p95.value)),
        ]);
        row.into_iter().map(|(name, text)| (name, Value::Text(text))).collect()
    };
    let legend = [
        "tap_a: ClientHello to ServerHello. tap_b: from there to the client's Finished. tap: both.",
        "vantage: where the capture seems to have been taken. The round trip falls in tap_a at the \
         client, and in tap_b at the server.",
    ];
    Section {
        caption: vec!["Median milliseconds, measured at the capture's tap.".into()],
        table: Table::from_named(entries.iter().map(row)),
        legend: legend.map(String::from).into(),
        findings: describe_connections(&results.manifest),
    }
}

/// A sentence on the connections of each kind, and one on the packets that added to none.
pub fn describe_connections(manifest: &Manifest) -> Vec<String> {
    let connections =
        match breakdown(&manifest.connections, |kind, count| format!("{count} {kind}")) {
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
    let kinds: Vec<String> =
        kinds.iter().map(|(kind, count)| show(kind, &grouped(**count as f64))).collect();
    (counts.values().sum(), kinds.join(", "))
}
