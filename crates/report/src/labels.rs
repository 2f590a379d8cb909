//! What cells are called.

use std::sync::LazyLock;

use pqshake_model::{Cell, Network, Part, Preset};

/// A flag's name, and a cell's value for it.
pub(crate) type Axis = (&'static str, &'static (dyn Fn(&Cell) -> String + Sync));

/// All but the algorithms and the network.
pub(crate) static OTHER_AXES: LazyLock<Vec<Axis>> = LazyLock::new(|| {
    let axes = Cell::axes().iter().filter(|axis| axis.flag.part != Part::Network);
    let text = |axis: &'static pqshake_model::Axis<Cell>| {
        move |cell: &Cell| axis.text(cell).unwrap_or_default()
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

/// The axes that tell these cells apart.
pub(crate) fn varying<'a>(cells: impl Iterator<Item = &'a Cell> + Clone) -> Vec<Axis> {
    let varies = |(_, value): &Axis| {
        let first = cells.clone().next().map(value);
        cells.clone().any(|cell| Some(value(cell)) != first)
    };
    MAIN_AXES.iter().chain(&*OTHER_AXES).copied().filter(varies).collect()
}

/// Such as `mlkem768 + mldsa44, lte, initcwnd 20`, from those of `axes` that are not in `except`.
pub(crate) fn describe(cell: &Cell, axes: &[Axis], except: &[&str]) -> String {
    let shown = || {
        axes.iter()
            .filter(|(name, _)| !except.contains(name))
            .map(|(name, value)| (*name, value(cell)))
    };
    let pair: Vec<String> = shown()
        .filter(|(name, value)| ["group", "sig"].contains(name) && !value.is_empty())
        .map(|(_, value)| value)
        .collect();
    let rest = shown().filter_map(|(name, value)| match name {
        "group" | "sig" => None,
        "network" | "engine" | "server" | "handshake" => Some(value),
        _ => Some(format!("{name} {value}")),
    });
    let parts: Vec<String> =
        std::iter::once(pair.join(" + ")).chain(rest).filter(|part| !part.is_empty()).collect();
    parts.join(", ")
}

/// Each cell's algorithms and network, and whatever else tells it from the others.
pub fn full_names(cells: &[&Cell]) -> Vec<String> {
    let axes = with_main_axes(varying(cells.iter().copied()));
    cells
        .iter()
        .map(|cell| {
            describe(cell, &axes, if cell.engine.only_observes() { &["network"] } else { &[] })
        })
        .collect()
}

pub(crate) fn with_main_axes(mut axes: Vec<Axis>) -> Vec<Axis> {
    axes.retain(|(name, _)| MAIN_AXES.iter().all(|(main, _)| main != name));
    [&MAIN_AXES[..], &axes].concat()
}

/// A preset's name stands alone only while it is the whole truth.
pub fn network_label(network: &Network) -> String {
    match Preset::named(&network.name) {
        Some(preset) if preset.network() == *network => network.name.clone(),
        _ if [Network::CUSTOM, Network::NETEM].contains(&network.name.as_str()) => {
            network.describe()
        }
        _ => format!("{} ({})", network.name, network.describe()),
    }
}
