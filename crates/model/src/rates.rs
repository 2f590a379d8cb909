//! The rates of a network's two directions, and the flags that set them.

use serde::{Deserialize, Serialize};

use crate::{Invalid, Network, Rate, Side};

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

impl Network {
    /// The rate at which `sender` sends; `None` if it is unlimited, or a trace takes its place.
    pub fn rate_from(&self, sender: Side) -> Option<Rate> {
        let rate = match (sender, self.up_rate) {
            (Side::Client, UpRate::Own(rate)) => rate,
            _ => self.down_rate,
        };
        rate.filter(|_| self.traces[sender].is_none())
    }

    pub(crate) fn mbit_from(&self, sender: Side) -> Option<f64> {
        self.rate_from(sender).map(Rate::as_mbit)
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        self.rate_from(Side::Client) == self.rate_from(Side::Server)
    }

    pub(crate) fn set_rate(&mut self, text: &str) -> Result<(), Invalid> {
        (self.down_rate, self.up_rate) = (parse(text)?, UpRate::Same);
        Ok(())
    }

    pub(crate) fn set_down_rate(&mut self, text: &str) -> Result<(), Invalid> {
        if self.up_rate == UpRate::Same {
            self.up_rate = UpRate::Own(self.down_rate);
        }
        self.down_rate = parse(text)?;
        Ok(())
    }

    pub(crate) fn down_rate_text(&self) -> String {
        text(self.down_rate)
    }

    /// Such as `5mbit` for both directions, or `5mbit down`.
    pub(crate) fn rate_label(&self, sender: Side) -> String {
        match (self.rate_from(sender), sender, self.is_symmetric()) {
            (None, ..) | (_, Side::Client, true) => String::new(),
            (Some(rate), Side::Server, true) => rate.to_string(),
            (Some(rate), Side::Server, false) => format!("{rate} down"),
            (Some(rate), Side::Client, false) => format!("{rate} up"),
        }
    }
}

impl UpRate {
    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        if text.eq_ignore_ascii_case(SAME) { Ok(Self::Same) } else { parse(text).map(Self::Own) }
    }

    pub(crate) fn text(&self) -> String {
        match self {
            Self::Same => SAME.into(),
            Self::Own(rate) => text(*rate),
        }
    }
}

fn parse(text: &str) -> Result<Option<Rate>, Invalid> {
    (!text.eq_ignore_ascii_case(UNLIMITED)).then(|| text.parse()).transpose()
}

fn text(rate: Option<Rate>) -> String {
    rate.map_or(UNLIMITED.into(), |rate| rate.to_string())
}
