//! Samples of the rate at which data arrives (draft-cheng-iccrg-delivery-rate-estimation).

use pqshake_model::Nanos;

use super::pacer::rate_of;

#[derive(Debug, Default)]
pub(super) struct DeliveryRate {
    /// What a segment that is sent now is stamped with.
    current: Stamp,
    /// While the application holds the sender back: the count of deliveries up to which it shows.
    app_limited_until: Option<u32>,
    /// Of the newest segment that the ACK in hand covers: its send time and end, and its stamp.
    newest: Option<((Nanos, u32), Stamp)>,
}

/// The state of deliveries when a segment was sent.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Stamp {
    delivered: u32,
    delivered_at: Nanos,
    /// When the newest delivered segment had been sent.
    first_sent_at: Nanos,
    is_app_limited: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct RateSample {
    /// In segments a second.
    pub(super) rate: f64,
    /// The count of deliveries when the sample's segment was sent.
    pub(super) prior_delivered: u32,
    pub(super) is_app_limited: bool,
}

impl DeliveryRate {
    /// Segments, since the connection opened.
    pub(super) fn delivered(&self) -> u32 {
        self.current.delivered
    }

    pub(super) fn delivered_at(&self) -> Nanos {
        self.current.delivered_at
    }

    pub(super) fn is_app_limited(&self) -> bool {
        self.app_limited_until.is_some()
    }

    pub(super) fn mark_app_limited(&mut self, in_flight: u32) {
        self.app_limited_until = Some(self.current.delivered + in_flight);
    }

    /// After a pause, intervals begin with the sending, and not with the ACK before the pause.
    pub(super) fn stamp(&mut self, now: Nanos, is_idle: bool) -> Stamp {
        if is_idle {
            (self.current.delivered_at, self.current.first_sent_at) = (now, now);
        }
        Stamp { is_app_limited: self.is_app_limited(), ..self.current }
    }

    pub(super) fn note_delivery(&mut self, now: Nanos, sent: (Nanos, u32), stamp: Stamp) {
        self.current.delivered += 1;
        self.current.delivered_at = now;
        if self.newest.is_none_or(|(newest, _)| sent > newest) {
            self.newest = Some((sent, stamp));
            self.current.first_sent_at = sent.0;
        }
    }

    /// Ends an ACK. Its interval is the longer of the sending and the acknowledging, so that ACKs
    /// which come in a rush do not inflate the rate.
    pub(super) fn sample(&mut self, now: Nanos, min_rtt: Nanos) -> Option<RateSample> {
        let delivered = self.current.delivered;
        self.app_limited_until.take_if(|until| delivered > *until);
        let ((sent_at, _), stamp) = self.newest.take()?;
        let interval = (sent_at - stamp.first_sent_at).max(now - stamp.delivered_at);
        (interval >= min_rtt).then(|| RateSample {
            rate: rate_of(f64::from(delivered - stamp.delivered), interval),
            prior_delivered: stamp.delivered,
            is_app_limited: stamp.is_app_limited,
        })
    }
}
