//! Unencrypted IEEE 802.11, as a monitor interface or ns-3 writes it.

use std::hash::Hasher;

use super::Skipped;
use super::layer::{Inner, Layer, after, split};

/// See radiotap.org. Only the flags matter here, and only the timer can come before them.
pub(super) fn radiotap(bytes: &[u8]) -> Inner<'_> {
    const HAS_TIMER: u8 = 1;
    const HAS_FLAGS: u8 = 2;
    const PADDED: u8 = 0x20;
    const BAD_CHECKSUM: u8 = 0x40;
    let ([_, _, low, high, present, ..], _) = split::<8>(bytes)?;
    let length = u16::from_le_bytes([low, high]).into();
    let (header, rest) = bytes.split_at_checked(length).ok_or(Skipped::Malformed)?;
    let bitmaps = header.as_chunks::<4>().0.iter().skip(1);
    let mut offset = 8 + 4 * bitmaps.take_while(|bitmap| bitmap[3] & 0x80 != 0).count();
    if present & HAS_TIMER != 0 {
        offset = offset.next_multiple_of(8) + 8;
    }
    let flags = header.get(offset).filter(|_| present & HAS_FLAGS != 0).unwrap_or(&0);
    if flags & BAD_CHECKSUM != 0 {
        return Err(Skipped::Unrelated("802.11 frames with a bad checksum"));
    }
    Ok((Layer::Wifi { is_padded: flags & PADDED != 0 }, rest))
}

/// IEEE 802.11-2020, section 9.2.
pub(super) fn mac<'a>(bytes: &'a [u8], is_padded: bool, path: &mut impl Hasher) -> Inner<'a> {
    // Bits of the first byte of Frame Control.
    const TYPE: u8 = 0x0c;
    const DATA: u8 = 0x08;
    const NO_BODY: u8 = 0x40;
    const QOS: u8 = 0x80;
    // Bits of its second byte.
    const FOUR_ADDRESSES: u8 = 0x03;
    const MORE_FRAGMENTS: u8 = 0x04;
    const PROTECTED: u8 = 0x40;
    const HT_CONTROL: u8 = 0x80;
    // A bit of the first byte of QoS Control.
    const AMSDU: u8 = 0x80;

    let ([kind, flags], _) = split(bytes)?;
    if kind & (TYPE | NO_BODY) != DATA {
        return Err(Skipped::Unrelated("802.11 control and management"));
    }
    if flags & PROTECTED != 0 {
        return Err(Skipped::Opaque("encrypted 802.11"));
    }
    let ([_, _, _, _, addresses @ .., fragment, _], _) = split::<24>(bytes)?;
    if flags & MORE_FRAGMENTS != 0 || fragment & 0x0f != 0 {
        return Err(Skipped::Opaque("802.11 fragments"));
    }
    // The flags mark a frame that the radio sent again, which is still one packet to TCP.
    path.write_u8(flags);
    path.write(&addresses);

    let mut length: usize = if flags & FOUR_ADDRESSES == FOUR_ADDRESSES { 30 } else { 24 };
    let mut layer = Layer::Llc;
    if kind & QOS != 0 {
        if bytes.get(length).is_some_and(|qos| qos & AMSDU != 0) {
            layer = Layer::Amsdu;
        }
        length += if flags & HT_CONTROL == 0 { 2 } else { 6 };
    }
    Ok((layer, after(bytes, length.next_multiple_of(if is_padded { 4 } else { 1 }))?))
}

/// The packets of an aggregate frame. Each has two addresses and a length, and is padded to a word.
pub(super) fn subframes(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    const HEADER_BYTES: usize = 14;
    std::iter::from_fn(move || {
        let ([.., high, low], rest) = split::<HEADER_BYTES>(bytes).ok()?;
        let length = usize::from(u16::from_be_bytes([high, low]));
        bytes = bytes.get((HEADER_BYTES + length).next_multiple_of(4)..).unwrap_or_default();
        Some(rest.get(..length).unwrap_or(rest))
    })
}
