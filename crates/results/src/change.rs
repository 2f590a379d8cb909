use crate::Estimate;

/// How a statistic differs from the baseline's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Change {
    pub difference: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// `None` from a baseline of zero.
    pub percent: Option<f64>,
}

impl Change {
    pub fn between(baseline: Estimate, candidate: Estimate) -> Option<Self> {
        Self::of_sums(&[baseline], &[candidate])
    }

    /// The interval joins the estimates' own (Zou and Donner's MOVER method, 2008).
    pub(crate) fn of_sums(before: &[Estimate], after: &[Estimate]) -> Option<Self> {
        let sum =
            |estimates: &[Estimate]| estimates.iter().map(|each| each.value).sum::<Option<f64>>();
        let (base, difference) = (sum(before)?, sum(after)? - sum(before)?);
        type Bound = fn(&Estimate) -> Option<f64>;
        let margin = |of_before: Bound, of_after: Bound| {
            let square = |each: &Estimate, bound: Bound| Some((bound(each)? - each.value?).powi(2));
            let squares = before.iter().map(|each| square(each, of_before));
            let squares = squares.chain(after.iter().map(|each| square(each, of_after)));
            squares.sum::<Option<f64>>().map(f64::sqrt)
        };
        Some(Self {
            difference,
            low: margin(|each| each.high, |each| each.low).map(|margin| difference - margin),
            high: margin(|each| each.low, |each| each.high).map(|margin| difference + margin),
            percent: (base > 0.0).then(|| 100.0 * difference / base),
        })
    }

    /// The changes' errors may be correlated, so their bounds are averaged too.
    pub fn mean(changes: &[Self]) -> Estimate {
        let mean = |part: fn(&Self) -> Option<f64>| {
            Some(changes.iter().map(part).sum::<Option<f64>>()? / changes.len() as f64)
        };
        let value = mean(|each| Some(each.difference));
        Estimate { value, low: mean(|each| each.low), high: mean(|each| each.high) }
    }

    /// Whether the samples were enough to give it an interval.
    pub fn is_bounded(&self) -> bool {
        self.low.is_some() && self.high.is_some()
    }

    /// Whether the interval leaves out zero.
    pub fn is_detectable(&self) -> bool {
        self.low.is_some_and(|low| low > 0.0) || self.high.is_some_and(|high| high < 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(low: f64, value: f64, high: f64) -> Estimate {
        Estimate { value: Some(value), low: Some(low), high: Some(high) }
    }

    #[test]
    fn each_bound_takes_the_margins_that_face_each_other() {
        let change =
            Change::between(estimate(88.0, 100.0, 103.0), estimate(106.0, 110.0, 115.0)).unwrap();
        let expected =
            Change { difference: 10.0, low: Some(5.0), high: Some(23.0), percent: Some(10.0) };
        assert_eq!(change, expected);
        assert!(change.is_detectable());
    }

    #[test]
    fn a_difference_within_the_noise_or_without_an_interval_is_not_detectable() {
        let baseline = estimate(97.0, 100.0, 103.0);
        assert!(!Change::between(baseline, estimate(100.0, 104.0, 108.0)).unwrap().is_detectable());
        let bare = Estimate { value: Some(500.0), ..Estimate::default() };
        assert!(!Change::between(baseline, bare).unwrap().is_detectable());
    }
}
