//! Tail loss probes (RFC 8985, section 7): one more segment, to elicit an ACK that shows what is lost.

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use super::scoreboard::AckInfo;
use super::tcb::Tcb;

#[derive(Debug, Default)]
pub(super) struct LossProbe {
    /// RFC 8985's *TLP.end_seq*: set from the sending of a probe until an ACK shows its result.
    pub(super) end: Option<u32>,
    is_retransmission: bool,
    pub(super) sent: u32,
}

impl LossProbe {
    /// Section 7.3: new data if there is any, whatever the congestion window, or else the last segment.
    pub(super) fn send(&mut self, tcb: &mut Tcb, now: Nanos) -> Option<ByteRange> {
        let mut sent = None;
        if self.end.is_none() {
            let new_bytes = tcb.next_segment_bytes();
            sent = match new_bytes {
                Some(bytes) => Some(tcb.board.push(now, bytes)),
                None => tcb.board.retransmit_last(now),
            };
            if let Some(range) = sent {
                tcb.note_sent(now, range);
            }
            self.sent += 1;
            self.end = Some(tcb.board.next_byte());
            self.is_retransmission = new_bytes.is_none();
            // The retransmission timeout restarts only if a probe is sent.
            tcb.timer.stop();
        }
        tcb.set_timeout(now);
        sent
    }

    /// Section 7.4: a probe that recovered a loss still calls for a smaller window.
    pub(super) fn handle_ack(&mut self, tcb: &mut Tcb, ack: &Segment, info: &AckInfo) {
        let Some(end) = self.end.filter(|end| ack.ack >= *end) else { return };
        let nothing_was_lost = !self.is_retransmission || info.duplicates > 0;
        if !nothing_was_lost && ack.ack > end {
            tcb.controller.handle_loss(&mut tcb.window);
            tcb.controller.end_recovery(&mut tcb.window);
        }
        let is_duplicate_ack = !info.advanced && !info.sacked && ack.len == 0;
        if nothing_was_lost || ack.ack > end || is_duplicate_ack {
            self.end = None;
        }
    }
}
