//! Text as editors on any system save it.

use crate::Invalid;

/// Reads UTF-8, or UTF-16 with a byte-order mark, and ends every line with `\n`.
pub fn decode_text(bytes: &[u8]) -> Result<String, Invalid> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes.into()).ok(),
    };
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Invalid::new("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
