//! From records to a chart's points.

use std::collections::HashMap;
use std::ops::ControlFlow;

use itertools::Itertools;
use pqshake_model::{Error, Keyword, Metric, Result};
use pqshake_results::Value;

use super::measure::Measures;
use super::roles::{Roles, count, dimensions, is_dimension, is_numeric, telling};
use super::rows::{Record, Rows, Y};
use super::{PlotRequest, names, notes};
use crate::figures::provenance;
use crate::{Chart, ChartKind, Place, Point, Spread, estimate_of, group_by, plural};

const MAX_SERIES: usize = 30;
const MAX_PANELS: usize = 36;
const MAX_CATEGORIES: usize = 200;

pub(super) fn chart(
    rows: &Rows,
    records: &[Record],
    roles: &Roles,
    measures: &Measures,
    request: &PlotRequest,
) -> Result<Chart> {
    check_room(records, roles)?;
    let (kind, title) = (roles.kind, names::title(records, roles, measures));
    let mut chart = match kind.is_distribution() {
        true => Chart::new(kind, title, &measures.label, kind.share_label()),
        false => Chart::new(kind, title, names::x_label(roles), &measures.label),
    };
    let cells = Vec::from_iter(records.iter().flat_map(Record::cells));
    let manifest = &rows.results.manifest;
    chart.provenance = match cells.is_empty() {
        true => {
            let names = ["algorithm", "group", "sig"].into_iter().flat_map(|it| rows.values(it));
            provenance::of_timings(manifest, &names.map(Value::to_string).collect_vec(), "measured")
        }
        false => provenance::of_cells(&cells),
    };
    chart.notes = notes::of(rows, records, roles, measures);

    let mut records = in_order(records, roles, request.is_sorted);
    if kind == ChartKind::Lines && !is_dimension(&roles.x[0]) {
        let lines =
            records.iter().map(|it| (it.key(&roles.panels), it.key(&roles.series))).counts();
        let lengths = || lines.values().copied();
        chart.has_references =
            lengths().any(|length| length == 1) && lengths().any(|length| length > 1);
    }
    if let ([x], false) = (&roles.x[..], kind.has_categories() || chart.has_references) {
        let all = records.len();
        records.retain(|record| record.get(x).as_number().is_some());
        let (lacking, label) = ((all - records.len()) as u64, crate::columns::phrase(x).0);
        chart.notes.extend(
            (lacking > 0)
                .then(|| format!("Left out: {} with no {label}", plural(lacking, "point"))),
        );
    }
    if kind != ChartKind::Scatter {
        check_distinct(rows, &records, roles)?;
    }
    let details = detail_columns(rows, roles);
    for record in records {
        let point = point(record, roles, &details);
        match kind.is_distribution() {
            true if point.y.value.is_some() => chart.distribution(&samples(rows, record)?, &point),
            true => {
                chart.notes.push(format!("Left out, since it has no such time: {}", point.series))
            }
            false => chart.points.push(point),
        }
    }
    Ok(chart)
}

fn point(record: &Record, roles: &Roles, details: &[String]) -> Point {
    let estimate = |column: &str| estimate_of(column, |name| record.find(name));
    let x = match &roles.x[..] {
        [x] if !roles.kind.has_categories() => {
            record.get(x).as_number().map_or("".into(), Place::from)
        }
        x => names::category(record, x).into(),
    };
    let spread = (roles.kind == ChartKind::Boxes).then(|| {
        let quantity = record.column.trim_end_matches("_p50");
        let values = Spread::STATISTICS.map(|name| estimate(&format!("{quantity}_{name}")).value);
        Some(Spread(values.into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()?))
    });
    let column = if roles.kind.is_distribution() {
        record.column.trim_end_matches("_p50")
    } else {
        record.column
    };
    let details = details.iter().map(|name| (name.clone(), record.get(name).clone()));
    Point {
        panel: names::name(record, &roles.panels),
        series: names::name(record, &roles.series),
        spread: spread.flatten(),
        details: [("column".into(), column.into())].into_iter().chain(details).collect(),
        ..Point::new(x, estimate(record.column))
    }
}

/// The results' own columns that go with each row of the figure's data.
fn detail_columns(rows: &Rows, roles: &Roles) -> Vec<String> {
    let always = ["cell", "experiment", "engine", "group", "sig", "algorithm"].map(String::from);
    let used = roles.columns().into_iter().filter(|it| it != Y);
    let last = ["samples", "failures", "declared"].map(String::from);
    always.into_iter().chain(used).chain(last).filter(|it| rows.has(it)).unique().collect()
}

/// Numbers ascend, and all else is in the plan's order.
fn in_order<'a>(records: &'a [Record<'a>], roles: &Roles, is_sorted: bool) -> Vec<&'a Record<'a>> {
    let mut sorted = Vec::from_iter(records);
    for columns in [&roles.series, &roles.panels]
        .into_iter()
        .chain(roles.kind.has_categories().then_some(&roles.x))
    {
        if let [column] = &columns[..]
            && is_numeric(records, column)
        {
            let number = |record: &Record| record.get(column).as_number().unwrap_or(f64::INFINITY);
            sorted.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
    }
    if is_sorted {
        let value = |it: &&Record| estimate_of(it.column, |name| it.find(name)).value;
        let mean = |own: &[&Record]| own.iter().filter_map(value).sum::<f64>() / own.len() as f64;
        let categories = group_by(sorted.iter().copied(), |record| record.key(&roles.x));
        let means: HashMap<_, _> =
            categories.into_iter().map(|(key, own)| (key, mean(&own))).collect();
        sorted.sort_by(|a, b| means[&a.key(&roles.x)].total_cmp(&means[&b.key(&roles.x)]));
    }
    sorted
}

fn check_room(records: &[Record], roles: &Roles) -> Result<()> {
    let has_names = roles.kind.has_categories();
    for (flag, columns, limit) in [
        (
            "--series",
            &roles.series,
            if roles.kind == ChartKind::Heat { MAX_CATEGORIES } else { MAX_SERIES },
        ),
        ("--panels", &roles.panels, MAX_PANELS),
        ("--x", &roles.x, if has_names { MAX_CATEGORIES } else { usize::MAX }),
    ] {
        let count = count(records, columns);
        if count > limit {
            let columns = columns.join(" and ");
            let problem = format!(
                "there are {count} values of {columns}, and a figure holds {limit}; keep fewer rows with --where"
            );
            return Err(Error::at(flag, problem));
        }
    }
    Ok(())
}

/// Cells are never averaged, so each needs a place of its own.
fn check_distinct(rows: &Rows, records: &[&Record], roles: &Roles) -> Result<()> {
    let used = roles.columns();
    let places = group_by(records.iter().copied(), |record| record.key(&used));
    let Some((_, shared)) = places.iter().find(|(_, records)| records.len() > 1) else {
        return Ok(());
    };
    let columns = telling(records, &used, dimensions(rows));
    let example = columns.iter().map(|column| format!("{column}={}", shared[0].get(column)));
    let example = example.filter(|term| !term.ends_with('=')).join(" ");
    let it = if columns.len() > 1 { "them" } else { "it" };
    Err(Error::Input(format!(
        "{} rows would fall on one point ({}), since they differ in {}; add {it} to --series or --panels, or keep one with --where '{example}'",
        shared.len(),
        names::name(shared[0], &used),
        columns.join(" and "),
    )))
}

/// The record's samples, ascending.
fn samples(rows: &Rows, record: &Record) -> Result<Vec<f64>> {
    let results = rows.results;
    if let Some(planned) = record.planned() {
        let metric = Metric::parse(record.column.trim_end_matches("_p50"));
        return Ok(results.samples(planned)?.sorted(metric.map_err(|it| Error::at("--y", it))?)?);
    }
    let wanted = record.key(&["experiment", "algorithm", "role", "stack"].map(String::from));
    let mut times = Vec::new();
    let found = results.timed().map(|(planned, _)| planned).find(|planned| {
        let experiment = &results.manifest.plan.experiments[planned.experiment].name;
        wanted
            == [
                experiment,
                &planned.algorithm,
                &planned.role,
                planned.stack.name().unwrap_or_default(),
            ]
    });
    if let Some(planned) = found {
        let _ = results.timings(planned)?.for_each_row(
            &["operation", "us"].map(String::from),
            |row: &[Value]| {
                times.extend(row[1].as_float().filter(|_| row[0] == *record.get("operation")));
                ControlFlow::<()>::Continue(())
            },
        )?;
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}
