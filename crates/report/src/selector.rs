//! Picks rows by terms such as `group=kyber*,saber loss_percent>=2`, all of which must hold.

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
    AtLeast(f64),
    AtMost(f64),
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
                Test::AtLeast(bound) => number.is_some_and(|number| number >= *bound),
                Test::AtMost(bound) => number.is_some_and(|number| number <= *bound),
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
            let (column, value) = term.split_once('=').filter(|(_, value)| !value.is_empty())?;
            let patterns = || value.split(',').map(str::to_lowercase).collect();
            let test = match column.chars().next_back()? {
                '!' => Test::NotAmong(patterns()),
                '>' => Test::AtLeast(value.parse().ok()?),
                '<' => Test::AtMost(value.parse().ok()?),
                _ => Test::Among(patterns()),
            };
            Some((column.trim_end_matches(['!', '<', '>']).to_string(), test))
        };
        let explained = |text: &str| {
            term(text).ok_or_else(|| Invalid(format!("{text:?} is no term such as group=kyber*, sig!=rsa:2048 or rtt_ms>=50; write each without spaces")))
        };
        text.split_whitespace().map(explained).collect::<Result<_, _>>().map(Self)
    }
}

impl TryFrom<String> for Selector {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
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
