//! Which columns make x, the series and the panels, and which kind of chart suits them.

use itertools::Itertools;
use pqshake_model::{Error, Result};
use pqshake_results::AXES;

use super::PlotRequest;
use super::rows::{Record, Rows, Y};
use crate::lists::min_max;
use crate::{ChartKind, group_by};

/// These are tried first when rows must be told apart, since other axes follow from them.
const LEADING: [&str; 14] = [
    "group",
    "sig",
    "algorithm",
    "operation",
    "side",
    "engine",
    "transport",
    "quic",
    "chain",
    "handshake",
    "server",
    "client",
    "network",
    "stack",
];
/// What else tells the rows of some table apart.
const TRAILING: [&str; 8] =
    ["role", "with", "part", "against", "baseline", "address", "experiment", "cell"];
/// Up to this many lines, or bars in a panel, are easier to read than a heat map.
const FEW_LINES: usize = 12;
const FEW_BARS: usize = 72;
const FEW_PANELS: usize = 6;

pub(super) struct Roles {
    pub(super) kind: ChartKind,
    pub(super) x: Vec<String>,
    pub(super) series: Vec<String>,
    pub(super) panels: Vec<String>,
}

impl Roles {
    /// All that have a role.
    pub(super) fn columns(&self) -> Vec<String> {
        [&self.x[..], &self.series, &self.panels].concat()
    }

    /// Whatever varies and has no role gets one, unless the user chose the series.
    pub(super) fn choose(rows: &Rows, records: &[Record], request: &PlotRequest) -> Result<Self> {
        let resolve = |flag: &str, names: &[String]| -> Result<Vec<String>> {
            names
                .iter()
                .map(|it| if it == Y { Ok(Y.into()) } else { rows.resolve(flag, it) })
                .collect()
        };
        let mut x = resolve("--x", &request.x.columns)?;
        let mut series = resolve("--series", &request.series)?;
        let mut panels = resolve("--panels", &request.panels)?;
        let has_x = !request.kind.is_some_and(ChartKind::is_distribution);
        let needs_number = has_x && request.kind.is_some_and(|kind| !kind.has_categories());
        let may_be_number = needs_number || request.kind.is_none();
        if x.is_empty() && may_be_number {
            x.extend(
                swept_parameter(rows, records)
                    .filter(|it| !series.contains(it) && !panels.contains(it)),
            );
        }

        let mut rest = unassigned(rows, records, &x, &[series.clone(), panels.clone()].concat());
        if x.is_empty() && has_x {
            let numeric = rest.iter().filter(|column| {
                *column != "cell" && is_numeric(records, column) && is_filled(records, column)
            });
            let longest =
                numeric.rev().max_by_key(|column| count(records, &[(*column).clone()])).cloned();
            let is_long =
                |column: &String| needs_number || count(records, std::slice::from_ref(column)) > 2;
            x = match (longest.filter(is_long), request.kind) {
                (
                    Some(column),
                    None | Some(ChartKind::Lines | ChartKind::Scatter | ChartKind::Heat),
                ) => {
                    rest.retain(|other| *other != column);
                    vec![column]
                }
                (None, Some(ChartKind::Scatter)) if rows.has("server_flight_bytes") => {
                    vec!["server_flight_bytes".into()]
                }
                (_, Some(ChartKind::Heat)) if series.is_empty() => {
                    let others = rest.iter().position(|column| !is_algorithm(column));
                    Vec::from_iter(
                        others.or(rest.len().checked_sub(1)).map(|index| rest.remove(index)),
                    )
                }
                // Real servers may be many, and have long names.
                _ if rest.first().is_some_and(|it| it == "server") && rows.are_observed() => {
                    vec![rest.remove(0)]
                }
                _ => take_first(&mut rest),
            };
        }
        let is_number = matches!(&x[..], [column] if is_numeric(records, column));
        if needs_number && !is_number {
            let problem = "this kind needs one column of numbers, such as a swept rtt_ms; name one, or use --kind bars or dots";
            return Err(Error::at("--x", problem));
        }

        let is_stack = request.kind == Some(ChartKind::Stack);
        let has_several_y = count(records, &[Y.into()]) > 1
            && ![&x, &series, &panels].iter().any(|it| it.iter().any(|it| it == Y));
        if series.is_empty() {
            if is_stack && has_several_y {
                x.append(&mut take_first(&mut rest));
            } else {
                series = take_first(&mut rest);
            }
            if panels.is_empty() {
                panels.append(&mut rest)
            } else {
                series.append(&mut rest)
            };
        }
        if has_several_y {
            if series.is_empty() { series.push(Y.into()) } else { panels.push(Y.into()) }
        }
        let is_number = is_number && x.len() == 1;
        let kind = request.kind.unwrap_or_else(|| suitable_kind(records, &x, &series, is_number));
        let is_ours =
            request.x.columns.is_empty() && request.series.is_empty() && request.kind.is_none();
        if kind == ChartKind::Heat && is_ours {
            // Long names read better as rows, and many pairs as a grid of groups by signatures.
            if !is_number {
                std::mem::swap(&mut x, &mut series);
            }
            let is_grid = series == ["group", "sig"]
                && count(records, &series)
                    == count(records, &series[..1]) * count(records, &series[1..]);
            let are_few_panels = count(records, &[&panels[..], &x].concat()) <= FEW_PANELS;
            if is_grid && are_few_panels && count(records, &series) > 2 * FEW_LINES {
                panels.append(&mut x);
                x.push(series.remove(0));
            }
        }
        // With nothing to tell apart, the algorithms still get their names and their colours.
        let algorithms = LEADING[..3].iter().filter(|it| rows.has(it)).map(|it| it.to_string());
        if kind.has_categories() && x.is_empty() {
            x = algorithms.filter(|it| !series.contains(it) && !panels.contains(it)).collect();
        } else if series.is_empty() && !x.iter().chain(&panels).any(|it| is_algorithm(it)) {
            // Along a size or a time of one algorithm, the line is that algorithm's.
            let role = x.first().filter(|it| is_parameter(it)).and_then(|it| it.split('_').next());
            series =
                role.map_or_else(|| algorithms.collect(), |role| vec![format!("{role}_scheme")]);
        }
        Ok(Self { kind, x, series, panels })
    }
}

/// Whether a column says what was run, and is not a result.
pub(super) fn is_dimension(column: &str) -> bool {
    LEADING.contains(&column)
        || TRAILING.contains(&column)
        || AXES.iter().any(|axis| axis.name == column)
}

pub(super) fn is_algorithm(column: &str) -> bool {
    ["group", "sig", "algorithm", "group_scheme", "sig_scheme"].contains(&column)
}

/// Those of these columns that, in turn, tell more of the records apart than `known` and the ones before.
pub(super) fn telling(records: &[&Record], known: &[String], columns: Vec<String>) -> Vec<String> {
    let count =
        |columns: &[String]| records.iter().map(|record| record.key(columns)).unique().count();
    let (mut chosen, mut groups) = (known.to_vec(), count(known));
    for column in
        columns.into_iter().filter(|it| !records.iter().map(|record| record.get(it)).all_equal())
    {
        chosen.push(column);
        match count(&chosen) {
            more if more > groups => groups = more,
            _ => drop(chosen.pop()),
        }
    }
    chosen.split_off(known.len())
}

pub(super) fn dimensions(rows: &Rows) -> Vec<String> {
    let axes = AXES.iter().map(|axis| axis.name).filter(|name| !TRAILING.contains(name));
    let first = rows.are_observed().then_some("server");
    let all = first.into_iter().chain(LEADING).chain(axes).chain(TRAILING).unique();
    all.filter(|column| rows.has(column)).map(String::from).collect()
}

/// The columns that tell the records apart and have no role yet.
fn unassigned(rows: &Rows, records: &[Record], x: &[String], assigned: &[String]) -> Vec<String> {
    let (records, mut columns) = (Vec::from_iter(records), dimensions(rows));
    // A result on x tells records apart only by chance.
    let mut known = [assigned, x].concat();
    known.retain(|column| assigned.contains(column) || is_dimension(column));
    let role = ["group", "sig"]
        .into_iter()
        .find(|role| matches!(x, [x] if parameters(rows, role).contains(x)));
    let Some(role) = role else { return telling(&records, &known, columns) };
    // Along a size or a time of the algorithm, all variants of a scheme make one line.
    columns.retain(|column| column != "cell");
    columns.iter_mut().filter(|column| *column == role).for_each(|column| *column += "_scheme");
    let chosen = telling(&records, &known, columns);
    let others = telling(&records, &[&known, &chosen, x].concat(), parameters(rows, role));
    [chosen, others].concat()
}

/// Whether a column is one of a group's or a signature's own sizes and times.
fn is_parameter(column: &str) -> bool {
    (column.starts_with("group_") || column.starts_with("sig_"))
        && (column.ends_with("_bytes") || column.ends_with("_ms"))
}

fn parameters(rows: &Rows, role: &str) -> Vec<String> {
    rows.table
        .columns
        .iter()
        .filter(|it| it.starts_with(role) && is_parameter(it))
        .cloned()
        .collect()
}

fn swept_parameter(rows: &Rows, records: &[Record]) -> Option<String> {
    let records = Vec::from_iter(records);
    let swept = |role| telling(&records, &[format!("{role}_scheme")], parameters(rows, role));
    ["group", "sig"].into_iter().flat_map(swept).next()
}

fn suitable_kind(
    records: &[Record],
    x: &[String],
    series: &[String],
    is_number: bool,
) -> ChartKind {
    if is_number && (is_filled(records, &x[0]) || !is_dimension(&x[0])) {
        let has_lines = group_by(records, |it| it.key(series))
            .iter()
            .any(|(_, own)| !own.iter().map(|it| it.key(x)).all_equal());
        let is_setting = is_dimension(&x[0]) || is_parameter(&x[0]);
        return match is_setting && has_lines {
            true if count(records, series) > FEW_LINES => ChartKind::Heat,
            true => ChartKind::Lines,
            false => ChartKind::Scatter,
        };
    }
    let values = records.iter().filter_map(|record| record.get(record.column).as_number());
    match min_max(values).is_some_and(|(min, max)| min > 0.0 && max > 20.0 * min) {
        _ if count(records, series) > FEW_LINES => ChartKind::Heat,
        _ if count(records, series) > 1 && count(records, &[x, series].concat()) > FEW_BARS => {
            ChartKind::Heat
        }
        true => ChartKind::Dots,
        false => ChartKind::Bars,
    }
}

/// Takes out the algorithms' columns, which go together; or else the first.
fn take_first(columns: &mut Vec<String>) -> Vec<String> {
    let algorithms =
        Vec::from_iter(columns.extract_if(.., |it| is_algorithm(it) || is_parameter(it)));
    if algorithms.is_empty() { columns.drain(..columns.len().min(1)).collect() } else { algorithms }
}

pub(super) fn count(records: &[Record], columns: &[String]) -> usize {
    records.iter().map(|record| record.key(columns)).unique().count()
}

pub(super) fn is_numeric(records: &[Record], column: &str) -> bool {
    records.iter().any(|record| record.get(column).as_number().is_some())
}

fn is_filled(records: &[Record], column: &str) -> bool {
    records.iter().all(|record| record.get(column).as_number().is_some())
}
