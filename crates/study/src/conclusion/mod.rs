//! A paper's conclusion, as a test on our results.

mod evidence;

use std::collections::HashMap;

use pqshake_model::Invalid;
use pqshake_results::{Change, Estimate, Value};
use serde::Deserialize;

use crate::data::{Data, Source};
use crate::frame::{Row, split};
use crate::selector::Selector;

/// Each row `of`, divided by each row `against` that is the `same`, must keep the bounds. With
/// nothing to be against, its own value must.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Conclusion {
    claim: String,
    #[serde(default)]
    pub(crate) from: Source,
    #[serde(default, rename = "where")]
    selector: Selector,
    value: String,
    #[serde(default)]
    of: Selector,
    against: Option<Selector>,
    #[serde(default)]
    same: Vec<String>,
    at_least: Option<f64>,
    at_most: Option<f64>,
    /// Of the comparisons, how many must; none means any one.
    #[serde(default = "all", deserialize_with = "crate::agreement::percent")]
    share: f64,
    /// The hardware or implementation that decides it, if the protocol and the network do not.
    depends_on: Option<String>,
    /// Said if it does not simply hold.
    why: Option<String>,
}

fn all() -> f64 {
    1.0
}

pqshake_model::keywords! {
    Verdict, "verdict" {
        Holds = "holds",
        Fails = "does not hold",
        Depends = "depends on the hardware or implementation",
        TooClose = "too close to call",
        Untested = "not tested",
    }
}

pub(crate) struct Judgement<'a> {
    conclusion: &'a Conclusion,
    pub(crate) verdict: Verdict,
    comparisons: usize,
    kept: usize,
    evidence: String,
}

struct Comparison<'a> {
    own: Row<'a>,
    other: Option<Row<'a>>,
    /// The ratio, or the value.
    figure: f64,
    /// How far past a bound it is; negative within them.
    excess: f64,
    /// Whether even its interval is past a bound.
    is_surely_out: bool,
    /// Whether all its interval is within them.
    is_surely_in: bool,
}

impl Conclusion {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        match self.at_least.or(self.at_most) {
            Some(_) => Ok(()),
            None => {
                Err(Invalid(format!("the conclusion {:?} needs at-least or at-most", self.claim)))
            }
        }
    }

    pub(crate) fn judge(&self, data: &Data) -> Judgement<'_> {
        let mut comparisons = match self.compare(data) {
            Ok(comparisons) if !comparisons.is_empty() => comparisons,
            other => {
                let reason =
                    other.err().map_or("the results lack its cells".into(), |problem| problem.0);
                return Judgement {
                    conclusion: self,
                    verdict: Verdict::Untested,
                    comparisons: 0,
                    kept: 0,
                    evidence: format!("The reason: {reason}."),
                };
            }
        };
        comparisons.sort_by(|a, b| a.excess.total_cmp(&b.excess));
        let count =
            |test: fn(&Comparison) -> bool| comparisons.iter().filter(|each| test(each)).count();
        let (kept, possible) =
            (count(|each| each.excess <= 0.0), count(|each| !each.is_surely_out));
        let needed = ((self.share * comparisons.len() as f64 - 1e-9).ceil() as usize).max(1);
        let verdict = match &self.depends_on {
            // Cases may all get there by chance, so one at least must do so with its whole interval.
            _ if kept >= needed && count(|each| each.is_surely_in) > 0 => Verdict::Holds,
            _ if possible >= needed => Verdict::TooClose,
            Some(_) => Verdict::Depends,
            None => Verdict::Fails,
        };
        Judgement {
            conclusion: self,
            verdict,
            comparisons: comparisons.len(),
            kept,
            evidence: self.evidence(&comparisons, kept, needed),
        }
    }

    fn compare<'a>(&self, data: &'a Data) -> Result<Vec<Comparison<'a>>, Invalid> {
        let frame = data.frame(self.from);
        frame.require(
            self.same
                .iter()
                .chain([&self.value])
                .chain(self.of.columns())
                .chain(self.against.iter().flat_map(Selector::columns)),
        )?;
        let rows = self.selector.select(frame)?;
        let among = |selector: &Selector| -> Vec<Row> {
            rows.iter().copied().filter(|row| selector.admits(*row)).collect()
        };
        let Some(against) = &self.against else {
            return Ok(among(&self.of)
                .into_iter()
                .filter_map(|own| self.comparison(own, None))
                .collect());
        };
        // Engines and servers are never each other's rivals.
        let same = [&self.same[..], &["engine".into(), "server".into()]].concat();
        let rivals: HashMap<_, _> = split(&among(against), &same).into_iter().collect();
        let mut comparisons = Vec::new();
        for own in among(&self.of) {
            let others = rivals
                .get(&own.texts(&same))
                .into_iter()
                .flatten()
                .filter(|other| other.place != own.place);
            comparisons.extend(others.filter_map(|other| self.comparison(own, Some(*other))));
        }
        Ok(comparisons)
    }

    /// `None` where a value is out of sight. One that timeouts took keeps no bound.
    fn comparison<'a>(&self, own: Row<'a>, other: Option<Row<'a>>) -> Option<Comparison<'a>> {
        let one = Estimate { value: Some(1.0), low: Some(1.0), high: Some(1.0) };
        let (above, below) =
            (own.estimate(&self.value), other.map_or(one, |other| other.estimate(&self.value)));
        let is_lost =
            |row: Row| row.number(&self.value).is_none() && row.number("failures") > Some(0.0);
        if is_lost(own) || other.is_some_and(is_lost) {
            let (figure, excess) = (f64::NAN, f64::INFINITY);
            return Some(Comparison {
                own,
                other,
                figure,
                excess,
                is_surely_out: false,
                is_surely_in: false,
            });
        }
        let figure = above.value? / below.value.filter(|value| *value > 0.0)?;
        let past = |bound: f64| {
            let [value, low, high] = [below.value, below.low, below.high]
                .map(|number| number.map(|number| number * bound));
            Change::between(Estimate { value, low, high }, above)
        };
        let is_over =
            self.at_most.and_then(past).and_then(|change| change.low).is_some_and(|low| low > 0.0);
        let is_under = self
            .at_least
            .and_then(past)
            .and_then(|change| change.high)
            .is_some_and(|high| high < 0.0);
        let is_surely_in = self.at_most.is_none_or(|most| {
            past(most).and_then(|change| change.high).is_some_and(|high| high <= 0.0)
        }) && self.at_least.is_none_or(|least| {
            past(least).and_then(|change| change.low).is_some_and(|low| low >= 0.0)
        });
        let excess = (figure - self.at_most.unwrap_or(f64::INFINITY))
            .max(self.at_least.unwrap_or(f64::NEG_INFINITY) - figure);
        Some(Comparison {
            own,
            other,
            figure,
            excess,
            is_surely_out: is_over || is_under,
            is_surely_in,
        })
    }
}

impl Judgement<'_> {
    fn explanation(&self) -> String {
        let Conclusion { depends_on, why, .. } = self.conclusion;
        let depends = depends_on
            .as_ref()
            .filter(|_| self.verdict == Verdict::Depends)
            .map(|what| format!("It depends on {what}."));
        let why = why.clone().filter(|_| matches!(self.verdict, Verdict::Depends | Verdict::Fails));
        depends.into_iter().chain(why).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn sentence(&self) -> String {
        let verdict = self.verdict.to_string().to_uppercase();
        format!("{verdict}: {} {} {}", self.conclusion.claim, self.evidence, self.explanation())
            .trim_end()
            .into()
    }

    pub(crate) fn row(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("claim", Value::text(&self.conclusion.claim)),
            ("verdict", Value::text(self.verdict)),
            ("comparisons", self.comparisons.into()),
            ("within_bounds", self.kept.into()),
            ("evidence", Value::text(&self.evidence)),
            ("explanation", self.explanation().into()),
        ]
    }
}
