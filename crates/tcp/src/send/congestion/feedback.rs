use pqshake_model::Nanos;

use crate::send::delivery_rate::RateSample;
use crate::send::phase::Phase;

/// What one ACK tells congestion control. Counts are of segments.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Feedback {
    pub(crate) now: Nanos,
    pub(crate) phase: Phase,
    pub(crate) advanced: bool,
    pub(crate) delivered: u32,
    pub(crate) lost: u32,
    pub(crate) prior_in_flight: u32,
    pub(crate) rtt: Option<Nanos>,
    pub(crate) smoothed_rtt: Nanos,
    pub(crate) sample: Option<RateSample>,
    pub(crate) mss: u32,
}
