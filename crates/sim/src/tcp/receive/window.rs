//! The receive window: 64 kB at first, whatever the sender's initial window, then growing.
//!
//! The application is taken to read fast enough that the window never closes.

use crate::tcp::Config;
use pqshake_model::Side;

/// The window field of a SYN is not scaled (RFC 7323, section 2.2).
const LARGEST_UNSCALED: u32 = 65_535;
/// IPv4 and TCP without options.
const BARE_HEADER_BYTES: u32 = 40;
/// The last value of the sysctl `tcp_rmem`.
const LARGEST: u32 = 6 << 20;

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
    mss: u32,
}

impl ReceiveWindow {
    pub(super) fn new(config: Config) -> Self {
        Self { size: initial_window(config), mss: config.mss }
    }

    /// Two segments for each that comes, which keeps ahead of the sender's slow start.
    pub(super) fn grow(&mut self, segment_bytes: u32) {
        const TOO_SMALL_TO_COUNT: u32 = 128;
        if segment_bytes >= TOO_SMALL_TO_COUNT {
            self.size = (self.size + 2 * self.mss).min(LARGEST);
        }
    }

    pub(super) fn size(&self) -> u32 {
        self.size
    }
}
