//! Numbers whose decimal mark may be a point or a comma, and whose digits may be grouped.

use pqshake_model::Invalid;

/// Besides a point or a comma, these may separate groups of three digits.
const SPACERS: [char; 3] = [' ', '\'', '’'];

/// What a column's other fields, and the file's delimiter, say of a number such as `1.200`.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    has_decimal_point: bool,
    has_decimal_comma: bool,
    has_whole_numbers: bool,
    is_comma_separated: bool,
}

impl Notation {
    pub(super) fn of<'a>(column: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let mut notation = Self { is_comma_separated: delimiter == b',', ..Self::default() };
        for (number, _) in column.map(split).filter(|(number, _)| !number.is_empty()) {
            match last_mark(number) {
                None => notation.has_whole_numbers |= number != "0",
                Some(mark) if is_grouped(number, &[mark]) => {}
                Some('.') => notation.has_decimal_point = true,
                Some(_) => notation.has_decimal_comma = true,
            }
        }
        notation
    }

    /// The field with a decimal point, no grouping, and its own unit or else the heading's.
    pub(super) fn quantity(self, field: &str, heading_unit: &str) -> Result<String, Invalid> {
        let (number, own_unit) = split(field);
        // A spreadsheet writes a very large or small number with an exponent.
        if own_unit.starts_with(['e', 'E'])
            && let Ok(value) = field.replace(',', ".").parse::<f64>()
        {
            return Ok(format!("{value}{heading_unit}"));
        }
        let unit = if own_unit.is_empty() { heading_unit } else { own_unit };
        let decimal_mark = match last_mark(number) {
            Some(mark) if !is_grouped(number, &[mark]) => Some(mark),
            Some(mark) if number.matches(mark).count() > 1 => None,
            // No percentage runs to thousands.
            Some(mark) if unit == "%" || self.is_decimal(mark, !own_unit.is_empty()) => Some(mark),
            Some(mark) => {
                let (thousands, decimals) = (number.replace(mark, ""), format!("{number}0"));
                return Err(Invalid(format!(
                    "{field:?} may have a thousands separator or three decimals; write {thousands} or {decimals}"
                )));
            }
            None => None,
        };
        let (whole, decimals) = match decimal_mark.and_then(|mark| number.rsplit_once(mark)) {
            Some((whole, decimals)) => (whole, format!(".{decimals}")),
            None => (number, String::new()),
        };
        let digits = whole.replace(|c: char| !c.is_ascii_digit(), "");
        let separators = [&SPACERS[..], &['.', ',']].concat();
        let is_mixed_up = decimal_mark.is_some_and(|mark| whole.contains(mark));
        if digits != whole && (is_mixed_up || !is_grouped(whole, &separators)) {
            return Err(Invalid(format!("{field:?} is no number; write it without separators")));
        }
        Ok(format!("{digits}{decimals}{unit}"))
    }

    fn is_decimal(self, mark: char, has_unit: bool) -> bool {
        // Commas between the fields suggest a decimal point, but a spreadsheet that writes `50.000`
        // beside `800` means thousands.
        let is_usual = self.is_comma_separated && (has_unit || !self.has_whole_numbers);
        match mark {
            '.' => !self.has_decimal_comma && (self.has_decimal_point || is_usual),
            _ => self.has_decimal_comma && !self.has_decimal_point,
        }
    }
}

/// Splits a field into its number and its unit.
fn split(field: &str) -> (&str, &str) {
    let rest = field.trim_start_matches(|c: char| {
        c.is_ascii_digit() || c == '.' || c == ',' || SPACERS.contains(&c)
    });
    (field[..field.len() - rest.len()].trim_end(), rest)
}

fn last_mark(number: &str) -> Option<char> {
    number.chars().rfind(|c| ['.', ','].contains(c))
}

/// Whether it is one to three digits and then groups of three, as in `12,345`.
fn is_grouped(number: &str, separators: &[char]) -> bool {
    let mut groups = number.split(separators);
    let first = groups.next().unwrap_or_default();
    number.split(separators).all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3)
}
