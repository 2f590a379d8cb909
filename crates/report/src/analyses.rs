//! The analyses as tables, with what they mean.

use std::collections::{BTreeSet, HashSet};

use pqshake_model::Cell;
use pqshake_results::analyses::{Analyses, QUIC_LIMIT, Row};
use pqshake_results::{AXES, ResultsError, Table, Value};

use crate::extreme::{highest, negated};
use crate::labels::{describe, naming_axes};
use crate::numbers::signed;
use crate::{
    Section, Topic, as_percent, grouped, join, network_label, plural, provenance, significant,
};

/// The analysis with a column for every axis.
pub(crate) fn table(topic: Topic, analyses: Analyses) -> Result<Table, ResultsError> {
    let results = analyses.results;
    let named = |row: Row| {
        let planned = &results.manifest.plan.cells[row.cell];
        let experiment = results.experiment(planned);
        let axes = AXES.iter().map(|axis| (axis.name.to_string(), axis.value(experiment, planned)));
        let metric = ("metric".into(), Value::text(analyses.metric_of(planned)));
        axes.chain([metric]).chain(row.values).collect()
    };
    Ok(Table::from_named(rows(topic, analyses)?.into_iter().map(named)))
}

pub(crate) fn section(topic: Topic, analyses: Analyses) -> Result<Option<Section>, ResultsError> {
    let (rows, plan) = (rows(topic, analyses)?, &analyses.results.manifest.plan);
    let cell = |row: &Row| -> &Cell { &plan.cells[row.cell].cell };
    let Some(first) = rows.first() else { return Ok(None) };
    let axes = naming_axes(rows.iter().map(cell));
    let is_one_network = rows.iter().all(|row| cell(row).network == cell(first).network);
    let hidden: &[&str] = if is_one_network { &["network"] } else { &[] };
    let name = |row: &Row| describe(cell(row), &axes, hidden);
    let shown = |row: &Row| {
        let labels = axes.iter().filter(|(name, _)| {
            !hidden.contains(name) && (topic != Topic::Ranking || !["group", "sig"].contains(name))
        });
        let labels = labels.map(|(name, value)| (name.to_string(), Value::Text(value(cell(row)))));
        labels.chain(for_people(row)).collect()
    };
    let distinct =
        |of: &dyn Fn(&Row) -> String| join(BTreeSet::from_iter(rows.iter().map(of)), " or ");
    let mut setting = String::from("Medians");
    if topic != Topic::Amplification {
        setting += " of ";
        setting += &distinct(&|row| analyses.metric_of(&plan.cells[row.cell]).to_string());
    }
    setting += &format!(", {}", distinct(&|row| provenance(cell(row).engine)));
    if is_one_network && !cell(first).engine.only_observes() {
        setting += &format!(", on {}", network_label(&cell(first).network));
    }
    setting += &format!(". Intervals are at {} confidence.", as_percent(plan.confidence));
    Ok(Some(Section {
        caption: vec![question(topic).into(), setting],
        table: Table::from_named(rows.iter().map(shown)),
        legend: crate::assumptions(&analyses.results.manifest, rows.iter().map(cell)),
        findings: findings(topic, &rows, &name),
        ..Section::default()
    }))
}

fn rows(topic: Topic, analyses: Analyses) -> Result<Vec<Row>, ResultsError> {
    Ok(match topic {
        Topic::Ranking => analyses.ranking(),
        Topic::Hybrid => analyses.hybrid(),
        Topic::Loss => analyses.loss(),
        Topic::Independence => analyses.independence(),
        Topic::Flush => analyses.flush(),
        Topic::Amplification => analyses.amplification()?,
        Topic::Summary
        | Topic::Hosts
        | Topic::Tally
        | Topic::Speed
        | Topic::Profile
        | Topic::Method => Vec::new(),
    })
}

fn question(topic: Topic) -> &'static str {
    match topic {
        Topic::Ranking => {
            "Each algorithm from 0 for the best to 10 for the worst, on a logarithmic scale that spans at least a factor of 2. A time that cannot be told from the best ranks 0. Bytes and CPU are both sides'."
        }
        Topic::Hybrid => {
            "What each hybrid adds to each of its halves alone. Bytes and CPU are both sides'."
        }
        Topic::Loss => {
            "What loss adds to the median and the p95, from the same cell at its least loss."
        }
        Topic::Independence => {
            "Expected, if group and signature just add their times, less measured. A positive deviation is faster than expected."
        }
        Topic::Flush => "What each flush policy takes off the time with another.",
        _ => {
            "The server's bytes and CPU time over the client's. quic_ratio: its flight over the hello, in datagrams that are each padded to 1,200 bytes."
        }
    }
}

/// Numbers are rounded, and an interval's two columns become one.
fn for_people(row: &Row) -> Vec<(String, Value)> {
    let number = |name: &str| match row.number(name) {
        Some(number) if number.fract() == 0.0 => grouped(number),
        number => number.map_or("-".into(), significant),
    };
    let column = |(name, value): &(String, Value)| match (name.strip_suffix("_low"), value) {
        _ if name.ends_with("_high") => None,
        (Some(base), _) if row.number(base).is_none() => Some(("interval".into(), "-".into())),
        (Some(base), _) => Some((
            "interval".into(),
            format!("{} to {}", number(name), number(&format!("{base}_high"))).into(),
        )),
        (None, Value::Float(_) | Value::Null) => Some((name.clone(), number(name).into())),
        (None, Value::Bool(truth)) => {
            Some((name.clone(), if *truth { "yes" } else { "no" }.into()))
        }
        (None, other) => Some((name.clone(), other.clone())),
    };
    row.values.iter().filter_map(column).collect()
}

fn findings(topic: Topic, rows: &[Row], name: &dyn Fn(&Row) -> String) -> Vec<String> {
    // Two experiments may hold the same cell, which is still one case.
    let mut seen = HashSet::new();
    let rows: Vec<&Row> =
        rows.iter().filter(|row| seen.insert((name(row), row.text("part")))).collect();
    let largest = |column: &str, counts: &dyn Fn(&Row) -> bool| {
        let numbers = rows.iter().filter_map(|row| Some((*row, row.number(column)?)));
        numbers.filter(|(row, _)| counts(row)).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    };
    // `describe` puts the largest detectable difference in words; `none` is said if there is none.
    let differences = |column, lead: &str, describe: &dyn Fn(&Row, f64) -> String, none| {
        let cases = |count: usize| plural(count as u64, "case");
        let (detectable, others): (Vec<&Row>, Vec<&Row>) =
            rows.iter().partition(|row| row.is_detectable(column));
        let unknown = others.iter().filter(|row| !row.estimate(column).is_bounded()).count();
        let size = |row: &Row| match row.estimate(column) {
            estimate if estimate.value < Some(0.0) => negated(estimate),
            estimate => estimate,
        };
        let sentence = match highest(detectable.iter().map(|row| (*row, size(row)))) {
            Some((row, ..)) => {
                let is_alone = highest(rows.iter().map(|other| (*other, size(other))))
                    .is_some_and(|(top, _, ties)| top == row && ties == 0);
                format!(
                    "{lead} in {} of {}; {}, {}.",
                    detectable.len(),
                    cases(rows.len()),
                    if is_alone && rows.len() > 1 { "most of all" } else { "for one" },
                    describe(row, row.number(column).unwrap_or_default())
                )
            }
            None if unknown == rows.len() => {
                return vec![Some(format!(
                    "Cannot tell whether {}: the samples or recordings are too few for an interval.",
                    lead.to_lowercase()
                ))];
            }
            None => format!("{none} in {}.", cases(rows.len() - unknown)),
        };
        let unknown = (unknown > 0)
            .then(|| format!(" In {} there is no interval to tell by.", cases(unknown)));
        vec![Some(sentence + &unknown.unwrap_or_default())]
    };
    let sentences = match topic {
        Topic::Independence => differences(
            "deviation_ms",
            "Group and signature do not just add their times",
            &|row, ms| {
                let way = if ms > 0.0 { "faster" } else { "slower" };
                format!("{} is {} ms {way} than expected", name(row), significant(ms.abs()))
            },
            "No pair deviates detectably from the sum of its parts",
        ),
        Topic::Flush => differences(
            "gain_ms",
            "The flush policy matters",
            &|row, ms| format!("{} changes the median by {} ms", name(row), signed(-ms)),
            "The flush policy makes no detectable difference",
        ),
        Topic::Hybrid => differences(
            "overhead_ms",
            "A hybrid differs from one of its halves",
            &|row, ms| {
                format!("{} by {} ms from {} alone", name(row), signed(ms), row.text("part"))
            },
            "No hybrid is detectably slower than its half",
        ),
        Topic::Loss => differences(
            "p95_added_ms",
            "Loss moves the p95",
            &|row, ms| format!("by {} ms with {}", signed(ms), name(row)),
            "Loss makes no detectable difference to the p95",
        ),
        Topic::Amplification => {
            // TCP's flights only stand in for QUIC's where the run has none.
            let is_quic = |row: &Row| row.text("transport") == "quic";
            let has_quic = rows.iter().any(|row| is_quic(row));
            let counts = |row: &Row| is_quic(row) == has_quic;
            let counted = || rows.iter().filter(|row| counts(row));
            let over = counted().filter(|row| row.number("quic_ratio") > Some(QUIC_LIMIT)).count();
            vec![
                largest("quic_ratio", &|row| over > 0 && counts(row)).map(|(row, ratio)| {
                    format!(
                        "In {over} of {}, the server's flight is over QUIC's limit of {QUIC_LIMIT} times the hello; with {} it is {} times.",
                        plural(counted().count() as u64, "handshake"), name(row), significant(ratio)
                    )
                }),
                largest("cpu_ratio", &|row| row.number("cpu_ratio_low") > Some(QUIC_LIMIT))
                    .map(|(row, ratio)| format!("With {}, a client can make the server spend {} times its own CPU time.", name(row), significant(ratio))),
            ]
        }
        _ => Vec::new(),
    };
    sentences.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row has its value and, if there is one, its margin.
    fn finding(topic: Topic, column: &str, rows: &[(f64, Option<f64>)]) -> String {
        let row = |(cell, (value, margin)): (usize, &(f64, Option<f64>))| {
            let ends = [("", Some(0.0)), ("_low", margin.map(|by| -by)), ("_high", *margin)];
            let value = |(end, by): (&str, Option<f64>)| {
                (format!("{column}{end}"), by.map(|by| value + by).into())
            };
            Row { cell, values: ends.map(value).into() }
        };
        let rows: Vec<Row> = rows.iter().enumerate().map(row).collect();
        findings(topic, &rows, &|row| format!("cell {}", row.cell)).concat()
    }

    #[test]
    fn no_difference_is_claimed_only_where_there_is_an_interval() {
        let hybrid = |rows| finding(Topic::Hybrid, "overhead_ms", rows);
        assert!(hybrid(&[(50.0, None)]).starts_with("Cannot tell"));
        assert_eq!(
            hybrid(&[(50.0, None), (1.0, Some(2.0))]),
            "No hybrid is detectably slower than its half in 1 case. In 1 case there is no interval to tell by."
        );
    }

    #[test]
    fn most_is_claimed_only_of_a_row_that_stands_apart() {
        let loss = |margin| {
            finding(Topic::Loss, "p95_added_ms", &[(100.0, Some(margin)), (110.0, Some(margin))])
        };
        assert!(loss(1.0).ends_with("most of all, by +110.0 ms with cell 1."), "{}", loss(1.0));
        assert!(loss(20.0).ends_with("for one, by +110.0 ms with cell 1."), "{}", loss(20.0));
    }
}
