//! Markers, bars and error bars.

use std::f64::consts::TAU;

use super::style::{Fill, Shape, Style};
use crate::drawing::{Canvas, Colour, Pen, Position, Rectangle};

pub(super) const RADIUS: f64 = 2.1;

pub(crate) fn marker(canvas: &mut Canvas, (x, y): Position, style: Style) {
    let ((shape, fill), colour) = (style.marker(), style.colour());
    let outline = outline(shape).into_iter().map(|(dx, dy)| (x + RADIUS * dx, y + RADIUS * dy));
    let (outline, pen) = (Vec::from_iter(outline), Pen::solid(colour, 0.7));
    let inside = if fill == Fill::Solid { colour } else { Colour::WHITE };
    match shape {
        Shape::Circle => canvas.circle((x, y), RADIUS, inside, pen),
        _ => canvas.polygon(&outline, Some(inside), Some(pen)),
    }
    if fill == Fill::Half {
        // Folded onto its axis of symmetry, an outline is its own half.
        let fold = |(px, py): &Position| match shape {
            Shape::Left | Shape::Right | Shape::Hourglass => (*px, py.max(y)),
            _ => (px.min(x), *py),
        };
        canvas.polygon(&Vec::from_iter(outline.iter().map(fold)), Some(colour), None);
    }
}

/// Around the origin, with about the weight of a circle of radius 1.
fn outline(shape: Shape) -> Vec<Position> {
    let around = |corners: usize, turn: f64, radii: &[f64]| {
        let corner = |(index, radius): (usize, &f64)| {
            let (sin, cos) = (TAU * (turn + index as f64 / corners as f64)).sin_cos();
            (radius * sin, -radius * cos)
        };
        (0..corners).zip(radii.iter().cycle()).map(corner).collect()
    };
    match shape {
        Shape::Circle => around(16, 0.0, &[1.0]),
        Shape::Square => around(4, 0.125, &[1.25]),
        Shape::Diamond => around(4, 0.0, &[1.3]),
        Shape::Up => around(3, 0.0, &[1.35]),
        Shape::Right => around(3, 0.25, &[1.35]),
        Shape::Down => around(3, 0.5, &[1.35]),
        Shape::Left => around(3, 0.75, &[1.35]),
        Shape::Star => around(10, 0.0, &[1.5, 0.65]),
        Shape::Plus => around(12, -0.05, &[1.25, 1.25, 0.6]),
        Shape::Hourglass => {
            vec![(-1.0, -1.1), (1.0, -1.1), (0.15, 0.0), (1.0, 1.1), (-1.0, 1.1), (-0.15, 0.0)]
        }
    }
}

/// No series has this marker. Its white edge sets it off from a bar.
pub(crate) fn cross(canvas: &mut Canvas, (x, y): Position, colour: Colour) {
    for pen in [Pen::solid(Colour::WHITE, 1.5), Pen::solid(colour, 0.8)] {
        for slope in [-RADIUS, RADIUS] {
            canvas.line(&[(x - RADIUS, y - slope), (x + RADIUS, y + slope)], pen);
        }
    }
}

/// How a bar is filled. Any two of the first 32 differ in pattern, and so in grey.
struct Hatch {
    /// Of the colour behind the stripes.
    strength: f64,
    directions: &'static [Position],
    spacing: f64,
    dashes: &'static [f64],
}

impl Hatch {
    fn numbered(number: usize) -> Self {
        const RISING: Position = (1.0, -1.0);
        const FALLING: Position = (1.0, 1.0);
        const LEVEL: Position = (1.0, 0.0);
        const UPRIGHT: Position = (0.0, 1.0);
        const STRIPES: [&[Position]; 6] =
            [&[RISING], &[RISING, FALLING], &[FALLING], &[LEVEL], &[UPRIGHT], &[LEVEL, UPRIGHT]];
        const LOOKS: [(f64, f64, &[f64]); 5] = [
            (0.2, 2.6, &[]),
            (1.0, 2.6, &[]),
            (0.1, 2.6, &[0.8, 1.4]),
            (0.2, 5.0, &[]),
            (1.0, 5.0, &[]),
        ];
        let plain = |strength| Self { strength, directions: &[], spacing: 1.0, dashes: &[] };
        let striped = match number {
            0 => return plain(0.6),
            2 => return plain(0.0),
            _ => number - 1 - usize::from(number > 2),
        };
        let (strength, spacing, dashes) = LOOKS[striped / STRIPES.len() % LOOKS.len()];
        Self { strength, directions: STRIPES[striped % STRIPES.len()], spacing, dashes }
    }
}

pub(crate) fn bar(canvas: &mut Canvas, area: Rectangle, colour: Colour, hatch: usize) {
    let Hatch { strength, directions, spacing, dashes } = Hatch::numbered(hatch);
    canvas.fill(area, colour.tint(strength));
    let pen =
        Pen { colour: if strength == 1.0 { Colour::WHITE } else { colour }, width: 0.5, dashes };
    for (dx, dy) in directions {
        // A stripe is where `level` has one value, so it meets the edges where they pass that value.
        let level = |(x, y): Position| (x * dy - y * dx) / dx.hypot(*dy) / spacing;
        let corners = area.corners();
        let (min, max) = crate::lists::min_max(corners.map(level).into_iter()).unwrap_or_default();
        for stripe in (min.ceil() as i32..=max.floor() as i32).map(f64::from) {
            let meeting = |index: usize| {
                let (a, b) = (corners[index], corners[(index + 1) % 4]);
                let share = (stripe - level(a)) / (level(b) - level(a));
                let at = (a.0 + share * (b.0 - a.0), a.1 + share * (b.1 - a.1));
                (0.0..=1.0).contains(&share).then_some(at)
            };
            canvas.line(&Vec::from_iter((0..4).filter_map(meeting)), pen);
        }
    }
    canvas.polygon(&area.corners(), None, Some(Pen::solid(colour, 0.6)));
}

/// One half of an error bar, from the value to its bound. It is level or upright.
pub(super) fn whisker(canvas: &mut Canvas, from: Position, to: Position, colour: Colour) {
    const CAP: f64 = 1.5;
    let (dx, dy) = if from.1 == to.1 { (0.0, CAP) } else { (CAP, 0.0) };
    if from != to {
        let cap = [(to.0 - dx, to.1 - dy), (to.0 + dx, to.1 + dy)];
        canvas.line(&[from, to, cap[0], cap[1]], Pen::solid(colour, 0.5));
    }
}

/// In place of a whisker whose bound is not known.
pub(super) fn arrow(canvas: &mut Canvas, (x, y): Position, (dx, dy): Position, colour: Colour) {
    let at = |along: f64, aside: f64| (x + along * dx - aside * dy, y + along * dy + aside * dx);
    let pen = Pen::solid(colour, 0.5);
    canvas.line(&[(x, y), at(7.0, 0.0)], pen);
    canvas.line(&[at(5.0, -1.5), at(7.0, 0.0), at(5.0, 1.5)], pen);
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_two_hatchings_or_markers_of_a_figure_are_drawn_alike() {
        let hatches = (0..32).map(Hatch::numbered);
        assert!(
            hatches
                .map(|it| format!("{:?}", (it.strength, it.directions, it.spacing, it.dashes)))
                .all_unique()
        );
        let markers = (0..30).map(|number| Style::numbered(number).marker());
        assert!(markers.map(|(shape, fill)| format!("{:?}", (outline(shape), fill))).all_unique());
    }
}
