use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Nanos};

/// A probability, kept in percent so that it prints as it was typed.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Percent(pub f64);

impl Percent {
    pub fn fraction(self) -> f64 {
        self.0 / 100.0
    }

    pub(crate) fn checked(number: f64, text: &str) -> Result<Self, Invalid> {
        if number > 100.0 {
            return Err(Invalid(format!("{text:?} is over 100%; give a value from 0% to 100%")));
        }
        Ok(Self(number))
    }
}

impl FromStr for Percent {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (number, unit) = split_quantity(text, "1%")?;
        if unit == "%" || (unit.is_empty() && number == 0.0) {
            return Self::checked(number, text);
        }
        Err(Invalid(format!("{text:?} needs the unit %; write \"{number}%\"")))
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// A link's speed in bits a second; never zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rate(pub u64);

impl Rate {
    pub fn time_to_send(self, bytes: u32) -> Nanos {
        Nanos((u64::from(bytes) * 8 * 1_000_000_000).div_ceil(self.0.max(1)))
    }

    pub fn as_mbit(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub(crate) fn checked(bits: f64, text: &str) -> Result<Self, Invalid> {
        if !(1.0..=1e15).contains(&bits) {
            return Err(Invalid(format!(
                "{text:?} is out of range; give a rate from 1bit to 1000tbit, or \"unlimited\""
            )));
        }
        Ok(Self(bits.round() as u64))
    }
}

impl FromStr for Rate {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const UNITS: [&str; 7] = ["mbit", "kbit", "gbit", "bit", "Mbps", "kbps", "Gbps"];
        let (number, unit) = split_quantity(text, "10mbit")?;
        if unit.is_empty() && number > 0.0 {
            return Err(Invalid(format!(
                "{text:?} needs a unit; write \"{number}mbit\" or \"{number}kbit\""
            )));
        }
        if unit.ends_with("Bps") || unit.ends_with("B/s") || unit.ends_with('B') {
            let prefix = unit.split('B').next().unwrap_or_default().to_lowercase();
            return Err(Invalid(format!(
                "{text:?} looks like bytes, and rates are in bits; write \"{}{prefix}bit\"",
                number * 8.0
            )));
        }
        let lower = unit.to_lowercase();
        let prefix = ["bit/s", "bit", "bps", "b/s"].iter().find_map(|end| lower.strip_suffix(end));
        let scale = match prefix {
            _ if unit.is_empty() => 0.0,
            Some("") => 1.0,
            Some("k") => 1e3,
            Some("m") => 1e6,
            Some("g") => 1e9,
            Some("t") => 1e12,
            _ => return Err(Invalid::unknown("rate unit", unit, UNITS)),
        };
        Self::checked(number * scale, text)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.0 as f64;
        let (scale, unit) = [(1e9, "gbit"), (1e6, "mbit"), (1e3, "kbit")]
            .into_iter()
            .find(|(scale, _)| bits >= *scale)
            .unwrap_or((1.0, "bit"));
        write!(f, "{}{unit}", bits / scale)
    }
}

/// A whole number within `range`.
pub fn parse_count<T>(text: &str, range: RangeInclusive<T>) -> Result<T, Invalid>
where
    T: FromStr + PartialOrd + fmt::Display,
{
    match text.parse() {
        Ok(count) if range.contains(&count) => Ok(count),
        _ => Err(Invalid(format!(
            "{text:?} is not a whole number from {} to {}",
            range.start(),
            range.end()
        ))),
    }
}

const BYTE_UNITS: [(&str, f64); 5] =
    [("MiB", 1_048_576.0), ("KiB", 1024.0), ("MB", 1e6), ("kB", 1e3), ("B", 1.0)];

/// Such as `16KiB`, up to `most`.
pub fn parse_bytes(text: &str, most: u32) -> Result<u32, Invalid> {
    let (number, unit) = split_quantity(text, "16KiB")?;
    let scale = match BYTE_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)) {
        Some((_, scale)) => *scale,
        None if unit.is_empty() && number == 0.0 => 0.0,
        None if unit.is_empty() => {
            return Err(Invalid(format!(
                "{text:?} needs a unit; write \"{number}B\" or \"{number}KiB\""
            )));
        }
        None if unit.to_lowercase().starts_with('g') => f64::INFINITY,
        None => return Err(Invalid::unknown("size unit", unit, BYTE_UNITS.map(|(name, _)| name))),
    };
    let bytes = Some((number * scale).round()).filter(|bytes| *bytes <= f64::from(most));
    bytes.map(|bytes| bytes as u32).ok_or_else(|| {
        Invalid(format!("{text:?} is too large; the most is {}", describe_bytes(most)))
    })
}

/// In the largest unit that makes it a whole number.
pub fn describe_bytes(bytes: u32) -> String {
    let whole = BYTE_UNITS.iter().find(|(_, scale)| bytes > 0 && f64::from(bytes) % scale == 0.0);
    whole.map_or("0B".into(), |(unit, scale)| format!("{}{unit}", f64::from(bytes) / scale))
}

/// A factor by which compute time is scaled.
pub fn parse_factor(text: &str) -> Result<f64, Invalid> {
    const MOST: f64 = 1e6;
    match split_quantity(text, "1.5")? {
        (number, "" | "x") if number <= MOST => Ok(number),
        _ => Err(Invalid(format!("{text:?} is not a plain number from 0 to {MOST}"))),
    }
}

/// Splits `"1.5 ms"` into its number, which may not be negative, and its unit.
pub(crate) fn split_quantity<'a>(text: &'a str, example: &str) -> Result<(f64, &'a str), Invalid> {
    let text = text.trim();
    if text.starts_with('-') {
        return Err(Invalid(format!("{text:?} is negative; give a value such as {example}")));
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(end);
    if unit.starts_with(',') {
        return Err(Invalid(format!(
            "{text:?} has a comma; write a decimal point, and no thousands separator"
        )));
    }
    match number.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number, unit.trim())),
        _ => Err(Invalid(format!("cannot read {text:?}; give a value such as {example}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_bits_however_they_are_spelt() {
        for text in ["10mbit", "10Mbps", "10 Mbit/s", "10000kbit", "0.01gbit", "10mbps"] {
            assert_eq!(text.parse(), Ok(Rate(10_000_000)), "{text}");
        }
    }

    #[test]
    fn a_rate_in_bytes_is_refused_rather_than_misread() {
        assert!("10MB/s".parse::<Rate>().unwrap_err().0.contains("\"80mbit\""));
    }

    #[test]
    fn a_rate_of_zero_is_refused() {
        for text in ["0", "0mbit", "0.1bit"] {
            assert!(text.parse::<Rate>().unwrap_err().0.contains("unlimited"), "{text}");
        }
    }

    #[test]
    fn a_percentage_needs_its_sign_except_on_zero() {
        assert_eq!("0".parse(), Ok(Percent(0.0)));
        assert_eq!("2.5 %".parse(), Ok(Percent(2.5)));
        assert!("0.05".parse::<Percent>().unwrap_err().0.contains("\"0.05%\""));
        assert!("101%".parse::<Percent>().unwrap_err().0.contains("over 100%"));
    }
}
