use pqshake_model::Cell;
use pqshake_results::{CellResult, PlannedCell, Results, Summary};

/// A finished cell.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) planned: &'a PlannedCell,
    pub(crate) cell: &'a Cell,
    pub(crate) result: &'a CellResult,
    pub(crate) summary: &'a Summary,
}

pub(crate) fn entries(results: &Results, experiment: usize) -> Vec<Entry<'_>> {
    let own = results.finished().filter(|(planned, _)| planned.experiment == experiment);
    own.map(|(planned, result)| Entry {
        planned,
        cell: &planned.cell,
        result,
        summary: &result.summary,
    })
    .collect()
}
