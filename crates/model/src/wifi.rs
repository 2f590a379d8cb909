use serde::{Deserialize, Serialize};

use crate::quantity::split_quantity;
use crate::{Invalid, Keyword};

/// An ad hoc Wi-Fi link between client and server, in free space.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Wifi {
    pub standard: WifiStandard,
    pub distance_m: f64,
}

crate::keywords! {
    WifiStandard, "Wi-Fi standard" {
        A = "802.11a",
        B = "802.11b",
        G = "802.11g",
        P = "802.11p",
        N = "802.11n",
        Ac = "802.11ac",
        Ax = "802.11ax",

    }
}

impl Wifi {
    /// Reads a standard's name, with or without its `802.11`.
    pub fn parse_standard(text: &str) -> Result<WifiStandard, Invalid> {
        WifiStandard::parse(&format!("802.11{text}")).or_else(|_| WifiStandard::parse(text))
    }

    /// Reads a distance such as `70m`, and gives it in metres.
    pub fn parse_distance(text: &str) -> Result<f64, Invalid> {
        let metres = match split_quantity(text, "70m")? {
            (number, "m") => number,
            (number, "km") => number * 1e3,
            (0.0, "") => 0.0,
            (number, "") => {
                return Err(Invalid(format!(
                    "{text:?} needs the unit m or km; write \"{number}m\""
                )));
            }
            (_, unit) => return Err(Invalid::unknown("unit of distance", unit, ["m", "km"])),
        };
        Some(metres)
            .filter(|metres| *metres <= 1e6)
            .ok_or_else(|| Invalid(format!("{text:?} is too far; the maximum is 1000km")))
    }
}
