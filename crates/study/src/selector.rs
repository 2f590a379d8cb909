//! Picks rows by terms such as `group=kyber*,saber loss_percent>=2`, all of which must hold.

use pqshake_model::Invalid;
use serde::Deserialize;

use crate::frame::{Frame, Row};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Selector(Vec<(String, Test)>);

#[derive(Debug, Clone)]
enum Test {
    Among(Vec<String>),
    NotAmong(Vec<String>),
    AtLeast(f64),
    AtMost(f64),
}

impl Selector {
    pub(crate) fn select<'a>(&self, frame: &'a Frame) -> Result<Vec<Row<'a>>, Invalid> {
        frame.require(self.columns())?;
        Ok(frame.rows().filter(|row| self.matches(*row)).collect())
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(column, _)| column)
    }

    pub(crate) fn matches(&self, row: Row) -> bool {
        self.0.iter().all(|(column, test)| {
            let is_among = |patterns: &[String]| {
                let text = row.text(column).to_lowercase();
                patterns.iter().any(|pattern| matches_pattern(pattern, &text))
            };
            match test {
                Test::Among(patterns) => is_among(patterns),
                Test::NotAmong(patterns) => !is_among(patterns),
                Test::AtLeast(bound) => row.number(column).is_some_and(|number| number >= *bound),
                Test::AtMost(bound) => row.number(column).is_some_and(|number| number <= *bound),
            }
        })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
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
            term(text).ok_or_else(|| format!("{text:?} is no term such as group=kyber*, sig!=rsa:2048 or rtt_ms>=50; write each without spaces"))
        };
        text.split_whitespace().map(explained).collect::<Result<_, _>>().map(Self)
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
