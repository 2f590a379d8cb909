use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::quantity::{needs_unit, split_quantity};

/// A duration, or an instant counted from the client's call to `connect`.
///
/// Arithmetic saturates, so [`Nanos::NEVER`] stays never and no difference is negative.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Nanos(pub u64);

impl Nanos {
    pub const ZERO: Nanos = Nanos(0);
    pub const NEVER: Nanos = Nanos(u64::MAX);
    /// The longest time that a user may name.
    pub const LIMIT: Nanos = Nanos::secs(7 * 24 * 3600);

    pub const fn micros(micros: u64) -> Self {
        Self(micros * 1_000)
    }

    pub const fn millis(millis: u64) -> Self {
        Self(millis * 1_000_000)
    }

    pub const fn secs(secs: u64) -> Self {
        Self(secs * 1_000_000_000)
    }

    pub fn from_ms(millis: f64) -> Self {
        Self((millis * 1e6).round() as u64)
    }

    #[inline]
    pub fn as_ms(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }

    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        if factor == 1.0 { self } else { Self((self.0 as f64 * factor + 0.5) as u64) }
    }

    pub(crate) fn within_limit(millis: f64, text: &str) -> Result<Self, Invalid> {
        let time = Self::from_ms(millis);
        if time > Self::LIMIT {
            return Err(Invalid(format!("{text:?} is too long; the maximum is 168h")));
        }
        Ok(time)
    }
}

impl FromStr for Nanos {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const UNITS: [&str; 6] = ["ms", "s", "us", "ns", "min", "h"];
        let (number, unit) = split_quantity(text, "50ms")?;
        let unit_ms = match unit.to_lowercase().as_str() {
            "" if number == 0.0 => 0.0,
            "" => return Err(needs_unit(text, number, ["ms", "s"])),
            "ns" => 1e-6,
            "us" | "µs" | "μs" | "usec" => 1e-3,
            "ms" | "msec" => 1.0,
            "s" | "sec" => 1e3,
            "min" => 60e3,
            "h" => 3600e3,
            _ => return Err(Invalid::unknown("time unit", unit, UNITS)),
        };
        Self::within_limit(number * unit_ms, text)
    }
}

impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 > 0 && self.0.is_multiple_of(Nanos::secs(1).0) {
            write!(f, "{}s", self.as_secs())
        } else {
            write!(f, "{}ms", self.as_ms())
        }
    }
}

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Self(u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX))
    }
}

impl From<Nanos> for Duration {
    fn from(time: Nanos) -> Self {
        Duration::from_nanos(time.0)
    }
}

impl Add for Nanos {
    type Output = Nanos;

    #[inline]
    fn add(self, other: Nanos) -> Nanos {
        Nanos(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    #[inline]
    fn add_assign(&mut self, other: Nanos) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Nanos;

    #[inline]
    fn sub(self, other: Nanos) -> Nanos {
        Nanos(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Nanos {
    type Output = Nanos;

    #[inline]
    fn mul(self, factor: u64) -> Nanos {
        Nanos(self.0.saturating_mul(factor))
    }
}

impl Div<u64> for Nanos {
    type Output = Nanos;

    #[inline]
    fn div(self, divisor: u64) -> Nanos {
        Nanos(self.0 / divisor)
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Nanos>>(times: I) -> Nanos {
        times.fold(Nanos::ZERO, Add::add)
    }
}

pub fn positive_time(text: &str) -> Result<Nanos, Invalid> {
    match text.parse()? {
        Nanos::ZERO => Err(Invalid::new("it must be more than 0, such as 30s")),
        time => Ok(time),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_any_unit() {
        for (text, nanos) in [
            ("0", 0),
            ("5.368ms", 5_368_000),
            ("1 s", 1_000_000_000),
            ("250µs", 250_000),
            ("2MIN", 120_000_000_000),
        ] {
            assert_eq!(text.parse(), Ok(Nanos(nanos)), "{text}");
        }
    }

    #[test]
    fn bad_times_are_refused_with_the_mend() {
        for (text, fix) in [
            ("50", "\"50ms\""),
            ("50mss", "did you mean \"ms\""),
            ("-5ms", "negative"),
            ("fast", "such as 50ms"),
            ("1,5ms", "decimal point"),
            ("9999h", "168h"),
        ] {
            let error = text.parse::<Nanos>().unwrap_err().0;
            assert!(error.contains(fix), "{text}: {error}");
        }
    }
}
