//! A few plain sentences on what matters in an experiment, each derived from its numbers.

use pqshake_model::{Cell, Metric, Side};
use pqshake_results::{Change, Results};

use crate::extreme::{highest, lowest, ties};
use crate::labels::network_label;
use crate::overview::Entry;
use crate::{grouped, plural, significant};

/// More sentences of one kind than this would be a second table.
const MAX_OF_A_KIND: usize = 3;
/// A peer offers no more than this until it has sent an ACK, whatever the sender's window.
const FIRST_RECEIVE_WINDOW: f64 = 64_240.0;

pub(crate) fn findings(results: &Results, entries: &[Entry], metric: Metric) -> Vec<String> {
    let mut sentences = costs(results, entries);
    sentences.extend(overflows(entries, Side::Server));
    sentences.extend(overflows(entries, Side::Client));
    sentences.extend(nagle_stall(entries));
    sentences.extend(split_hellos(entries));
    sentences.extend(server_cpu(results, entries));
    sentences.extend(loss_tail(entries, metric));
    sentences.extend(failures(entries));
    sentences
}

fn least_round_trips(cell: &Cell) -> u32 {
    1 + u32::from(cell.tls.handshake.retry)
}

fn pair(cell: &Cell) -> String {
    format!("{} + {}", cell.tls.group, cell.tls.sig)
}

/// What each pair does to the median; of many pairs, only the cheapest and the dearest.
fn costs(results: &Results, entries: &[Entry]) -> Vec<String> {
    let mut pairs: Vec<(String, Vec<Change>)> = Vec::new();
    for (planned, _) in entries {
        let can_tell = |change: &Change| change.is_bounded() || change.is_detectable();
        let Some(change) = results.change(planned).filter(can_tell) else { continue };
        let name = pair(&planned.cell);
        match pairs.iter_mut().find(|(known, _)| *known == name) {
            Some((_, changes)) => changes.push(change),
            None => pairs.push((name, vec![change])),
        }
    }
    if pairs.len() <= MAX_OF_A_KIND {
        return pairs.iter().map(|(name, changes)| format!("{name} {}.", cost(changes))).collect();
    }
    let means = pairs.iter().map(|pair| (pair, Change::mean(&pair.1)));
    let ends = [("lowest", lowest(means.clone())), ("highest", highest(means))];
    let ends = ends.into_iter().filter_map(|(rank, end)| Some((rank, end?)));
    ends.map(|(rank, ((name, changes), _, tied))| {
        format!(
            "Of {} pairs, {name} has the {rank} medians{}: it {}.",
            pairs.len(),
            ties(tied),
            cost(changes)
        )
    })
    .collect()
}

fn cost(changes: &[Change]) -> String {
    if !changes.iter().any(Change::is_detectable) {
        return "makes no detectable difference to the median".into();
    }
    let shown = |change: &Change| if change.is_detectable() { change.difference } else { 0.0 };
    let (least, most) = extremes(changes.iter().map(shown));
    if least >= 0.0 {
        format!("adds {} ms to the median", range(least, most))
    } else if most <= 0.0 {
        format!("takes {} ms off the median", range(-most, -least))
    } else {
        format!("moves the median by {} to +{} ms", significant(least), significant(most))
    }
}

/// Which first flights do not fit their sender's initial window, and by how much.
fn overflows(entries: &[Entry], side: Side) -> Vec<String> {
    let (flight, flag) = match side {
        Side::Client => ("the ClientHello", "--client-initcwnd"),
        Side::Server => ("the server's flight", "--initcwnd"),
    };
    let mut sentences: Vec<String> = Vec::new();
    for (planned, result) in entries {
        let Some((segments, round_trips)) = result.flight_segments.zip(result.round_trips) else {
            continue;
        };
        let (segments, window) = (segments[side], planned.cell.initcwnd[side]);
        let bytes = result.summary.medians[side].flight_bytes.unwrap_or_default();
        if segments <= window || round_trips < least_round_trips(&planned.cell) + 1 {
            continue;
        }
        let remedy = match bytes <= FIRST_RECEIVE_WINDOW {
            true if planned.cell.nagle => {
                format!("{flag} {segments} would hold it, but --nagle delays its end too")
            }
            true => format!("{flag} {segments} would hold it"),
            false => {
                "it also passes the peer's first receive window, so no initcwnd holds it".into()
            }
        };
        let sentence = format!(
            "With {}, {flight} ({} bytes) takes {segments} segments, {} over the initial window \
             of {window}, and the handshake takes {}; {remedy}.",
            pair(&planned.cell),
            grouped(bytes),
            segments - window,
            plural(round_trips.into(), "round trip"),
        );
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    if sentences.len() > MAX_OF_A_KIND {
        let more = sentences.split_off(MAX_OF_A_KIND - 1).len();
        sentences.push(format!("In {more} more cases {flight} overflows the initial window."));
    }
    sentences
}

fn nagle_stall(entries: &[Entry]) -> Option<String> {
    let stalls = |(planned, result): &&Entry| {
        let fits = |side| {
            result
                .flight_segments
                .is_some_and(|segments| segments[side] <= planned.cell.initcwnd[side])
        };
        let is_small = result.summary.medians.server.flight_bytes <= Some(FIRST_RECEIVE_WINDOW);
        planned.cell.nagle
            && result.round_trips > Some(least_round_trips(&planned.cell))
            && is_small
            && Side::BOTH.into_iter().all(fits)
    };
    let (planned, _) = entries.iter().find(stalls)?;
    Some(format!(
        "With {}, Nagle's algorithm holds back a short segment and costs a round trip; TCP_NODELAY avoids it.",
        pair(&planned.cell)
    ))
}

fn split_hellos(entries: &[Entry]) -> Option<String> {
    let mut groups: Vec<&str> = Vec::new();
    for (planned, _) in entries
        .iter()
        .filter(|(_, result)| result.flight_segments.is_some_and(|segments| segments.client > 1))
    {
        if !groups.contains(&planned.cell.tls.group.as_str()) {
            groups.push(&planned.cell.tls.group);
        }
    }
    let which = match groups.len() {
        0 => return None,
        1..=MAX_OF_A_KIND => groups.join(", "),
        many => format!("{many} of the groups"),
    };
    Some(format!(
        "With {which}, the ClientHello no longer fits one packet, which stalls some middleboxes."
    ))
}

fn server_cpu(results: &Results, entries: &[Entry]) -> Option<String> {
    const WORTH_SAYING: f64 = 1.5;
    let ratios = entries.iter().filter_map(|(planned, result)| {
        let baseline = results.cells[planned.baseline?].as_ref()?.summary.medians.server.cpu_ms?;
        let ratio = result.summary.medians.server.cpu_ms? / baseline;
        (ratio.is_finite() && ratio >= WORTH_SAYING).then_some((ratio, &planned.cell))
    });
    let (ratio, cell) = ratios.max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("With {}, the server takes {ratio:.1} times the baseline's CPU time.", pair(cell)))
}

/// The lossy network on which even the best p95 is furthest from its median.
fn loss_tail(entries: &[Entry], metric: Metric) -> Option<String> {
    const WORTH_SAYING: f64 = 2.0;
    let mut networks: Vec<(String, f64)> = Vec::new();
    for (planned, result) in entries.iter().filter(|(p, _)| p.cell.network.loss.mean().0 > 0.0) {
        let statistics = result.summary.statistics(metric);
        // By the bounds that face each other, since the sentence says "at least" of every cell.
        let (p50, p95) = statistics.p50.high.zip(statistics.p95.low).unwrap_or_default();
        let label = network_label(&planned.cell.network);
        match networks.iter_mut().find(|(known, _)| *known == label) {
            Some((_, least)) => *least = least.min(p95 - p50),
            None if p95 >= WORTH_SAYING * p50 => networks.push((label, p95 - p50)),
            None => networks.push((label, 0.0)),
        }
    }
    let (label, gap) =
        networks.into_iter().filter(|(_, gap)| *gap >= 1.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(format!(
        "Loss makes the tail: on {label}, every p95 is at least {} ms above its median.",
        grouped(gap.floor())
    ))
}

fn failures(entries: &[Entry]) -> Option<String> {
    let failed: u64 = entries.iter().map(|(_, result)| result.summary.failures).sum();
    let all: u64 = entries.iter().map(|(_, result)| result.summary.samples).sum();
    (failed > 0).then(|| {
        format!(
            "{} of {} did not finish; they rank above all that did.",
            grouped(failed as f64),
            plural(all, "handshake")
        )
    })
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| {
        (least.min(value), most.max(value))
    })
}

fn range(least: f64, most: f64) -> String {
    match (significant(least), significant(most)) {
        (least, most) if least == most => most,
        (least, most) if least == "0" => format!("up to {most}"),
        (least, most) => format!("{least} to {most}"),
    }
}
