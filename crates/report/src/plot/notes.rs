//! What a plot's caption must say of its rows, lest the picture mislead.

use itertools::Itertools;
use pqshake_model::{Cell, Part};

use super::measure::Measures;
use super::names::listed;
use super::roles::Roles;
use super::rows::{Record, Rows};
use crate::assumptions::device_notes;
use crate::columns::phrase;
use crate::labels::{describe, naming_axes, varies};
use crate::lists::min_max;
use crate::{grouped, join, unique};

pub(super) fn of(
    rows: &Rows,
    records: &[Record],
    roles: &Roles,
    measures: &Measures,
) -> Vec<String> {
    let lacks_interval = |column: &&String| {
        (column.contains("_ms") || column.ends_with("_percent"))
            && !rows.has(&format!("{column}_low"))
    };
    let bare = listed(measures.columns.iter().filter(lacks_interval).map(|it| phrase(it).0));
    let hidden = listed(hidden_differences(records, roles));
    let parts = [
        ("The change is from", baseline(records), ", with all else equal"),
        ("The cells also differ in", hidden, ""),
        ("The results have no interval for", bare, ""),
    ];
    let parts = parts.into_iter().filter(|(_, text, _)| !text.is_empty());
    let sentences = parts.map(|(before, text, after)| format!("{before} {text}{after}"));
    let cells = records.iter().flat_map(Record::cells);
    device_notes(&rows.results.manifest, cells).chain([counts(records)]).chain(sentences).collect()
}

/// What sets the baselines apart, if a change from them is drawn.
fn baseline(records: &[Record]) -> String {
    const FEW: usize = 3;
    let pairs = records.iter().filter_map(|it| it.cells().collect_vec().try_into().ok());
    let pairs: Vec<[&Cell; 2]> = pairs.collect();
    let mut axes = naming_axes(pairs.iter().flatten().copied());
    axes.retain(|axis| pairs.iter().any(|pair| varies(axis, pair)));
    let names = unique(pairs.iter().map(|[_, baseline]| describe(baseline, &axes, &[])));
    if names.len() > FEW { "each cell's baseline".into() } else { join(names, " or ") }
}

/// The axes that vary along with those that are shown, as when two experiments differ in two things.
fn hidden_differences(records: &[Record], roles: &Roles) -> Vec<String> {
    let shown = roles.columns();
    let is_shown = |column: &str| shown.iter().any(|it| it == column);
    let cells = Vec::from_iter(records.iter().filter_map(|record| Some(&record.planned()?.cell)));
    let algorithms = ["group", "sig", "algorithm"].into_iter().filter(|column| {
        let mut names = records.iter().filter_map(|record| record.get(column).as_text());
        !names.all_equal() && !shown.iter().any(|it| it.starts_with(column) || it == "algorithm")
    });
    let axes = Cell::axes().iter().filter(|axis| {
        // An axis that is at its default throughout only follows another, and a named network brings its own.
        let is_told = cells.iter().all(|cell| axis.is_default(cell))
            || (axis.flag.part == Part::Network && is_shown("network"))
            || (axis.flag.name == "down-rate" && is_shown("rate_mbit"))
            || axis.columns.iter().any(|column| is_shown(&column.name));
        !is_told && !cells.iter().filter_map(|cell| cell.text_of(axis)).all_equal()
    });
    let axes = axes.filter_map(|axis| Some(axis.columns.first()?.name.as_str()));
    algorithms.chain(axes).map(|column| phrase(column).0).collect()
}

/// How many samples each mark stands for, and how many of all failed.
fn counts(records: &[Record]) -> String {
    let rows = Vec::from_iter(records.iter().filter(|record| record.column == records[0].column));
    let numbers =
        |column: &'static str| rows.iter().filter_map(move |it| it.get(column).as_number());
    let Some((min, max)) = min_max(numbers("samples").chain(numbers("handshakes"))) else {
        return String::new();
    };
    let each = [min, max].map(grouped).into_iter().dedup().join(" to ");
    let each = format!("{each} sample{} each", if max == 1.0 { "" } else { "s" });
    match numbers("failures").sum::<f64>() {
        0.0 => each,
        failures => {
            format!("{each}; {} in all did not finish, and rank above the rest", grouped(failures))
        }
    }
}
