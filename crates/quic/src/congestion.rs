//! The congestion window (RFC 9002, section 7).

use pqshake_model::Nanos;

use crate::cubic::Cubic;
use crate::profile::{Growth, Profile};

#[derive(Debug)]
pub(crate) struct Congestion {
    profile: &'static Profile,
    datagram: u32,
    pub(crate) window: u32,
    pub(crate) in_flight: u32,
    /// Whether it was neither the window nor the pacer that last stopped the sender.
    pub(crate) is_app_limited: bool,
    threshold: u32,
    recovery_start: Option<Nanos>,
    /// What NewReno has had acknowledged since the window last grew.
    acknowledged: u32,
    cubic: Cubic,
}

impl Congestion {
    pub(crate) fn new(profile: &'static Profile, datagram: u32, initial_window: u32) -> Self {
        Self {
            profile,
            datagram,
            window: initial_window * datagram,
            in_flight: 0,
            is_app_limited: true,
            threshold: u32::MAX,
            recovery_start: None,
            acknowledged: 0,
            cubic: Cubic::default(),
        }
    }

    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        // A window of one datagram would otherwise never open.
        let needed = if self.profile.fits_window && self.in_flight > 0 { self.datagram } else { 0 };
        self.in_flight + needed < self.window
    }

    #[inline]
    pub(crate) fn is_in_slow_start(&self) -> bool {
        self.window < self.threshold
    }

    /// For a packet that has already left `in_flight`. `before` was in flight when the ACK came.
    #[inline]
    pub(crate) fn on_acknowledged(
        &mut self,
        now: Nanos,
        sent: Nanos,
        bytes: u32,
        before: u32,
        rtt: Nanos,
    ) {
        if self.is_in_recovery(sent) || !self.is_used(before) {
            return;
        }
        if self.is_in_slow_start() {
            // Section 7.3.1.
            self.window = self.window.saturating_add(bytes);
        } else if self.profile.is_cubic {
            let elapsed = now - self.recovery_start.unwrap_or_default();
            self.window += self.cubic.growth(self.window, self.datagram, elapsed, rtt);
        } else {
            // Section 7.3.3.
            self.acknowledged += bytes;
            if self.acknowledged >= self.window {
                self.acknowledged -= self.window;
                self.window += self.datagram;
            }
        }
    }

    /// Section 7.3.2: the window shrinks once for all that was in flight together.
    pub(crate) fn on_loss(&mut self, now: Nanos, sent: Nanos) {
        if self.is_in_recovery(sent) {
            return;
        }
        self.cubic.on_loss(self.window, self.datagram);
        self.window = ((f64::from(self.window) * self.profile.beta) as u32).max(2 * self.datagram);
        (self.threshold, self.recovery_start, self.acknowledged) = (self.window, Some(now), 0);
    }

    fn is_in_recovery(&self, sent: Nanos) -> bool {
        self.recovery_start.is_some_and(|start| sent <= start)
    }

    /// Section 7.8.
    #[inline]
    fn is_used(&self, in_flight_before: u32) -> bool {
        let is_nearly_full = |in_flight: u32| in_flight + 3 * self.datagram >= self.window;
        match self.profile.growth {
            Growth::WhenBlocked => !self.is_app_limited,
            Growth::InFlightAfter => {
                is_nearly_full(self.in_flight)
                    || (self.is_in_slow_start() && self.in_flight >= self.window.div_ceil(2))
            }
            Growth::InFlightBefore => {
                is_nearly_full(in_flight_before)
                    || (self.is_in_slow_start() && in_flight_before > self.window / 2)
            }
        }
    }
}
