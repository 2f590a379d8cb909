//! Small operations on lists, all of which keep the order of first appearance.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// The items that share each key.
pub fn group_by<T, K: Hash + Eq + Clone>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let (mut indices, mut groups) = (HashMap::new(), Vec::new());
    for item in items {
        let key = key(&item);
        let index = *indices.entry(key.clone()).or_insert(groups.len());
        if index == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[index].1.push(item);
    }
    groups
}

pub fn unique<T: Hash + Eq + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let (mut items, mut seen) = (Vec::from_iter(items), HashSet::new());
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Joins the items that are not empty.
pub fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    let texts = items.into_iter().map(|item| item.to_string());
    Vec::from_iter(texts.filter(|text| !text.is_empty())).join(separator)
}

/// At most `count` items, evenly spaced from the first to the last.
pub(crate) fn spread<T>(items: Vec<T>, count: usize) -> Vec<T> {
    let (last, is_all) = (items.len().saturating_sub(1), items.len() <= count);
    let pick = |number| if count == 1 { last / 2 } else { number * last / (count - 1) };
    let is_picked = |index| is_all || (0..count).any(|number| pick(number) == index);
    (0..).zip(items).filter(|(index, _)| is_picked(*index)).map(|(_, item)| item).collect()
}

/// The minimum and the maximum; `None` if there are no values.
pub(crate) fn min_max(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
