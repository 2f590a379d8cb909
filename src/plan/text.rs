//! Text files as editors on any system save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pqshake_model::Invalid;

/// Reads UTF-8, or UTF-16 with a byte-order mark, and ends every line with `\n`.
pub(super) fn read_text(path: &Path, most_bytes: u64) -> Result<String, Invalid> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| Invalid(format!("cannot read it as a plan file: {error}")))?;
    if bytes.len() as u64 > most_bytes {
        return Err(Invalid(format!("it is over the limit of {most_bytes} bytes; split it")));
    }
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Invalid::new("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
