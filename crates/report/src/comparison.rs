//! What `compare` prints.

use std::collections::BTreeMap;

use pqshake_model::{Cell, Metric, Percent};
use pqshake_results::{AXES, Compared, Comparison, Question, Results, Table, Value};

use crate::labels::{Axis, MAIN_AXES, OTHER_AXES, varying, with_main_axes};
use crate::method::setting;
use crate::numbers::{as_percent, signed, signed_percent};
use crate::{Section, plural, significant};

pub struct ComparisonReport<'a> {
    pub runs: [&'a Results; 2],
    pub question: &'a Question,
    pub comparison: &'a Comparison,
}

impl ComparisonReport<'_> {
    /// For programs: the cells, with the second run's axes; or if there are none, the operations.
    pub fn table(&self) -> Table {
        let statistic = ("statistic".to_string(), Value::text(self.question.statistic));
        if self.comparison.cells.is_empty() {
            let row = |each: &Compared<(String, String)>| {
                let names = [
                    ("algorithm".into(), Value::text(&each.subject.0)),
                    ("operation".into(), Value::text(&each.subject.1)),
                    statistic.clone(),
                ];
                names.into_iter().chain(numbers(each, "us")).collect()
            };
            return Table::from_named(self.comparison.operations.iter().map(row));
        }
        let row = |each: &Compared<([usize; 2], Metric)>| {
            let ((ids, metric), run) = (each.subject, self.runs[1]);
            let (first, planned) =
                (&self.runs[0].manifest.plan.cells[ids[0]], &run.manifest.plan.cells[ids[1]]);
            let mut row: Vec<_> = AXES
                .iter()
                .map(|axis| (axis.name.to_string(), axis.value(run.experiment(planned), planned)))
                .collect();
            let partner = [
                ("a_cell", first.id.into()),
                ("a_engine", Value::text(first.cell.engine)),
                ("a_group", Value::text(&first.cell.tls.group)),
                ("a_sig", Value::text(&first.cell.tls.sig)),
            ];
            row.extend(partner.map(|(name, value)| (name.to_string(), value)));
            row.extend([("metric".into(), Value::text(metric)), statistic.clone()]);
            row.into_iter().chain(numbers(each, "ms")).collect()
        };
        Table::from_named(self.comparison.cells.iter().map(row))
    }

    pub fn sections(&self) -> Vec<Section> {
        let Comparison { cells, operations, .. } = self.comparison;
        let pair = |ids: [usize; 2]| -> [&Cell; 2] {
            [0, 1].map(|side| &self.runs[side].manifest.plan.cells[ids[side]].cell)
        };
        let mut axes = with_main_axes(varying(cells.iter().map(|each| pair(each.subject.0)[1])));
        let differs = |(name, value): &&Axis| {
            axes.iter().all(|(known, _)| known != name)
                && cells.iter().map(|each| pair(each.subject.0)).any(|[a, b]| value(a) != value(b))
        };
        axes.extend(
            MAIN_AXES.iter().chain(OTHER_AXES).filter(differs).copied().collect::<Vec<_>>(),
        );
        let of_cell = |each: &Compared<([usize; 2], Metric)>| {
            let label = |(name, value): &Axis| match pair(each.subject.0).map(value) {
                [a, b] if a == b => (*name, Value::Text(b)),
                [a, b] => (*name, Value::Text(format!("{a} -> {b}"))),
            };
            axes.iter().map(label).chain(for_people(each)).collect()
        };
        let of_operation = |each: &Compared<(String, String)>| {
            [
                ("algorithm", Value::text(&each.subject.0)),
                ("operation", Value::text(&each.subject.1)),
            ]
            .into_iter()
            .chain(for_people(each))
            .collect()
        };
        let metrics: std::collections::BTreeSet<String> =
            cells.iter().map(|each| each.subject.1.to_string()).collect();
        let (statistic, [a, b]) = (self.question.statistic, [0, 1].map(|side| self.name(side)));
        let tables = [
            (
                format!("The {statistic} of {}", Vec::from_iter(metrics).join(" or ")),
                Table::from_named(cells.iter().map(of_cell)),
            ),
            (
                format!("The {statistic} of microseconds per operation"),
                Table::from_named(operations.iter().map(of_operation)),
            ),
        ];
        let section = |(what, table): (String, Table)| Section {
            caption: vec![format!("{what}, in A: {a}, and B: {b}.")],
            table,
            ..Section::default()
        };
        let mut sections: Vec<Section> =
            tables.into_iter().filter(|(_, table)| !table.rows.is_empty()).map(section).collect();
        if let Some(last) = sections.last_mut() {
            last.legend = vec![format!(
                "~ is no detectable difference. The intervals are widened so that all {} hold together at {} confidence.",
                cells.len() + operations.len(),
                as_percent(self.question.confidence)
            )];
            last.findings =
                std::iter::once(self.tally()).chain(self.environment_differences()).collect();
        }
        sections
    }

    pub fn environment_differences(&self) -> Vec<String> {
        let [a, b] = self.runs.map(|run| setting(run).into_iter().collect::<BTreeMap<_, _>>());
        let differences = a.iter().filter_map(|(name, first)| {
            b.get(name)
                .filter(|second| first != *second)
                .map(|second| format!("{name}: {first} in A, {second} in B."))
        });
        Some(differences.collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
            .unwrap_or(vec!["The machine, versions and implementations are the same.".into()])
    }

    pub fn warnings(&self) -> Vec<String> {
        let moved = self
            .verdicts()
            .filter(|(is_classical, verdict)| {
                *is_classical && ["slower", "faster"].contains(verdict)
            })
            .count();
        let mut warnings = Vec::from_iter((moved > 0).then(|| {
            format!(
                "the classical baseline moved too, in {}, so the machine or its load differs and not just the algorithms; \
                 judge by each run's own change from its baseline, or repeat both",
                plural(moved as u64, "row")
            )
        }));
        for (side, count) in
            self.comparison.unmatched.into_iter().enumerate().filter(|(_, count)| *count > 0)
        {
            let folder = self.runs[side].folder.display();
            warnings.push(format!("{} of {folder} went with none of the other; --ignore lines up cells that differ in an axis", plural(count as u64, "row")));
        }
        warnings
    }

    /// How many rows are slower by more than the threshold, or cannot be cleared of it.
    pub fn above(&self, threshold: Percent) -> usize {
        fn is_above<T>(each: &Compared<T>, threshold: Percent) -> bool {
            let is_large = each.change().is_none_or(|change| {
                change.percent.map_or(change.difference > 0.0, |percent| percent > threshold.0)
            });
            is_large && ["slower", "unknown"].contains(&verdict(each))
        }
        let Comparison { cells, operations, .. } = self.comparison;
        cells.iter().filter(|each| is_above(each, threshold)).count()
            + operations.iter().filter(|each| is_above(each, threshold)).count()
    }

    fn verdicts(&self) -> impl Iterator<Item = (bool, &'static str)> {
        let Comparison { cells, operations, .. } = self.comparison;
        cells
            .iter()
            .map(|each| (each.is_classical, verdict(each)))
            .chain(operations.iter().map(|each| (each.is_classical, verdict(each))))
    }

    fn tally(&self) -> String {
        let count =
            |wanted: &str| self.verdicts().filter(|(_, verdict)| *verdict == wanted).count();
        let unknown = Some(count("unknown"))
            .filter(|count| *count > 0)
            .map(|count| format!(" {count} have too few finished samples to tell."));
        match (count("slower"), count("faster"), plural(self.verdicts().count() as u64, "row")) {
            (0, 0, all) => {
                format!("No detectable difference in {all}.{}", unknown.unwrap_or_default())
            }
            (slower, faster, all) => format!(
                "Of {all}, B is slower in {slower} and faster in {faster}.{}",
                unknown.unwrap_or_default()
            ),
        }
    }

    fn name(&self, side: usize) -> String {
        let run = self.runs[side];
        let engines: std::collections::BTreeSet<_> =
            run.finished().map(|(planned, _)| planned.cell.engine).collect();
        let engines: String =
            engines.iter().map(|engine| format!(" ({}, {engine})", engine.provenance())).collect();
        format!("{}{engines}", run.folder.display())
    }
}

/// A statistic that handshakes failed to reach is slower than any that they did.
fn verdict<T>(compared: &Compared<T>) -> &'static str {
    match (compared.change(), compared.estimates.map(|estimate| estimate.value.is_some())) {
        (Some(change), _) if change.is_detectable() && change.difference > 0.0 => "slower",
        (Some(change), _) if change.is_detectable() => "faster",
        (Some(change), _) if change.is_bounded() => "same",
        (None, [true, false]) => "slower",
        (None, [false, true]) => "faster",
        _ => "unknown",
    }
}

fn numbers<T>(compared: &Compared<T>, unit: &str) -> Vec<(String, Value)> {
    let change = compared.change();
    let numbers = [
        (format!("a_{unit}"), compared.estimates[0].value),
        (format!("b_{unit}"), compared.estimates[1].value),
        (format!("change_{unit}"), change.map(|change| change.difference)),
        (format!("change_{unit}_low"), change.and_then(|change| change.low)),
        (format!("change_{unit}_high"), change.and_then(|change| change.high)),
        ("change_percent".into(), change.and_then(|change| change.percent)),
    ];
    numbers
        .map(|(name, number)| (name, Value::rounded(number)))
        .into_iter()
        .chain([("verdict".into(), verdict(compared).into())])
        .collect()
}

fn for_people<T>(compared: &Compared<T>) -> [(&'static str, Value); 4] {
    let [a, b] = compared.estimates.map(|estimate| estimate.value.map_or("-".into(), significant));
    let change = match (compared.change(), verdict(compared)) {
        (_, "same") => "~".into(),
        (Some(change), "unknown") => signed(change.difference) + "?",
        (Some(change), _) => {
            signed(change.difference)
                + &change
                    .percent
                    .map(|percent| format!(" ({})", signed_percent(percent)))
                    .unwrap_or_default()
        }
        (None, _) => "failed".into(),
    };
    let interval = compared
        .change()
        .and_then(|change| Some(format!("{} to {}", signed(change.low?), signed(change.high?))));
    [("A", a), ("B", b), ("change", change), ("interval", interval.unwrap_or("-".into()))]
        .map(|(name, text)| (name, Value::Text(text)))
}
