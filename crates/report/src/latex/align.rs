//! Lines up the decimal points of a column, whose cells may each hold several numbers, as
//! `141.3 (1,200)` does. A column is set flush right, so invisible digits fill each number out.

use itertools::Itertools;

use super::text;
use crate::escape;

/// A cell's word, split where its decimal point is or would be.
#[derive(Clone, Default)]
struct Word {
    /// The space or slash before it.
    separator: String,
    whole: String,
    rest: String,
}

/// Each cell as LaTeX, and the width of the column.
pub(super) fn numbers(cells: &[String]) -> (Vec<String>, f64) {
    let words = cells.iter().map(|cell| words(cell)).collect_vec();
    let longest = words.iter().max_by_key(|words| words.len()).cloned().unwrap_or_default();
    let places = words.iter().map(|words| place(words, &longest)).collect_vec();
    // In each place, as many of each character as any cell has.
    let mut widest = longest
        .iter()
        .map(|word| Word { separator: word.separator.clone(), ..Word::default() })
        .collect_vec();
    for placed in places.iter().flatten() {
        for (widest, word) in widest.iter_mut().zip(placed) {
            let Some(word) = word else { continue };
            widest.whole += &lacking(&widest.whole, &word.whole);
            widest.rest += &lacking(&widest.rest, &word.rest);
        }
    }
    let text_of = |words: &[Word]| -> String {
        words.iter().flat_map(|word| [&*word.separator, &word.whole, &word.rest]).collect()
    };
    // A word such as "baseline" stands for the first number, and not for one in brackets.
    let remark = widest.iter().position(|word| word.whole.contains('(')).filter(|at| *at > 0);
    let remark = remark.map_or(String::new(), |at| text_of(&widest[at..]));
    // A minus sign is as wide as a plus.
    let width_of = |text: &str| text::width(&text.replace('-', "+"));
    let mut width = width_of(&text_of(&widest));
    let mut aligned = Vec::new();
    for (cell, placed) in cells.iter().zip(&places) {
        aligned.push(match placed {
            Some(placed) => {
                widest.iter().zip(placed).map(|(widest, word)| padded(*word, widest)).collect()
            }
            None => {
                width = width.max(width_of(cell) + width_of(&remark));
                escape::latex(if cell == "-" { "–" } else { cell }) + &phantom(remark.clone())
            }
        });
    }
    (aligned, width)
}

/// None if the cell holds no number.
fn words(cell: &str) -> Vec<Word> {
    let (mut words, mut separator) = (Vec::new(), "");
    if !cell.contains(|c: char| c.is_ascii_digit()) {
        return words;
    }
    for piece in cell.split_inclusive([' ', '/']) {
        let word = piece.trim_end_matches([' ', '/']);
        let next_separator = &piece[word.len()..];
        // On its own, a hyphen is a missing number and no sign.
        let word = if word == "-" { "–" } else { word };
        let first_digit = word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len());
        let digits = word[first_digit..].find(|c: char| !c.is_ascii_digit() && c != ',');
        // A remark in brackets is lined up as a whole.
        let digits = digits.filter(|_| !word.starts_with('('));
        let (whole, rest) = word.split_at(digits.map_or(word.len(), |count| first_digit + count));
        words.push(Word { separator: separator.into(), whole: whole.into(), rest: rest.into() });
        separator = next_separator;
    }
    words
}

/// Puts each word below one of `longest` that begins in the same way, if there is one for each.
fn place<'a>(words: &'a [Word], longest: &[Word]) -> Option<Vec<Option<&'a Word>>> {
    let opening = |word: &Word| {
        (word.separator.clone(), word.whole.chars().next().filter(|c| "([".contains(*c)))
    };
    let mut left = words.iter().peekable();
    let placed = longest.iter().map(|model| left.next_if(|word| opening(word) == opening(model)));
    let placed = placed.collect();
    (!words.is_empty() && left.peek().is_none()).then_some(placed)
}

fn padded(word: Option<&Word>, widest: &Word) -> String {
    let Some(Word { separator, whole, rest }) = word else {
        return phantom([&*widest.separator, &widest.whole, &widest.rest].concat());
    };
    let (left, right) = (lacking(whole, &widest.whole), lacking(rest, &widest.rest));
    let (before, after) = match separator.is_empty() {
        // Nothing stands to the left of the first word.
        true => (String::new(), right),
        // A remark keeps close to its number, so the brackets line up instead.
        false if whole.starts_with('(') => (String::new(), left + &right),
        false => (left, right),
    };
    format!("{separator}{}{}{}", phantom(before), signed(&format!("{whole}{rest}")), phantom(after))
}

fn phantom(text: String) -> String {
    if text.is_empty() { text } else { format!("\\phantom{{{}}}", signed(&text)) }
}

fn signed(text: &str) -> String {
    escape::latex(&text.replace("->", "→").replace('-', "−"))
}

/// The characters of `wanted` beyond those of `had`. All digits are equally wide, and so are signs.
fn lacking(had: &str, wanted: &str) -> String {
    let alike = |c: char| match c {
        '0'..='9' | '–' => '0',
        '-' => '+',
        other => other,
    };
    let mut had = had.chars().map(alike).counts();
    let is_lacking = |c: &char| match had.get_mut(c) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    wanted.chars().map(alike).filter(is_lacking).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aligned<const N: usize>(cells: [&str; N]) -> Vec<String> {
        let (cells, _) = numbers(&cells.map(String::from));
        cells.iter().map(|cell| cell.replace("\\phantom", "")).collect()
    }

    #[test]
    fn decimal_points_line_up() {
        assert_eq!(
            aligned(["1,235", "141.3", "-0.46", "timeout", "-"]),
            ["1,235{.00}", "141.3{0}", "$-$0.46", "timeout", "{--}"]
        );
    }

    #[test]
    fn each_number_of_a_cell_lines_up_with_its_own_kind() {
        assert_eq!(
            aligned(["9.5 (120)", "10 (7)", "3"]),
            ["9.5 (120)", "10{.0} (7){00}", "3{.0}{ (000)}"]
        );
        assert_eq!(aligned(["1 [2] (3)", "4 (5)"]), ["1 {[}2] (3)", "4{ {[}0]} (5)"]);
        assert_eq!(aligned(["1,200/90", "80/4,500"]), ["1,200/{,00}90", "80/4,500"]);
    }
}
