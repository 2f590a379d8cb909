//! The analyses as tables, with what they mean.

use pqshake_model::Cell;
use pqshake_results::analyses::{Analyses, QUIC_LIMIT, Row};
use pqshake_results::{AXES, ResultsError, Table, Value};

use crate::labels::{describe, varying, with_main_axes};
use crate::numbers::{as_percent, signed};
use crate::{Section, Topic, grouped, plural, significant};

/// With every axis.
pub(crate) fn table(topic: Topic, analyses: Analyses) -> Result<Table, ResultsError> {
    let results = analyses.results;
    let named = |row: Row| {
        let planned = &results.manifest.plan.cells[row.cell];
        let axes = AXES
            .iter()
            .map(|axis| (axis.name.to_string(), axis.value(results.experiment(planned), planned)));
        axes.chain([("metric".into(), Value::text(analyses.metric_of(planned)))])
            .chain(row.values)
            .collect()
    };
    Ok(Table::from_named(rows(topic, analyses)?.into_iter().map(named)))
}

pub(crate) fn section(topic: Topic, analyses: Analyses) -> Result<Option<Section>, ResultsError> {
    let (rows, plan) = (rows(topic, analyses)?, &analyses.results.manifest.plan);
    let cell = |row: &Row| -> &Cell { &plan.cells[row.cell].cell };
    let Some(first) = rows.first() else { return Ok(None) };
    let axes = with_main_axes(varying(rows.iter().map(cell)));
    let is_one_network = rows.iter().all(|row| cell(row).network == cell(first).network);
    let hidden: &[&str] = if is_one_network { &["network"] } else { &[] };
    let name = |row: &Row| describe(cell(row), &axes, hidden);
    let shown = |row: &Row| {
        let labels = axes.iter().filter(|(name, _)| {
            !hidden.contains(name) && (topic != Topic::Ranking || !["group", "sig"].contains(name))
        });
        labels
            .map(|(name, value)| (name.to_string(), Value::Text(value(cell(row)))))
            .chain(for_people(row))
            .collect()
    };
    let distinct = |of: &dyn Fn(&Row) -> String| {
        Vec::from_iter(rows.iter().map(of).collect::<std::collections::BTreeSet<_>>()).join(" or ")
    };
    let setting = format!(
        "{}, {}{}. Intervals are at {} confidence.",
        if topic == Topic::Amplification {
            "Medians".into()
        } else {
            format!(
                "Medians of {}",
                distinct(&|row| analyses.metric_of(&plan.cells[row.cell]).to_string())
            )
        },
        distinct(&|row| format!("{} ({})", cell(row).engine.provenance(), cell(row).engine)),
        if is_one_network && !cell(first).engine.only_observes() {
            format!(", on {}", crate::network_label(&cell(first).network))
        } else {
            String::new()
        },
        as_percent(plan.confidence),
    );
    Ok(Some(Section {
        caption: vec![question(topic).into(), setting],
        table: Table::from_named(rows.iter().map(shown)),
        legend: Vec::new(),
        findings: findings(topic, &rows, &name),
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
        Topic::Summary | Topic::Speed | Topic::Profile | Topic::Method => Vec::new(),
    })
}

fn question(topic: Topic) -> &'static str {
    match topic {
        Topic::Ranking => {
            "Each algorithm from 0 for the best to 10 for the worst, on a logarithmic scale. Bytes and CPU are both sides'."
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
            "The server's bytes and CPU time over the client's. quic_ratio: its flight over a hello of at least 1,200 bytes."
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
    let largest = |column: &str, counts: &dyn Fn(&Row) -> bool| {
        let numbers = rows
            .iter()
            .filter(|row| counts(row))
            .filter_map(|row| Some((row, row.number(column)?)));
        numbers.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    };
    let largest_detectable = |column: &str| largest(column, &|row| row.is_detectable(column));
    let detectable = |column: &str| {
        format!(
            "{} of {}",
            rows.iter().filter(|row| row.is_detectable(column)).count(),
            plural(rows.len() as u64, "case")
        )
    };
    let sentences = match topic {
        Topic::Independence => vec![Some(largest_detectable("deviation_ms").map_or(
            "Group and signature add their times: no pair deviates detectably.".into(),
            |(row, ms)| {
                let way = if ms > 0.0 { "faster" } else { "slower" };
                format!("Group and signature do not just add their times in {}; most of all, {} is {} ms {way} than expected.", detectable("deviation_ms"), name(row), significant(ms.abs()))
            },
        ))],
        Topic::Flush => vec![Some(largest_detectable("gain_ms").map_or("The flush policy makes no detectable difference.".into(), |(row, ms)| {
            format!("The flush policy matters in {}; most of all, {} changes the median by {} ms.", detectable("gain_ms"), name(row), signed(-ms))
        }))],
        Topic::Hybrid => vec![Some(largest_detectable("overhead_ms").map_or("No hybrid is detectably slower than either of its halves.".into(), |(row, ms)| {
            format!("A hybrid differs from one of its halves by at most {} ms: {} against {} alone.", signed(ms), name(row), row.text("part"))
        }))],
        Topic::Loss => vec![largest_detectable("p95_added_ms").map(|(row, ms)| format!("Loss costs most with {}: {} ms on the p95.", name(row), signed(ms)))],
        Topic::Amplification => {
            let over = rows.iter().filter(|row| row.number("quic_ratio") > Some(QUIC_LIMIT)).count();
            vec![
                largest("quic_ratio", &|_| over > 0).map(|(row, ratio)| {
                    format!(
                        "In {over} of {}, the server's flight is over QUIC's limit of {QUIC_LIMIT} times the hello; with {} it is {} times.",
                        plural(rows.len() as u64, "handshake"), name(row), significant(ratio)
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
