//! The highest or lowest of several estimates, and how many others are tied with it.

use pqshake_results::{Change, Estimate};

/// The one with the highest value, and how many of the others cannot be told from it.
pub(crate) fn highest<T>(all: impl IntoIterator<Item = (T, Estimate)>) -> Option<(T, f64, usize)> {
    let mut all: Vec<(T, Estimate)> =
        all.into_iter().filter(|each| each.1.value.is_some()).collect();
    all.sort_by(|a, b| a.1.value.partial_cmp(&b.1.value).unwrap_or(std::cmp::Ordering::Equal));
    let (subject, top) = all.pop()?;
    let is_below =
        |other: Estimate| Change::between(other, top).is_some_and(|by| by.is_detectable());
    Some((subject, top.value?, all.iter().filter(|(_, other)| !is_below(*other)).count()))
}

pub(crate) fn lowest<T>(all: impl IntoIterator<Item = (T, Estimate)>) -> Option<(T, f64, usize)> {
    let (subject, value, ties) = highest(all.into_iter().map(|(each, of)| (each, negated(of))))?;
    Some((subject, -value, ties))
}

pub(crate) fn negated(Estimate { value, low, high }: Estimate) -> Estimate {
    let [value, low, high] = [value, high, low].map(|number| number.map(|number| -number));
    Estimate { value, low, high }
}

/// For the end of a sentence that names an extreme.
pub(crate) fn ties(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(", though {} cannot be told from it", crate::plural(count as u64, "other")),
    }
}
