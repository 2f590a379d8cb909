//! What `compare` prints.

use std::collections::{BTreeMap, BTreeSet};

use pqshake_model::Side;
use pqshake_model::{Cell, Percent};
use pqshake_results::{
    AXES, Basis, Change, Compared, Comparison, Gate, Question, Results, Subject, Table, Value,
    Verdict,
};

use crate::labels::{Axis, OTHER_AXES, engines, naming_axes};
use crate::method::setting;
use crate::numbers::{as_percent, signed, signed_percent};
use crate::{Section, join, or_dash, plural};

type Row = Vec<(String, Value)>;

pub struct ComparisonReport<'a> {
    pub runs: [&'a Results; 2],
    pub question: &'a Question,
    pub comparison: &'a Comparison,
    /// The value of `--fail-above`, if it was given.
    pub threshold: Option<Percent>,
}

impl ComparisonReport<'_> {
    /// For programs: a row of any kind has the columns of its kind, and the others are empty.
    pub fn table(&self) -> Table {
        let row = |each: &Compared| {
            let mut row = self.cell_columns(each).unwrap_or_else(|| self.timed_columns(each));
            row.push(("statistic".into(), Value::text(self.question.statistic)));
            row.extend(numbers(each));
            row.push(("gate".into(), self.threshold.map(|at| each.gate(at).to_string()).into()));
            row
        };
        Table::from_sparse(self.comparison.rows.iter().map(row))
    }

    pub fn sections(&self) -> Vec<Section> {
        let rows = &self.comparison.rows;
        let metrics: BTreeSet<String> =
            rows.iter().filter_map(|each| Some(each.metric?.to_string())).collect();
        let axes = self.axes();
        let section = |kind: &[Compared]| {
            let what = match kind[0].subjects[1] {
                Subject::Cell(_) => join(&metrics, " or "),
                Subject::Operation(..) => "microseconds per operation".into(),
                Subject::Profile(..) => "milliseconds of CPU time per handshake".into(),
            };
            let has_failures =
                kind.iter().flat_map(|each| each.failures).any(|share| share.value > Some(0.0));
            let row = |each: &Compared| {
                let mut row = self.labels(each, &axes);
                row.extend(for_people(each, has_failures));
                row.extend(self.threshold.map(|at| ("gate".into(), Value::text(each.gate(at)))));
                row
            };
            let (statistic, [a, b]) =
                (self.question.statistic, [0, 1].map(|side| self.name(side, &kind[0])));
            let caption = format!("The {statistic} of {what}, in A: {a}, and B: {b}.");
            let is_operation = matches!(kind[0].subjects[1], Subject::Operation(..));
            let mut headings = match is_operation {
                true => vec![("A", "A (µs)"), ("B", "B (µs)"), ("change", "Change (µs)")],
                false => vec![("A", "A (ms)"), ("B", "B (ms)"), ("change", "Change (ms)")],
            };
            // A relative change has its percent sign.
            headings.retain(|(name, _)| *name != "change" || !self.question.is_relative);
            Section {
                table: Table::from_named(kind.iter().map(row)),
                headings,
                ..Section::note(caption)
            }
        };
        let kind = |each: &Compared| std::mem::discriminant(&each.subjects[1]);
        let mut sections: Vec<Section> =
            rows.chunk_by(|a, b| kind(a) == kind(b)).map(section).collect();
        if let Some(first) = sections.first_mut() {
            let partial =
                |(name, run): (&str, &Results)| Some(format!("{name} has {}.", run.partial()?));
            first.caption.extend(["A", "B"].into_iter().zip(self.runs).filter_map(partial));
        }
        if let Some(last) = sections.last_mut() {
            last.legend = Vec::from_iter(self.question.is_relative.then(|| {
                "change: of the row's ratio to its own run's baseline, in percent.".into()
            }));
            last.legend.push(format!(
                "~ is no detectable difference, and ? has no interval. The intervals are widened so that all {} hold together at {} confidence.",
                rows.len(),
                as_percent(self.question.confidence)
            ));
            let assumptions = self.runs.into_iter().flat_map(crate::assumptions::of_run);
            last.legend.extend(crate::unique(assumptions));
            last.findings = [vec![self.tally()], self.environment_differences()].concat();
        }
        sections
    }

    pub fn environment_differences(&self) -> Vec<String> {
        let facts = |run| {
            setting(run)
                .into_iter()
                .chain(Side::BOTH.into_iter().filter_map(move |side| peers(run, side)))
        };
        let [a, b] = self.runs.map(|run| facts(run).collect::<BTreeMap<_, _>>());
        let differences = Vec::from_iter(a.iter().filter_map(|(name, first)| {
            let second = b.get(name).filter(|second| first != *second)?;
            Some(format!("{name}: {first} in A, {second} in B."))
        }));
        let none = "The machine, versions and implementations are the same.";
        if differences.is_empty() { vec![none.into()] } else { differences }
    }

    pub fn warnings(&self) -> Vec<String> {
        let has_moved = |each: &&Compared| {
            each.is_classical && each.change().is_some_and(|change| change.is_detectable())
        };
        let moved = self.comparison.rows.iter().filter(has_moved).count();
        let mut warnings = Vec::from_iter((moved > 0 && !self.question.is_relative).then(|| {
            format!(
                "the classical baseline moved too, in {}, so the machine, its load or an ignored axis differs and not just the algorithms; \
                 --relative judges each row by its own run's baseline",
                plural(moved as u64, "row")
            )
        }));
        for (run, unmatched) in self.runs.iter().zip(&self.comparison.unmatched) {
            let folder = run.folder.display();
            warnings.extend(run.faults().iter().map(|fault| format!("{folder}: {fault}")));
            if !unmatched.is_empty() {
                warnings.push(format!("{} of {folder} went with none of the other; --ignore lines up cells that differ in an axis", plural(unmatched.len() as u64, "row")));
            }
        }
        warnings.extend(self.threshold.and_then(|threshold| self.weak_passes(threshold)));
        warnings
    }

    /// Warns of rows that pass by their estimate, though their interval reaches past the threshold.
    fn weak_passes(&self, threshold: Percent) -> Option<String> {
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

    fn cells(&self, compared: &Compared) -> Option<[&Cell; 2]> {
        let [Subject::Cell(a), Subject::Cell(b)] = compared.subjects else { return None };
        Some([(0, a), (1, b)].map(|(side, id)| &self.runs[side].manifest.plan.cells[id].cell))
    }

    /// The axes of the second run's cell, and columns that identify its match in the first.
    fn cell_columns(&self, compared: &Compared) -> Option<Row> {
        let [Subject::Cell(a), Subject::Cell(b)] = compared.subjects else { return None };
        let (first, run) = (self.cells(compared)?[0], self.runs[1]);
        let planned = &run.manifest.plan.cells[b];
        let axes =
            AXES.iter().map(|axis| (axis.name, axis.value(run.experiment(planned), planned)));
        let partner = [
            ("a_cell", a.into()),
            ("a_engine", Value::text(first.engine)),
            ("a_group", Value::text(&first.tls.group)),
            ("a_sig", Value::text(&first.tls.sig)),
            ("metric", Value::text(compared.metric?)),
        ];
        Some(axes.chain(partner).map(|(name, value)| (name.into(), value)).collect())
    }

    fn timed_columns(&self, compared: &Compared) -> Row {
        let subject = compared.subjects[1];
        let names = match subject {
            Subject::Profile(..) => ["pair", "side"],
            _ => ["algorithm", "operation"],
        };
        let values = subject.timed_name(self.runs[1]).unwrap_or_default();
        names.map(String::from).into_iter().zip(values.map(Value::Text)).collect()
    }

    /// The axes that vary among the second run's cells, or between matched cells.
    fn axes(&self) -> Vec<Axis> {
        let pairs = self.comparison.rows.iter().filter_map(|each| self.cells(each));
        let mut axes = naming_axes(pairs.clone().map(|[_, b]| b));
        let differs = |(name, value): &&Axis| {
            axes.iter().all(|(known, _)| known != name)
                && pairs.clone().any(|[a, b]| value(a) != value(b))
        };
        axes.extend(Vec::from_iter(OTHER_AXES.iter().filter(differs).copied()));
        axes
    }

    fn labels(&self, compared: &Compared, axes: &[Axis]) -> Row {
        let Some(cells) = self.cells(compared) else { return self.timed_columns(compared) };
        let label = |(name, value): &Axis| match cells.map(value) {
            [a, b] if a == b || b.is_empty() => (name.to_string(), Value::Text(a)),
            [a, b] if a.is_empty() => (name.to_string(), Value::Text(b)),
            [a, b] => (name.to_string(), Value::Text(format!("{a} -> {b}"))),
        };
        axes.iter().map(label).collect()
    }

    fn tally(&self) -> String {
        let rows = self.comparison.rows.iter().filter(|each| each.basis != Basis::Baseline);
        let count = |wanted: Verdict| rows.clone().filter(|each| each.verdict() == wanted).count();
        let (all, unknown) = (rows.clone().count(), count(Verdict::Unknown));
        let failing = self.comparison.rows.iter().filter(|each| each.fails_more_in(1)).count();
        let rows = |count: usize| plural(count as u64, "row");
        let mut sentences = vec![match (count(Verdict::Slower), count(Verdict::Faster)) {
            _ if unknown == all => String::new(),
            (0, 0) => format!("No detectable difference in {}.", rows(all - unknown)),
            (slower, faster) => {
                format!("Of {}, B is slower in {slower} and faster in {faster}.", rows(all))
            }
        }];
        if unknown > 0 {
            sentences.push(format!("Cannot tell in {}, for lack of an interval.", rows(unknown)));
        }
        if failing > 0 {
            sentences.push(format!("More of B's handshakes fail in {}.", rows(failing)));
        }
        join(sentences, " ")
    }

    /// The folder, and how its rows of that kind were made.
    fn name(&self, side: usize, example: &Compared) -> String {
        let run = self.runs[side];
        if self.cells(example).is_none() {
            return format!("{} (measured)", run.folder.display());
        }
        let engines = engines(run.finished().map(|(planned, _)| &planned.cell));
        let engines =
            join(engines.map(|engine| format!(" ({}, {engine})", engine.provenance())), "");
        format!("{}{engines}", run.folder.display())
    }
}

fn numbers(compared: &Compared) -> Row {
    let unit = if matches!(compared.subjects[1], Subject::Operation(..)) { "us" } else { "ms" };
    let with_interval = |name: String, change: Option<Change>| {
        [
            (name.clone(), change.map(|change| change.difference)),
            (format!("{name}_low"), change.and_then(|change| change.low)),
            (format!("{name}_high"), change.and_then(|change| change.high)),
        ]
    };
    let ([a, b], change) = (compared.estimates, compared.change());
    let mut times = vec![(format!("a_{unit}"), a.value), (format!("b_{unit}"), b.value)];
    times.extend(with_interval(format!("change_{unit}"), change));
    times.push(("change_percent".into(), change.and_then(|change| change.percent)));
    let mut shares =
        Vec::from(with_interval("relative_percent".into(), compared.relative_change()));
    for (side, share) in ["a", "b"].into_iter().zip(compared.failures) {
        shares.push((format!("{side}_failures_percent"), share.value));
    }
    let rounded = |(name, number)| (name, Value::rounded(number));
    let verdict = ("verdict".into(), Value::text(compared.verdict()));
    times.into_iter().map(rounded).chain([verdict]).chain(shares.into_iter().map(rounded)).collect()
}

fn for_people(compared: &Compared, has_failures: bool) -> Row {
    let [a, b] = compared.estimates.map(|estimate| or_dash(estimate.value));
    let (judged, is_absolute) = (compared.judged_change(), compared.basis == Basis::Absolute);
    let show = if is_absolute { signed } else { signed_percent };
    let lacks_value = compared.estimates.iter().any(|each| each.value.is_none());
    let change = match (judged, compared.verdict()) {
        _ if lacks_value && !compared.is_identical => "failed".into(),
        _ if compared.basis == Basis::Baseline => "baseline".into(),
        (_, Verdict::Same) => "~".into(),
        (Some(change), Verdict::Unknown) => show(change.difference) + "?",
        (Some(change), _) => match change.percent.filter(|_| is_absolute) {
            Some(percent) => format!("{} ({})", show(change.difference), signed_percent(percent)),
            None => show(change.difference),
        },
        (None, _) => "?".into(),
    };
    let interval =
        judged.and_then(|change| Some(format!("{} to {}", show(change.low?), show(change.high?))));
    let mut row =
        vec![("A", a), ("B", b), ("change", change), ("interval", interval.unwrap_or("-".into()))];
    if has_failures {
        let [a, b] = compared.failures.map(|share| as_percent(share.value.unwrap_or(0.0) / 100.0));
        row.push(("failed", format!("{a} -> {b}")));
    }
    row.into_iter().map(|(name, text)| (name.into(), Value::Text(text))).collect()
}

/// A program that only one of two runs has is a difference too.
fn peers(run: &Results, side: Side) -> Option<(String, String)> {
    let planned =
        run.manifest.plan.cells.iter().filter(|planned| !planned.cell.engine.only_observes());
    let name =
        |cell: &Cell| cell.commands[side].clone().or(cell.kind_of(side).name().map(String::from));
    let names = crate::unique(planned.filter_map(|planned| name(&planned.cell)));
    (!names.is_empty()).then(|| (side.to_string(), names.join(", ")))
}
