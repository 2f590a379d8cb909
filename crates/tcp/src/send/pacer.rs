//! The pacing rate. Every sender has one, to size its bursts by; a paced one also spaces them by it.

use pqshake_model::Nanos;

/// Linux sends this many segments before it begins to pace, whatever the initial window.
const UNPACED_SEGMENTS: u32 = 10;

#[derive(Debug)]
pub(super) struct Pacer {
    /// In bytes a second.
    pub(super) rate: f64,
    is_on: bool,
    /// The earliest time for the next burst, or else when the latest packet of any kind left.
    next_departure: Nanos,
    /// Set while there is data to send that must wait for its time.
    timer: Nanos,
    segments_sent: u32,
}

impl Pacer {
    pub(super) fn new(is_on: bool, rate: f64, now: Nanos) -> Self {
        Self { rate, is_on, next_departure: now, timer: Nanos::NEVER, segments_sent: 0 }
    }

    /// Whether a burst may leave now. If not, the timer is set for when it may.
    pub(super) fn admits(&mut self, now: Nanos) -> bool {
        let is_due = self.next_departure <= now;
        self.timer = if is_due { Nanos::NEVER } else { self.next_departure };
        is_due
    }

    pub(super) fn note_data_sent(&mut self, now: Nanos, bytes: u32, segments: u32) {
        let lateness = now - self.next_departure;
        self.note_packet_sent(now);
        self.segments_sent = self.segments_sent.saturating_add(segments);
        if self.is_on && self.segments_sent >= UNPACED_SEGMENTS {
            // A burst that left late makes up for it, by up to half of its own time.
            let time = Nanos::secs(1).scaled(f64::from(bytes) / self.rate);
            self.next_departure += time - lateness.min(time / 2);
        }
    }

    pub(super) fn note_packet_sent(&mut self, now: Nanos) {
        self.next_departure = self.next_departure.max(now);
    }

    pub(super) fn next_departure(&self) -> Nanos {
        self.next_departure
    }

    #[inline]
    pub(super) fn next_timer(&self) -> Nanos {
        self.timer
    }

    pub(super) fn handle_timer(&mut self) {
        self.timer = Nanos::NEVER;
    }
}

/// The rate, in bytes a second, at which so many bytes take that long. Linux's clock for this counts
/// microseconds, and never none.
pub(super) fn rate_of(bytes: f64, time: Nanos) -> f64 {
    bytes / time.max(Nanos::micros(1)).as_secs()
}
