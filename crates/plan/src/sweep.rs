use itertools::Itertools;
use pqshake_model::{
    Axis, Cell, Error, Flag, Part, Result, Shape, TransportKind, sort_as_released,
};

use crate::Layer;

const MAX_CELLS: usize = 100_000;
/// From slowest to fastest, which numbers the cells of stored runs. Later axes vary faster still.
const RELEASED_ORDER: &str = "engine server cc initcwnd client-initcwnd rtt delay loss rate jitter mtu \
    queue wifi distance response handshake hello key-shares chain scts ocsp flush";

/// Every item with every one of `values`, which vary fastest.
pub(crate) fn sweep<T: Clone, V: Clone>(
    items: Vec<T>,
    values: Vec<V>,
    set: impl Fn(&mut T, V),
) -> Result<Vec<T>> {
    check_size(items.len() * values.len())?;
    let variant = |item: &T, value: &V| {
        let mut item = item.clone();
        set(&mut item, value.clone());
        item
    };
    Ok(items.iter().flat_map(|item| values.iter().map(move |value| variant(item, value))).collect())
}

pub(crate) fn check_size(cells: usize) -> Result<()> {
    if cells > MAX_CELLS {
        return Err(Error::Input(format!(
            "the plan has over {MAX_CELLS} cells, which is the limit; sweep fewer values, or split the run"
        )));
    }
    Ok(())
}

/// Every cell with every value that the layer gives to each of the chosen axes.
pub(crate) fn sweep_axes(
    mut cells: Vec<Cell>,
    layer: &Layer,
    is_chosen: impl Fn(&Flag) -> bool,
) -> Result<Vec<Cell>> {
    let mut axes = Vec::from_iter(Cell::axes().iter().filter(|axis| is_chosen(&axis.flag)));
    sort_as_released(&mut axes, RELEASED_ORDER, |axis| axis.flag.name);
    for axis in axes {
        let Some(texts) = values(axis, layer, &cells[0])? else { continue };
        check_size(cells.len() * texts.len())?;
        let variant = |cell: &Cell, text: &str| {
            let mut cell = cell.clone();
            axis.set(&mut cell, text).map_err(|problem| layer.error(axis.flag.name, problem))?;
            Ok(cell)
        };
        let variants =
            cells.iter().flat_map(|cell| texts.iter().map(move |text| variant(cell, text)));
        cells = variants.collect::<Result<_>>()?;
    }
    Ok(cells)
}

/// Two spellings of one value count once, so each is tried on a cell.
fn values(axis: &Axis<Cell>, layer: &Layer, cell: &Cell) -> Result<Option<Vec<String>>> {
    let try_one = |text: &str| {
        let mut cell = cell.clone();
        axis.set(&mut cell, text).map(|()| (text.to_string(), axis.stored(&cell)))
    };
    let distinct =
        |all: Vec<(String, Option<String>)>| all.into_iter().unique_by(|each| each.1.clone());
    let Flag { name, shape, is_swept, .. } = axis.flag;
    Ok(match shape {
        _ if is_swept => {
            layer.list(name, try_one)?.map(|all| distinct(all).map(|each| each.0).collect())
        }
        Shape::List(_) => {
            layer.list(name, |item| Ok(item.to_string()))?.map(|items| vec![items.join(",")])
        }
        _ => layer.one(name, try_one)?.map(|only| vec![only.0]),
    })
}

/// Settles the axes that depend on others: one that the layer does not name takes its default for
/// that cell, and so does one that does not act on the cell. Cells that are then the same count once.
pub(crate) fn with_defaults(mut cells: Vec<Cell>, layer: &Layer) -> Result<Vec<Cell>> {
    let mut has_repeats = false;
    for axis in Cell::axes() {
        let Flag { name, part, transport, .. } = axis.flag;
        let is_named = layer.get(name).is_some();
        if let Some(transport) = transport.filter(|_| is_named)
            && cells.iter().all(|cell| !cell.has(&axis.flag))
            && cells.iter().any(|cell| !axis.is_default(cell) || transport != TransportKind::Tcp)
        {
            let problem = format!(
                "only {} has it; drop it, or add {transport} to --transport",
                transport.title()
            );
            return Err(layer.error(name, problem));
        }
        for cell in &mut cells {
            if !axis.flag.acts_on(&cell.tls) || (part == Part::Cell && !is_named) {
                axis.reset(cell);
                has_repeats |= is_named;
            }
        }
    }
    if has_repeats {
        cells = cells.into_iter().unique_by(|cell| format!("{cell:?}")).collect();
    }
    Ok(cells)
}
