use pqshake_model::Error;

pub(crate) const MAX_CELLS: usize = 100_000;

/// Every item with every one of `values`, which vary fastest; unchanged if there are none.
pub(crate) fn sweep<T: Clone, V: Clone>(
    items: Vec<T>,
    values: Option<Vec<V>>,
    set: impl Fn(&mut T, V),
) -> Result<Vec<T>, Error> {
    let Some(values) = values else { return Ok(items) };
    check_size(items.len() * values.len())?;
    let variant = |item: &T, value: &V| {
        let mut item = item.clone();
        set(&mut item, value.clone());
        item
    };
    Ok(items.iter().flat_map(|item| values.iter().map(move |value| variant(item, value))).collect())
}

pub(crate) fn check_size(cells: usize) -> Result<(), Error> {
    if cells > MAX_CELLS {
        return Err(Error::Input(format!(
            "the plan has over {MAX_CELLS} cells, which is the limit; sweep fewer values, or split the run"
        )));
    }
    Ok(())
}
