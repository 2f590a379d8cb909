//! One side's Initial packets: their numbers, and the TLS messages in their CRYPTO frames.

use std::ops::RangeInclusive;

use pqshake_model::record;

use crate::analysis::records::MAX_HELLO_BYTES;
use crate::analysis::stream::Stream;

/// Enough for the largest hello in datagrams of the smallest size.
const MAX_NUMBERS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Initials {
    /// The numbers of the packets that were captured before its hello was complete.
    numbers: Vec<u64>,
    pub(super) largest: Option<u64>,
    stream: Stream,
    /// The bytes that are in order, until they make a whole message.
    message: Vec<u8>,
    /// The number of the packet that completed its hello. Later CRYPTO frames are not read.
    hello_number: Option<u64>,
}

impl Initials {
    pub(super) fn on_packet(&mut self, number: u64) {
        self.largest = self.largest.max(Some(number));
        let is_wanted = self.hello_number.is_none_or(|hello| number < hello);
        if is_wanted && self.numbers.len() < MAX_NUMBERS && !self.numbers.contains(&number) {
            self.numbers.push(number);
        }
    }

    /// Frames may come in any order, and repeat or overlap (RFC 9000, section 19.6).
    pub(super) fn on_crypto(&mut self, offset: u64, data: &[u8]) {
        let fits = offset + data.len() as u64 <= MAX_HELLO_BYTES as u64;
        if fits && !data.is_empty() && self.hello_number.is_none() {
            self.stream.begin_at(0);
            self.stream.add(offset as u32, data, |bytes| self.message.extend_from_slice(bytes));
        }
    }

    /// Takes the next whole message, with its header.
    pub(super) fn take_message(&mut self) -> Option<Vec<u8>> {
        let (_, length, rest) = record::message_header(&self.message)?;
        let after = self.message.split_off(self.message.len() - rest.len().checked_sub(length)?);
        Some(std::mem::replace(&mut self.message, after))
    }

    /// Its hello is complete, with the packet of this number.
    pub(super) fn finish(&mut self, number: u64) {
        self.restart();
        self.hello_number = Some(number);
    }

    /// Drops a hello that was begun, since it is sent anew after a Retry.
    pub(super) fn restart(&mut self) {
        (self.stream, self.message) = Default::default();
    }

    /// Whether the peer acknowledges a packet that the capture lacks, and that may have completed
    /// the hello sooner than the capture shows.
    pub(super) fn has_missed(&self, acknowledged: &RangeInclusive<u64>) -> bool {
        let last = self.hello_number.unwrap_or(u64::MAX).min(*acknowledged.end());
        let earlier = *acknowledged.start()..=last;
        let seen = self.numbers.iter().filter(|number| earlier.contains(number)).count();
        !earlier.is_empty() && seen as u64 <= last - earlier.start()
    }

    pub(super) fn has_permanent_gap(&self) -> bool {
        self.stream.has_permanent_gap()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.numbers.capacity() * size_of::<u64>()
            + self.stream.held_bytes()
            + self.message.capacity()
    }
}
