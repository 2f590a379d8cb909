//! Sentences on QUIC: which limit costs a round trip, and how it compares with TCP.

use itertools::Itertools;
use pqshake_model::{Axis, Cell, Metric, TransportKind};
use pqshake_results::{Cause, Change, Diagnosis};

use crate::entry::Entry;
use crate::findings::{MAX_OF_A_KIND, cost, pair};
use crate::labels::{describe, naming_axes};
use crate::lists::{group_by, join, unique};

/// Such as "3 round trips, of which 1 for the amplification limit, and 1 for pacing".
pub fn describe_limits(diagnosis: &Diagnosis) -> String {
    let stall = diagnosis.stall();
    let limits = diagnosis
        .limits
        .iter()
        .filter(|(cause, _)| stall.is_none() || *cause != Cause::ProbeTimeout);
    let limits = in_words(limits.map(|(cause, cost)| {
        let limit = match cause {
            Cause::Amplification => "the amplification limit",
            Cause::Window => "the congestion window",
            Cause::SendBuffer => "OpenSSL's send buffer of 16 KiB",
            Cause::Pacing => "pacing",
            Cause::Retry => "the Retry",
            Cause::LateResend => {
                "the end of the ClientHello, which OpenSSL is late to resend after a Retry"
            }
            Cause::Recovery => "a probe and its answer",
            _ => "a probe timeout",
        };
        format!("{} for {limit}", tenths(*cost))
    }));
    format!(
        "{}{} round trips{}{limits}",
        if stall.is_some() { "a probe timeout and " } else { "" },
        tenths(diagnosis.round_trips - stall.unwrap_or_default()),
        if limits.is_empty() { "" } else { ", of which " },
    )
}

/// The limits, and what their remedies leave.
pub(crate) fn describe_diagnosis(diagnosis: &Diagnosis) -> String {
    let remedies = diagnosis
        .remedies
        .iter()
        .map(|it| format!("{} with {}", tenths(it.round_trips), it.flags()));
    let remedies = in_words(remedies);
    let remedies =
        if remedies.is_empty() { remedies } else { format!(" Simulated, it takes {remedies}.") };
    format!("the handshake takes {}.{remedies}", describe_limits(diagnosis))
}

/// What stands for a percentile that falls among the failures. A QUIC stack or a live command may close,
/// and not time out.
pub fn unfinished(cell: &Cell) -> &'static str {
    match cell.tls.transport {
        TransportKind::Tcp if !cell.has_live_command() => "timeout",
        _ => "failed",
    }
}

pub(crate) fn has_quic(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.cell.tls.transport == TransportKind::Quic)
}

pub(crate) fn limits(entries: &[Entry]) -> Vec<String> {
    let axes = naming_axes(entries.iter().map(|entry| entry.cell));
    let sentence = |&Entry { cell, result, .. }: &Entry| {
        let name = describe(cell, &axes, &["network", "transport", "quic", "engine"]);
        Some(format!(
            "With {name}, over QUIC as {}, {}",
            cell.quic,
            describe_diagnosis(result.diagnosis.as_ref()?)
        ))
    };
    let mut sentences = unique(entries.iter().filter_map(sentence));
    if sentences.len() > MAX_OF_A_KIND {
        let more = sentences.split_off(MAX_OF_A_KIND - 1).len();
        sentences.push(format!(
            "In {more} more cases a limit of QUIC's costs time; `pqshake explain` names it."
        ));
    }
    sentences
}

/// What QUIC does to each pair's median, beside the cell that differs only in being TCP's.
pub(crate) fn comparisons(entries: &[Entry], metric: Metric) -> Vec<String> {
    let (over_quic, over_tcp): (Vec<&Entry>, Vec<&Entry>) =
        entries.iter().partition(|entry| entry.cell.tls.transport == TransportKind::Quic);
    let over_tcp = over_tcp.into_iter().into_group_map_by(|entry| shared_settings(entry.cell));
    let change = |entry: &Entry| {
        let twin = tcp_twins(entry.cell).find_map(|twin| over_tcp.get(&shared_settings(&twin)))?;
        let [tcp] = twin[..] else { return None };
        Change::between(tcp.summary.statistics(metric).p50, entry.summary.statistics(metric).p50)
    };
    // Only these metrics include TCP's connect.
    let has_no_median = |entry: &&Entry| entry.summary.statistics(metric).p50.value.is_none();
    let caveat = match over_quic.iter().any(has_no_median) {
        true => ", in the cells where it finishes",
        false => "",
    };
    let compared = over_quic.into_iter().filter(|entry| {
        metric.ends_at().is_some() && change(entry).is_some_and(|it| it.is_bounded())
    });
    let pairs = group_by(compared, |entry| pair(entry.cell));
    let sentence = |(name, own): (String, Vec<&Entry>)| {
        format!(
            "With {name}, QUIC in place of TCP {}{caveat}.",
            cost(&own.into_iter().filter_map(change).collect_vec())
        )
    };
    if pairs.len() > MAX_OF_A_KIND + 1 {
        let all = pairs.into_iter().flat_map(|(_, own)| own).collect();
        return vec![sentence(("these pairs".into(), all))];
    }
    pairs.into_iter().map(sentence).collect()
}

/// The cell with its own values, and failing that with TCP's defaults in place of its stack's.
fn tcp_twins(cell: &Cell) -> impl Iterator<Item = Cell> {
    let same = Cell { quic: Cell::default().quic, ..cell.clone() };
    let is_from_stack = |axis: &&Axis<Cell>| axis.is_default(cell) && !axis.is_default(&same);
    let from_stack = shared_axes().filter(is_from_stack).collect_vec();
    from_stack.into_iter().powerset().map(move |axes| {
        let mut twin = same.clone();
        axes.iter().for_each(|axis| axis.reset(&mut twin));
        twin
    })
}

/// The algorithms, and the axes that both transports have, where they are off their defaults.
fn shared_settings(cell: &Cell) -> (String, Vec<Option<String>>) {
    (pair(cell), shared_axes().map(|axis| axis.stored(cell)).collect())
}

fn shared_axes() -> impl Iterator<Item = &'static Axis<Cell>> {
    Cell::axes()
        .iter()
        .filter(|axis| axis.flag.transport.is_none() && axis.flag.name != "transport")
}

fn in_words(items: impl Iterator<Item = String>) -> String {
    let mut items = items.collect_vec();
    let last = items.pop();
    join([join(items, ", ")].into_iter().chain(last), ", and ")
}

fn tenths(number: f64) -> String {
    ((number * 10.0).round() / 10.0).to_string()
}
