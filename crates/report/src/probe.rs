//! What `probe` prints for people.

use pqshake_model::quic::Validation;
use pqshake_model::{Metric, Outcome, Side, TransportKind};
use pqshake_results::{Observed, Probed, Results, SentCertificate, Source};

use crate::capture::describe_handshake;
use crate::entry::Entry;
use crate::overview::{change, change_legend};
use crate::section::text_table;
use crate::{Section, grouped, join, or_dash, plural, unique};

pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let metric = results.experiment(entries[0].planned).metric;
    let server = |entry: &Entry| entry.cell.server.name().unwrap_or_default().to_string();
    let is_fleet = entries.iter().any(|entry| entry.cell.server != entries[0].cell.server);
    let rates = entries.iter().find_map(|entry| probed(entry)?.1.rates);
    let has_failures = entries.iter().any(|entry| entry.summary.failures > 0);
    let has_quic = entries.iter().any(|entry| entry.cell.tls.transport == TransportKind::Quic);
    let has_quic_retry = |entry: &Entry| entry.cell.validation == Validation::Retry;
    let has_retries = entries.iter().any(|it| it.cell.tls.handshake.retry || has_quic_retry(it));
    let row = |entry @ &Entry { planned, cell, summary, .. }: &Entry| {
        let statistics = summary.statistics(metric);
        let mut row = Vec::from_iter(is_fleet.then(|| ("server", server(entry))));
        row.extend(has_quic.then(|| ("transport", cell.tls.transport.to_string())));
        row.extend([("group", cell.tls.group.clone()), ("sig", cell.tls.sig.clone())]);
        let handshake = || describe_handshake(cell.tls.handshake, cell.validation);
        row.extend(has_retries.then(|| ("handshake", handshake())));
        row.push(("done", format!("{}/{}", summary.samples - summary.failures, summary.samples)));
        row.extend(has_failures.then(|| ("failure", failures(entry))));
        row.push(("median", or_dash(statistics.p50.value)));
        let own_rates = probed(entry).and_then(|(_, probed)| probed.rates);
        let bytes = |side: Side| summary.medians[side].flight_bytes.map_or("-".into(), grouped);
        row.extend(match rates {
            Some(_) => [
                ("p99", or_dash(own_rates.and(statistics.p99.value))),
                ("per wall s", or_dash(own_rates.map(|own| own.per_wall_second))),
                ("per client CPU s", or_dash(own_rates.and_then(|own| own.per_client_cpu_second))),
            ],
            None => [
                ("change", change(results, planned)),
                ("connect", or_dash(summary.statistics(Metric::Connect).p50.value)),
                ("bytes", Side::BOTH.map(bytes).join("/")),
            ],
        });
        row
    };
    let against = if is_fleet { "each server".into() } else { server(&entries[0]) };
    let (load, mut legend) = match rates {
        None => {
            let bytes = "connect: TCP's part of the median. bytes: of the ClientHello, and of the server's flight.";
            (String::new(), [change_legend(results, entries), vec![bytes.into()]].concat())
        }
        Some(rates) => {
            let legend = [
                "per wall s: handshakes in a second of real time, which is what the two ends sustained.",
                "per client CPU s: in a second of this client's CPU time, which says nothing of the server.",
            ];
            let load = match rates.arrival_rate {
                Some(rate) => {
                    format!(" at {rate} arrivals a second, each timed from its scheduled start")
                }
                None => format!(" on {} at a time", plural(rates.connections as u64, "connection")),
            };
            (load, legend.map(String::from).into())
        }
    };
    legend.extend(has_quic.then(|| {
        "QUIC has no connect: its times begin when the client starts on its first Initial.".into()
    }));
    Section {
        caption: vec![
            format!("Milliseconds {} ({metric}),", metric.meaning()),
            format!("measured against {against}{load}."),
        ],
        table: text_table(entries.iter().map(row)),
        legend,
        findings: unique(entries.iter().filter_map(negotiated)),
        headings: vec![
            ("median", "Median (ms)"),
            ("p99", "p99 (ms)"),
            ("change", "Change (ms)"),
            ("connect", "Connect (ms)"),
            ("bytes", "Flights (bytes)"),
        ],
        ..Section::default()
    }
}

fn probed<'a>(entry: &Entry<'a>) -> Option<(&'a Observed, &'a Probed)> {
    let observed = entry.result.observed.as_ref()?;
    if let Source::Probe(probed) = &observed.source { Some((observed, probed)) } else { None }
}

fn failures(entry: &Entry) -> String {
    let outcomes = probed(entry).into_iter().flat_map(|(observed, _)| observed.outcomes.keys());
    join(outcomes.filter(|outcome| **outcome != Outcome::Complete), ", ")
}

/// A sentence on what the server negotiated and which certificates it sent.
fn negotiated(entry: &Entry) -> Option<String> {
    let (_, probed) = probed(entry)?;
    let negotiated = probed.negotiated.as_ref()?;
    let name = entry.cell.server.name().unwrap_or_default();
    let address = probed.address.as_ref().filter(|address| *address != name);
    let over = if entry.cell.tls.transport == TransportKind::Quic { " over QUIC" } else { "" };
    let bytes: usize = negotiated.chain.iter().map(|certificate| certificate.bytes).sum();
    let describe = |SentCertificate { subject, key, signed_with, bytes }: &SentCertificate| {
        let bytes = grouped(*bytes as f64);
        format!("{subject} ({key} key, signed with {signed_with}, {bytes} bytes)")
    };
    Some(format!(
        "{name}{}{over} chose {} and {}. Its chain, {}, has {} in {} bytes: {}.",
        address.map_or(String::new(), |address| format!(" ({address})")),
        negotiated.cipher,
        negotiated.alpn.as_ref().map_or("no ALPN".into(), |alpn| format!("ALPN {alpn}")),
        if negotiated.verified { "verified" } else { "NOT verified" },
        plural(negotiated.chain.len() as u64, "certificate"),
        grouped(bytes as f64),
        join(negotiated.chain.iter().map(describe), "; "),
    ))
}
