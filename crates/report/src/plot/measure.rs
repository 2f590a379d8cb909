//! Which numbers a plot shows, and what they are called.

use itertools::Itertools;
use pqshake_model::{Error, Keyword, Metric, Result};

use super::PlotRequest;
use super::roles::is_dimension;
use super::rows::Rows;
use crate::columns::{capitalised, phrase, split_statistic};
use crate::{ChartKind, ColumnLabel, Topic, column_label, unique};

pub(super) struct Measures {
    /// For boxes and distributions, each is the median of the quantity that is drawn.
    pub(super) columns: Vec<String>,
    /// What tells each from the others.
    pub(super) names: Vec<String>,
    pub(super) label: ColumnLabel,
}

impl Measures {
    pub(super) fn choose(rows: &Rows, request: &PlotRequest) -> Result<Self> {
        let asked = match &request.y.columns[..] {
            [] => vec![usual(rows)],
            columns => columns.to_vec(),
        };
        let mut columns =
            unique(asked.iter().map(|name| resolve(rows, name)).collect::<Result<Vec<_>>>()?);
        let mut shown = columns.clone();
        if let Some(kind) =
            request.kind.filter(|kind| *kind == ChartKind::Boxes || kind.is_distribution())
        {
            shown = unique(
                columns.iter().map(|it| sampled(rows, it, kind)).collect::<Result<Vec<_>>>()?,
            );
            columns = shown.iter().map(|quantity| format!("{quantity}_p50")).collect();
        }
        let labels = Vec::from_iter(shown.iter().map(|column| column_label(column)));
        let Ok(unit) = labels.iter().map(|label| label.unit).all_equal_value() else {
            let problem = format!(
                "{} differ in their units, so they cannot share an axis; draw a figure for each",
                shown.join(" and ")
            );
            return Err(Error::at("--y", problem));
        };
        let parts: Option<Vec<_>> = shown.iter().map(|column| split_statistic(column)).collect();
        let (quantities, statistics): (Vec<_>, Vec<_>) =
            parts.unwrap_or_default().into_iter().unzip();
        let noun = match unit {
            Some("ms" | "µs") => "time",
            Some("bytes") => "size",
            Some("%") => "share",
            Some(_) => "rate",
            None => "number",
        };
        // What the columns share goes on the axis, and the rest in their names.
        let texts = |columns: &[&str]| Vec::from_iter(columns.iter().map(|it| phrase(it).0));
        let (text, names) = match (
            &labels[..],
            quantities.iter().all_equal_value(),
            statistics.iter().all_equal_value(),
        ) {
            ([label], ..) => (label.text.clone(), vec![String::new()]),
            (_, Ok(quantity), _) => (phrase(quantity).0, texts(&statistics)),
            (_, _, Ok(statistic)) => (phrase(&format!("{noun}_{statistic}")).0, texts(&quantities)),
            _ => (noun.into(), shown.iter().map(|column| phrase(column).0).collect()),
        };
        Ok(Self { columns, names, label: ColumnLabel { text: capitalised(&text), unit } })
    }
}

/// The column that a table is mainly about.
fn usual(rows: &Rows) -> String {
    match rows.topic {
        Topic::Speed => "us_p50",
        Topic::Profile => "cpu_ms_mean",
        Topic::Ranking => "latency_ms",
        Topic::Hybrid => "overhead_ms",
        Topic::Loss => "p95_added_ms",
        Topic::Independence => "deviation_ms",
        Topic::Flush => "gain_ms",
        Topic::Amplification => "bytes_ratio",
        _ => return format!("{}_p50", rows.values("metric").take(1).join("")),
    }
    .into()
}

/// A quantity alone is its median, and a statistic alone is of the usual quantity.
fn resolve(rows: &Rows, name: &str) -> Result<String> {
    let usual = usual(rows);
    let statistic = if name == "median" { "p50" } else { name };
    let of_usual = split_statistic(&usual).map(|(quantity, _)| format!("{quantity}_{statistic}"));
    let spelt_out = split_statistic(name)
        .and_then(|(it, statistic)| Some(format!("{}_{statistic}", rows.quantity(it)?)));
    let median = rows.quantity(name).map(|quantity| format!("{quantity}_p50"));
    let guess = [Some(name.to_string()), of_usual, spelt_out, median]
        .into_iter()
        .flatten()
        .find(|it| rows.has(it) && !is_dimension(it));
    let column = guess.map_or_else(|| rows.resolve("--y", name), Ok)?;
    let is_text =
        rows.values(&column).any(|value| value.as_text().is_some() || value.as_bool().is_some());
    if is_text || is_dimension(&column) {
        return Err(Error::at(
            "--y",
            format!(
                "{column} is not a result; put it in --x, --panels or --series, which also gives a heat map's rows"
            ),
        ));
    }
    Ok(column)
}

/// The quantity of a column, if its samples or its percentiles are kept.
fn sampled(rows: &Rows, column: &str, kind: ChartKind) -> Result<String> {
    let quantity = rows.quantity(split_statistic(column).map_or(column, |(quantity, _)| quantity));
    let has_samples =
        |it: &String| kind == ChartKind::Boxes || it == "us" || Metric::parse(it).is_ok();
    quantity.filter(has_samples).ok_or_else(|| {
        let advice = match rows.topic {
            Topic::Summary => "choose a time such as total_ms",
            Topic::Speed => "choose us",
            Topic::Profile => "a profile has only --kind boxes of cpu_ms",
            _ => "leave out --from, or choose another --kind",
        };
        Error::at("--y", format!("{column} has no distribution for --kind {kind}; {advice}"))
    })
}
