use crate::Invalid;

/// Splits `"1.5 ms"` or `"1e-3%"` into its number, which may not be negative, and its unit.
pub(crate) fn split_quantity<'a>(text: &'a str, example: &str) -> Result<(f64, &'a str), Invalid> {
    let text = text.trim();
    if text.starts_with('-') {
        return Err(Invalid(format!("{text:?} is negative; give a value such as {example}")));
    }
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let exponent =
        unit.strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let unit = match exponent.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => unit,
    };
    let number = &text[..text.len() - unit.len()];
    if unit.starts_with(',') {
        return Err(Invalid(format!(
            "{text:?} has a comma; write a decimal point, and no thousands separator"
        )));
    }
    match number.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number, unit.trim())),
        _ => Err(Invalid(format!("cannot read {text:?}; give a value such as {example}"))),
    }
}

pub(crate) fn needs_unit(text: &str, number: f64, [first, second]: [&str; 2]) -> Invalid {
    Invalid(format!("{text:?} needs a unit; write \"{number}{first}\" or \"{number}{second}\""))
}
