//! Numbers for people to read.

/// With a comma between thousands.
pub fn grouped(number: f64) -> String {
    let digits = format!("{:.0}", number.abs());
    let mut text = String::from(if number <= -0.5 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// To about three significant digits, but never fewer than the whole part has.
pub fn significant(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        ..0.0995 => format!("{number:.3}"),
        ..9.995 => format!("{number:.2}"),
        ..999.95 => format!("{number:.1}"),
        _ => grouped(number),
    }
}

/// [`significant`], or `-` if there is no number.
pub fn or_dash(number: Option<f64>) -> String {
    number.map_or("-".into(), significant)
}

pub(crate) fn cpu_time(ms: f64) -> String {
    if ms < 10.0 { format!("{ms:.2}") } else { significant(ms) }
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as f64), if count == 1 { "" } else { "s" })
}

pub fn as_percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e4).round() / 100.0)
}

pub fn signed(number: f64) -> String {
    format!("{}{}", if number > 0.0 { "+" } else { "" }, significant(number))
}

pub(crate) fn signed_percent(percent: f64) -> String {
    if percent.abs() < 9.95 { format!("{percent:+.1}%") } else { format!("{percent:+.0}%") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_at_any_size() {
        let shown = [0.0, 0.0123, 0.456, 9.999, 141.26, 1234.5678, -1_234_567.0].map(significant);
        assert_eq!(shown, ["0", "0.012", "0.46", "10.0", "141.3", "1,235", "-1,234,567"]);
    }
}
