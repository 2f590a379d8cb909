//! The analyses that subtract one cell's times from another's.

use std::collections::{HashMap, HashSet};

use pqshake_model::{Flush, Keyword, Side, Sides};

use super::{Analyses, Entry, Row};
use crate::{Change, Manifest, Medians};

impl Analyses<'_> {
    /// Sosnowski, Section 5.2. If group and signature add their times, a pair takes what its group
    /// and its signature take with the baseline's partners, less the baseline. The deviation is
    /// that less the pair's own time, so a positive one is faster than expected.
    pub fn independence(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for family in self.families(&["group", "sig"]) {
            let by_pair: HashMap<(&str, &str), Entry> =
                family.iter().rev().map(|entry| (pair(entry), *entry)).collect();
            let named = |(planned, _): &Entry| planned.baseline == Some(planned.id);
            let mut bases: Vec<&Entry> = family.iter().filter(|entry| named(entry)).collect();
            bases.extend(family.first().filter(|_| bases.is_empty()));
            let mut cases = HashSet::new();
            for entry @ (planned, _) in &family {
                let (group, sig) = pair(entry);
                let corners = bases.iter().find_map(|base| {
                    let other = Some(pair(base)).filter(|base| base.0 != group && base.1 != sig)?;
                    Some([**base, *by_pair.get(&(group, other.1))?, *by_pair.get(&(other.0, sig))?])
                });
                let Some(corners @ [(base, _), ..]) = corners else { continue };
                // With a baseline for each signature, two corners of one square would ask the same.
                let (mut groups, mut sigs) =
                    ([group, &base.cell.tls.group], [sig, &base.cell.tls.sig]);
                groups.sort_unstable();
                sigs.sort_unstable();
                if !cases.insert((groups, sigs, self.metric_of(planned))) {
                    continue;
                }
                let [both, with_base_sig, with_base_group] =
                    corners.map(|corner| self.statistics(planned, corner).p50);
                let measured = self.statistics(planned, *entry).p50;
                let deviation =
                    Change::of_sums(&[both, measured], &[with_base_sig, with_base_group]);
                let row = Row::of(planned)
                    .with("baseline", format!("{} + {}", base.cell.tls.group, base.cell.tls.sig));
                let expected = deviation
                    .zip(measured.value)
                    .map(|(deviation, measured)| measured + deviation.difference);
                rows.push(
                    row.with_number("expected_ms", expected)
                        .with_number("measured_ms", measured.value)
                        .with_change("deviation_ms", deviation),
                );
            }
        }
        rows
    }

    /// Sosnowski, Figure 3c: what each flush policy takes off the median with OpenSSL's own.
    pub fn flush(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for family in self.families(&["flush"]) {
            let Some(stock) = family.iter().min_by_key(|(planned, _)| planned.cell.tls.flush)
            else {
                continue;
            };
            let against: Flush = stock.0.cell.tls.flush;
            for entry @ (planned, _) in
                family.iter().filter(|(planned, _)| planned.cell.tls.flush != against)
            {
                let (before, after) =
                    (self.statistics(planned, *stock).p50, self.statistics(planned, *entry).p50);
                let row = Row::of(planned)
                    .with("against", against.name())
                    .with_number("before_ms", before.value)
                    .with_number("after_ms", after.value);
                rows.push(row.with_change("gain_ms", Change::between(after, before)));
            }
        }
        rows
    }

    /// What a hybrid adds to each of its halves on its own.
    pub fn hybrid(&self) -> Vec<Row> {
        let (manifest, mut rows) = (&self.results.manifest, Vec::new());
        for axis in ["group", "sig"] {
            let of_cell = if axis == "group" { Manifest::group } else { Manifest::sig };
            let info = |(planned, _): &Entry| of_cell(manifest, &planned.cell);
            for family in self.families(&[axis]) {
                for entry @ (planned, result) in &family {
                    for name in info(entry).into_iter().flat_map(|info| &info.parts) {
                        let Some(part) = family
                            .iter()
                            .find(|other| info(other).is_some_and(|info| info.name == *name))
                        else {
                            continue;
                        };
                        let change = Change::between(
                            self.statistics(planned, *part).p50,
                            self.statistics(planned, *entry).p50,
                        );
                        let [own, parts] = [result, part.1].map(|each| &each.summary.medians);
                        let added = |count| Some(both(own, count)? - both(parts, count)?);
                        let row = Row::of(planned)
                            .with("part", name.as_str())
                            .with_change("overhead_ms", change);
                        let row = row.with_number(
                            "overhead_percent",
                            change.and_then(|change| change.percent),
                        );
                        rows.push(
                            row.with_number("overhead_bytes", added(|side| side.bytes))
                                .with_number("overhead_cpu_ms", added(|side| side.cpu_ms)),
                        );
                    }
                }
            }
        }
        rows
    }

    /// What loss adds to the median and the p95, from the same cell at its least loss.
    pub fn loss(&self) -> Vec<Row> {
        let percent = |(planned, _): &Entry| planned.cell.network.loss.mean().0;
        let mut rows = Vec::new();
        for family in self.families(&["loss_percent", "loss_model"]) {
            let Some(least) = family.iter().min_by(|a, b| percent(a).total_cmp(&percent(b))) else {
                continue;
            };
            for entry @ (planned, _) in
                family.iter().filter(|entry| percent(entry) > percent(least))
            {
                let (before, after) =
                    (self.statistics(planned, *least), self.statistics(planned, *entry));
                let tail = Change::between(before.p95, after.p95);
                let row = Row::of(planned).with("from_loss_percent", percent(least));
                let row = row
                    .with_change("p50_added_ms", Change::between(before.p50, after.p50))
                    .with_change("p95_added_ms", tail);
                rows.push(row.with_number(
                    "p95_ms_per_percent",
                    tail.map(|tail| tail.difference / (percent(entry) - percent(least))),
                ));
            }
        }
        rows
    }
}

fn pair<'a>((planned, _): &Entry<'a>) -> (&'a str, &'a str) {
    (&planned.cell.tls.group, &planned.cell.tls.sig)
}

/// The two sides' medians together.
pub(super) fn both(medians: &Sides<Medians>, field: fn(&Medians) -> Option<f64>) -> Option<f64> {
    Side::BOTH.into_iter().map(|side| field(&medians[side])).sum()
}
