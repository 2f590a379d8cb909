//! Models that know nothing of TLS. An agreement means little unless it beats them.

use serde::Deserialize;

use crate::frame::Row;
use crate::sum::Sum;

/// A rule of thumb, such as `{ name = "two round trips", rtt_ms = 2 }`.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Rule {
    name: String,
    #[serde(flatten)]
    pub(crate) sum: Sum,
}

/// The figures that agree with a published one.
pub(crate) type Range = std::ops::RangeInclusive<f64>;

/// The name and the score of the better of two: the rule plus the best constant, or that alone.
pub(crate) fn best(rule: Option<&Rule>, cells: &[(Row, Range)]) -> (String, usize) {
    let constant = best_constant(cells.iter().map(|(_, range)| range.clone()));
    let of_rule = rule.map(|Rule { name, sum }| {
        let rest = cells.iter().filter_map(|(row, range)| {
            let explained = sum.of(*row).value?;
            Some(range.start() - explained..=range.end() - explained)
        });
        (format!("{name} + c"), best_constant(rest))
    });
    of_rule.filter(|(_, score)| *score >= constant).unwrap_or(("constant".into(), constant))
}

/// The most ranges that have one number in common. The start of one of them is such a number.
fn best_constant(ranges: impl Iterator<Item = Range>) -> usize {
    let (mut starts, mut ends): (Vec<f64>, Vec<f64>) =
        ranges.map(|range| (*range.start(), *range.end())).unzip();
    starts.sort_by(f64::total_cmp);
    ends.sort_by(f64::total_cmp);
    let score = |number: &f64| {
        starts.partition_point(|start| start <= number) - ends.partition_point(|end| end < number)
    };
    starts.iter().map(score).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_constant_lies_where_most_ranges_meet() {
        assert_eq!(best_constant([0.0..=2.0, 9.0..=11.0, 2.0..=4.0, 1.0..=10.0].into_iter()), 3);
        assert_eq!(best_constant([0.0..=1.0, 2.0..=3.0].into_iter()), 1);
    }
}
