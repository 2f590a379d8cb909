//! Escapes users' text for each output format.

use std::borrow::Cow;

/// Control characters could drive the terminal, break a row in two, or reverse the text's direction.
pub fn terminal(text: &str) -> String {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_control(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// For an element's content. XML has no way to write the last two characters of the basic plane.
pub(crate) fn xml(text: &str) -> String {
    let text = terminal(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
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
        // Two in a row would become a dash or a quotation mark.
        if "-',".contains(c) && escaped.ends_with(c) {
            escaped += "{}";
        }
        let is_opening = escaped.is_empty() || escaped.ends_with([' ', '(']);
        match latex_symbol(if c == '"' && is_opening { '“' } else { c }) {
            Some(symbol) => escaped += &symbol,
            // pdfLaTeX stops at a character that its fonts lack.
            None => escaped += &format!("(U+{:04X})", u32::from(c)),
        }
    }
    escaped
}

/// `None` unless the standard fonts have the character.
pub(crate) fn latex_symbol(c: char) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => return Some(format!("\\{c}").into()),
        '\\' => "\\textbackslash{}",
        '~' => "$\\sim$",
        '^' => "\\textasciicircum{}",
        '<' => "\\textless{}",
        '>' => "\\textgreater{}",
        '|' => "\\textbar{}",
        '"' | '”' => "{''}",
        '“' => "{``}",
        '`' | '‘' => "{`}",
        '’' => "{'}",
        // At the start of a row these would be read as arguments of the `\\` before it.
        '[' => "{[}",
        '*' => "{*}",
        'µ' | 'μ' => "$\\mu$",
        '−' => "$-$",
        '–' => "{--}",
        '—' => "{---}",
        '×' => "$\\times$",
        '÷' => "$\\div$",
        '±' => "$\\pm$",
        '≤' => "$\\leq$",
        '≥' => "$\\geq$",
        '→' => "$\\rightarrow$",
        '←' => "$\\leftarrow$",
        '∞' => "$\\infty$",
        '†' => "$\\dagger$",
        ' '..='~' | 'À'..='Ï' | 'Ñ'..='Ý' | 'ß'..='ï' | 'ñ'..='ý' => {
            return Some(c.to_string().into());
        }
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_codes_become_text() {
        assert_eq!(markdown("<b>a|b</b>"), r"\<b\>a\|b\</b\>");
        assert_eq!(latex(r"[5% \x & _"), r"{[}5\% \textbackslash{}x \& \_");
        assert_eq!(latex("--rtt µs 语"), r"-{}-rtt $\mu$s (U+8BED)");
        assert_eq!(terminal("a\x1b[2J\n"), "a\u{fffd}[2J\u{fffd}");
    }
}
