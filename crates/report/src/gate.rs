//! Why a comparison does not pass `--fail-above`.

use pqshake_results::{Basis, Compared, Gate, Subject};

use crate::{ComparisonReport, full_names, plural};

impl ComparisonReport<'_> {
    /// The reasons why the gate fails. Empty if it passes, or if there is no gate.
    pub fn objections(&self) -> Vec<String> {
        let Some(threshold) = self.threshold else { return Vec::new() };
        let rows = |gate: Gate, counts: &dyn Fn(&Compared) -> bool| {
            let rows = self.comparison.rows.iter();
            let rows = rows.filter(|each| each.gate(threshold) == gate && counts(each));
            self.some_rows(1, &rows.map(|each| each.subjects[1]).collect::<Vec<_>>())
        };
        let never_finished = |each: &Compared| each.failures[1].value == Some(100.0);
        let lacks_baseline =
            |each: &Compared| each.basis == Basis::NoBaseline && !never_finished(each);
        let statistic = self.question.statistic;
        let mut objections = vec![
            rows(Gate::Slower, &|_| true)
                .map(|rows| format!("B is slower by more than {threshold} in {rows}")),
            rows(Gate::MoreFailures, &|_| true)
                .map(|rows| format!("more of B's handshakes fail in {rows}")),
            rows(Gate::CannotTell, &never_finished)
                .map(|rows| format!("cannot tell in {rows}: no handshake finished in either run")),
            rows(Gate::CannotTell, &lacks_baseline).map(|rows| {
                format!("cannot tell in {rows}: the runs share no baseline for it, so drop --relative")
            }),
            rows(Gate::CannotTell, &|each| !never_finished(each) && !lacks_baseline(each)).map(|rows| {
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

    /// Such as `3 rows (such as NAME)`; `None` if there are none.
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
