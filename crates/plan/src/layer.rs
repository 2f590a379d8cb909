//! Settings as the user wrote them, each with the flag or line that it came from.

use itertools::Itertools;
use pqshake_model::{Error, Invalid, Netem, Result, Shape, parse_toggle};

use crate::keys::{ALTERNATIVES, KEYS, Key, REPLACED};

#[derive(Debug, Clone, Default)]
pub struct Layer(Vec<(&'static Key, Given)>);

#[derive(Debug, Clone)]
pub struct Given {
    pub(crate) texts: Vec<String>,
    /// Where it was written, such as `--rtt` or `plan.toml, line 3: rtt`.
    pub(crate) origin: String,
}

impl Given {
    pub fn new(key: &Key, texts: Vec<String>, origin: String) -> Self {
        let split =
            |text: &String| text.split(',').map(|item| item.trim().to_string()).collect_vec();
        let texts = match key.shape {
            Shape::List(_) | Shape::Toggles => texts.iter().flat_map(split).collect(),
            Shape::One(_) | Shape::Switch => texts,
        };
        Self { texts, origin }
    }
}

impl Layer {
    pub fn set(&mut self, key: &'static Key, given: Given) {
        self.0.retain(|(known, _)| known.name != key.name);
        self.0.push((key, given));
    }

    /// Sets a key as if its flag had been given with this text.
    pub fn give(&mut self, name: &str, text: &str) {
        if let Some(key) = Key::named(name) {
            self.set(key, Given::new(key, vec![text.into()], format!("--{name}")));
        }
    }

    /// The key's value as it would be typed after its flag.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|given| given.texts.join(","))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Given> {
        assert!(KEYS.iter().any(|key| key.name == name), "{name} is no key");
        self.0.iter().find(|(key, _)| key.name == name).map(|(_, given)| given)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'static Key, &Given)> {
        self.0.iter().map(|(key, given)| (*key, given))
    }

    pub fn shapes_results(&self) -> bool {
        self.entries().any(|(key, _)| key.shapes_results())
    }

    pub(crate) fn names_an_axis(&self) -> bool {
        self.entries().any(|(key, _)| key.is_axis())
    }

    pub(crate) fn remove(&mut self, names: &[&str]) {
        self.0.retain(|(key, _)| !names.contains(&key.name));
    }

    pub(crate) fn only(&self, is_kept: impl Fn(&Key) -> bool) -> Layer {
        Layer(self.0.iter().filter(|(key, _)| is_kept(key)).cloned().collect())
    }

    /// The keys that say what this layer's `netem` says too.
    pub(crate) fn covered_by_netem(&self) -> Vec<&'static str> {
        let mut names = self.netem().map_or_else(Vec::new, |netem| netem.flags);
        names.retain(|name| Key::named(name).is_some_and(Key::is_for_network));
        names
    }

    pub(crate) fn netem(&self) -> Option<Netem> {
        self.text("netem")?.parse().ok()
    }

    /// Refuses a layer that gives one property of the network twice.
    pub(crate) fn check_netem(&self) -> Result<()> {
        match self.covered_by_netem().into_iter().find(|name| self.get(name).is_some()) {
            Some(name) => Err(self.error(
                name,
                format!("{} sets that too; keep it in one place", self.origin("netem")),
            )),
            None => Ok(()),
        }
    }

    /// A copy of this layer in which `upper`'s settings win.
    pub(crate) fn under(&self, upper: &Layer) -> Result<Layer> {
        let mut merged = self.clone();
        merged.remove(&upper.covered_by_netem());
        for (name, replaced) in REPLACED {
            if upper.get(name).is_some() || upper.covered_by_netem().contains(&name) {
                merged.remove(replaced);
            }
        }
        for alternatives in ALTERNATIVES {
            match alternatives.map(|name| upper.get(name)) {
                [Some(first), Some(second)] => {
                    let problem = format!("cannot go with {}; keep one of them", first.origin);
                    return Err(Error::at(&second.origin, problem));
                }
                [None, None] => {}
                _ => merged.0.retain(|(key, _)| !alternatives.contains(&key.name)),
            }
        }
        upper.entries().for_each(|(key, given)| merged.set(key, given.clone()));
        Ok(merged)
    }

    /// The key's values without repeats, if it was given.
    pub(crate) fn list<T: PartialEq>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Option<Vec<T>>> {
        const MAX_VALUES: usize = 10_000;
        let Some(given) = self.get(name) else { return Ok(None) };
        if given.texts.is_empty() || given.texts.iter().any(String::is_empty) {
            let fix = if given.texts.len() > 1 { "look for a stray comma" } else { "give one" };
            return Err(Error::at(&given.origin, format!("a value is missing; {fix}")));
        }
        if given.texts.len() > MAX_VALUES {
            return Err(Error::at(
                &given.origin,
                format!("a list may have {MAX_VALUES} values at most"),
            ));
        }
        let mut values = Vec::new();
        for text in &given.texts {
            let value = parse(text).map_err(|problem| Error::at(&given.origin, problem))?;
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Ok(Some(values))
    }

    pub(crate) fn one<T: PartialEq>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Option<T>> {
        if self.get(name).is_some_and(|given| given.texts.len() > 1) {
            return Err(self.error(name, "takes one value here, not a list"));
        }
        const HINT: &str = " (it takes one value; a plan's experiments can each have their own)";
        let hinted = |text: &str| {
            let hint = if text.contains(',') { HINT } else { "" };
            parse(text).map_err(|problem| Invalid(problem.0 + hint))
        };
        Ok(self.list(name, hinted)?.and_then(|mut values| values.pop()))
    }

    pub(crate) fn switch(&self, name: &str) -> Result<bool> {
        Ok(self.one(name, parse_toggle)?.unwrap_or(false))
    }

    /// Where the key came from, or its flag if it was left at its default.
    pub(crate) fn origin(&self, name: &str) -> String {
        self.get(name).map_or_else(|| format!("--{name}"), |given| given.origin.clone())
    }

    pub fn error(&self, name: &str, problem: impl std::fmt::Display) -> Error {
        Error::at(&self.origin(name), problem)
    }
}
