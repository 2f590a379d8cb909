//! Text as editors on any system save it, and as shells read it.

use crate::Invalid;

/// Reads UTF-8, or UTF-16 with a byte-order mark, and ends every line with `\n`.
pub fn decode_text(bytes: &[u8]) -> Result<String, Invalid> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(Invalid::new("it is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// As one word of a command that the user may paste into a shell.
pub fn shell_word(text: impl std::fmt::Display) -> String {
    shlex::Quoter::new().allow_nul(true).quote(&text.to_string()).unwrap_or_default().into()
}

/// Splits a command line into words as a shell would, but expands nothing. There is at least one.
pub fn split_command(line: &str) -> Result<Vec<String>, Invalid> {
    const MAX_BYTES: usize = 16 << 10;
    match shlex::split(line) {
        _ if line.len() > MAX_BYTES => {
            Err(Invalid::new("it is over the limit of 16 KiB; put it in a script"))
        }
        None => {
            Err(Invalid::new("a quote is left open, or it ends in a backslash; close or drop that"))
        }
        Some(words) if words.is_empty() => {
            Err(Invalid::new("it is empty; give a program and its arguments"))
        }
        Some(words) => Ok(words),
    }
}

/// A command that was written over several lines, on one; unless a line break is part of a word.
pub fn in_one_line(command: &str) -> String {
    let joined =
        Vec::from_iter(command.lines().map(|line| line.trim_end_matches('\\').trim())).join(" ");
    if shlex::split(&joined) == shlex::split(command) {
        joined.trim().into()
    } else {
        command.into()
    }
}

/// An algorithm's name without the values of a swept scheme's variant, as in `mykem[ciphertext=900]`.
pub fn without_variant(name: &str) -> &str {
    name.split_once('[').map_or(name, |(scheme, _)| scheme)
}
