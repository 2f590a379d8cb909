//! Sosnowski, Figure 4: logarithms, scaled from 0 for the best to 10 for the worst, and rounded.

use super::differences::both;
use super::{Analyses, Entry, Row};
use crate::Change;

/// The scale spans at least this ratio, so that algorithms which hardly differ are not 0 and 10.
const MIN_SPAN: f64 = 2.0;

impl Analyses<'_> {
    /// On each network, the groups with the signature that has most of them, and the other way round.
    pub fn ranking(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for family in self.families(&["group", "sig"]) {
            for role in ["group", "signature"] {
                let names = |(planned, _): &Entry<'_>| {
                    let tls = planned.cell.tls.clone();
                    if role == "group" { (tls.group, tls.sig) } else { (tls.sig, tls.group) }
                };
                let mut by_partner: Vec<(String, Vec<(String, Entry)>)> = Vec::new();
                for entry in &family {
                    let (name, partner) = names(entry);
                    match by_partner.iter_mut().find(|(known, _)| *known == partner) {
                        Some((_, algorithms))
                            if algorithms.iter().any(|(known, _)| *known == name) => {}
                        Some((_, algorithms)) => algorithms.push((name, *entry)),
                        None => by_partner.push((partner, vec![(name, *entry)])),
                    }
                }
                let sets = by_partner.into_iter().map(|(_, algorithms)| algorithms);
                if let Some(largest) = sets.rev().max_by_key(Vec::len).filter(|set| set.len() > 1) {
                    rows.extend(self.rank(role, &largest));
                }
            }
        }
        rows
    }

    fn rank(&self, role: &str, algorithms: &[(String, Entry)]) -> Vec<Row> {
        let latency = |entry: &Entry| self.statistics(algorithms[0].1.0, *entry).p50;
        let bytes = |(_, result): &Entry| both(&result.summary.medians, |side| side.bytes);
        let cpu = |(_, result): &Entry| both(&result.summary.medians, |side| side.cpu_ms);
        let scale = |value: &dyn Fn(&Entry) -> Option<f64>| {
            Scale::over(algorithms.iter().filter_map(|(_, entry)| value(entry)))
        };
        let (by_latency, by_bytes, by_cpu) =
            (scale(&|entry| latency(entry).value), scale(&bytes), scale(&cpu));
        let best = algorithms
            .iter()
            .map(|(_, entry)| latency(entry))
            .find(|each| each.value == Some(by_latency.best));
        let row = |(name, entry): &(String, Entry)| {
            let latency = latency(entry);
            let from_best = best.and_then(|best| Change::between(best, latency));
            let is_tied =
                from_best.is_some_and(|change| change.low.is_some() && !change.is_detectable());
            let rank =
                |ms: Option<f64>| by_latency.rank(ms.map(|ms| if is_tied { 0.0 } else { ms }));
            Row::of(entry.0)
                .with("role", role)
                .with("algorithm", name.as_str())
                .with(
                    "with",
                    if role == "group" { &*entry.0.cell.tls.sig } else { &*entry.0.cell.tls.group },
                )
                .with_number("latency_ms", latency.value)
                .with("latency_rank", rank(latency.value))
                .with("latency_rank_low", rank(latency.low))
                .with("latency_rank_high", by_latency.rank(latency.high))
                .with_number("bytes", bytes(entry))
                .with("bytes_rank", by_bytes.rank(bytes(entry)))
                .with_number("cpu_ms", cpu(entry))
                .with("cpu_rank", by_cpu.rank(cpu(entry)))
        };
        let mut rows: Vec<Row> = algorithms.iter().map(row).collect();
        let time = |row: &Row| row.number("latency_ms").unwrap_or(f64::INFINITY);
        rows.sort_by(|a, b| time(a).total_cmp(&time(b)));
        rows
    }
}

struct Scale {
    best: f64,
    worst: f64,
}

impl Scale {
    fn over(values: impl Iterator<Item = f64>) -> Self {
        let widen = |Self { best, worst }, value: f64| Self {
            best: best.min(value),
            worst: worst.max(value),
        };
        values.fold(Self { best: f64::INFINITY, worst: 0.0 }, widen)
    }

    /// Zero has no logarithm.
    fn rank(&self, value: Option<f64>) -> Option<f64> {
        let span = (self.worst / self.best).max(MIN_SPAN);
        let share = (value.filter(|_| self.best > 0.0)? / self.best).ln() / span.ln();
        Some((10.0 * share.clamp(0.0, 1.0)).round())
    }
}
