//! What cells are called.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pqshake_model::{Cell, EngineKind, Network, Part, Preset};
use pqshake_results::Results;

use crate::entry::Entry;
use crate::join;

/// A flag's name, and a cell's value for it.
pub(crate) type Axis = (&'static str, &'static (dyn Fn(&Cell) -> String + Sync));

/// The value of an axis that does not act on the cell.
pub(crate) const LACKING: &str = "-";

/// All but the algorithms and the network.
pub(crate) static OTHER_AXES: LazyLock<Vec<Axis>> = LazyLock::new(|| {
    let axes = Cell::axes().iter().filter(|axis| axis.flag.part != Part::Network);
    let text = |axis: &'static pqshake_model::Axis<Cell>| {
        move |cell: &Cell| cell.text_of(axis).unwrap_or(LACKING.into())
    };
    axes.map(|axis| (axis.flag.name, &*Box::leak(Box::new(text(axis))) as _)).collect()
});

/// Every table of cells has these.
pub(crate) const MAIN_AXES: [Axis; 3] = [
    ("network", &|cell| {
        if cell.engine.only_observes() { "real".into() } else { network_label(&cell.network) }
    }),
    ("group", &|cell| cell.tls.group.clone()),
    ("sig", &|cell| cell.tls.sig.clone()),
];

/// An axis that only follows another, as `datagram` does `quic`, does not count.
pub(crate) fn varies((name, value): &Axis, cells: &[&Cell]) -> bool {
    let mut values = cells.iter().map(|cell| value(cell)).filter(|value| value != LACKING);
    let first = values.next();
    values.any(|value| Some(value) != first) && !is_default(name, cells)
}

pub(crate) fn is_default(name: &str, cells: &[&Cell]) -> bool {
    let axis = Cell::axes().iter().find(|axis| axis.flag.name == name);
    axis.is_some_and(|axis| cells.iter().all(|cell| axis.is_default(cell)))
}

/// The main axes, and any others that tell these cells apart.
pub(crate) fn naming_axes<'a>(cells: impl Iterator<Item = &'a Cell>) -> Vec<Axis> {
    let cells = Vec::from_iter(cells);
    let others = OTHER_AXES.iter().filter(|axis| varies(axis, &cells));
    MAIN_AXES.iter().chain(others).copied().collect()
}

/// The axes in which these cells differ from their baselines; none if that is only by their algorithms.
pub(crate) fn baseline_axes(results: &Results, entries: &[Entry]) -> Vec<Axis> {
    let cells = &results.manifest.plan.cells;
    let pairs = entries.iter().filter_map(|it| Some([it.cell, &cells[it.planned.baseline?].cell]));
    let pairs = Vec::from_iter(pairs);
    let differs = |axis: &&Axis| pairs.iter().any(|pair| varies(axis, pair));
    let axes: Vec<Axis> =
        MAIN_AXES.iter().chain(OTHER_AXES.iter()).filter(differs).copied().collect();
    let has = |wanted: &str| axes.iter().any(|(name, _)| *name == wanted);
    let is_of_pair =
        |(name, _): &Axis| ["group", "sig"].contains(name) || (*name == "chain" && has("sig"));
    if axes.iter().all(is_of_pair) { Vec::new() } else { axes }
}

/// Such as `mlkem768 + mldsa44, lte, initcwnd 20`, from those of `axes` that are not in `except`.
pub(crate) fn describe(cell: &Cell, axes: &[Axis], except: &[&str]) -> String {
    let shown =
        axes.iter().filter(|(name, value)| !except.contains(name) && value(cell) != LACKING);
    let (pair, rest): (Vec<&Axis>, Vec<&Axis>) =
        shown.partition(|(name, _)| ["group", "sig"].contains(name));
    let pair = join(pair.iter().map(|(_, value)| value(cell)), " + ");
    let has_stack = rest.iter().any(|(name, _)| *name == "quic");
    let rest = rest.iter().map(|(name, value)| match *name {
        "transport" if has_stack => String::new(),
        "quic" => format!("QUIC as {}", value(cell)),
        "network" | "engine" | "server" | "handshake" | "transport" => value(cell),
        _ => format!("{name} {}", value(cell)),
    });
    join([pair].into_iter().chain(rest), ", ")
}

/// Each cell's algorithms and network, and whatever else tells it from the others.
pub fn full_names(cells: &[&Cell]) -> Vec<String> {
    let axes = naming_axes(cells.iter().copied());
    let hidden = |cell: &Cell| if cell.engine.only_observes() { &["network"][..] } else { &[] };
    cells.iter().map(|cell| describe(cell, &axes, hidden(cell))).collect()
}

/// The engines of these cells, each once and in a fixed order.
pub(crate) fn engines<'a>(
    cells: impl Iterator<Item = &'a Cell>,
) -> impl Iterator<Item = EngineKind> {
    BTreeSet::from_iter(cells.map(|cell| cell.engine)).into_iter()
}

/// Such as `simulated (sim)`.
pub fn provenance(engine: EngineKind) -> String {
    format!("{} ({engine})", engine.provenance())
}

/// A preset is shown by its name alone, unless a flag has changed it.
pub fn network_label(network: &Network) -> String {
    match Preset::named(&network.name) {
        Some(preset) if preset.network() == *network => network.name.clone(),
        _ if [Network::CUSTOM, Network::NETEM].contains(&network.name.as_str()) => {
            network.describe()
        }
        _ => format!("{} ({})", network.name, network.describe()),
    }
}
