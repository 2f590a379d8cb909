//! Order statistics.

use std::cmp::Ordering;

use super::{PERCENTILES, finite};

/// Interpolates linearly, as NumPy and pandas do by default.
pub fn quantile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let position = sorted.len().checked_sub(1)? as f64 * fraction;
    let below = finite(sorted[position.floor() as usize])?;
    let above = finite(sorted[position.ceil() as usize])?;
    Some(below + (above - below) * position.fract())
}

/// The values must not be negative, so that their bits rank as they do.
pub(crate) fn sort(values: &mut [f64]) {
    values.sort_unstable_by_key(|value| value.to_bits());
}

pub(crate) fn median(values: &mut [f64]) -> Option<f64> {
    // Most counts are the same in most samples, so a guess is usually right, and is quick to check.
    const GUESSED_FROM: usize = 33;
    let ranks = ranks_of(0.5, values.len());
    let first = values.get_mut(..GUESSED_FROM);
    if let Some(guess) = first.map(|it| *it.select_nth_unstable_by(GUESSED_FROM / 2, compare).1) {
        let below = values.iter().filter(|value| **value < guess).count();
        let up_to = values.iter().filter(|value| **value <= guess).count();
        if below <= ranks[0] && ranks[1] < up_to {
            return finite(guess);
        }
    }
    select(values, ranks);
    quantile(values, 0.5)
}

/// Also puts the values of `other_ranks` in their places.
pub(super) fn percentiles(
    values: &mut [f64],
    other_ranks: &[usize],
) -> [Option<f64>; PERCENTILES.len()] {
    let count = values.len();
    let ranks = PERCENTILES.into_iter().flat_map(|fraction| ranks_of(fraction, count));
    select(values, ranks.chain(other_ranks.iter().copied()));
    PERCENTILES.map(|fraction| quantile(values, fraction))
}

/// Puts the values of these ranks where a sort would, in a fraction of its time. None may be NaN.
pub(crate) fn select(values: &mut [f64], ranks: impl IntoIterator<Item = usize>) {
    let mut ranks = Vec::from_iter(ranks.into_iter().filter(|rank| *rank < values.len()));
    ranks.sort_unstable();
    ranks.dedup();
    select_within(values, 0, &ranks);
}

/// The two ranks that [`quantile`] reads.
fn ranks_of(fraction: f64, count: usize) -> [usize; 2] {
    let position = count.saturating_sub(1) as f64 * fraction;
    [position.floor() as usize, position.ceil() as usize]
}

/// `values` are those from the rank `first` on. Splitting near the middle keeps the parts small.
fn select_within(values: &mut [f64], first: usize, ranks: &[usize]) {
    let middle = first + values.len() / 2;
    let Some(split) = (0..ranks.len()).min_by_key(|index| ranks[*index].abs_diff(middle)) else {
        return;
    };
    let (below, _, above) = values.select_nth_unstable_by(ranks[split] - first, compare);
    select_within(below, first, &ranks[..split]);
    select_within(above, ranks[split] + 1, &ranks[split + 1..]);
}

/// Selection asks only whether one is less, which this makes a single instruction.
fn compare(a: &f64, b: &f64) -> Ordering {
    if a < b {
        Ordering::Less
    } else if a > b {
        Ordering::Greater
    } else {
        Ordering::Equal
    }
}
