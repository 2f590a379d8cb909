//! How large a figure is printed.

use std::str::FromStr;

use pqshake_model::Invalid;

use super::font;

const INCH: f64 = 72.0;
const MM: f64 = INCH / 25.4;
/// `pt` is TeX's point, so that the value of `\columnwidth` can be given as LaTeX prints it.
const UNITS: [(&str, f64); 5] =
    [("mm", MM), ("cm", 10.0 * MM), ("in", INCH), ("pt", INCH / 72.27), ("bp", 1.0)];

/// In PDF's points, of which an inch has 72.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Length(pub(crate) f64);

impl Length {
    /// These two fit LaTeX's own two columns on letter paper, and so IEEE's, ACM's and USENIX's.
    pub const COLUMN: Self = Self(80.0 * MM);
    pub const PAGE: Self = Self(164.0 * MM);

    pub fn millimetres(self) -> f64 {
        self.0 / MM
    }
}

impl FromStr for Length {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let in_unit = |(unit, points): &(&str, f64)| {
            Some(Self(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * points))
        };
        let length = match text {
            "column" => Some(Self::COLUMN),
            "page" => Some(Self::PAGE),
            _ => UNITS.iter().find_map(in_unit),
        };
        length.filter(|length| (25.0 * MM..=500.0 * MM).contains(&length.0)).ok_or_else(|| {
            Invalid(format!(
                "{text:?} is not column, page, or a length from 25mm to 500mm, such as 84mm, 3.3in or 241pt"
            ))
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Size {
    pub width: Length,
    /// `None` leaves it to what the figure holds.
    pub height: Option<Length>,
    /// Of all text, in points. Lines and markers grow with it.
    pub font_size: f64,
}

impl Default for Size {
    fn default() -> Self {
        Self { width: Length::COLUMN, height: None, font_size: font::SIZE }
    }
}

impl Size {
    pub(crate) fn of_width(width: Length) -> Self {
        Self { width, ..Self::default() }
    }

    /// How much larger it is printed than it is laid out.
    pub(crate) fn zoom(&self) -> f64 {
        self.font_size / font::SIZE
    }

    /// Refuses text that is too small to read, or that leaves no room for the data.
    pub fn check(&self) -> Result<(), Invalid> {
        const MIN_WIDTH: f64 = 50.0 * MM;
        if !(font::SIZE..=40.0).contains(&self.font_size) {
            return Err(Invalid::new("--font-size must be from 8 to 40 points"));
        }
        match self.width.0 >= MIN_WIDTH * self.zoom() {
            true => Ok(()),
            false => Err(Invalid(format!(
                "text of {} pt needs a --width of {}mm or more",
                self.font_size,
                (Length(MIN_WIDTH * self.zoom()).millimetres() - 1e-9).ceil()
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_has_a_name_or_a_unit() {
        for text in ["1in", "25.4mm", "2.54 cm", "72.27pt", "72bp"] {
            assert!((text.parse::<Length>().unwrap().0 - 72.0).abs() < 1e-9, "{text}");
        }
        assert_eq!("column".parse(), Ok(Length::COLUMN));
        for text in ["", "80", "wide", "nanmm", "infmm", "-80mm", "1mm", "9999in"] {
            assert!(text.parse::<Length>().is_err(), "{text}");
        }
    }
}
