use crate::{Figure, Section};

/// A part of a report, under one heading.
pub struct Chapter {
    pub title: String,
    pub figures: Vec<Figure>,
    pub sections: Vec<Section>,
    /// Lines to copy, as they are.
    pub listing: Vec<String>,
}

impl Chapter {
    pub fn new(title: impl Into<String>, figures: Vec<Figure>, sections: Vec<Section>) -> Self {
        Self { title: title.into(), figures, sections, listing: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.figures.is_empty() && self.sections.is_empty() && self.listing.is_empty()
    }
}
