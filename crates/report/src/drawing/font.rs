//! The one font. It is part of the program, so that a figure is the same on every machine.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use skrifa::raw::{FontRef, TableProvider};
use write_fonts::FontBuilder;
use write_fonts::tables::cmap::Cmap;
use write_fonts::types::{GlyphId, Tag};

pub(crate) const SIZE: f64 = 8.0;
/// From one line of text to the next.
pub(crate) const LINE: f64 = 9.5;
pub(super) const FAMILY: &str = "DejaVu Sans Condensed";

pub(super) fn bytes() -> &'static [u8] {
    dejavu::sans_condensed::regular()
}

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::new(bytes()).expect("the built-in font is sound"));

fn glyph(character: char) -> Option<GlyphId> {
    FONT.cmap().ok()?.map_codepoint(character)
}

pub(crate) fn has(character: char) -> bool {
    glyph(character).is_some()
}

/// A character that the font lacks counts as a full square, as those of East Asia are.
pub(crate) fn width(text: &str) -> f64 {
    let ems = |character| {
        let advance = FONT.hmtx().ok()?.advance(glyph(character)?)?;
        Some(f64::from(advance) / f64::from(FONT.head().ok()?.units_per_em()))
    };
    SIZE * text.chars().map(|character| ems(character).unwrap_or(1.0)).sum::<f64>()
}

pub(crate) fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> f64 {
    texts.into_iter().map(|text| width(text.as_ref())).fold(0.0, f64::max)
}

/// Breaks text into lines no wider than `limit`. Past `max_lines` the middle is left out, since
/// long names tend to differ at their ends.
pub(crate) fn wrap(text: &str, limit: f64, max_lines: usize) -> Vec<String> {
    let fits = |text: &str| width(text.trim_end()) <= limit + 1e-6;
    let mut pieces = vec![text];
    let breaks: [fn(char) -> bool; 3] = [|c| c == ' ', |c| "_-/@:".contains(c), |_| true];
    for is_break in breaks {
        let split = |piece| match fits(piece) {
            true => vec![piece],
            false => str::split_inclusive(piece, is_break).collect(),
        };
        pieces = pieces.into_iter().flat_map(split).collect();
    }
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
        match lines.last_mut().filter(|line| fits(&format!("{line}{piece}"))) {
            Some(line) => line.push_str(piece),
            None => lines.push(piece.into()),
        }
    }
    if lines.len() > max_lines {
        let rest = lines.split_off(max_lines - 1).concat();
        let endings = rest.char_indices().rev().map(|(at, _)| format!("…{}", &rest[at..]));
        lines.push(endings.take_while(|ending| fits(ending)).last().unwrap_or("…".into()));
    }
    lines.iter().map(|line| line.trim_end().into()).collect()
}

/// As [`wrap`], with no last line of only a unit.
pub(crate) fn wrap_evenly(text: &str, limit: f64, max_lines: usize) -> Vec<String> {
    let lines = wrap(text, limit, max_lines);
    let narrower = (0.75 * limit).max(widest(text.split(' '))).min(limit);
    Some(wrap(text, narrower, usize::MAX)).filter(|even| even.len() == lines.len()).unwrap_or(lines)
}

/// A CSS rule that embeds the font, with only these characters.
pub(crate) fn css(characters: &BTreeSet<char>) -> Result<String, String> {
    let font = subset(characters).map_err(|error| format!("cannot embed the font: {error}"))?;
    let data = BASE64_STANDARD.encode(font);
    Ok(format!("@font-face{{font-family:'{FAMILY}';src:url(data:font/ttf;base64,{data})}}"))
}

fn subset(characters: &BTreeSet<char>) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut kept = subsetter::GlyphRemapper::new();
    let renumber = |character: &char| {
        let old = u16::try_from(glyph(*character)?.to_u32()).ok()?;
        Some((*character, GlyphId::from(kept.remap(old))))
    };
    let map = Cmap::from_mappings(characters.iter().chain(&[' ']).filter_map(renumber))?;
    let glyphs = subsetter::subset(bytes(), 0, &kept)?;
    // The library cuts fonts for PDF, and drops two tables that browsers insist on.
    let (mut font, os2) = (FontBuilder::new(), Tag::new(b"OS/2"));
    font.add_table(&map)?.add_raw(os2, FONT.table_data(os2).ok_or("no OS/2 table")?.as_bytes());
    Ok(font.copy_missing_tables(FontRef::new(&glyphs)?).build())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_breaks_at_spaces_then_within_names_and_keeps_its_end() {
        assert_eq!(wrap("mlkem768 + mldsa44", 50.0, 3), ["mlkem768 +", "mldsa44"]);
        assert_eq!(wrap("p256_ntru_hps2048509", 50.0, 3), ["p256_ntru_", "hps2048509"]);
        let lines = wrap(&format!("{}-end", "x".repeat(500)), 50.0, 2);
        assert!(lines.len() == 2 && lines[1].starts_with('…') && lines[1].ends_with("-end"));
        assert!(widest(lines) <= 50.0);
        assert!(wrap("", 50.0, 2).is_empty());
    }
}
