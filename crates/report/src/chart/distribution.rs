//! From samples to the steps of a CDF or a CCDF.

use std::collections::BTreeSet;

use super::{Chart, ChartKind, Point, exact};

/// A curve has this many even steps. A CCDF has more, each a small part of the tail that is left.
const STEPS: usize = 200;

impl Chart {
    /// Adds a curve. `sorted` ascends, with infinity for each sample that did not finish.
    /// `like` gives the panel, the series and the details.
    pub fn distribution(&mut self, sorted: &[f64], like: &Point) {
        let (count, finished) = (sorted.len(), sorted.partition_point(|value| value.is_finite()));
        let mut ranks = BTreeSet::from_iter((0..STEPS).map(|step| step * count / STEPS));
        let mut remaining = count;
        while self.kind == ChartKind::Ccdf && remaining > 0 {
            ranks.insert(count - remaining);
            remaining -= remaining.div_ceil(STEPS / 8);
        }
        ranks.extend(finished.checked_sub(1));
        let mut steps = Vec::from_iter(ranks.range(..finished).map(|rank| sorted[*rank]));
        steps.dedup();
        // The last point says how many never finished.
        steps.extend((finished < count).then_some(f64::INFINITY));
        for x in steps {
            let done = sorted[..finished].partition_point(|value| *value <= x);
            let share = if self.kind == ChartKind::Ccdf { count - done } else { done };
            let y = exact(100.0 * share as f64 / count as f64);
            self.points.push(Point { x: x.into(), y, ..like.clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(kind: ChartKind, sorted: &[f64]) -> Vec<(Option<f64>, f64)> {
        let mut chart = Chart::new(kind, "", "", "");
        chart.distribution(sorted, &Point::new(0.0, exact(None)));
        chart.points.iter().map(|point| (point.number(), point.y.value.unwrap())).collect()
    }

    #[test]
    fn ties_make_one_step_and_timeouts_keep_a_curve_from_its_end() {
        let samples = [1.0, 1.0, 3.0, f64::INFINITY];
        assert_eq!(
            steps(ChartKind::Cdf, &samples),
            [(Some(1.0), 50.0), (Some(3.0), 75.0), (None, 75.0)]
        );
        assert_eq!(
            steps(ChartKind::Ccdf, &samples),
            [(Some(1.0), 50.0), (Some(3.0), 25.0), (None, 25.0)]
        );
        assert_eq!(steps(ChartKind::Cdf, &[f64::INFINITY]), [(None, 0.0)]);
        assert_eq!(steps(ChartKind::Cdf, &[]), []);
    }

    #[test]
    fn a_long_tail_is_thinned_but_keeps_its_last_samples() {
        let samples = Vec::from_iter((1..=100_000).map(f64::from));
        let steps = steps(ChartKind::Ccdf, &samples);
        assert!(steps.len() < 500);
        let last = [(Some(99_998.0), 0.002), (Some(99_999.0), 0.001), (Some(100_000.0), 0.0)];
        assert!(steps.ends_with(&last));
    }
}
