//! One figure, or the ratio of two, held to a conclusion's bounds.

use std::fmt;

use pqshake_results::{Change, Estimate};

use crate::frame::Row;
use crate::statistic::is_moment;

/// With fewer, not even a median has a 95% interval.
const MIN_SAMPLES: f64 = 6.0;
/// A smaller relative difference comes from floating-point arithmetic.
const EPSILON: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Figures {
    Ours,
    Published,
}

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) lower: Option<Bound>,
    pub(crate) upper: Option<Bound>,
}

#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub(crate) value: f64,
    /// Whether a figure that equals it is outside.
    pub(crate) is_strict: bool,
}

/// Where an interval lies, from the best for a claim to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Inside,
    /// It reaches across a bound.
    Across,
    /// The samples are too few to give it the end that would decide.
    Unbounded,
    /// Too many handshakes timed out to give a figure.
    Unfinished,
    Outside,
}

pub(crate) struct Comparison<'a> {
    pub(crate) own: Row<'a>,
    pub(crate) other: Option<Row<'a>>,
    /// The ratio, or the value. A timeout has none, and nor has a ratio to what is not above 0.
    pub(crate) figure: Option<f64>,
    /// Whether the figure itself is within the bounds.
    pub(crate) is_within: bool,
    /// How far past a bound the figure is; negative within them.
    pub(crate) excess: f64,
    /// Whether the two are equal, where the claim is about which is larger.
    pub(crate) is_tie: bool,
    pub(crate) standing: Standing,
}

impl Figures {
    /// `None` if it was not measured, and no value if too many handshakes timed out.
    pub(crate) fn read(self, row: Row, column: &str) -> Option<Estimate> {
        let ours = row.estimate(column);
        let has_too_few = row.number("samples").is_some_and(|count| count < MIN_SAMPLES);
        match self {
            Figures::Published => row.published_estimate(column),
            _ if ours.value.is_none() => (row.number("failures") > Some(0.0)).then_some(ours),
            _ if has_too_few => Some(Estimate { low: None, high: None, ..ours }),
            _ => Some(ours),
        }
    }
}

impl<'a> Comparison<'a> {
    /// `None` if a value was not measured.
    pub(crate) fn new(
        own: Row<'a>,
        other: Option<Row<'a>>,
        column: &str,
        figures: Figures,
        bounds: Bounds,
    ) -> Option<Self> {
        let one = Estimate { value: Some(1.0), low: Some(1.0), high: Some(1.0) };
        let above = figures.read(own, column)?;
        let below = other.map_or(Some(one), |other| figures.read(other, column))?;
        let Some((dividend, divisor)) = above.value.zip(below.value) else {
            // A percentile that timed out ranks above all others, so it can refute a claim. A mean is
            // lost to a single timeout, which says little.
            let is_outside = (below.value.is_some() && bounds.upper.is_some())
                || (above.value.is_some() && bounds.lower.is_some());
            let standing = if is_outside && !is_moment(column) {
                Standing::Outside
            } else {
                Standing::Unfinished
            };
            let (figure, excess) = (None, f64::INFINITY);
            let (is_within, is_tie) = (false, false);
            return Some(Self { own, other, figure, is_within, excess, is_tie, standing });
        };
        let is_of_order = [bounds.lower, bounds.upper].iter().flatten().any(|it| it.value == 1.0);
        let is_tie = other.is_some() && is_of_order && dividend == divisor;
        let (mut is_within, mut excess, mut standing) = (true, f64::NEG_INFINITY, Standing::Inside);
        for (bound, is_upper) in [(bounds.lower, false), (bounds.upper, true)] {
            let Some(bound) = bound else { continue };
            let limit = scaled(below, bound.value);
            let room = if is_upper { [above, limit] } else { [limit, above] };
            let room = Change::between(room[0], room[1])?;
            let keeps = |room: f64| match room.abs() <= EPSILON * dividend.abs() {
                true => !bound.is_strict,
                false => room > 0.0,
            };
            // Counts may be equal. Equal times only show that the run cannot tell the two apart.
            let is_undecided = is_tie && own.has_interval(column);
            is_within &= keeps(room.difference);
            excess = excess.max(-room.difference / divisor.abs().max(f64::MIN_POSITIVE));
            standing = standing.max(match (room.low, room.high) {
                (Some(low), _) if keeps(low) && !is_undecided => Standing::Inside,
                (_, Some(high)) if !keeps(high) => Standing::Outside,
                (Some(_), Some(_)) => Standing::Across,
                _ => Standing::Unbounded,
            });
        }
        let figure = (divisor > 0.0).then(|| dividend / divisor);
        Some(Self { own, other, figure, is_within, excess, is_tie, standing })
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        [Some(self.own), self.other].into_iter().flatten()
    }
}

fn scaled(Estimate { value, low, high }: Estimate, factor: f64) -> Estimate {
    let (low, high) = if factor < 0.0 { (high, low) } else { (low, high) };
    let [value, low, high] = [value, low, high].map(|number| Some(number? * factor));
    Estimate { value, low, high }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(lower), Some(upper)) = (self.lower, self.upper)
            && !lower.is_strict
            && !upper.is_strict
        {
            return write!(f, "from {} to {}", lower.value, upper.value);
        }
        let sides = [(self.lower, ["at least", "above"]), (self.upper, ["at most", "below"])];
        let parts = sides.into_iter().filter_map(|(bound, words)| {
            bound.map(|bound| format!("{} {}", words[usize::from(bound.is_strict)], bound.value))
        });
        f.write_str(&pqshake_report::join(parts, " and "))
    }
}
