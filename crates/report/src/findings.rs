//! A few plain sentences on what matters in an experiment, each derived from its numbers.

use pqshake_model::{Cell, Metric, Nagle, PeerKind, Side, TlsSetup, TransportKind};
use pqshake_results::{Change, Results};

use crate::entry::Entry;
use crate::extreme::{highest, lowest, ties};
use crate::labels::{Axis, baseline_axes, describe, network_label};
use crate::lists::min_max;
use crate::{credentials, group_by, grouped, plural, significant, transports, unique};

/// More sentences of one kind than this would only repeat the table.
pub(crate) const MAX_OF_A_KIND: usize = 3;
/// As many as a bare run has.
const MAX_COSTS: usize = 4;
/// The receive window in a SYN. It limits the first flight, whatever the congestion window.
const FIRST_RECEIVE_WINDOW: f64 = 64_240.0;

pub(crate) fn findings(results: &Results, entries: &[Entry], metric: Metric) -> Vec<String> {
    let (axes, comparisons) =
        (baseline_axes(results, entries), transports::comparisons(entries, metric));
    // Where the baseline is the other transport, the comparisons say the same.
    let is_said = !comparisons.is_empty()
        && !axes.is_empty()
        && axes.iter().all(|(name, _)| ["transport", "quic"].contains(name));
    let mut sentences = if is_said { Vec::new() } else { costs(results, entries, &axes) };
    sentences.extend(comparisons);
    sentences.extend(transports::limits(entries));
    sentences.extend(overflows(entries, Side::Server));
    sentences.extend(overflows(entries, Side::Client));
    sentences.extend(credentials::savings(entries));
    sentences.extend(credentials::compression(entries));
    sentences.extend(nagle_stall(entries));
    sentences.extend(split_hellos(entries));
    sentences.extend(server_cpu(results, entries));
    sentences.extend(loss_tail(entries, metric));
    sentences.extend(failures(entries));
    sentences
}

pub(crate) fn pair(cell: &Cell) -> String {
    let TlsSetup { group, sig, chain, .. } = &cell.tls;
    if chain.is_signed() {
        format!("{group} + {sig}")
    } else {
        format!("{group} + {sig} as {chain}")
    }
}

/// By what sets it apart from its baseline.
fn name(cell: &Cell, baseline_axes: &[Axis]) -> String {
    if baseline_axes.is_empty() { pair(cell) } else { describe(cell, baseline_axes, &[]) }
}

/// What each pair does to the median; of many pairs, only the lowest and the highest.
fn costs(results: &Results, entries: &[Entry], axes: &[Axis]) -> Vec<String> {
    let can_tell = |change: &Change| change.is_bounded() || change.is_detectable();
    let change = |entry: &Entry| results.change(entry.planned).filter(can_tell);
    let kind = if axes.is_empty() { "pairs" } else { "settings" };
    let pairs =
        group_by(entries.iter().filter(|it| change(it).is_some()), |it| name(it.cell, axes));
    let pairs =
        pairs.into_iter().map(|(name, own)| (name, own.into_iter().filter_map(change).collect()));
    let pairs: Vec<(String, Vec<Change>)> = pairs.collect();
    if pairs.len() <= MAX_COSTS {
        return pairs.iter().map(|(name, changes)| format!("{name} {}.", cost(changes))).collect();
    }
    let means = pairs.iter().map(|pair| (pair, Change::mean(&pair.1)));
    let ends = [("lowest", lowest(means.clone())), ("highest", highest(means))];
    let ends = ends.into_iter().filter_map(|(rank, end)| Some((rank, end?)));
    let sentences = ends.map(|(rank, ((name, changes), _, tied))| {
        let (count, ties, cost) = (pairs.len(), ties(tied), cost(changes));
        format!("Of {count} {kind}, {name} has the {rank} medians{ties}: it {cost}.")
    });
    sentences.collect()
}

pub(crate) fn cost(changes: &[Change]) -> String {
    if !changes.iter().any(Change::is_detectable) {
        return "makes no detectable difference to the median".into();
    }
    let shown = |change: &Change| if change.is_detectable() { change.difference } else { 0.0 };
    let (min, max) = min_max(changes.iter().map(shown)).unwrap_or_default();
    if min >= 0.0 {
        format!("adds {} ms to the median", range(min, max))
    } else if max <= 0.0 {
        format!("takes {} ms off the median", range(-max, -min))
    } else {
        format!("moves the median by {} to +{} ms", significant(min), significant(max))
    }
}

/// Which first flights do not fit their sender's initial window, and by how much.
fn overflows(entries: &[Entry], side: Side) -> Vec<String> {
    let (flight, flag) = match side {
        Side::Client => ("the ClientHello", "--client-initcwnd"),
        Side::Server => ("the server's flight", "--initcwnd"),
    };
    let has_kinds = entries.iter().any(|it| it.cell.tls.handshake != entries[0].cell.tls.handshake);
    let (with, after) = if transports::has_quic(entries) {
        ("Over TCP, with", " after connect")
    } else {
        ("With", "")
    };
    let sentence = |&Entry { cell, result, summary, .. }: &Entry| {
        let (segments, round_trips) = (result.flight_segments?[side], result.round_trips?);
        let window = cell.initcwnd[side];
        let bytes = summary.medians[side].flight_bytes.unwrap_or_default();
        if cell.tls.transport != TransportKind::Tcp
            || segments <= window
            || round_trips <= cell.min_round_trips()
        {
            return None;
        }
        let kind = if has_kinds { format!(", {}", cell.tls.handshake) } else { String::new() };
        let nagle = result.nagle.and_then(|seen| seen[side]);
        let remedy = match bytes <= FIRST_RECEIVE_WINDOW {
            true if nagle == Some(Nagle::On) => format!(
                "{flag} {segments} would hold it, but the {side} also leaves Nagle's algorithm on, which delays its end; set TCP_NODELAY"
            ),
            true if *cell.kind_of(side) == PeerKind::Command && nagle != Some(Nagle::Off) => {
                format!(
                    "{flag} {segments} would hold it, unless the {side} leaves Nagle's algorithm on"
                )
            }
            true if cell.nagle && *cell.kind_of(side) != PeerKind::Command => {
                format!("{flag} {segments} would hold it, but --nagle delays its end too")
            }
            true => format!("{flag} {segments} would hold it"),
            false => {
                "it also passes the peer's first receive window, so no initcwnd holds it".into()
            }
        };
        Some(format!(
            "{with} {}{kind}, {flight} ({} bytes) takes {segments} segments, {} over the initial window \
             of {window}, and the handshake takes {}{after}; {remedy}.",
            pair(cell),
            grouped(bytes),
            segments - window,
            plural(round_trips.into(), "round trip"),
        ))
    };
    let mut sentences = unique(entries.iter().filter_map(sentence));
    if sentences.len() > MAX_OF_A_KIND {
        let more = sentences.split_off(MAX_OF_A_KIND - 1).len();
        sentences.push(format!("In {more} more cases {flight} overflows the initial window."));
    }
    sentences
}

fn nagle_stall(entries: &[Entry]) -> Option<String> {
    let stalls = |&&Entry { cell, result, summary, .. }: &&Entry| {
        let fits = |side| result.flight_segments.is_some_and(|of| of[side] <= cell.initcwnd[side]);
        (cell.nagle || result.nagle_stall.is_some())
            && result.round_trips > Some(cell.min_round_trips())
            && summary.medians.server.flight_bytes <= Some(FIRST_RECEIVE_WINDOW)
            && Side::BOTH.into_iter().all(fits)
    };
    let Entry { cell, result, .. } = entries.iter().find(stalls)?;
    let whose = result.nagle_stall.map_or(String::new(), |side| format!(" in the {side}"));
    Some(format!(
        "With {}, Nagle's algorithm{whose} holds back a short segment and costs a round trip; TCP_NODELAY avoids it.",
        pair(cell)
    ))
}

fn split_hellos(entries: &[Entry]) -> Option<String> {
    let is_split = |entry: &&Entry| entry.result.flight_segments.is_some_and(|of| of.client > 1);
    let (others, own): (Vec<&Entry>, Vec<_>) =
        entries.iter().filter(is_split).partition(|entry| entry.cell.client.is_process());
    let groups = unique(own.iter().map(|entry| match &entry.cell.tls.key_shares[..] {
        [] => entry.cell.tls.group.clone(),
        others => format!("{} and a share for {}", entry.cell.tls.group, others.join("+")),
    }));
    let which = match groups.len() {
        0 if !others.is_empty() => {
            return Some("The client's ClientHello does not fit one packet, which stalls some middleboxes. Unless given {group}, it may send other groups' shares too.".into());
        }
        0 => return None,
        1..=MAX_OF_A_KIND => groups.join(", "),
        many => format!("{many} of the groups"),
    };
    Some(format!(
        "With {which}, the ClientHello no longer fits one packet, which stalls some middleboxes."
    ))
}

fn server_cpu(results: &Results, entries: &[Entry]) -> Option<String> {
    const MIN_RATIO: f64 = 1.5;
    let ratios = entries.iter().filter_map(|&Entry { planned, cell, summary, .. }| {
        let baseline = results.cells[planned.baseline?].as_ref()?.summary.medians.server.cpu_ms?;
        let ratio = summary.medians.server.cpu_ms? / baseline;
        (ratio.is_finite() && ratio >= MIN_RATIO).then_some((ratio, cell))
    });
    let (ratio, cell) = ratios.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let name = name(cell, &baseline_axes(results, entries));
    Some(format!("With {name}, the server takes {ratio:.1} times the baseline's CPU time."))
}

/// The lossy network on which even the best p95 is furthest from its median.
fn loss_tail(entries: &[Entry], metric: Metric) -> Option<String> {
    const MIN_RATIO: f64 = 2.0;
    // The sentence says "at least", so it uses the ends of the intervals that are closest.
    let bounds = |entry: &Entry| {
        let statistics = entry.summary.statistics(metric);
        statistics.p50.high.zip(statistics.p95.low).unwrap_or_default()
    };
    let lossy = entries.iter().filter(|entry| entry.cell.network.loss.mean().0 > 0.0);
    let networks = group_by(lossy, |entry| network_label(&entry.cell.network));
    let gaps = networks.into_iter().filter_map(|(label, entries)| {
        let (p50, p95) = bounds(entries[0]);
        let (gap, _) = min_max(entries.into_iter().map(bounds).map(|(p50, p95)| p95 - p50))?;
        (p95 >= MIN_RATIO * p50 && gap >= 1.0).then_some((label, gap))
    });
    let (label, gap) = gaps.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(format!(
        "Loss makes the tail: on {label}, every p95 is at least {} ms above its median.",
        grouped(gap.floor())
    ))
}

fn failures(entries: &[Entry]) -> Option<String> {
    let failed: u64 = entries.iter().map(|entry| entry.summary.failures).sum();
    let all: u64 = entries.iter().map(|entry| entry.summary.samples).sum();
    let (count, all) = (grouped(failed as f64), plural(all, "handshake"));
    (failed > 0).then(|| format!("{count} of {all} did not finish; they rank above all that did."))
}

fn range(min: f64, max: f64) -> String {
    match (significant(min), significant(max)) {
        (min, max) if min == max => max,
        (min, max) if min == "0" => format!("up to {max}"),
        (min, max) => format!("{min} to {max}"),
    }
}
