//! The receiving half of a connection: what has arrived, and when to acknowledge it.

mod ack_timing;
mod reassembly;
mod window;

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, SackBlocks, Segment};

use crate::config::Config;
use crate::rtt::RttEstimator;
use ack_timing::AckTiming;
use reassembly::{Placement, Reassembly};
use window::ReceiveWindow;
pub(crate) use window::initial_window;

#[derive(Debug)]
pub(crate) struct Receiver {
    stream: Reassembly,
    timing: AckTiming,
    window: ReceiveWindow,
    last_ack_sent: u32,
    read: u32,
    ts_recent: u32,
    has_used_phase: bool,
}

/// The receiver's part of an outgoing segment.
pub(crate) struct Acknowledgement {
    pub(crate) next_expected: u32,
    pub(crate) window: u32,
    pub(crate) sack: SackBlocks,
    pub(crate) ts_echo: u32,
}

impl Receiver {
    pub(crate) fn new(config: Config, peer_timestamp: u32) -> Self {
        Self {
            stream: Reassembly::default(),
            timing: AckTiming::new(config),
            window: ReceiveWindow::new(config),
            last_ack_sent: 0,
            read: 0,
            ts_recent: peer_timestamp,
            has_used_phase: false,
        }
    }

    pub(crate) fn handle_segment(&mut self, now: Nanos, segment: &Segment, rtt: &RttEstimator) {
        // RFC 7323, section 4.3: echo the timestamp of the earliest unacknowledged segment.
        if (segment.seq..=segment.end()).contains(&self.last_ack_sent) {
            self.ts_recent = segment.ts_value;
        }
        if segment.len == 0 {
            return;
        }
        let placement = self.stream.insert(ByteRange { start: segment.seq, end: segment.end() });
        let window = self.window.size();
        match placement {
            Placement::Duplicate => self.timing.handle_duplicate(window),
            Placement::BeyondHole => {
                self.grow_window(segment.len);
                self.timing.handle_gap(now, self.stream.next_expected(), rtt);
            }
            Placement::InOrder | Placement::IntoHole => {
                self.timing.note_arrival(now, segment.len, window, rtt);
                self.grow_window(segment.len);
                if self.stream.has_holes() {
                    self.timing.handle_gap(now, self.stream.next_expected(), rtt);
                } else if placement == Placement::IntoHole {
                    // RFC 5681, section 4.2.
                    self.timing.demand_ack();
                } else {
                    self.timing.handle_in_order(now, self.unacknowledged(), rtt);
                }
            }
        }
    }

    #[inline]
    pub(crate) fn read_up_to(&mut self, now: Nanos, position: u32, rtt: &RttEstimator) {
        if position > self.read {
            self.read = position;
            self.window.note_read(now, position, rtt.min());
            self.has_used_phase |= rtt.depends_on_phase && self.window.follows_reading(position);
            if position == self.stream.next_expected() && !self.stream.has_holes() {
                self.timing.handle_drained();
            }
        }
    }

    #[inline]
    pub(crate) fn acknowledge(&mut self) -> Acknowledgement {
        self.timing.note_ack_sent();
        self.last_ack_sent = self.stream.next_expected();
        Acknowledgement {
            next_expected: self.last_ack_sent,
            window: self.window.size(),
            sack: self.stream.take_sack_option(),
            ts_echo: self.ts_recent,
        }
    }

    pub(crate) fn demand_ack(&mut self) {
        self.timing.demand_ack();
    }

    #[inline]
    pub(crate) fn is_ack_due(&self) -> bool {
        self.timing.is_ack_due()
    }

    pub(crate) fn note_data_sent(&mut self, now: Nanos) {
        self.timing.note_data_sent(now);
    }

    #[inline]
    pub(crate) fn next_timer(&self) -> Nanos {
        self.timing.next_timer()
    }

    #[inline]
    pub(crate) fn depends_on_phase(&self, now: Nanos) -> bool {
        self.has_used_phase || self.timing.depends_on_phase(now)
    }

    pub(crate) fn handle_timer(&mut self, rtt: &RttEstimator) {
        self.timing.handle_timer(rtt);
    }

    #[inline]
    pub(crate) fn bytes_received(&self) -> u32 {
        self.stream.next_expected()
    }

    fn grow_window(&mut self, segment_bytes: u32) {
        if self.window.grow(segment_bytes) {
            self.timing.note_wider_window();
        }
    }

    fn unacknowledged(&self) -> u32 {
        self.stream.next_expected() - self.last_ack_sent
    }
}
