//! The receive window: 64 kB at first, whatever the sender's initial window, then growing.
//!
//! The application is taken to read fast enough that the window never closes.

use pqshake_model::{Nanos, Side};

use crate::tcp::Config;

/// The window field of a SYN is not scaled (RFC 7323, section 2.2).
const LARGEST_UNSCALED: u32 = 65_535;
/// IPv4 and TCP without options.
const BARE_HEADER_BYTES: u32 = 40;
/// The sysctl `tcp_rmem` gives 128 KiB at first, of which full packets' payload fills 5/8.
const FIRST_LIMIT: u32 = 131_072 / 8 * 5;
const LAST_LIMIT: u32 = 6_291_456 / 8 * 5;

/// The window in a SYN or SYN-ACK, a whole number of segments.
pub(in crate::tcp) fn initial_window(config: Config) -> u32 {
    // The client does not yet know that timestamps will take room in each segment.
    let segment = match config.side {
        Side::Client => config.mtu - BARE_HEADER_BYTES,
        Side::Server => config.mss,
    };
    LARGEST_UNSCALED / segment * segment
}

#[derive(Debug)]
pub(super) struct ReceiveWindow {
    size: u32,
    limit: u32,
    mss: u32,
    /// When the current round trip of reading began, and how much had been read by then.
    round: (Nanos, u32),
    most_read_in_a_round: u32,
}

impl ReceiveWindow {
    pub(super) fn new(config: Config) -> Self {
        let (size, mss) = (initial_window(config), config.mss);
        Self {
            size,
            limit: FIRST_LIMIT,
            mss,
            round: (Nanos::ZERO, 0),
            most_read_in_a_round: 10 * mss,
        }
    }

    /// Two segments for each that comes, which keeps ahead of the sender's slow start.
    /// Says whether it grew.
    pub(super) fn grow(&mut self, segment_bytes: u32) -> bool {
        const TOO_SMALL_TO_COUNT: u32 = 128;
        // The segment itself is still in the buffer.
        let room = self.limit - segment_bytes;
        let grows = segment_bytes >= TOO_SMALL_TO_COUNT && self.size < room;
        if grows {
            self.size = (self.size + 2 * self.mss).min(room);
        }
        grows
    }

    /// Dynamic right-sizing (Fisk and Feng, 2001): room for twice what the last round trip
    /// brought, and for twice over the growth that it showed.
    pub(super) fn note_read(&mut self, now: Nanos, position: u32, rtt: Nanos) {
        if now - self.round.0 < rtt {
            return;
        }
        let read = u64::from(position - std::mem::replace(&mut self.round, (now, position)).1);
        let before = u64::from(self.most_read_in_a_round);
        if read > before {
            let wanted = 2 * read + 4 * read * (read - before) / before;
            self.limit = self.limit.max(wanted.min(LAST_LIMIT.into()) as u32);
            self.most_read_in_a_round = read as u32;
        }
    }

    pub(super) fn size(&self) -> u32 {
        self.size
    }
}
