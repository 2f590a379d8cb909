//! Why a comparison does not pass `--fail-above`.

use pqshake_model::Percent;
use pqshake_results::{Basis, Compared, Gate, Subject};

use crate::numbers::signed_percent;
use crate::{ComparisonReport, full_names, plural};

impl ComparisonReport<'_> {
    /// None if it passes, or if there is no gate.
    pub fn objections(&self) -> Vec<String> {
        let Some(threshold) = self.threshold else { return Vec::new() };
        let rows = |gate: Gate, counts: &dyn Fn(&Compared) -> bool| {
            let rows = self.comparison.rows.iter();
            let rows = rows.filter(|each| each.gate(threshold) == gate && counts(each));
            self.some_rows(1, &rows.map(|each| each.subjects[1]).collect::<Vec<_>>())
        };
        let is_dead = |each: &Compared| each.failures[1].value == Some(100.0);
        let lacks_baseline = |each: &Compared| each.basis == Basis::NoBaseline && !is_dead(each);
        let statistic = self.question.statistic;
        let mut objections = vec![
            rows(Gate::Slower, &|_| true)
                .map(|rows| format!("B is slower by more than {threshold} in {rows}")),
            rows(Gate::MoreFailures, &|_| true)
                .map(|rows| format!("more of B's handshakes fail in {rows}")),
            rows(Gate::CannotTell, &is_dead)
                .map(|rows| format!("cannot tell in {rows}: no handshake finished in either run")),
            rows(Gate::CannotTell, &lacks_baseline).map(|rows| {
                format!("cannot tell in {rows}: the runs share no baseline for it, so drop --relative")
            }),
            rows(Gate::CannotTell, &|each| !is_dead(each) && !lacks_baseline(each)).map(|rows| {
                format!(
                    "cannot tell in {rows}: the {statistic} or the share of failures is too uncertain, \
                     so run both with more --samples and --recordings"
                )
            }),
        ];
        for (side, [own, other]) in [["A", "B"], ["B", "A"]].into_iter().enumerate() {
            let unmatched = self.some_rows(side, &self.comparison.unmatched[side]);
            objections.push(unmatched.map(|rows| format!("{other} lacks {rows} of {own}")));
            objections
                .push(self.runs[side].partial().map(|partial| format!("{own} has {partial}")));
        }
        objections.into_iter().flatten().collect()
    }

    /// Warns of rows that pass by their estimate, though their interval reaches past the threshold.
    pub(crate) fn weak_passes(&self, threshold: Percent) -> Option<String> {
        let passed = self.comparison.rows.iter().filter(|each| each.gate(threshold) == Gate::Pass);
        let reaches: Vec<f64> = passed
            .filter_map(Compared::worst_percent)
            .filter(|worst| *worst > threshold.0)
            .collect();
        let worst = reaches.iter().copied().reduce(f64::max)?;
        Some(format!(
            "in {} the estimate is within {threshold}, but the interval reaches {}; more --samples \
             and --recordings narrow it",
            plural(reaches.len() as u64, "row"),
            signed_percent(worst)
        ))
    }

    /// How many they are, and the first by name.
    fn some_rows(&self, side: usize, subjects: &[Subject]) -> Option<String> {
        let (run, first) = (self.runs[side], *subjects.first()?);
        let name = match first {
            Subject::Cell(id) => {
                let cells: Vec<_> = run.manifest.plan.cells.iter().map(|each| &each.cell).collect();
                full_names(&cells).swap_remove(id)
            }
            _ => first.timed_name(run)?.join(" "),
        };
        let such_as = if subjects.len() > 1 { "such as " } else { "" };
        Some(format!("{} ({such_as}{name})", plural(subjects.len() as u64, "row")))
    }
}
