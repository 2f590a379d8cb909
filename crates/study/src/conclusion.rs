//! A paper's conclusion, as a test on our results or on its own figures.

use std::collections::HashMap;

use pqshake_model::Invalid;
use pqshake_report::{Selector, unique};
use serde::Deserialize;

use crate::comparison::{Bound, Bounds, Comparison, Figures};
use crate::data::{Data, Source};
use crate::frame::{Row, split};

/// How far the largest figure may be from what a claim says that it goes up to.
const UP_TO_TOLERANCE: f64 = 0.25;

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
    at_least: Option<f64>,
    at_most: Option<f64>,
    above: Option<f64>,
    below: Option<f64>,
    /// The largest figure must be about this: neither far less nor far more.
    pub(crate) up_to: Option<f64>,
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

impl Conclusion {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let count = |keys: &[Option<f64>]| keys.iter().flatten().count();
        let [lower, upper] =
            [[self.at_least, self.above], [self.at_most, self.below]].map(|keys| count(&keys));
        let problem = match self.up_to {
            None if lower + upper == 0 => "needs at-least or at-most, above or below, or up-to",
            None if lower > 1 || upper > 1 => "has two bounds on one side; keep one",
            Some(_) if lower + upper > 0 || self.share != all() => {
                "has up-to, which takes no other bound and no share; drop them"
            }
            Some(figure) if figure <= 0.0 || !figure.is_finite() => "needs an up-to above 0",
            _ => return Ok(()),
        };
        Err(Invalid(format!("the conclusion {:?} {problem}", self.claim)))
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let bound = |inclusive: Option<f64>, strict: Option<f64>, factor: f64| {
            let value = inclusive.or(strict).or(self.up_to.map(|figure| figure * factor))?;
            Some(Bound { value, is_strict: strict.is_some() })
        };
        Bounds {
            lower: bound(self.at_least, self.above, 1.0 - UP_TO_TOLERANCE),
            upper: bound(self.at_most, self.below, 1.0 + UP_TO_TOLERANCE),
        }
    }

    pub(crate) fn compare<'a>(
        &self,
        data: &'a Data,
        figures: Figures,
    ) -> Result<Vec<Comparison<'a>>, Invalid> {
        let bounds = self.bounds();
        let compare = |(own, other)| Comparison::new(own, other, &self.value, figures, bounds);
        let all = self.pairs(data)?.into_iter().filter_map(compare);
        Ok(match self.up_to {
            // One that has no figure might be the largest.
            Some(_) => {
                let size = |each: &Comparison| each.figure.unwrap_or(f64::INFINITY);
                Vec::from_iter(all.max_by(|a, b| size(a).total_cmp(&size(b))))
            }
            None => all.collect(),
        })
    }

    /// What it names and the results lack, such as `group=hqc*`.
    pub(crate) fn lacking(&self, data: &Data) -> Vec<String> {
        let selectors = [&self.selector, &self.of].into_iter().chain(&self.against);
        let named = selectors.flat_map(Selector::names);
        let lacking =
            named.filter(|(_, it)| !data.frame(self.from).rows().any(|row| row.is_in(it)));
        unique(lacking.map(|(name, _)| name))
    }

    fn pairs<'a>(&self, data: &'a Data) -> Result<Vec<(Row<'a>, Option<Row<'a>>)>, Invalid> {
        let frame = data.frame(self.from);
        let selectors = [&self.of].into_iter().chain(&self.against);
        frame.require(self.same.iter().chain([&self.value]))?;
        frame.require(selectors.flat_map(Selector::columns))?;
        let rows = frame.select(&self.selector)?;
        let among = |selector: &Selector| -> Vec<Row> {
            rows.iter().copied().filter(|row| row.is_in(selector)).collect()
        };
        let own_rows = among(&self.of).into_iter();
        let Some(against) = &self.against else {
            return Ok(own_rows.map(|own| (own, None)).collect());
        };
        // Rows from different engines or servers are never compared.
        let same = [&self.same[..], &["engine".into(), "server".into()]].concat();
        let matches: HashMap<_, _> = split(&among(against), &same).into_iter().collect();
        let mut pairs = Vec::new();
        for own in own_rows {
            let others = matches.get(&own.texts(&same)).into_iter().flatten();
            let others = others.filter(|other| other.index != own.index);
            pairs.extend(others.map(|other| (own, Some(*other))));
        }
        Ok(pairs)
    }
}
