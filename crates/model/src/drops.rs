use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Keyword, Side, Sides, parse_count};

/// Packets to lose for certain. Each side numbers all that it sends, from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Drops(pub Sides<Vec<u32>>);

impl Drops {
    pub fn is_empty(&self) -> bool {
        self.0.client.is_empty() && self.0.server.is_empty()
    }

    pub fn add(&mut self, side: Side, number: u32) {
        if let Err(index) = self.0[side].binary_search(&number) {
            self.0[side].insert(index, number);
        }
    }
}

impl FromStr for Drops {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut drops = Drops::default();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (side, number) = item.split_once(':').ok_or_else(|| {
                Invalid(format!("{item:?} is not SIDE:NUMBER; write it like \"server:3\""))
            })?;
            drops.add(Side::parse(side.trim())?, parse_count(number.trim(), 1..=1_000_000)?);
        }
        Ok(drops)
    }
}

impl fmt::Display for Drops {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of_side =
            |side: Side| self.0[side].iter().map(move |number| format!("{side}:{number}"));
        f.write_str(&Side::BOTH.into_iter().flat_map(of_side).collect::<Vec<_>>().join(","))
    }
}
