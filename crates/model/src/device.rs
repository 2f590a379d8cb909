//! Another machine than the one that recorded a handshake, and how fast it is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Nanos, Operation};

/// What a cell knows of the machine on one side.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// How many times as long it takes, for all but the operations that have times of their own.
    pub scale: f64,
}

impl Device {
    pub const THIS: &str = "this";

    /// The plan gives it its scale.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), scale: 1.0 }
    }

    pub fn is_this(&self) -> bool {
        self.name == Self::THIS
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::named(Self::THIS)
    }
}

/// Each table under `[devices]`, by its name.
pub type Devices = BTreeMap<String, DeviceSpeed>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceSpeed {
    /// `None` if the user gave none, which counts as 1.
    pub scale: Option<f64>,
    pub times: ByOperation<OperationTime>,
}

/// By algorithm, and then by operation.
pub type ByOperation<T> = BTreeMap<String, BTreeMap<Operation, T>>;

impl DeviceSpeed {
    pub fn time(&self, algorithm: &str, operation: Operation) -> Option<&OperationTime> {
        self.times.get(algorithm)?.get(&operation)
    }
}

/// The distribution of an operation's time, as percentiles. It has at least one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OperationTime(pub Vec<(u8, Nanos)>);

impl OperationTime {
    /// As `speed` names them. The maximum is left out, since it mostly times an interruption.
    pub const PERCENTILES: [(&str, u8); 6] =
        [("min", 0), ("p25", 25), ("p50", 50), ("p75", 75), ("p95", 95), ("p99", 99)];

    pub fn constant(time: Nanos) -> Self {
        Self(vec![(50, time)])
    }

    pub fn of_percentiles(mut points: Vec<(u8, Nanos)>) -> Result<Self, Invalid> {
        points.sort();
        if points.iter().all(|(percent, _)| *percent != 50) {
            return Err(Invalid::new("it lacks the median; give p50"));
        }
        match points.is_sorted_by_key(|(_, time)| *time) {
            true => Ok(Self(points)),
            false => Err(Invalid::new(
                "its percentiles are out of order; correct them all, or keep only the median",
            )),
        }
    }

    /// The time at a fraction of the distribution. It is linear between percentiles, and flat beyond them.
    pub fn at(&self, fraction: f64) -> Nanos {
        let percent = fraction * 100.0;
        let above = self.0.partition_point(|(each, _)| f64::from(*each) <= percent);
        match (self.0[..above].last(), self.0.get(above)) {
            (Some(&(low, from)), Some(&(high, to))) => {
                from + (to - from).scaled((percent - f64::from(low)) / f64::from(high - low))
            }
            (before, after) => before.or(after).map_or(Nanos::ZERO, |(_, time)| *time),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_linear_between_its_percentiles_and_flat_beyond() {
        let time = OperationTime(vec![(25, Nanos(100)), (50, Nanos(200)), (95, Nanos(1100))]);
        let times = [0.0, 0.25, 0.375, 0.5, 0.6, 0.99].map(|fraction| time.at(fraction).0);
        assert_eq!(times, [100, 100, 150, 200, 400, 1100]);
        assert_eq!(OperationTime::constant(Nanos(7)).at(0.9), Nanos(7));
    }
}
