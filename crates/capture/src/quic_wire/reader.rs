//! Reads fields from the front of a slice.

use super::WireError;

pub const MAX_VARINT: u64 = (1 << 62) - 1;

/// Takes a variable-length integer, whose first two bits give its size (RFC 9000, section 16).
pub fn read_varint(bytes: &mut &[u8]) -> Result<u64, WireError> {
    let first = *bytes.first().ok_or(WireError::Truncated)?;
    let field = take(bytes, 1 << (first >> 6))?;
    Ok(field[1..].iter().fold(u64::from(first & 0x3f), |value, byte| value << 8 | u64::from(*byte)))
}

pub(super) fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8], WireError> {
    let length = usize::try_from(length).or(Err(WireError::Truncated))?;
    bytes.split_off(..length).ok_or(WireError::Truncated)
}

pub(super) fn take_array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], WireError> {
    let (array, rest) = bytes.split_first_chunk().ok_or(WireError::Truncated)?;
    *bytes = rest;
    Ok(*array)
}

/// Takes a field that follows its length as a variable-length integer.
pub(super) fn take_sized<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let length = read_varint(bytes)?;
    take(bytes, length)
}

/// Takes a connection ID, which follows its length as one byte.
pub(super) fn take_id<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let [length] = take_array(bytes)?;
    take(bytes, length.into())
}
