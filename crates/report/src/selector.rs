//! Picks rows by terms such as `group=kyber*,saber loss_percent>=2`, all of which must hold.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;
use std::str::FromStr;

use pqshake_model::{Invalid, Value};
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(Vec<(String, Test)>);

#[derive(Debug, Clone)]
enum Test {
    Among(Vec<String>),
    NotAmong(Vec<String>),
    Within(Bound<f64>, Bound<f64>),
}

impl Selector {
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(column, _)| column)
    }

    /// `get` gives the row's value in a column.
    pub fn matches<'a>(&self, get: impl Fn(&str) -> &'a Value) -> bool {
        self.0.iter().all(|(column, test)| {
            let (value, number) = (get(column), get(column).as_number());
            let is_among = |patterns: &[String]| {
                let text = value.to_string().to_lowercase();
                let is_equal = |pattern: &str| number.is_some() && pattern.parse().ok() == number;
                patterns.iter().any(|it| matches_pattern(it, &text) || is_equal(it))
            };
            match test {
                Test::Among(patterns) => is_among(patterns),
                Test::NotAmong(patterns) => !is_among(patterns),
                Test::Within(min, max) => number.is_some_and(|it| (*min, *max).contains(&it)),
            }
        })
    }

    /// Each value that it asks for by name, as text such as `group=hqc*` and as a selector.
    pub fn names(&self) -> impl Iterator<Item = (String, Self)> {
        self.0.iter().flat_map(|(column, test)| {
            let patterns = if let Test::Among(patterns) = test { &patterns[..] } else { &[] };
            patterns.iter().map(move |pattern| {
                let term = (column.clone(), Test::Among(vec![pattern.clone()]));
                (format!("{column}={pattern}"), Self(vec![term]))
            })
        })
    }

    /// Each of its terms alone.
    pub(crate) fn terms(&self) -> impl Iterator<Item = Self> {
        self.0.iter().map(|term| Self(vec![term.clone()]))
    }
}

impl FromIterator<Selector> for Selector {
    fn from_iter<T: IntoIterator<Item = Selector>>(selectors: T) -> Self {
        Self(selectors.into_iter().flat_map(|selector| selector.0).collect())
    }
}

impl FromStr for Selector {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let term = |term: &str| {
            let (column, rest) = term.split_at(term.find(['!', '<', '>', '='])?);
            let operator =
                ["!=", ">=", "<=", "=", ">", "<"].into_iter().find(|it| rest.starts_with(it))?;
            let value = &rest[operator.len()..];
            let patterns = || value.split(',').map(str::to_lowercase).collect();
            let test = match operator {
                _ if column.is_empty() || value.is_empty() => return None,
                "=" => Test::Among(patterns()),
                "!=" => Test::NotAmong(patterns()),
                ">=" => Test::Within(Included(value.parse().ok()?), Unbounded),
                ">" => Test::Within(Excluded(value.parse().ok()?), Unbounded),
                "<=" => Test::Within(Unbounded, Included(value.parse().ok()?)),
                _ => Test::Within(Unbounded, Excluded(value.parse().ok()?)),
            };
            Some((column.to_string(), test))
        };
        let explained = |text: &str| {
            term(text).ok_or_else(|| Invalid(format!("{text:?} is no term such as group=kyber*, sig!=rsa:2048 or rtt_ms>=50; write each without spaces")))
        };
        terms_of(text).map(explained).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<String> for Selector {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

/// Splits at spaces, but not at those within the brackets of a swept scheme's name.
fn terms_of(text: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let ends_term = move |c: char| {
        is_inside = c == '[' || (is_inside && c != ']');
        c.is_whitespace() && !is_inside
    };
    text.split(ends_term).filter(|term| !term.is_empty())
}

/// A star at either end stands for any text.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    let core = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => text.contains(core),
        (true, false) => text.ends_with(core),
        (false, true) => text.starts_with(core),
        (false, false) => text == core,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_compare_numbers_and_take_a_swept_schemes_whole_name() {
        let (group, rtt) = (Value::text("mykem[public-key=800 keygen=1ms]"), Value::Float(50.0));
        let holds = |text: &str| {
            text.parse::<Selector>().unwrap().matches(|it| if it == "rtt" { &rtt } else { &group })
        };
        for text in [
            "rtt>49 rtt<51",
            "rtt>=50 rtt<=50",
            "rtt=50.0",
            "group=a>b,mykem[public-key=800 keygen=1ms] rtt!=5",
        ] {
            assert!(holds(text), "{text}");
        }
        for text in ["rtt>50", "rtt<50", "rtt!=50", "group=mykem", "group=mykem[* keygen=2ms]"] {
            assert!(!holds(text), "{text}");
        }
        assert!(
            ["rtt", "rtt>", "=5", "rtt>a", "rtt!5"]
                .iter()
                .all(|it| it.parse::<Selector>().is_err())
        );
    }
}
