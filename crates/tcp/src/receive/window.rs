//! The receive window: 64 kB at first, whatever the sender's initial window, then growing.
//!
//! The application is assumed to read fast enough that the window never closes.

use pqshake_model::{Nanos, Side};

use crate::config::Config;

/// The window field of a SYN is not scaled (RFC 7323, section 2.2).
const MAX_UNSCALED: u32 = 65_535;
/// The sysctl `tcp_rmem` gives 128 KiB at first, of which full packets' payload fills 5/8.
const INITIAL_LIMIT: u32 = 131_072 / 8 * 5;
/// The same share of the last value of `tcp_rmem`.
const MAX_LIMIT: u32 = 6_291_456 / 8 * 5;
/// A reader must beat this many segments in a round trip for the limit to grow.
const INITIAL_READ_SEGMENTS: u32 = 10;

/// The window in a SYN or SYN-ACK, a whole number of segments.
pub(crate) fn initial_window(config: Config) -> u32 {
    // The client does not yet know that timestamps will take room in each segment.
    let segment = match config.side {
        Side::Client => config.advertised_mss,
        Side::Server => config.mss,
    };
    MAX_UNSCALED / segment * segment
}

#[derive(Debug)]
pub(super) struct ReceiveWindow {
    size: u32,
    limit: u32,
    mss: u32,
    /// When the current round trip of reading began, and how much had been read by then.
    round: (Nanos, u32),
    max_read_per_round: u32,
}

impl ReceiveWindow {
    pub(super) fn new(config: Config) -> Self {
        let (size, mss) = (initial_window(config), config.mss);
        Self {
            size,
            limit: INITIAL_LIMIT,
            mss,
            round: (Nanos::ZERO, 0),
            max_read_per_round: INITIAL_READ_SEGMENTS * mss,
        }
    }

    /// Grows by two segments for each that arrives, to keep ahead of the sender's slow start.
    /// Returns whether it grew.
    pub(super) fn grow(&mut self, segment_bytes: u32) -> bool {
        const MIN_SEGMENT_BYTES: u32 = 128;
        // The segment itself is still in the buffer.
        let room = self.limit.saturating_sub(segment_bytes);
        let grows = segment_bytes >= MIN_SEGMENT_BYTES && self.size < room;
        if grows {
            self.size = (self.size + 2 * self.mss.max(segment_bytes)).min(room);
        }
        grows
    }

    /// Dynamic right-sizing (Fisk and Feng, 2001): the limit is twice what was read in the last
    /// round trip, scaled up by twice that amount's rate of growth.
    pub(super) fn note_read(&mut self, now: Nanos, position: u32, rtt: Nanos) {
        if now - self.round.0 < rtt {
            return;
        }
        let read = u64::from(position - self.round.1);
        self.round = (now, position);
        let before = u64::from(self.max_read_per_round);
        if read > before {
            let wanted = 2 * read + 4 * read * (read - before) / before;
            self.limit = self.limit.max(wanted.min(MAX_LIMIT.into()) as u32);
            self.max_read_per_round = read as u32;
        }
    }

    /// Whether the pace at which so many bytes were read can have changed the limit.
    pub(super) fn follows_reading(&self, bytes: u32) -> bool {
        bytes > INITIAL_READ_SEGMENTS * self.mss
    }

    pub(super) fn size(&self) -> u32 {
        self.size
    }
}
