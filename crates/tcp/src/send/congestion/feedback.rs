use pqshake_model::Nanos;

use crate::send::delivery_rate::RateSample;
use crate::send::phase::Phase;

/// What one ACK tells congestion control. Counts are of segments.
#[derive(Debug, Clone, Copy)]
pub(in crate::send) struct Feedback {
    pub now: Nanos,
    pub phase: Phase,
    pub advanced: bool,
    pub delivered: u32,
    pub lost: u32,
    pub prior_in_flight: u32,
    pub rtt: Option<Nanos>,
    pub smoothed_rtt: Nanos,
    pub sample: Option<RateSample>,
    pub mss: u32,
}
