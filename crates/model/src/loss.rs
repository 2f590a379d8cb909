use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Percent;

/// Which packets a direction loses by chance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// Each packet is lost independently.
    Random(Percent),
    /// The Gilbert-Elliott model: a good and a bad state, with a chance to switch at each packet.
    Bursty { to_bad: Percent, to_good: Percent, loss_in_bad: Percent, loss_in_good: Percent },
}

impl Loss {
    pub const NONE: Loss = Loss::Random(Percent(0.0));

    pub fn is_random(self) -> bool {
        matches!(self, Loss::Random(_))
    }

    /// The share of packets lost in the long run.
    pub fn mean(self) -> Percent {
        match self {
            Loss::Random(chance) => chance,
            Loss::Bursty { loss_in_bad, loss_in_good, .. } => {
                let bad = self.share_in_bad_state();
                let mean = bad * loss_in_bad.0 + (1.0 - bad) * loss_in_good.0;
                Percent((mean * 1e6).round() / 1e6)
            }
        }
    }

    /// The share of packets that meet the bad state in the long run.
    pub fn share_in_bad_state(self) -> f64 {
        match self {
            Loss::Bursty { to_bad, to_good, .. } if to_bad.0 > 0.0 => {
                to_bad.0 / (to_bad.0 + to_good.0)
            }
            _ => 0.0,
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Loss::Random(chance) => write!(f, "{chance}"),
            Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => {
                write!(f, "gemodel {to_bad} {to_good} {loss_in_bad} {loss_in_good}")
            }
        }
    }
}
