//! The words of a plot: the names of its series, panels and categories, and its title.

use itertools::Itertools;
use pqshake_model::{Cell, Network, Part, Value};

use super::measure::Measures;
use super::roles::{Roles, is_algorithm};
use super::rows::{Record, Y};
use crate::columns::{capitalised, phrase};
use crate::{ChartKind, column_label, join, network_label, value_label};

/// Such as `mlkem768 + mldsa44, 5% loss`.
pub(super) fn name(record: &Record, columns: &[String]) -> String {
    let label = |column: &String| value_label(column, &record.get(column).to_string());
    let (algorithms, others): (Vec<_>, Vec<_>) = columns.iter().partition(|it| is_algorithm(it));
    let algorithms = join(algorithms.into_iter().map(label), " + ");
    let lacking = |column: &String| match phrase(column) {
        _ if column == Y => String::new(),
        (title, Some("Mbit/s")) => format!("unlimited {title}"),
        (title, _) => format!("no {title}"),
    };
    let name = join([algorithms].into_iter().chain(others.into_iter().map(label)), ", ");
    if name.is_empty() { join(columns.iter().map(lacking), ", ") } else { name }
}

/// The axis's label says what a lone column's values are, so they stand bare.
pub(super) fn category(record: &Record, columns: &[String]) -> String {
    match columns {
        [column] => match record.get(column) {
            Value::Null if column.ends_with("_mbit") => "unlimited".into(),
            Value::Null => "none".into(),
            Value::Bool(is_on) => if *is_on { "on" } else { "off" }.into(),
            value => value.to_string(),
        },
        _ => name(record, columns),
    }
}

/// Algorithms need no label to say what they are.
pub(super) fn x_label(roles: &Roles) -> String {
    match &roles.x[..] {
        [column] if column != Y && !is_algorithm(column) => column_label(column).to_string(),
        _ => String::new(),
    }
}

/// Such as `Median total time against packet loss, by group: ecdsa-p256, 50 ms RTT`.
pub(super) fn title(records: &[Record], roles: &Roles, measures: &Measures) -> String {
    let titles = |columns: &[String]| {
        Vec::from_iter(columns.iter().filter(|it| *it != Y).map(|it| phrase(it).0))
    };
    let is_sampled = roles.kind.is_distribution() || roles.kind == ChartKind::Boxes;
    let measure = |column: &String| {
        phrase(if is_sampled { column.trim_end_matches("_p50") } else { column }).0
    };
    let (what, mut by) = (listed(measures.columns.iter().map(measure)), titles(&roles.x));
    let mut title = match roles.kind {
        ChartKind::Cdf | ChartKind::Boxes => format!("distribution of {what}"),
        ChartKind::Ccdf => format!("tail of {what}"),
        kind if kind.has_categories() => what,
        _ => format!("{what} against {}", std::mem::take(&mut by).concat()),
    };
    let shown = roles.columns();
    let varies = |column: &String| !records.iter().map(|record| record.get(column)).all_equal();
    by.extend(titles(&Vec::from_iter(
        roles.series.iter().chain(&roles.panels).filter(|it| varies(it)).cloned(),
    )));
    if !by.is_empty() {
        title += &format!(", by {}", listed(by));
    }
    join(
        [
            capitalised(&title),
            setting(records, |column| !shown.contains(column) && !varies(column)),
        ],
        ": ",
    )
}

/// What all the records share, where that is not the default.
fn setting(records: &[Record], is_fixed: impl Fn(&String) -> bool) -> String {
    let cells = Vec::from_iter(records.iter().filter_map(|record| Some(&record.planned()?.cell)));
    let networks = cells.iter().filter(|cell| !cell.engine.only_observes()).map(|it| &it.network);
    let network = networks.clone().dedup().exactly_one().ok().map(network_label);
    let is_unnamed =
        |name: &str| [Network::CUSTOM, Network::NETEM, &Network::ideal().name].contains(&name);
    let is_named = network.is_none() && networks.clone().all(|it| !is_unnamed(&it.name));
    let is_symmetric = records.iter().all(|it| it.get("up_rate_mbit") == it.get("down_rate_mbit"));
    let mut others = Vec::from_iter(is_named.then_some("network"));
    for axis in Cell::axes() {
        let is_set =
            cells.iter().any(|cell| !axis.is_default(cell) && cell.text_of(axis).is_some());
        match axis.flag.name {
            _ if !is_set || (network.is_some() && axis.flag.part == Part::Network) => {}
            "engine" => {}
            "down-rate" if is_symmetric => others.push("rate_mbit"),
            _ => others.extend(axis.columns.first().map(|column| column.name.as_str())),
        }
    }
    let said = |columns: &[&str]| {
        let columns = columns.iter().map(|column| column.to_string());
        let columns = columns.filter(|it| is_fixed(it) && *records[0].get(it) != Value::Null);
        name(&records[0], &Vec::from_iter(columns))
    };
    let algorithms = said(&["group", "sig", "algorithm", "operation", "side"]);
    join([algorithms, network.unwrap_or_default(), said(&others)], ", ")
}

/// Such as `a, b and c`.
pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    join([items.join(", "), last], " and ")
}
