//! A UDP datagram of QUIC packets. Its data is counted in a transcript's positions.

use std::fmt;
use std::ops::{BitOr, BitOrAssign, Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::varint_bytes;
use crate::tcp::ByteRange;
use crate::{Keyword, Marks, Side};

crate::keywords! {
    /// A packet number space, which has keys and a stream of its own (RFC 9000, section 12.3).
    #[derive(Default)]
    Space, "packet number space" {
        #[default]
        Initial = "Initial",
        Handshake = "Handshake",
        Application = "1-RTT",
    }
}

impl Space {
    pub const ALL: [Space; 3] = [Space::Initial, Space::Handshake, Space::Application];

    /// The part of the sender's output that goes in this space.
    #[inline]
    pub fn positions(self, marks: &Marks, sender: Side) -> Range<u32> {
        let (hellos_end, finished_end) = match sender {
            Side::Client => {
                (marks.client_hello_end.max(marks.second_hello_end), marks.client_finished_end)
            }
            Side::Server => (marks.server_hello_end, marks.server_finished_end),
        };
        let early_end = if sender == Side::Client { marks.early_data_end } else { 0 };
        match self {
            Space::Initial => 0..hellos_end,
            Space::Application if early_end > 0 => hellos_end..early_end,
            Space::Handshake if early_end > 0 => early_end..finished_end,
            Space::Handshake => hellos_end..finished_end,
            Space::Application => finished_end..u32::MAX,
        }
    }
}

/// It has at most one packet of each space (RFC 9000, section 12.2). A Retry has none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Datagram {
    /// The UDP payload.
    pub bytes: u32,
    packets: [QuicPacket; 3],
    count: u8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuicPacket {
    pub space: Space,
    pub number: u32,
    /// With its header, padding and tag.
    pub bytes: u16,
    pub ack: Ack,
    /// Its CRYPTO or STREAM frames. Those that it lacks are empty.
    pub data: [ByteRange; 2],
    pub control: Control,
    /// The position up to which a MAX_STREAM_DATA frame lets the peer send, or 0.
    pub max_data: u32,
}

/// An ACK frame (RFC 9000, section 19.3), or none if it is empty.
///
/// It reaches back over 64 packets. Receivers acknowledge at least every second packet, so older
/// news has had 32 chances to arrive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ack {
    pub largest: u32,
    /// Bit `n` is set if the packet `largest - n` has arrived.
    pub received: u64,
    pub delay_us: u32,
}

/// What a packet has beside data and an ACK, as a set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Control(u8);

impl Control {
    pub const NONE: Self = Self(0);
    pub const PING: Self = Self(1);
    pub const HANDSHAKE_DONE: Self = Self(2);
    pub const NEW_TOKEN: Self = Self(4);
    pub const NEW_CONNECTION_ID: Self = Self(8);
    /// These two are no frames, but in the header of a client's Initial.
    pub const TOKEN: Self = Self(16);
    /// The destination ID that the client made up, until it hears from the server.
    pub const FIRST_ID: Self = Self(32);
    /// It is a 0-RTT packet: in the space of 1-RTT ones, but with a long header and other keys.
    pub const ZERO_RTT: Self = Self(64);
    pub const HEADER: Self = Self(Self::TOKEN.0 | Self::FIRST_ID.0 | Self::ZERO_RTT.0);

    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Control {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Control {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Datagram {
    pub fn retry(bytes: u32) -> Self {
        Self { bytes, ..Self::default() }
    }

    #[inline]
    pub fn is_retry(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn packets(&self) -> &[QuicPacket] {
        &self.packets[..usize::from(self.count)]
    }

    #[inline]
    pub fn packets_mut(&mut self) -> &mut [QuicPacket] {
        &mut self.packets[..usize::from(self.count)]
    }

    /// Adds a packet, and its size. A fourth one adds only its size.
    #[inline]
    pub fn push(&mut self, packet: QuicPacket) {
        self.bytes = self.bytes.saturating_add(packet.bytes.into());
        if let Some(slot) = self.packets.get_mut(usize::from(self.count)) {
            *slot = packet;
            self.count += 1;
        }
    }

    /// Its first packets alone, if there are any.
    pub fn first(&self, count: usize) -> Option<Self> {
        let mut first = Self::default();
        self.packets().iter().take(count).for_each(|packet| first.push(*packet));
        (count > 0).then_some(first)
    }

    pub fn data(&self) -> impl Iterator<Item = Range<u32>> {
        self.packets().iter().flat_map(QuicPacket::data)
    }

    pub fn has(&self, control: Control) -> bool {
        self.packets().iter().any(|packet| packet.control.has(control))
    }

    pub(crate) fn control_name(&self) -> Option<&'static str> {
        Some(match self.packets() {
            [] => "Retry",
            _ if self.data().next().is_some() => return None,
            _ if self.has(Control::HANDSHAKE_DONE) => "HANDSHAKE_DONE",
            _ if self.has(Control::PING) => "PING",
            _ if self.has(Control::NEW_CONNECTION_ID) => "NEW_CONNECTION_ID",
            _ if self.has(Control::NEW_TOKEN) => "NEW_TOKEN",
            packets if packets.iter().any(|packet| packet.max_data > 0) => "MAX_STREAM_DATA",
            _ => "ACK",
        })
    }
}

impl QuicPacket {
    #[inline]
    pub fn data(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        self.data.into_iter().map(|data| data.start..data.end).filter(|data| !data.is_empty())
    }

    /// RFC 9002, section 2.
    #[inline]
    pub fn is_ack_eliciting(&self) -> bool {
        self.data[0].end > 0
            || self.control.without(Control::HEADER) != Control::NONE
            || self.max_data > 0
    }
}

impl Ack {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.received == 0
    }

    #[inline]
    pub fn covers(&self, number: u32) -> bool {
        let age = self.largest.wrapping_sub(number);
        age < u64::BITS && self.received >> age & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, number: u32) {
        if number > self.largest {
            self.received = self.received.unbounded_shl(number - self.largest);
            self.largest = number;
        }
        self.received |= 1u64.unbounded_shl(self.largest - number);
    }

    /// From the latest to the earliest.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> + use<> {
        let (mut rest, mut top) = (self.received, self.largest);
        std::iter::from_fn(move || {
            let gap = (rest != 0).then(|| rest.trailing_zeros())?;
            let length = (rest >> gap).trailing_ones();
            let last = top.checked_sub(gap)?;
            (rest, top) = (rest.unbounded_shr(gap + length), last.saturating_sub(length));
            Some(last.saturating_sub(length - 1)..=last)
        })
    }

    /// The delay goes on the wire in units of 8 µs (RFC 9000, section 18.2).
    pub const DELAY_UNIT_US: u32 = 8;

    #[inline]
    pub fn frame_bytes(&self) -> u32 {
        let ranges = (self.received & !(self.received << 1)).count_ones();
        1 + varint_bytes(self.largest)
            + varint_bytes(self.delay_us / Self::DELAY_UNIT_US)
            + 2 * ranges
    }
}

/// Such as `1200 B: Initial 1 ack 0-1 data 1100..1186, Handshake 0 data 1186..2200`.
impl fmt::Display for Datagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} B:{}", self.bytes, if self.is_retry() { " Retry" } else { "" })?;
        for (index, packet) in self.packets().iter().enumerate() {
            write!(f, "{} {packet}", if index > 0 { "," } else { "" })?;
        }
        Ok(())
    }
}

impl fmt::Display for QuicPacket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.control.has(Control::ZERO_RTT) { "0-RTT" } else { self.space.name() };
        write!(f, "{kind} {}", self.number)?;
        for (index, range) in self.ack.ranges().enumerate() {
            write!(f, "{}{}", if index == 0 { " ack " } else { "+" }, range.start())?;
            if range.end() > range.start() {
                write!(f, "-{}", range.end())?;
            }
        }
        self.data().try_for_each(|data| write!(f, " data {data:?}"))?;
        for (control, name) in [
            (Control::TOKEN, "token"),
            (Control::PING, "ping"),
            (Control::HANDSHAKE_DONE, "done"),
            (Control::NEW_TOKEN, "new-token"),
            (Control::NEW_CONNECTION_ID, "new-ids"),
        ] {
            if self.control.has(control) {
                write!(f, " {name}")?;
            }
        }
        if self.max_data > 0 { write!(f, " max-data {}", self.max_data) } else { Ok(()) }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    datagram_bytes: u32,
    packets: Vec<QuicPacket>,
}

impl From<Stored> for Datagram {
    fn from(stored: Stored) -> Self {
        let mut datagram = Self::default();
        stored.packets.into_iter().for_each(|packet| datagram.push(packet));
        Self { bytes: stored.datagram_bytes, ..datagram }
    }
}

impl From<Datagram> for Stored {
    fn from(datagram: Datagram) -> Self {
        Self { datagram_bytes: datagram.bytes, packets: datagram.packets().into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ack_lists_its_ranges_from_the_latest_and_forgets_old_packets() {
        let mut ack = Ack::default();
        [0, 1, 5, 3, 6].into_iter().for_each(|number| ack.insert(number));
        assert_eq!(Vec::from_iter(ack.ranges()), [5..=6, 3..=3, 0..=1]);
        assert_eq!((ack.frame_bytes(), ack.covers(3), ack.covers(4)), (9, true, false));

        (7..100).for_each(|number| ack.insert(number));
        assert_eq!(Vec::from_iter(ack.ranges()), [36..=99]);
    }
}
