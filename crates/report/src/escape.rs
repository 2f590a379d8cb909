//! Escapes users' text for each output format.

/// Control characters could drive the terminal, break a row in two, or reverse the text's direction.
pub fn terminal(text: &str) -> String {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_control(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

pub(crate) fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in terminal(text).chars() {
        if "\\`*_[]<>|~&#$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub(crate) fn latex(text: &str) -> String {
    let mut escaped = String::new();
    for c in terminal(text).chars() {
        match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', c]),
            '\\' => escaped += "\\textbackslash{}",
            '~' => escaped += "\\textasciitilde{}",
            '^' => escaped += "\\textasciicircum{}",
            '<' => escaped += "\\textless{}",
            '>' => escaped += "\\textgreater{}",
            '|' => escaped += "\\textbar{}",
            // At the start of a row these would be read as arguments of the `\\` before it.
            '[' | '*' => escaped.extend(['{', c, '}']),
            ' '..='~' | 'µ' | 'À'..='Ï' | 'Ñ'..='Ý' | 'ß'..='ï' | 'ñ'..='ý' => {
                escaped.push(c)
            }
            // pdfLaTeX stops at a character that its fonts lack.
            _ => escaped += &format!("(U+{:04X})", u32::from(c)),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_codes_become_text() {
        assert_eq!(markdown("<b>a|b</b>"), r"\<b\>a\|b\</b\>");
        assert_eq!(latex(r"[5% \x & _"), r"{[}5\% \textbackslash{}x \& \_");
        assert_eq!(terminal("a\x1b[2J\n"), "a\u{fffd}[2J\u{fffd}");
    }
}
