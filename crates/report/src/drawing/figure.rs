//! One figure: its picture, its caption and its data.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use pqshake_results::Table;

use super::{Anchor, Canvas, Length, Size, font, formats};
use crate::escape;

/// Draws on an empty canvas, with this much more height than it would take by itself.
type Draw = Box<dyn Fn(&mut Canvas, f64) + Send + Sync>;

pub struct Figure {
    pub(crate) kind: String,
    /// The stem of its files' names: its kind and a number.
    pub(crate) name: String,
    /// What it shows, and how the numbers came about. The picture has no title.
    pub caption: String,
    /// What is drawn, a row to a mark.
    pub data: Table,
    /// Folded stacks, which other tools for flame graphs read.
    pub(crate) stacks: Option<String>,
    size: Size,
    is_partial: bool,
    draw: Draw,
    canvas: OnceLock<Canvas>,
}

impl Figure {
    pub(crate) fn new(
        kind: &str,
        caption: String,
        data: Table,
        size: Size,
        draw: impl Fn(&mut Canvas, f64) + Send + Sync + 'static,
    ) -> Self {
        let (kind, name, draw) = (kind.into(), kind.into(), Box::new(draw));
        let (stacks, canvas) = (None, OnceLock::new());
        Self { kind, name, caption, data, stacks, size, is_partial: false, draw, canvas }
    }

    /// Sets what its files in a report are called, before their number.
    pub fn named(self, kind: &str) -> Self {
        Self { kind: kind.into(), name: kind.into(), ..self }
    }

    pub fn resize(&mut self, size: Size) {
        (self.size, self.canvas) = (size, OnceLock::new());
    }

    /// Its width and height as printed.
    pub fn dimensions(&self) -> [Length; 2] {
        [self.size.width, Length(self.canvas().height * self.size.zoom())]
    }

    /// Puts a note in the picture itself, since a figure may be used apart from its caption.
    pub(crate) fn mark_partial(&mut self) {
        (self.is_partial, self.canvas) = (true, OnceLock::new());
    }

    /// With its font embedded.
    pub fn svg(&self) -> Result<String, String> {
        Ok(self.printed_svg(&format!("<style>{}</style>", font::css(self.characters())?)))
    }

    pub fn pdf(&self) -> Result<Vec<u8>, String> {
        formats::pdf(&self.printed_svg(""), &self.caption)
            .map_err(|error| format!("cannot make a PDF of the figure: {error}"))
    }

    pub fn png(&self) -> Result<Vec<u8>, String> {
        formats::png(&self.printed_svg(""), &self.caption)
            .map_err(|error| format!("cannot make a PNG of the figure: {error}"))
    }

    pub(crate) fn csv(&self) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        self.data.write_csv(&mut bytes).map_err(|error| error.to_string())?;
        Ok(bytes)
    }

    /// Its size follows that of the page's text. The page must embed the font.
    pub(crate) fn inline_svg(&self) -> String {
        let ems = self.canvas().width / font::SIZE;
        self.svg_with(&format!("role=\"img\" width=\"{ems:.2}em\""), "")
    }

    pub(crate) fn characters(&self) -> &BTreeSet<char> {
        &self.canvas().characters
    }

    /// The picture as the PDF library reads it, with each text's true extent.
    #[cfg(test)]
    pub(crate) fn tree(&self) -> resvg::usvg::Tree {
        formats::parse(&self.printed_svg("")).unwrap()
    }

    fn printed_svg(&self, style: &str) -> String {
        // Rounded down, since a figure that is a hair wider than its column is an overfull box.
        let [width, height] = self.dimensions().map(|length| (length.0 * 100.0).floor() / 100.0);
        let head = format!("<title>{}</title>{style}", escape::xml(&self.caption));
        self.svg_with(&format!("width=\"{width}pt\" height=\"{height}pt\""), &head)
    }

    fn svg_with(&self, attributes: &str, head: &str) -> String {
        let Canvas { width, height, elements, .. } = self.canvas();
        let [width, height] = [width, height].map(|length| (length * 100.0).floor() / 100.0);
        let (family, size) = (font::FAMILY, font::SIZE);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" {attributes} viewBox=\"0 0 {width} {height}\">{head}\n\
             <rect x=\"-1\" y=\"-1\" width=\"102%\" height=\"110%\" fill=\"#ffffff\"/>\n\
             <g font-family=\"'{family}', sans-serif\" font-size=\"{size}\" fill=\"none\" \
             stroke-linejoin=\"round\" text-rendering=\"geometricPrecision\">\n{elements}</g></svg>\n"
        )
    }

    fn canvas(&self) -> &Canvas {
        let draw = |extra_height: f64| {
            let mut canvas = Canvas::new(self.size.width.0 / self.size.zoom());
            (self.draw)(&mut canvas, extra_height);
            if self.is_partial {
                canvas.append("Partial results: some cells are missing", 1.0, Anchor::Start);
            }
            canvas.height += 1.0;
            canvas
        };
        self.canvas.get_or_init(|| match (draw(0.0), self.size.height) {
            (natural, Some(height)) => draw(height.0 / self.size.zoom() - natural.height),
            (natural, None) => natural,
        })
    }
}
