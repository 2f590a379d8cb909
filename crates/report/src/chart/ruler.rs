//! One axis laid along a length: where each value lies, and which ticks have room.

use itertools::Itertools;

use super::{Axis, Scale};
use crate::drawing::font;
use crate::grouped;
use crate::lists::min_max;

/// Room for a marker at either end.
const PADDING: f64 = 4.5;
/// How far a tick's label may reach past the end of a level axis.
pub(super) const OVERHANG: f64 = 3.0;
pub(super) const LANE: f64 = 5.0;

/// The numbers that an axis must hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Span {
    min: f64,
    max: f64,
    pub(super) is_log: bool,
    is_whole: bool,
    /// Whether the user chose the ends.
    is_fixed: bool,
    /// Whether bars stand on its lower end, or a colour bar fills it.
    pub(super) is_flush: [bool; 2],
    /// How many markers must fit side by side in the band for infinity, which is absent if none.
    pub(super) lanes: usize,
}

impl Span {
    /// A linear scale starts at zero, unless that would leave much of it empty.
    pub(crate) fn of(values: impl IntoIterator<Item = f64>, axis: &Axis) -> Self {
        let span = Self::tight(values, axis);
        let is_near_zero = !span.is_log && axis.limits.min.is_none() && span.min < 0.4 * span.max;
        Self { min: if is_near_zero { span.min.min(0.0) } else { span.min }, ..span }
    }

    /// An automatic scale is logarithmic if the values are too far apart to be read otherwise.
    pub(super) fn tight(values: impl IntoIterator<Item = f64>, axis: &Axis) -> Self {
        let values = Vec::from_iter(values.into_iter().filter(|value| value.is_finite()));
        let (mut min, mut max) = min_max(values.iter().copied()).unwrap_or((0.0, 1.0));
        let (low, high) = (axis.limits.min, axis.limits.max);
        (min, max) = (low.unwrap_or(min.min(high.unwrap_or(min))), high.unwrap_or(max));
        max = max.max(min);
        let is_log = min > 0.0
            && (axis.scale == Scale::Log || (axis.scale == Scale::Auto && max > 20.0 * min));
        if max - min <= 1e-9 * max.abs() {
            (min, max) = match max {
                0.0 => (0.0, 1.0),
                _ if is_log || low.is_some() || max < 0.0 => {
                    (min - max.abs() / 10.0, max + max.abs() / 10.0)
                }
                _ => (0.0, max),
            };
        }
        let is_fixed = low.is_some() || high.is_some();
        let is_whole = !is_fixed && max - min >= 1.0 && values.iter().all(|it| it.fract() == 0.0);
        Self { min, max, is_log, is_whole, is_fixed, is_flush: [false; 2], lanes: 0 }
    }

    /// For bars, whose length is their value.
    pub(super) fn grounded(self) -> Self {
        let min = if self.is_log && !self.is_fixed { self.min / 2.0 } else { self.min };
        Self { min, is_flush: [min >= 0.0, false], ..self }
    }

    fn transform(&self, value: f64) -> f64 {
        if self.is_log { value.max(f64::MIN_POSITIVE).log10() } else { value }
    }

    /// Sets of round numbers that reach both ends, from the densest to the sparsest.
    fn tick_sets(&self) -> Vec<Vec<f64>> {
        let covering = |ticks: Vec<f64>| {
            let first = ticks.iter().rposition(|tick| *tick <= self.min).unwrap_or(0);
            let last = ticks.iter().position(|tick| *tick >= self.max).unwrap_or(ticks.len() - 1);
            ticks[first..=last].to_vec()
        };
        // Reading a decimal gives the nearest number, which multiplying does not.
        let times_ten_to = |factor: i64, power: i32| {
            format!("{factor}e{power}").parse::<f64>().unwrap_or_default().clamp(-1e300, 1e300)
        };
        let mut sets = Vec::new();
        if !self.is_log || self.max < 5.0 * self.min {
            let first = (self.max / 10.0 - self.min / 10.0).log10().floor() as i32;
            let first = if self.is_whole { first.max(0) } else { first };
            for (power, factor) in (first..first + 3).cartesian_product([1, 2, 5]) {
                let step = times_ten_to(factor, power);
                let counts = (self.min / step).floor() as i64..=(self.max / step).ceil() as i64;
                let ticks = counts.take(200).map(|count| times_ten_to(count * factor, power));
                sets.push(Vec::from_iter(ticks));
            }
            sets.retain(|ticks| ticks.len() <= 10 && (!self.is_log || ticks[0] > 0.0));
        }
        if self.is_log {
            let (first, last) = (self.min.log10().floor() as i32, self.max.log10().ceil() as i32);
            let steps: [(&[i64], i32); 6] =
                [(&[1, 2, 5], 1), (&[1, 3], 1), (&[1], 1), (&[1], 2), (&[1], 3), (&[1], 10)];
            for (factors, decades) in steps {
                let powers = first.div_euclid(decades)..=last.div_euclid(decades) + 1;
                let ticks = powers.cartesian_product(factors);
                let ticks = ticks.map(|(power, factor)| times_ten_to(*factor, power * decades));
                sets.push(covering(ticks.collect()));
            }
            // Over many decades, only they are named.
            if last - first > 3 {
                sets.drain(..2);
            }
        }
        sets.retain(|ticks| ticks.len() > 1);
        sets
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Ruler {
    pub(super) length: f64,
    span: Span,
    /// How far along it the span's ends lie.
    ends: [f64; 2],
    /// How far along it each lies, and the lines of its label.
    pub(super) ticks: Vec<(f64, Vec<String>)>,
    pub(super) has_names: bool,
}

impl Ruler {
    pub(super) fn of_numbers(span: Span, length: f64, is_level: bool) -> Self {
        let mut rulers =
            span.tick_sets().into_iter().map(|it| Self::with(span, it, length, is_level));
        let has_room = |ruler: &Self| {
            ruler.ticks.iter().tuple_windows().all(|((a, first), (b, second))| match is_level {
                true => {
                    b - a >= (font::widest(first) + font::widest(second)) / 2.0 + 8.0
                        || second[0] == "∞"
                }
                false => b - a >= 15.0 || second[0] == "∞",
            })
        };
        // With room for no two ticks, the sparsest set keeps one.
        let found = rulers.find(has_room);
        found.unwrap_or_else(|| Self::with(span, vec![span.max], length, is_level))
    }

    /// The name of index `i` lies at the value `i`. Upright, the first is at the top.
    pub(super) fn of_names(labels: Vec<Vec<String>>, length: f64, is_level: bool) -> Self {
        let span =
            Span { min: -0.5, max: labels.len() as f64 - 0.5, ..Span::of([], &Axis::default()) };
        let ends = if is_level { [0.0, length] } else { [length, 0.0] };
        let mut ruler = Self { length, span, ends, ticks: Vec::new(), has_names: true };
        ruler.ticks =
            (0..).zip(labels).map(|(at, lines)| (ruler.at(f64::from(at)), lines)).collect();
        ruler
    }

    fn with(mut span: Span, mut ticks: Vec<f64>, length: f64, is_level: bool) -> Self {
        // An end that is near a tick goes on to it, and so does any if there would be no two ticks.
        if let ([first, second, ..], [.., previous, last]) = (&ticks[..], &ticks[..])
            && !span.is_fixed
            && span.is_flush != [true; 2]
        {
            let is_near = |end: f64, outer: f64, inner: f64| {
                let [end, outer, inner] = [end, outer, inner].map(|value| span.transform(value));
                (end - outer) / (inner - outer) < 0.35
            };
            let near = [is_near(span.min, *first, *second), is_near(span.max, *last, *previous)];
            let are_few = ticks.len() - near.iter().filter(|is_near| !**is_near).count() < 2;
            span.min = if near[0] || are_few { *first } else { span.min };
            span.max = if near[1] || are_few { *last } else { span.max };
        }
        ticks.retain(|tick| (span.min..=span.max).contains(tick));
        let band = Self::band_of(span);
        let [start, end] = span.is_flush.map(|is_flush| if is_flush { 0.0 } else { PADDING });
        let ends = [start, length - band - end];
        let mut ruler = Self { length, span, ends, ticks: Vec::new(), has_names: false };
        if is_level && let Some((first, last)) = ticks.first().zip(ticks.last()) {
            let half = |tick: f64| font::width(&label(tick)) / 2.0;
            let room = if band > 0.0 { length - band - 2.0 } else { length + OVERHANG };
            let early = half(*first) - OVERHANG - ruler.at(*first);
            let late = ruler.at(*last) + half(*last) - room;
            ruler.ends = [ends[0] + early.max(0.0), ends[1] - late.max(0.0)];
        }
        ruler.ticks = ticks.iter().map(|tick| (ruler.at(*tick), vec![label(*tick)])).collect();
        ruler.ticks.extend((band > 0.0).then(|| (ruler.at(f64::INFINITY), vec!["∞".into()])));
        ruler
    }

    /// How far along it a value lies. What lies far outside is brought near, to be clipped there.
    pub(crate) fn at(&self, value: f64) -> f64 {
        if value == f64::INFINITY {
            return self.length - self.band() / 2.0;
        }
        let [min, max, value] =
            [self.span.min, self.span.max, value].map(|it| self.span.transform(it));
        let share = ((value - min) / (max - min)).clamp(-100.0, 100.0);
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }

    /// Whether the user's limits leave the value in.
    pub(super) fn shows(&self, value: f64) -> bool {
        value == f64::INFINITY || (self.span.min..=self.span.max).contains(&value)
    }

    /// The values at its two ends.
    pub(super) fn limits(&self) -> [f64; 2] {
        [self.span.min, self.span.max]
    }

    /// How far along it bars start.
    pub(super) fn base(&self) -> f64 {
        self.at(0f64.clamp(self.span.min, self.span.max))
    }

    /// The length of the band at its end, which holds what did not finish.
    pub(super) fn band(&self) -> f64 {
        Self::band_of(self.span)
    }

    fn band_of(span: Span) -> f64 {
        if span.lanes == 0 { 0.0 } else { 6.0 + LANE * span.lanes as f64 }
    }

    /// The unnamed ticks that show a scale to be logarithmic.
    pub(super) fn minor_ticks(&self) -> Vec<f64> {
        let Span { min, max, is_log, .. } = self.span;
        if !is_log || self.at(10.0 * min) - self.at(min) < 15.0 {
            return Vec::new();
        }
        let powers = min.log10().floor() as i32..=max.log10().floor() as i32;
        let values = powers
            .cartesian_product(1..10)
            .map(|(power, factor)| f64::from(factor) * 10f64.powi(power));
        values.filter(|value| self.shows(*value)).map(|value| self.at(value)).collect()
    }
}

/// In full, unless that would be very long.
fn label(tick: f64) -> String {
    match tick.abs() {
        0.0 => "0".into(),
        1000.0..1e10 if tick.fract() == 0.0 => grouped(tick),
        1e-6..1e10 => ((tick * 1e9).round() / 1e9).to_string(),
        _ => format!("{tick:.1e}").replace(".0e", "e"),
    }
    .replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], length: f64) -> String {
        let ruler = Ruler::of_numbers(Span::of(values.to_vec(), &Axis::default()), length, true);
        ruler.ticks.iter().map(|(_, lines)| &lines[0]).join(" ")
    }

    #[test]
    fn ticks_are_round_and_thin_out_with_the_room() {
        assert_eq!(labels(&[0.0, 15.0], 90.0), "0 5 10 15");
        assert_eq!(labels(&[20.5, 195.0], 60.0), "0 100 200");
        assert_eq!(labels(&[0.11, 0.29], 190.0), "0 0.05 0.1 0.15 0.2 0.25 0.3");
        assert_eq!(labels(&[1.0, 3.0], 400.0), "0 1 2 3");
        assert_eq!(labels(&[-3.5, 9.0], 90.0), "−5 0 5 10");
        assert_eq!(labels(&[1.5, 9000.0], 190.0), "1 10 100 1,000 10,000");
    }

    #[test]
    fn any_values_lie_on_the_ruler() {
        let values = [0.0, 1e-300, 1e-9, 0.3, 1.0, 100.000_001, 100.0, 7e15, 1e299, -5.0, -1e299];
        for (a, b) in values.into_iter().cartesian_product(values) {
            for scale in [Scale::Auto, Scale::Linear, Scale::Log] {
                let span = Span::of([a, b], &Axis { scale, ..Axis::default() });
                let ruler = Ruler::of_numbers(span, 100.0, true);
                assert!(!ruler.ticks.is_empty(), "{a} {b}");
                assert!([a, b].iter().all(|it| (0.0..=100.0).contains(&ruler.at(*it))), "{a} {b}");
            }
        }
    }
}
