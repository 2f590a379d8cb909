//! A limit on one percentile, and how a row stands against it.

use std::fmt;
use std::str::FromStr;

use pqshake_model::{Cell, Invalid, Nanos};
use pqshake_report::{signed, significant, unfinished};
use pqshake_results::{Change, Estimate};

/// Such as `p95<=300ms`, or relative to today, `p95<=+50ms` and `p95<=+10%`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    pub(crate) percentile: f64,
    limit: Limit,
    is_strict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Limit {
    Time(Nanos),
    AddedTime(Nanos),
    AddedPercent(f64),
}

pqshake_model::keywords! {
    Standing, "standing" {
        /// Its whole interval is within the limit.
        Meets = "meets",
        TooClose = "too close",
        Over = "over",
    }
}

impl Budget {
    /// A row's figure in the limit's own terms, from its percentile and its change from today's.
    /// A bound that is missing is a time that too many handshakes never reached.
    pub(crate) fn figure(self, own: Estimate, change: Option<Change>, today: Estimate) -> Estimate {
        let added =
            change.map(|it| Estimate { value: Some(it.difference), low: it.low, high: it.high });
        let Estimate { value, low, high } = added.unwrap_or_default();
        let percent =
            |ms: Option<f64>, of: Option<f64>| Some(100.0 * ms? / of.filter(|of| *of > 0.0)?);
        match self.limit {
            Limit::Time(_) => own,
            Limit::AddedTime(_) => Estimate { value, low, high },
            Limit::AddedPercent(_) => Estimate {
                value: percent(value, today.value),
                low: percent(low, today.high.or(today.value)),
                high: percent(high, today.low),
            },
        }
    }

    pub(crate) fn judge(self, figure: Estimate) -> Standing {
        let limit = self.limit();
        let allows = |bound: f64| if self.is_strict { bound < limit } else { bound <= limit };
        match (figure.low.or(figure.value).is_some_and(allows), figure.high.is_some_and(allows)) {
            (_, true) => Standing::Meets,
            (true, false) => Standing::TooClose,
            (false, false) => Standing::Over,
        }
    }

    pub(crate) fn is_added_time(self) -> bool {
        matches!(self.limit, Limit::AddedTime(_))
    }

    /// In milliseconds or percent.
    pub(crate) fn limit(self) -> f64 {
        match self.limit {
            Limit::Time(time) | Limit::AddedTime(time) => time.as_ms(),
            Limit::AddedPercent(percent) => percent,
        }
    }

    /// A figure as the limit is written.
    pub(crate) fn show(self, figure: Estimate, cell: &Cell) -> String {
        figure.value.map_or(unfinished(cell).into(), |value| match self.limit {
            Limit::Time(_) => format!("{}ms", significant(value)),
            Limit::AddedTime(_) => format!("{}ms", signed(value)),
            Limit::AddedPercent(_) => format!("{value:+.1}%"),
        })
    }
}

impl FromStr for Budget {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let wrong = || {
            Invalid::new(
                "give a percentile and a limit, in quotes: 'p95<=300ms', or added to today's, 'p95<=+50ms' or 'p95<=+10%'",
            )
        };
        let text = text.to_lowercase().replace('≤', "<=").replace("median", "p50");
        let (percentile, rest) = text.split_once('<').ok_or_else(wrong)?;
        let percentile = percentile.trim().strip_prefix('p').and_then(|number| number.parse().ok());
        let percentile = percentile.filter(|number| (1.0..=99.9).contains(number));
        let (percentile, is_strict) = (percentile.ok_or_else(wrong)?, !rest.starts_with('='));
        let rest = rest.trim_start_matches('=').trim();
        let limit = match rest.strip_prefix('+').map(|added| (added, added.strip_suffix('%'))) {
            Some((_, Some(number))) => {
                let percent =
                    number.trim().parse().ok().filter(|number| (0.0..=1e6).contains(number));
                Limit::AddedPercent(percent.ok_or_else(wrong)?)
            }
            Some((added, None)) => Limit::AddedTime(added.trim().parse()?),
            None if rest.ends_with('%') => return Err(wrong()),
            None => Limit::Time(rest.parse()?),
        };
        Ok(Self { percentile, limit, is_strict })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}<{}", self.percentile, if self.is_strict { "" } else { "=" })?;
        match self.limit {
            Limit::Time(time) => write!(f, "{time}"),
            Limit::AddedTime(time) => write!(f, "+{time}"),
            Limit::AddedPercent(percent) => write!(f, "+{percent}%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_meets_a_limit_of_any_form_only_with_its_whole_interval() {
        let around =
            |ms: f64| Estimate { value: Some(ms), low: Some(ms - 3.0), high: Some(ms + 3.0) };
        let (today, own) = (around(200.0), around(240.0));
        let standing = |text: &str| {
            let budget: Budget = text.parse().unwrap();
            assert_eq!(budget.to_string(), text);
            budget.judge(budget.figure(own, Change::between(today, own), today))
        };
        for limits in
            [["250ms", "241ms", "230ms"], ["+50ms", "+42ms", "+30ms"], ["+25%", "+21%", "+15%"]]
        {
            let standings = limits.map(|limit| standing(&format!("p95<={limit}")));
            assert_eq!(standings, [Standing::Meets, Standing::TooClose, Standing::Over]);
        }
        for text in ["p95<=10%", "p95<=+-5%", "p95<=+nan%", "p95<=+5", "+5ms"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
    }
}
