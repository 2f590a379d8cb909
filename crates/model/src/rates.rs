//! A direction's rate, as flags give it.

use serde::{Deserialize, Serialize};

use crate::{Invalid, Rate};

const UNLIMITED: &str = "unlimited";
const SAME: &str = "same";

/// The rate from client to server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UpRate {
    /// The downlink's.
    Same,
    /// `None` is unlimited.
    Own(Option<Rate>),
}

impl UpRate {
    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        if text.eq_ignore_ascii_case(SAME) {
            Ok(Self::Same)
        } else {
            parse_rate(text).map(Self::Own)
        }
    }

    pub(crate) fn text(&self) -> String {
        match self {
            Self::Same => SAME.into(),
            Self::Own(rate) => rate_text(*rate),
        }
    }
}

pub(crate) fn parse_rate(text: &str) -> Result<Option<Rate>, Invalid> {
    (!text.eq_ignore_ascii_case(UNLIMITED)).then(|| text.parse()).transpose()
}

pub(crate) fn rate_text(rate: Option<Rate>) -> String {
    rate.map_or(UNLIMITED.into(), |rate| rate.to_string())
}
