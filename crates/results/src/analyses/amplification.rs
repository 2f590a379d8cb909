//! Sosnowski, Section 5.5: how much more a handshake costs the server than the client.

use std::collections::HashMap;

use pqshake_model::Side;

use super::{Analyses, Entry, Row};
use crate::error::Result;
use crate::samples::Field;
use crate::{Change, Estimate};

/// What a QUIC server may send for each byte from an unproven address (RFC 9000, section 8).
pub const QUIC_LIMIT: f64 = 3.0;
/// A QUIC client pads each datagram of its hello to this (RFC 9000, section 14.1).
const QUIC_MIN_DATAGRAM: f64 = 1200.0;

impl Analyses<'_> {
    /// Gives a row for each kind of handshake, from its cell with the least loss.
    pub fn amplification(&self) -> Result<Vec<Row>> {
        let (mut indices, mut chosen) = (HashMap::new(), Vec::<Entry>::new());
        for entry @ (planned, _) in self.results.finished() {
            let cell = &planned.cell;
            let index =
                *indices.entry((&cell.tls, cell.engine, &cell.server)).or_insert(chosen.len());
            match chosen.get_mut(index) {
                Some(known) if cell.network.loss.mean() < known.0.cell.network.loss.mean() => {
                    *known = entry
                }
                Some(_) => {}
                None => chosen.push(entry),
            }
        }
        let row = |(planned, result): Entry| {
            let samples = self.results.samples(planned)?;
            let estimator = samples.estimator(self.results.manifest.plan.confidence)?;
            let [client, server] = Side::BOTH
                .map(|side| samples.numbers(Field::cpu(side)).map(|cpu| estimator.statistics(cpu)));
            Ok(amplification((planned, result), client?.p50, server?.p50))
        };
        chosen.retain(|(_, result)| result.summary.medians.server.flight_bytes.is_some());
        chosen.into_iter().map(row).collect()
    }
}

pub(super) fn amplification(
    (planned, result): Entry,
    client_cpu: Estimate,
    server_cpu: Estimate,
) -> Row {
    let (client, server) = (result.summary.medians.client, result.summary.medians.server);
    let ratio = |server: Option<f64>, client: Option<f64>| {
        Some(server? / client.filter(|client| *client > 0.0)?)
    };
    let padded = |hello: f64| (hello / QUIC_MIN_DATAGRAM).ceil() * QUIC_MIN_DATAGRAM;
    let flight_ratio = ratio(server.flight_bytes, client.flight_bytes.map(padded));
    let log = |Estimate { value, low, high }: Estimate| {
        let [value, low, high] =
            [value, low, high].map(|number| number.filter(|number| *number > 0.0).map(f64::ln));
        Estimate { value, low, high }
    };
    let cpu = Change::between(log(client_cpu), log(server_cpu));
    let [value, low, high] =
        [cpu.map(|cpu| cpu.difference), cpu.and_then(|cpu| cpu.low), cpu.and_then(|cpu| cpu.high)]
            .map(|log| log.map(f64::exp));
    Row::of(planned)
        .with_number("client_bytes", client.bytes)
        .with_number("server_bytes", server.bytes)
        .with_number("bytes_ratio", ratio(server.bytes, client.bytes))
        .with_number("quic_ratio", flight_ratio)
        .with("over_quic_limit", flight_ratio.map(|ratio| ratio > QUIC_LIMIT))
        .with_estimate("cpu_ratio", Estimate { value, low, high })
}
