//! Pictures at their printed size, and the files that hold them. Lengths are in PDF's points.

mod canvas;
mod figure;
pub(crate) mod font;
mod formats;
mod size;

pub(crate) use canvas::{Anchor, Canvas, Colour, Pen, Position, Rectangle};
pub use figure::Figure;
pub use size::{Length, Size};
