//! A paper's conclusion, as a test on our results.

use std::collections::HashMap;

use pqshake_model::Invalid;
use pqshake_results::{Change, Estimate};
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::frame::{Row, split};
use crate::selector::Selector;

/// Each row that `of` selects is divided by each row that `against` selects and that has the same
/// values in the columns `same`. The ratio must be within the bounds. Without `against`, the
/// row's own value must be.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Conclusion {
    pub(crate) claim: String,
    #[serde(default)]
    pub(crate) from: Source,
    #[serde(default, rename = "where")]
    selector: Selector,
    pub(crate) value: String,
    #[serde(default)]
    of: Selector,
    pub(crate) against: Option<Selector>,
    #[serde(default)]
    same: Vec<String>,
    pub(crate) at_least: Option<f64>,
    pub(crate) at_most: Option<f64>,
    /// The share of comparisons that must be within the bounds. 0% means any one of them.
    #[serde(default = "all", deserialize_with = "crate::agreement::percent")]
    pub(crate) share: f64,
    /// The hardware or implementation that decides it, if the protocol and the network do not.
    pub(crate) depends_on: Option<String>,
    /// The explanation to print if it does not hold.
    pub(crate) why: Option<String>,
}

fn all() -> f64 {
    1.0
}

pub(crate) struct Comparison<'a> {
    pub(crate) own: Row<'a>,
    pub(crate) other: Option<Row<'a>>,
    /// The ratio, or the value.
    pub(crate) figure: f64,
    /// How far past a bound it is; negative within them.
    pub(crate) excess: f64,
    /// Whether its whole interval is past a bound.
    pub(crate) is_surely_out: bool,
    /// Whether its whole interval is within the bounds.
    pub(crate) is_surely_in: bool,
}

impl Conclusion {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let problem =
            || Invalid(format!("the conclusion {:?} needs at-least or at-most", self.claim));
        self.at_least.or(self.at_most).map(drop).ok_or_else(problem)
    }

    pub(crate) fn compare<'a>(&self, data: &'a Data) -> Result<Vec<Comparison<'a>>, Invalid> {
        let frame = data.frame(self.from);
        let selectors = [&self.of].into_iter().chain(&self.against);
        frame.require(self.same.iter().chain([&self.value]))?;
        frame.require(selectors.flat_map(Selector::columns))?;
        let rows = self.selector.select(frame)?;
        let among = |selector: &Selector| -> Vec<Row> {
            rows.iter().copied().filter(|row| selector.matches(*row)).collect()
        };
        let own_rows = among(&self.of).into_iter();
        let Some(against) = &self.against else {
            return Ok(own_rows.filter_map(|own| self.comparison(own, None)).collect());
        };
        // Rows from different engines or servers are never compared.
        let same = [&self.same[..], &["engine".into(), "server".into()]].concat();
        let matches: HashMap<_, _> = split(&among(against), &same).into_iter().collect();
        let mut comparisons = Vec::new();
        for own in own_rows {
            let others = matches.get(&own.texts(&same)).into_iter().flatten();
            let others = others.filter(|other| other.index != own.index);
            comparisons.extend(others.filter_map(|other| self.comparison(own, Some(*other))));
        }
        Ok(comparisons)
    }

    /// `None` if a value was not measured. One that is missing because of timeouts is out of bounds.
    fn comparison<'a>(&self, own: Row<'a>, other: Option<Row<'a>>) -> Option<Comparison<'a>> {
        let one = Estimate { value: Some(1.0), low: Some(1.0), high: Some(1.0) };
        let (above, below) =
            (own.estimate(&self.value), other.map_or(one, |other| other.estimate(&self.value)));
        let timed_out =
            |row: Row| row.number(&self.value).is_none() && row.number("failures") > Some(0.0);
        let (figure, excess, is_surely_out, is_surely_in) = if timed_out(own)
            || other.is_some_and(timed_out)
        {
            (f64::NAN, f64::INFINITY, false, false)
        } else {
            let figure = above.value? / below.value.filter(|value| *value > 0.0)?;
            let excess = (figure - self.at_most.unwrap_or(f64::INFINITY))
                .max(self.at_least.unwrap_or(f64::NEG_INFINITY) - figure);
            // The interval of the difference between the value and what a bound allows. An end
            // that is unknown is NaN, which fails every test below.
            let past = |bound: f64| {
                let scaled = |number: Option<f64>| number.map(|number| number * bound);
                let [value, low, high] = [below.value, below.low, below.high].map(scaled);
                let change = Change::between(Estimate { value, low, high }, above);
                change.map_or([None; 2], |it| [it.low, it.high]).map(|end| end.unwrap_or(f64::NAN))
            };
            let (max, min) = (self.at_most.map(past), self.at_least.map(past));
            let is_out =
                max.is_some_and(|[low, _]| low > 0.0) || min.is_some_and(|[_, high]| high < 0.0);
            let is_in =
                max.is_none_or(|[_, high]| high <= 0.0) && min.is_none_or(|[low, _]| low >= 0.0);
            (figure, excess, is_out, is_in)
        };
        Some(Comparison { own, other, figure, excess, is_surely_out, is_surely_in })
    }
}
