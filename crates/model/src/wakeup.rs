//! What a handshake on sockets takes beyond one in memory.

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// The time that a side loses whenever it has had to wait for input: to the system calls and the
/// network stack, and after a longer wait, to caches that have gone cold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wakeup {
    /// After the shortest of waits.
    #[serde(rename = "warm_ns")]
    pub warm: Nanos,
    /// After a wait of [`Wakeup::COLD_AFTER`] or more.
    #[serde(rename = "cold_ns")]
    pub cold: Nanos,
}

impl Wakeup {
    pub const COLD_AFTER: Nanos = Nanos::millis(4);

    /// A handshake's waits last about a round trip.
    #[inline]
    pub fn at_rtt(self, rtt: Nanos) -> Nanos {
        self.warm + (self.cold - self.warm) * rtt.min(Self::COLD_AFTER).0 / Self::COLD_AFTER.0
    }
}
