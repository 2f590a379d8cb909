//! One direction of a TCP connection, put back in order.

use std::collections::BTreeMap;

use super::records::find_first_record;

/// What may wait behind a gap. A handshake's flight is far smaller.
const MAX_EARLY_BYTES: usize = 1 << 20;
/// The same, while nothing shows where the stream begins.
const MAX_UNPLACED_BYTES: usize = 1 << 15;
/// What it costs to keep a segment, beyond its bytes.
const SEGMENT_OVERHEAD: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Stream {
    /// The sequence number of its first byte: from the SYN, or else from a segment with a hello.
    origin: Option<u32>,
    delivered: u32,
    /// By position; until there is an origin, by sequence number.
    early: BTreeMap<u32, Vec<u8>>,
    early_bytes: usize,
}

impl Stream {
    pub(super) fn origin(&self) -> Option<u32> {
        self.origin
    }

    pub(super) fn begin_at(&mut self, origin: u32) {
        if self.origin.is_none() {
            self.origin = Some(origin);
            let placed = |(number, bytes): (u32, Vec<u8>)| Some((position(number, origin)?, bytes));
            self.early = std::mem::take(&mut self.early).into_iter().filter_map(placed).collect();
            self.early_bytes =
                self.early.values().map(|bytes| bytes.len() + SEGMENT_OVERHEAD).sum();
        }
    }

    /// Gives `deliver` the bytes that this segment puts in order, each only once.
    pub(super) fn add(&mut self, number: u32, payload: &[u8], mut deliver: impl FnMut(&[u8])) {
        if self.origin.is_none() && find_first_record(payload).is_some() {
            self.begin_at(number);
        }
        let Some(origin) = self.origin else { return self.keep(number, payload) };
        let Some(start) = position(number, origin) else { return };
        if start > self.delivered {
            return self.keep(start, payload);
        }
        self.deliver_new(start, payload, &mut deliver);
        while let Some(first) =
            self.early.first_entry().filter(|first| *first.key() <= self.delivered)
        {
            let (start, bytes) = first.remove_entry();
            self.early_bytes -= bytes.len() + SEGMENT_OVERHEAD;
            self.deliver_new(start, &bytes, &mut deliver);
        }
    }

    pub(super) fn delivered(&self) -> u32 {
        self.delivered
    }

    /// Whether so much waits for a gap to be filled that it never will be.
    pub(super) fn is_hopeless(&self) -> bool {
        self.early_bytes > self.origin.map_or(MAX_UNPLACED_BYTES, |_| MAX_EARLY_BYTES)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.early_bytes
    }

    fn keep(&mut self, key: u32, payload: &[u8]) {
        let kept = self.early.entry(key).or_default();
        if payload.len() > kept.len() {
            self.early_bytes +=
                payload.len() - kept.len() + if kept.is_empty() { SEGMENT_OVERHEAD } else { 0 };
            *kept = payload.into();
        }
    }

    fn deliver_new(&mut self, start: u32, payload: &[u8], deliver: &mut impl FnMut(&[u8])) {
        if let Some(new) =
            payload.get((self.delivered - start) as usize..).filter(|new| !new.is_empty())
        {
            self.delivered = self.delivered.saturating_add(new.len() as u32);
            deliver(new);
        }
    }
}

/// `None` for a sequence number from before the origin.
pub(super) fn position(number: u32, origin: u32) -> Option<u32> {
    u32::try_from(number.wrapping_sub(origin) as i32).ok()
}
