//! CUBIC's congestion avoidance (RFC 9438). Windows are in segments, times in seconds.

use pqshake_model::Nanos;

use super::hystart::HyStart;
use super::window::CongestionWindow;
use crate::send::scoreboard::Scoreboard;

/// Section 4.6.
const BETA: f64 = 0.7;
/// Section 5.1.
const C: f64 = 0.4;
/// Section 4.3.
const RENO_ALPHA: f64 = 3.0 * (1.0 - BETA) / (1.0 + BETA);

#[derive(Debug, Default)]
pub(crate) struct Cubic {
    /// *W_max*: the window at the latest loss, if there was one.
    last_peak: Option<f64>,
    min_rtt: Option<Nanos>,
    epoch: Option<Epoch>,
    hystart: HyStart,
}

/// One stretch of congestion avoidance.
#[derive(Debug)]
struct Epoch {
    start: Nanos,
    plateau: f64,
    time_to_plateau: f64,
    reno_window: f64,
}

impl Cubic {
    pub(super) fn new(is_paced: bool) -> Self {
        Self { hystart: HyStart::new(is_paced), ..Self::default() }
    }

    pub(super) fn reset(&mut self) {
        *self = Self { hystart: self.hystart.restarted(), ..Self::default() };
    }

    /// Section 5.8: time in which nothing was sent does not count towards growth.
    pub(super) fn skip_idle_time(&mut self, now: Nanos, idle: Nanos) {
        if let Some(epoch) = &mut self.epoch {
            epoch.start = (epoch.start + idle).min(now);
        }
    }

    pub(super) fn handle_rtt(
        &mut self,
        window: &mut CongestionWindow,
        now: Nanos,
        rtt: Nanos,
        board: &Scoreboard,
    ) {
        let min_rtt = self.min_rtt.map_or(rtt, |min| min.min(rtt));
        self.min_rtt = Some(min_rtt);
        if window.is_in_slow_start() {
            self.hystart.handle_rtt(window, now, rtt, min_rtt, board);
        }
    }

    /// Sections 4.6 and 4.7.
    pub(super) fn threshold_after_loss(&mut self, window: u32) -> u32 {
        let peak = f64::from(window);
        let still_falling = self.last_peak.is_some_and(|last| peak < last);
        self.last_peak =
            Some(if still_falling { (peak * (1.0 + BETA) / 2.0).floor() } else { peak });
        self.epoch = None;
        window * 7 / 10
    }

    /// Sections 4.2 to 4.5: how many acknowledged segments add one to the window.
    pub(super) fn acks_per_increase(&mut self, now: Nanos, window: u32, delivered: u32) -> u32 {
        let window = f64::from(window);
        let plateau = self.last_peak.unwrap_or(window).max(window);
        let epoch = self.epoch.get_or_insert_with(|| Epoch {
            start: now,
            plateau,
            time_to_plateau: libm::cbrt((plateau - window) / C),
            reno_window: window,
        });
        epoch.reno_window += RENO_ALPHA * f64::from(delivered) / window;
        let one_rtt_on = (now - epoch.start + self.min_rtt.unwrap_or_default()).as_secs();
        let offset = one_rtt_on - epoch.time_to_plateau;
        let cubic_window = epoch.plateau + (C * offset * offset * offset).trunc();
        let growth = cubic_window.max(epoch.reno_window.floor()) - window;
        let mut acks = if growth > 0.0 { window / growth } else { 100.0 * window };
        if self.last_peak.is_none() {
            // Before the first loss, Linux grows by at least 5% a round trip.
            acks = acks.min(20.0);
        }
        // The window grows by at most 50% a round trip.
        (acks as u32).max(2)
    }
}
