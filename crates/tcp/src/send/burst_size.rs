//! How many segments a sender hands its interface at one time, for segmentation offload to cut up.
//!
//! Linux always sends such bursts, sized by the sysctls `tcp_min_tso_segs` and `tcp_tso_rtt_log`.

use pqshake_model::Nanos;

/// An IP packet's largest size, less the room for headers.
const MAX_BURST_BYTES: u32 = 65_536 - 321;
pub(super) const MIN_BURST_SEGMENTS: u32 = 2;
const BURST_SECONDS: f64 = 1.0 / 1024.0;
/// The extra allowance of a short path halves with each of these in its RTT.
const RTT_STEP: Nanos = Nanos::micros(512);

/// About a millisecond's worth at the pacing rate, and more if the peer is very near.
pub(super) fn burst_bytes(pacing_rate: f64, min_rtt: Nanos) -> u32 {
    let halvings = u32::try_from(min_rtt.0 / RTT_STEP.0).unwrap_or(u32::MAX);
    let for_nearness = MAX_BURST_BYTES.checked_shr(halvings).unwrap_or(0);
    (bytes_by_rate(pacing_rate) + for_nearness).min(MAX_BURST_BYTES)
}

pub(super) fn bytes_by_rate(pacing_rate: f64) -> u32 {
    ((pacing_rate * BURST_SECONDS) as u32).min(MAX_BURST_BYTES)
}
