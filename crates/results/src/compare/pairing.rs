//! Which row of one results folder goes with which of the other.

use std::collections::HashMap;

use itertools::Itertools;
use pqshake_model::{Invalid, PeerKind};

use super::Subject;
use crate::{AXES, PlannedCell, Results, Value};

/// These may differ between the two, unless one of them has cells that differ in nothing else.
const SOFT_AXES: [&str; 10] = [
    "engine",
    "tcp",
    "server",
    "client",
    "server_command",
    "client_command",
    "server_config",
    "client_config",
    "timeout_ms",
    "validation",
];

/// Pairs each row of the second run with its match in the first, if it has one.
pub(super) fn match_rows(
    runs: [&Results; 2],
    ignored: &[&str],
) -> Result<Vec<[Subject; 2]>, Invalid> {
    let cells = pair_cells(runs, ignored)?.into_iter().map(|ids| ids.map(Subject::Cell));
    let [first, second] = runs.map(|run| {
        let timed = Subject::all(run).filter(|subject| !matches!(subject, Subject::Cell(_)));
        timed.map(|subject| (subject.timed_name(run), subject)).collect_vec()
    });
    let timed = second.iter().filter_map(|(name, subject)| {
        let is_elsewhere =
            |other: &Subject| other.experiment(runs[0]) != subject.experiment(runs[1]);
        let same_name = first.iter().filter(|(other, _)| other == name).map(|(_, other)| other);
        Some([*same_name.min_by_key(|other| is_elsewhere(other))?, *subject])
    });
    Ok(cells.chain(timed).collect())
}

fn pair_cells(runs: [&Results; 2], ignored: &[&str]) -> Result<Vec<[usize; 2]>, Invalid> {
    let cells = runs.map(|run| {
        let values = |cell| AXES.iter().map(move |axis| axis.value(run.experiment(cell), cell));
        run.finished().map(|(planned, _)| (planned, values(planned).collect_vec())).collect_vec()
    });
    let only_observes = |side: usize| {
        cells[side].iter().all(|(planned, _)| {
            planned.cell.engine.only_observes() || planned.cell.server != PeerKind::Own
        })
    };
    let column = |side: usize, index: usize| cells[side].iter().map(move |(_, row)| &row[index]);
    let is_empty = |side, index| column(side, index).all(|value| *value == Value::Null);
    let is_unseen = |index| (0..2).any(|side| only_observes(side) && is_empty(side, index));
    let varies = |index| (0..2).any(|side| !column(side, index).all_equal());
    let counts = |index: &usize| match AXES[*index].name {
        name if name == "sig" || AXES[*index].is_a_name() => false,
        name if ignored.contains(&name) || is_unseen(*index) => false,
        name => !SOFT_AXES.contains(&name) || varies(*index),
    };
    let indices: Vec<usize> = (0..AXES.len()).filter(counts).collect();
    let key = |values: &[Value]| {
        indices.iter().map(|index| format!("{}\n", values[*index])).collect::<String>()
    };
    // A server that refuses a group shows no signature, and its row must still match the earlier
    // one.
    let has_same_sig = |pair: [&PlannedCell; 2]| {
        let [a, b] = pair.map(|planned| &planned.cell.tls.sig);
        a == b || a.is_empty() || b.is_empty() || ignored.contains(&"sig")
    };
    let mut candidates: HashMap<String, Vec<&(&PlannedCell, Vec<Value>)>> = HashMap::new();
    cells[0].iter().for_each(|cell| candidates.entry(key(&cell.1)).or_default().push(cell));

    let mut pairs = Vec::new();
    for (planned, values) in &cells[1] {
        let candidates = candidates.get(&key(values)).into_iter().flatten();
        let candidates = candidates.filter(|(other, _)| has_same_sig([other, planned]));
        let differences = |other: &[Value]| {
            (1..AXES.len()).filter(|index| other[*index] != values[*index]).count()
        };
        let Some(least) = candidates.clone().map(|(_, other)| differences(other)).min() else {
            continue;
        };
        let nearest: Vec<_> = candidates.filter(|(_, other)| differences(other) == least).collect();
        let is_open = |index: &usize| {
            ignored.contains(&AXES[*index].name)
                && nearest.iter().any(|(_, other)| other[*index] != nearest[0].1[*index])
        };
        if let Some(axis) = (0..AXES.len()).find(is_open).map(|index| AXES[index].name) {
            return Err(Invalid(format!(
                "cell {} of the second folder could go with several of the first, which differ in {axis}; run the first with one {axis}",
                planned.id
            )));
        }
        pairs.push([nearest[0].0.id, planned.id]);
    }
    Ok(pairs)
}
