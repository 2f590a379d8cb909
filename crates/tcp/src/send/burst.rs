//! What the windows allow of a burst, and when to wait for a longer one.

use pqshake_model::Nanos;

use super::burst_size::burst_bytes;
use super::tcb::Tcb;

/// The sysctl `tcp_tso_win_divisor`: a sender does not wait if it may send this part of its window.
const WINDOW_DIVISOR: u32 = 3;
/// Nor does it wait if the ACKs come further apart than this.
const MAX_DEFERRAL: Nanos = Nanos::millis(1);

pub(super) fn max_segments(tcb: &Tcb) -> u32 {
    let bytes = burst_bytes(tcb.pacer.rate, tcb.rtt.min());
    (bytes / tcb.config.mss).max(tcb.controller.min_burst_segments(tcb.pacer.rate))
}

/// The segments that the congestion window allows in one burst of new data. That is at most half of
/// the window, so that two bursts are in flight.
pub(super) fn window_quota(tcb: &Tcb) -> u32 {
    tcb.free_window().min(tcb.window.segments() / 2).max(1)
}

/// Whether to wait for the ACK that is about to come, rather than send a burst that the windows
/// keep short.
pub(super) fn should_defer(tcb: &Tcb, now: Nanos, max_segments: u32) -> bool {
    let mss = tcb.config.mss;
    let room = tcb.peer_room().min(tcb.free_window().saturating_mul(mss));
    let whole_window = tcb.window.segments().saturating_mul(mss);
    let whole_window = whole_window.min(tcb.peer_window_end - tcb.board.acknowledged());
    let is_ack_near = || {
        let srtt = tcb.rtt.smoothed();
        tcb.board.head().is_some_and(|head| head.time + srtt - now <= MAX_DEFERRAL.min(srtt / 2))
    };
    room < max_segments * mss
        && room < whole_window / WINDOW_DIVISOR
        && now - tcb.pacer.next_departure() <= MAX_DEFERRAL
        && is_ack_near()
}
