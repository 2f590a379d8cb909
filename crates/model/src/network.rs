use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Nanos, Percent, Rate, Wifi};

/// A path between client and server. Each direction has these properties on its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub name: String,
    #[serde(rename = "rtt_ns")]
    pub rtt: Nanos,
    /// Each packet's delay varies uniformly by this much either way, but order is kept.
    #[serde(rename = "jitter_ns")]
    pub jitter: Nanos,
    pub loss: Loss,
    /// `None` is unlimited.
    #[serde(rename = "rate_bits")]
    pub rate: Option<Rate>,
    pub mtu: u32,
    pub queue: Queue,
    /// In place of a wire, and so of its delay, rate and loss.
    pub wifi: Option<Wifi>,
}

impl Network {
    /// From the datagram that every IPv4 host must accept (RFC 791) to jumbo frames.
    pub const MTU_RANGE: RangeInclusive<u32> = 576..=9216;
    /// The name of a network that is no preset and that the user did not name.
    pub const CUSTOM: &str = "custom";
    /// The name of one that was given in netem's words.
    pub const NETEM: &str = "netem";

    pub fn ideal() -> Self {
        Self {
            name: "ideal".into(),
            rtt: Nanos::ZERO,
            jitter: Nanos::ZERO,
            loss: Loss::NONE,
            rate: None,
            mtu: 1500,
            queue: Queue::of(1000),
            wifi: None,
        }
    }

    pub fn one_way_delay(&self) -> Nanos {
        self.rtt / 2
    }

    /// How this network differs from the ideal one, such as `50ms RTT, 1% loss`.
    pub fn describe(&self) -> String {
        let ideal = Self::ideal();
        let parts = [
            self.wifi.map(|wifi| format!("{} at {}m", wifi.standard, wifi.distance_m)),
            (self.rtt != ideal.rtt).then(|| format!("{} RTT", self.rtt)),
            (self.jitter != ideal.jitter).then(|| format!("{} jitter", self.jitter)),
            (self.loss != ideal.loss).then(|| format!("{} loss", self.loss)),
            self.rate.map(|rate| rate.to_string()),
            (self.mtu != ideal.mtu).then(|| format!("MTU {}", self.mtu)),
            (self.queue != ideal.queue).then(|| self.queue.to_string()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "no delay, loss or rate limit".into() } else { parts.join(", ") }
    }
}

/// How many packets may wait behind the one being sent, before the next is dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub packets: u32,
    /// netem's `limit` also counts packets that are only sitting out the delay.
    pub counts_delayed: bool,
}

impl Queue {
    pub const RANGE: RangeInclusive<u32> = 1..=10_000_000;

    pub fn of(packets: u32) -> Self {
        Self { packets, counts_delayed: false }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.counts_delayed { "limit" } else { "queue" }, self.packets)
    }
}

/// Which packets a direction loses by chance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// Each packet on its own.
    Random(Percent),
    /// The Gilbert-Elliott model: a good and a bad state, with a chance to switch at each packet.
    Bursty { to_bad: Percent, to_good: Percent, loss_in_bad: Percent, loss_in_good: Percent },
}

impl Loss {
    pub const NONE: Loss = Loss::Random(Percent(0.0));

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
