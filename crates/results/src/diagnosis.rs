//! Why a handshake over QUIC takes more round trips than it must.

use serde::{Deserialize, Serialize};

use crate::Cause;

/// Simulated at the cell's RTT, with no loss, rate limit or compute time. Times are in round trips.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub round_trips: f64,
    /// What each limit costs, in the order in which they first act.
    pub limits: Vec<(Cause, f64)>,
    /// Each changes more than the one before, and saves more.
    pub remedies: Vec<Remedy>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    /// The name and value of each flag that it changes.
    pub settings: Vec<(String, String)>,
    pub round_trips: f64,
}

impl Diagnosis {
    /// A wait of a round trip or more for a probe timeout. It does not scale with the RTT as the rest do.
    pub fn stall(&self) -> Option<f64> {
        let is_stall =
            |(cause, cost): &&(Cause, f64)| *cause == Cause::ProbeTimeout && *cost >= 1.0;
        self.limits.iter().find(is_stall).map(|(_, cost)| *cost)
    }
}

impl Remedy {
    /// Such as `--validation token --pacing off`.
    pub fn flags(&self) -> String {
        let flags = self.settings.iter().map(|(name, value)| format!("--{name} {value}"));
        Vec::from_iter(flags).join(" ")
    }
}
