//! Tail loss probes (RFC 8985, section 7): one more segment, to draw an ACK that shows what is lost.

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use super::Sender;
use super::scoreboard::AckNews;

/// A probe that no ACK has settled yet.
#[derive(Debug, Clone, Copy)]
pub(super) struct Probe {
    end: u32,
    was_a_repeat: bool,
}

impl Sender {
    /// Section 7.3: new data if there is any, whatever the congestion window, or else the last segment.
    pub(super) fn send_loss_probe(&mut self, now: Nanos) -> Option<ByteRange> {
        let mut sent = None;
        if self.probe.is_none() {
            let fresh = self.next_segment_bytes();
            sent = match fresh {
                Some(bytes) => Some(self.board.push(now, bytes)),
                None => self.board.repeat_last(now),
            };
            self.probe = Some(Probe { end: self.board.next_byte(), was_a_repeat: fresh.is_none() });
            // Only a probe that goes out earns the timeout a fresh start.
            self.timer.stop();
        }
        self.timer.set_timeout(now, &self.board, &self.rtt);
        sent
    }

    /// Section 7.4: a probe that repaired a loss still calls for a smaller window.
    pub(super) fn settle_loss_probe(&mut self, ack: &Segment, news: &AckNews) {
        let Some(probe) = self.probe.filter(|probe| ack.ack >= probe.end) else { return };
        let needless = !probe.was_a_repeat || news.duplicate;
        if !needless && ack.ack > probe.end {
            self.window.reduce_at_once();
        }
        if needless || ack.ack > probe.end || (!news.advanced && !news.sacked && ack.len == 0) {
            self.probe = None;
        }
    }
}
