//! How much room text takes, in points, and where it may break.

use crate::escape;

/// An upper bound on its width in Computer Modern at 8 pt, which is wider than Times or Libertine.
pub(super) fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

fn advance(c: char) -> f64 {
    match c {
        'i' | 'l' | '.' | ',' | ':' | ';' | '!' | '\'' | '[' | ']' | '|' => 2.4,
        ' ' | 'f' | 'j' | '-' => 2.9,
        'r' | 's' | 't' | 'I' | '(' | ')' | '_' => 3.4,
        'c' | 'e' | 'z' => 3.8,
        '0'..='9' | 'a' | 'g' | 'o' | '/' => 4.25,
        'm' | 'w' | '%' | '#' => 7.1,
        'M' | 'W' => 8.8,
        'a'..='z' => 4.75,
        ' '..='~' => 6.7,
        _ if escape::latex_symbol(c).is_some() => 8.5,
        // It is spelt out, as in (U+1F600).
        _ => 52.0,
    }
}

/// Breaks text into lines no wider than `limit`: at spaces, or within a word that is too long.
pub(super) fn wrap(text: &str, limit: f64) -> Vec<String> {
    if width(text) <= limit {
        return vec![text.into()];
    }
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line) + advance(' ') + width(word) <= limit => {
                line.extend([" ", word])
            }
            _ => lines.extend(pieces(word, limit)),
        }
    }
    lines
}

fn pieces(word: &str, limit: f64) -> Vec<String> {
    let (mut pieces, mut used) = (vec![String::new()], 0.0);
    for c in word.chars() {
        if used > 0.0 && used + advance(c) > limit {
            pieces.push(String::new());
            used = 0.0;
        }
        used += advance(c);
        pieces.last_mut().into_iter().for_each(|piece| piece.push(c));
    }
    pieces
}

/// Escapes running text, and lets TeX break any word that might not fit a column.
pub(crate) fn prose(text: &str) -> String {
    const LONGEST_WORD: f64 = 120.0;
    let word = |word: &str| {
        let pieces = pieces(word, LONGEST_WORD);
        Vec::from_iter(pieces.iter().map(|piece| escape::latex(piece))).join("\\allowbreak{}")
    };
    Vec::from_iter(text.split_whitespace().map(word)).join(" ")
}

/// The height that text adds to a paragraph, in a font of `points`.
pub(super) fn paragraph_height(text: &str, points: f64, line_width: f64) -> f64 {
    // A long word that moves to the next line leaves a gap.
    const FILLED: f64 = 0.8;
    width(text) * points / 8.0 / (FILLED * line_width) * 1.25 * points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_at_spaces_and_within_a_word_that_is_too_long() {
        assert_eq!(wrap("  12 34", 100.0), ["  12 34"]);
        assert_eq!(wrap("12 34 567890123", 25.0), ["12 34", "56789", "0123"]);
    }
}
