//! A direction whose capacity follows a trace.

use std::sync::Arc;

use pqshake_model::{Nanos, Trace};

/// What one opportunity delivers: a packet of 1,500 bytes and the header of Mahimahi's TUN device.
const OPPORTUNITY_BYTES: u64 = 1504;
const TUN_HEADER_BYTES: u32 = 4;
const MILLISECOND: u64 = Nanos::millis(1).0;

/// As in Mahimahi's `mm-link`, small packets share an opportunity, a large one may take several, and
/// what finds the queue empty is wasted. But a trace's times are rounded, so the bytes of each are
/// spread over the millisecond before it. A steady trace is then a steady rate.
#[derive(Debug)]
pub(crate) struct Opportunities {
    times_ms: Arc<[u32]>,
    period_ms: u64,
    /// The link's time when the connection began, and the trace's.
    origin: (Nanos, Nanos),
    /// The bytes, through all repeats, that are used or wasted.
    spent: u64,
}

impl Opportunities {
    pub(crate) fn new(trace: &Trace, began: Nanos, offset: Nanos) -> Self {
        assert!(trace.period() > Nanos::ZERO, "a plan's traces are read before it runs");
        let (times_ms, period_ms) = (trace.times_ms().clone(), trace.period().0 / MILLISECOND);
        Self { times_ms, period_ms, origin: (began, offset), spent: 0 }
    }

    /// When the last of these bytes is delivered, if they join the queue `now`.
    pub(crate) fn send(&mut self, now: Nanos, packets: u32, ip_bytes: u32) -> Nanos {
        let (began, offset) = self.origin;
        self.spent = self.spent.max(self.bytes_until(now - began + offset));
        self.spent += u64::from(ip_bytes + packets * TUN_HEADER_BYTES);
        (began + self.time_of(self.spent) - offset).max(now)
    }

    fn bytes_until(&self, time: Nanos) -> u64 {
        let (before, within) = self.bytes_of(time.0 / MILLISECOND);
        before + within * (time.0 % MILLISECOND) / MILLISECOND
    }

    fn time_of(&self, bytes: u64) -> Nanos {
        let (index, count) = ((bytes - 1) / OPPORTUNITY_BYTES, self.times_ms.len() as u64);
        let end =
            self.period_ms * (index / count) + u64::from(self.times_ms[(index % count) as usize]);
        let (before, within) = self.bytes_of(end - 1);
        Nanos::millis(1) * (end - 1) + Nanos((bytes - before) * MILLISECOND / within)
    }

    /// The bytes before the millisecond that begins at `ms`, and within it.
    fn bytes_of(&self, ms: u64) -> (u64, u64) {
        let until = |ms: u64| {
            let (repeats, rest) = (ms / self.period_ms, ms % self.period_ms);
            let in_last = self.times_ms.partition_point(|time| u64::from(*time) <= rest);
            (repeats * self.times_ms.len() as u64 + in_last as u64) * OPPORTUNITY_BYTES
        };
        (until(ms), until(ms + 1) - until(ms))
    }
}
