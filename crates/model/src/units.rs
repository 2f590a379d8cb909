use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::quantity::{needs_unit, split_quantity};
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
        Err(Invalid(match unit {
            "" => format!("{text:?} needs the unit %; write \"{number}%\""),
            _ => format!("cannot read {text:?}; give a percentage, such as 0.5%"),
        }))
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
            return Err(needs_unit(text, number, ["mbit", "kbit"]));
        }
        if let Some(size) = ["ps", "/s", ""].iter().find_map(|end| unit.strip_suffix(end))
            && size.ends_with('B')
        {
            let bits =
                byte_scale(size).and_then(|scale| Self::checked(number * scale * 8.0, text).ok());
            let fix = bits
                .map_or("give a rate such as 10mbit".into(), |bits| format!("write \"{bits}\""));
            return Err(Invalid(format!(
                "{text:?} looks like bytes, and rates are in bits; {fix}"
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
    let (min, max) = (range.start(), range.end());
    match text.parse() {
        Ok(count) if range.contains(&count) => Ok(count),
        _ => Err(Invalid(format!("{text:?} is not a whole number from {min} to {max}"))),
    }
}

const BYTE_UNITS: [(&str, f64); 7] = [
    ("GiB", 1_073_741_824.0),
    ("GB", 1e9),
    ("MiB", 1_048_576.0),
    ("KiB", 1024.0),
    ("MB", 1e6),
    ("kB", 1e3),
    ("B", 1.0),
];

fn byte_scale(unit: &str) -> Option<f64> {
    BYTE_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, scale)| *scale)
}

/// Reads a size such as `16KiB`, up to `max`.
pub fn parse_bytes(text: &str, max: u32) -> Result<u32, Invalid> {
    let (number, unit) = split_quantity(text, "16KiB")?;
    let scale = match byte_scale(unit) {
        Some(scale) => scale,
        None if unit.is_empty() && number == 0.0 => 0.0,
        None if unit.is_empty() => return Err(needs_unit(text, number, ["B", "KiB"])),
        None => return Err(Invalid::unknown("size unit", unit, BYTE_UNITS.map(|(name, _)| name))),
    };
    let bytes = Some((number * scale).round()).filter(|bytes| *bytes <= f64::from(max));
    bytes.map(|bytes| bytes as u32).ok_or_else(|| {
        Invalid(format!("{text:?} is too large; the maximum is {}", describe_bytes(max)))
    })
}

/// Writes a size in the largest unit that makes it a whole number.
pub fn describe_bytes(bytes: u32) -> String {
    let whole = BYTE_UNITS.iter().find(|(_, scale)| bytes > 0 && f64::from(bytes) % scale == 0.0);
    whole.map_or("0B".into(), |(unit, scale)| format!("{}{unit}", f64::from(bytes) / scale))
}

/// A factor by which compute time is scaled.
pub fn parse_factor(text: &str) -> Result<f64, Invalid> {
    const MAX: f64 = 1e6;
    match split_quantity(text, "1.5")? {
        (number, "" | "x") if number <= MAX => Ok(number),
        _ => Err(Invalid(format!("{text:?} is not a plain number from 0 to {MAX}"))),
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
    fn a_number_may_have_an_exponent() {
        assert_eq!("1e-3%".parse(), Ok(Percent(0.001)));
        assert_eq!("1.5E+2ms".parse(), Ok(Nanos::millis(150)));
        assert_eq!("1e9bit".parse(), Ok(Rate(1_000_000_000)));
        assert_eq!((parse_bytes("1e3B", 1000), parse_factor("5e-1")), (Ok(1000), Ok(0.5)));
        assert!("1e999%".parse::<Percent>().is_err());
    }

    #[test]
    fn a_suggested_value_is_never_another_value() {
        for text in ["1e%", "1/2%", "1_0%", "5‰", "0x10%"] {
            assert!(!text.parse::<Percent>().unwrap_err().0.contains("write"), "{text}");
        }
        assert!(!crate::Wifi::parse_distance("70ft").unwrap_err().0.contains("write"));
        assert!("1MiB/s".parse::<Rate>().unwrap_err().0.contains("\"8.388608mbit\""));
        assert!("1e-3".parse::<Percent>().unwrap_err().0.contains("\"0.001%\""));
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
