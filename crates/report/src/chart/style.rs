//! The looks that a series can have. No two are alike in grey or to a colour-blind reader: they
//! differ in marker, or else much in lightness.

use crate::drawing::{Colour, Pen};

/// From dark to light.
const COLOURS: [u32; 12] = [
    0x000000, 0x260a93, 0x692037, 0x543d67, 0x822d9b, 0x2b6f35, 0x006cde, 0xd35608, 0x159e74,
    0xe277b6, 0x52b2ff, 0xecb220,
];
/// The order in which the colours are given out, the most distinct first.
const ORDER: [usize; 12] = [0, 6, 7, 8, 11, 4, 10, 2, 9, 1, 5, 3];
const DASHES: [&[f64]; 6] = [
    &[],
    &[4.5, 1.5],
    &[1.1, 1.3],
    &[5.0, 1.3, 1.1, 1.3],
    &[2.5, 2.2],
    &[7.0, 1.3, 1.1, 1.3, 1.1, 1.3],
];
const SHAPES: [Shape; 10] = {
    use Shape::*;
    [Circle, Square, Up, Diamond, Down, Plus, Star, Left, Hourglass, Right]
};
const FILLS: [Fill; 3] = [Fill::Solid, Fill::Open, Fill::Half];
const MARKERS: usize = SHAPES.len() * FILLS.len();
/// How many colours each marker comes in.
const SHADES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Circle,
    Square,
    Up,
    Diamond,
    Down,
    Plus,
    Star,
    Left,
    Hourglass,
    Right,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fill {
    Solid,
    Open,
    Half,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Style {
    /// Indices into the tables above.
    colour: usize,
    shape: usize,
    fill: usize,
    dashes: usize,
}

impl Style {
    pub(super) const COUNT: usize = MARKERS * SHADES;

    pub(crate) fn numbered(number: usize) -> Self {
        let (marker, shade) = (number % MARKERS, number / MARKERS % SHADES);
        let colour = ORDER[marker % ORDER.len()] + shade * COLOURS.len() / SHADES;
        Self {
            colour: colour % COLOURS.len(),
            shape: marker % SHAPES.len(),
            fill: (marker / SHAPES.len() + marker % 2) % FILLS.len(),
            dashes: (marker + shade) % DASHES.len(),
        }
    }

    /// For one of several series of an algorithm. It keeps the colour and the marker's shape.
    pub(super) fn variant(self, number: usize) -> Self {
        // Five kinds of dashes and three fillings make fifteen different pairs.
        Self { fill: (self.fill + number) % FILLS.len(), dashes: number % 5, ..self }
    }

    /// Whether the markers alone tell the two apart in grey.
    pub(super) fn differs_from(self, other: Self) -> bool {
        self.marker() != other.marker()
            || self.colour.abs_diff(other.colour) >= COLOURS.len() / SHADES
    }

    pub(super) fn has_dashes_of(self, other: Self) -> bool {
        self.dashes == other.dashes
    }

    pub(crate) fn colour(self) -> Colour {
        Colour(COLOURS[self.colour])
    }

    pub(super) fn marker(self) -> (Shape, Fill) {
        (SHAPES[self.shape], FILLS[self.fill])
    }

    pub(super) fn pen(self) -> Pen {
        Pen { colour: self.colour(), width: 0.9, dashes: DASHES[self.dashes] }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    type Matrix = [[f64; 3]; 3];

    const NORMAL: Matrix = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    /// Protanopia, deuteranopia and tritanopia in linear RGB, from Machado, Oliveira and Fernandes (2009).
    #[rustfmt::skip]
    const COLOUR_BLIND: [Matrix; 3] = [
        [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
        [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]],
        [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.303900]],
    ];

    /// CIE L*a*b*, in which a distance of about 2 can just be seen. L* is all that grey keeps.
    fn lab(colour: Colour, vision: Matrix) -> [f64; 3] {
        let times = |matrix: Matrix, v: [f64; 3]| {
            matrix.map(|row| row.iter().zip(v).map(|(a, b)| a * b).sum::<f64>().max(0.0))
        };
        let linear = [16, 8, 0].map(|shift| match f64::from(colour.0 >> shift & 255) / 255.0 {
            part @ ..=0.04045 => part / 12.92,
            part => ((part + 0.055) / 1.055).powf(2.4),
        });
        let to_xyz = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
        let [x, y, z] = times(to_xyz, times(vision, linear).map(|part| part.min(1.0)));
        let [x, y, z] = [x / 0.9505, y, z / 1.089]
            .map(|t| if t > 0.008856 { t.cbrt() } else { 7.787 * t + 16.0 / 116.0 });
        [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
    }

    fn distance(a: Colour, b: Colour, vision: Matrix) -> f64 {
        lab(a, vision).iter().zip(lab(b, vision)).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
    }

    #[test]
    fn any_two_colours_are_far_apart_with_each_kind_of_colour_blindness() {
        for vision in COLOUR_BLIND.into_iter().chain([NORMAL]) {
            for (a, b) in COLOURS.map(Colour).into_iter().tuple_combinations() {
                assert!(distance(a, b, vision) > 18.0, "{a} and {b}");
            }
        }
        // A red and a green that fail, to show that the measure can.
        let (red, green) = (Colour(0xd62728), Colour(0x2ca02c));
        assert!(distance(red, green, NORMAL) > 100.0);
        assert!(distance(red, green, COLOUR_BLIND[1]) < 10.0);
    }

    #[test]
    fn in_grey_any_two_styles_differ_in_marker_or_much_in_lightness() {
        let lightness = |style: Style| lab(style.colour(), NORMAL)[0];
        let styles = (0..Style::COUNT).map(Style::numbered);
        for (a, b) in styles.clone().tuple_combinations() {
            assert!(a.marker() != b.marker() || (lightness(a) - lightness(b)).abs() > 16.0);
            assert!(a.differs_from(b));
        }
        assert!(
            styles.map(lightness).all(|lightness| lightness < 77.0),
            "too pale for white paper"
        );
    }
}
