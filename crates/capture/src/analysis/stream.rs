//! One direction of a TCP connection, put back in order.

use std::collections::BTreeMap;

use super::records::find_first_record;

/// The most that may be queued behind a gap. A handshake's flight is far smaller.
const MAX_OUT_OF_ORDER_BYTES: usize = 1 << 20;
/// The most that may be queued while the stream's first sequence number is unknown.
const MAX_BYTES_WITHOUT_ORIGIN: usize = 1 << 15;
/// What it costs to keep a segment, beyond its bytes.
const SEGMENT_OVERHEAD: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Stream {
    /// The sequence number of its first byte: from the SYN, or else from a segment with a hello.
    origin: Option<u32>,
    delivered: u32,
    /// Out-of-order segments by position, or by sequence number until the origin is known.
    queue: BTreeMap<u32, Vec<u8>>,
    queued_bytes: usize,
}

impl Stream {
    pub(super) fn origin(&self) -> Option<u32> {
        self.origin
    }

    pub(super) fn begin_at(&mut self, origin: u32) {
        if self.origin.is_none() {
            self.origin = Some(origin);
            let placed = |(number, bytes): (u32, Vec<u8>)| Some((position(number, origin)?, bytes));
            self.queue = std::mem::take(&mut self.queue).into_iter().filter_map(placed).collect();
            self.queued_bytes =
                self.queue.values().map(|bytes| bytes.len() + SEGMENT_OVERHEAD).sum();
        }
    }

    /// Calls `deliver` with the bytes that this segment puts in order, each only once.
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
            self.queue.first_entry().filter(|first| *first.key() <= self.delivered)
        {
            let (start, bytes) = first.remove_entry();
            self.queued_bytes -= bytes.len() + SEGMENT_OVERHEAD;
            self.deliver_new(start, &bytes, &mut deliver);
        }
    }

    pub(super) fn delivered(&self) -> u32 {
        self.delivered
    }

    /// Whether so much is queued behind a gap that the gap will never be filled.
    pub(super) fn has_permanent_gap(&self) -> bool {
        self.queued_bytes > self.origin.map_or(MAX_BYTES_WITHOUT_ORIGIN, |_| MAX_OUT_OF_ORDER_BYTES)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.queued_bytes
    }

    fn keep(&mut self, key: u32, payload: &[u8]) {
        let kept = self.queue.entry(key).or_default();
        if payload.len() > kept.len() {
            self.queued_bytes +=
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
