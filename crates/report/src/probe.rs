//! What `probe` prints for people.

use pqshake_model::{Metric, Outcome};
use pqshake_results::{
    CellResult, Observed, Probed, Results, SentCertificate, Source, Table, Value,
};

use crate::overview::{Entry, change, change_legend};
use crate::{Section, grouped, plural, significant};

pub(crate) fn overview(results: &Results, entries: &[Entry]) -> Section {
    let metric = results.experiment(entries[0].0).metric;
    let first_server = entries[0].0.cell.server.name().unwrap_or_default();
    let is_fleet =
        entries.iter().any(|(planned, _)| planned.cell.server != entries[0].0.cell.server);
    let rates = entries.iter().find_map(|(_, result)| probed(result)?.1.rates);
    let has_failures = entries.iter().any(|(_, result)| result.summary.failures > 0);
    let has_retries = entries.iter().any(|(planned, _)| planned.cell.tls.handshake.retry);
    let row = |&(planned, result): &Entry| {
        let (cell, summary, statistics) =
            (&planned.cell, &result.summary, result.summary.statistics(metric));
        let number = |value: Option<f64>| value.map_or("-".into(), significant);
        let mut row = Vec::from_iter(
            is_fleet.then(|| ("server", cell.server.name().unwrap_or_default().into())),
        );
        row.extend([("group", cell.tls.group.clone()), ("sig", cell.tls.sig.clone())]);
        row.extend(has_retries.then(|| ("handshake", cell.tls.handshake.to_string())));
        row.push(("done", format!("{}/{}", summary.samples - summary.failures, summary.samples)));
        row.extend(has_failures.then(|| {
            ("failure", probed(result).map_or_else(String::new, |(observed, _)| failures(observed)))
        }));
        row.push(("median", number(statistics.p50.value)));
        match probed(result).and_then(|(_, probed)| probed.rates) {
            Some(rates) => row.extend([
                ("p99", number(statistics.p99.value)),
                ("per wall s", number(Some(rates.per_wall_second))),
                ("per client CPU s", number(rates.per_client_cpu_second)),
            ]),
            None if rates.is_some() => {
                row.extend(["p99", "per wall s", "per client CPU s"].map(|name| (name, "-".into())))
            }
            None => {
                let bytes =
                    |side: &pqshake_results::Medians| side.flight_bytes.map_or("-".into(), grouped);
                row.extend([
                    ("change", change(results, planned)),
                    ("connect", number(summary.statistics(Metric::Connect).p50.value)),
                    (
                        "bytes",
                        format!(
                            "{}/{}",
                            bytes(&summary.medians.client),
                            bytes(&summary.medians.server)
                        ),
                    ),
                ]);
            }
        }
        row.into_iter().map(|(name, text)| (name, Value::Text(text))).collect()
    };
    let against = if is_fleet { "each server" } else { first_server };
    let (load, legend) = match rates {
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
    Section {
        caption: vec![
            format!("Milliseconds {} ({metric}),", metric.meaning()),
            format!("measured against {against}{load}."),
        ],
        table: Table::from_named(entries.iter().map(row)),
        legend,
        findings: servers(entries),
    }
}

fn probed(result: &CellResult) -> Option<(&Observed, &Probed)> {
    let observed = result.observed.as_ref()?;
    if let Source::Probe(probed) = &observed.source { Some((observed, probed)) } else { None }
}

fn failures(observed: &Observed) -> String {
    let failed = observed.outcomes.keys().filter(|outcome| **outcome != Outcome::Complete);
    failed.map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// What each server negotiated and sent, once for each way that it did.
fn servers(entries: &[Entry]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (planned, result) in entries {
        let Some((probed, negotiated)) =
            probed(result).and_then(|(_, probed)| Some((probed, probed.negotiated.as_ref()?)))
        else {
            continue;
        };
        let name = planned.cell.server.name().unwrap_or_default();
        let address = probed.address.as_ref().filter(|address| *address != name);
        let bytes: usize = negotiated.chain.iter().map(|certificate| certificate.bytes).sum();
        let describe = |SentCertificate { subject, key, signed_with, bytes }: &SentCertificate| {
            format!(
                "{subject} ({key} key, signed with {signed_with}, {} bytes)",
                grouped(*bytes as f64)
            )
        };
        let sentence = format!(
            "{name}{} chose {} and {}. Its chain, {}, has {} in {} bytes: {}.",
            address.map_or(String::new(), |address| format!(" ({address})")),
            negotiated.cipher,
            negotiated.alpn.as_ref().map_or("no ALPN".into(), |alpn| format!("ALPN {alpn}")),
            if negotiated.verified { "verified" } else { "NOT verified" },
            plural(negotiated.chain.len() as u64, "certificate"),
            grouped(bytes as f64),
            negotiated.chain.iter().map(describe).collect::<Vec<_>>().join("; "),
        );
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    sentences
}
