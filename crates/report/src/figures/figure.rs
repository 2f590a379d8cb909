//! One figure, and its SVG and PDF.

use kuva::backend::pdf::PdfBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::render::{Primitive, Scene, TextAnchor};

pub struct Figure {
    pub(crate) kind: String,
    /// The stem of its files' names: its kind and a number.
    pub(crate) name: String,
    pub(crate) caption: String,
    /// Its data, if there is a format for it that other tools read.
    pub(crate) source: Option<String>,
    scene: Scene,
}

impl Figure {
    pub(super) fn new(kind: &str, caption: impl Into<String>, scene: Scene) -> Self {
        Self { kind: kind.into(), name: kind.into(), caption: caption.into(), source: None, scene }
    }

    pub(super) fn described(self, kind: &str, caption: impl Into<String>) -> Self {
        Self::new(kind, caption, self.scene)
    }

    /// Adds a note to the image, once, since a figure may be used apart from its report.
    pub(crate) fn mark_partial(&mut self) {
        const NOTE: &str = "Partial results: some of the plan's cells are missing";
        let Scene { elements, height, .. } = &mut self.scene;
        if matches!(elements.last(), Some(Primitive::Text { content, .. }) if content == NOTE) {
            return;
        }
        *height += 20.0;
        elements.push(Primitive::Text {
            x: 8.0,
            y: *height - 6.0,
            content: NOTE.into(),
            size: 12,
            anchor: TextAnchor::Start,
            rotate: None,
            bold: true,
            color: None,
        });
    }

    pub(crate) fn svg(&self) -> String {
        SvgBackend::new().render_scene(&self.scene)
    }

    pub(crate) fn pdf(&self) -> Result<Vec<u8>, String> {
        PdfBackend::new().render_scene(&self.scene)
    }

    /// SVG that scales with the page, with ids that no other figure shares. Quotes in text are
    /// escaped, so the replacements match only attributes.
    pub(crate) fn inline_svg(&self) -> String {
        let Scene { width, height, .. } = self.scene;
        let svg = self.svg().replace(" id=\"", &format!(" id=\"{}-", self.name));
        let svg = svg.replace("=\"url(#", &format!("=\"url(#{}-", self.name));
        let view = format!(" viewBox=\"0 0 {width} {height}\"");
        let view = if svg.contains("viewBox=\"") { "" } else { &view };
        svg.replacen("<svg", &format!("<svg role=\"img\"{view}"), 1)
    }
}
