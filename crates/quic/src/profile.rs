//! How the stacks differ, as read in OpenSSL 4.1, quinn-proto 0.11 and quic-go 0.67.
//!
//! What a flag can change is in `QuicStack`, and the sizes of headers are in `Framing`.

use pqshake_model::Nanos;
use pqshake_model::quic::QuicStack;

use crate::flow_control::WindowRule;

#[derive(Debug)]
pub(crate) struct Profile {
    /// Another packet joins a datagram only if this many bytes are free.
    pub(crate) room_to_coalesce: u32,
    /// Whether a server also pads an Initial that has only an ACK.
    pub(crate) pads_every_initial: bool,
    /// Whether packets that come before their keys are kept (RFC 9001, section 5.7).
    pub(crate) buffers_early_packets: bool,
    /// Whether the first 1-RTT packet is acknowledged at once, and an ACK that is not yet due
    /// stays out of packets with data.
    pub(crate) acks_only_when_due: bool,
    pub(crate) amplification: AmplificationCheck,
    pub(crate) retry: AfterRetry,
    pub(crate) probes: Probes,
    /// Whether an Initial PING is answered with another, and a Handshake PING with a 1-RTT one.
    pub(crate) answers_pings: bool,
    /// The first probe timeout, in initial RTTs.
    pub(crate) first_timeout: u64,
    /// Whether the time threshold has a timer during the handshake too. Without one, such a loss
    /// waits for the next ACK or probe.
    pub(crate) times_handshake_losses: bool,
    /// Whether a server, like a client, probes with nothing in flight, and keeps its backoff, until
    /// a Handshake packet is acknowledged.
    pub(crate) server_avoids_deadlock: bool,
    /// Whether a whole datagram must fit the window, or only its first byte.
    pub(crate) fits_window: bool,
    pub(crate) growth: Growth,
    pub(crate) is_cubic: bool,
    /// What a loss leaves of the window.
    pub(crate) beta: f64,
    pub(crate) pacing: Pacing,
    pub(crate) stream_window: WindowRule,
    /// Data beyond it ends the connection. quinn's default is as small, but it has a setting, which is taken to be raised.
    pub(crate) crypto_window: WindowRule,
    /// The longest silence during the handshake, and the longest handshake.
    pub(crate) handshake_timeouts: Option<[Nanos; 2]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AmplificationCheck {
    /// A datagram may begin while any allowance is left.
    FirstByte,
    /// Each packet's frames must fit, and headers are not counted.
    Frames,
}

/// What a client sends again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AfterRetry {
    All,
    /// It also takes the Retry as an RTT sample (RFC 9002, section 6.3).
    AllAndSample,
    /// The rest of a long ClientHello has to be found lost, which takes another round trip.
    FirstPacket,
}

/// What a probe timeout sends (RFC 9002, section 6.2.4).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Probes {
    /// One packet, with new data or a PING.
    OnePing,
    /// Two, with new data or else the oldest.
    TwoOfNewData,
    /// Two, with the oldest data, which no longer counts as in flight.
    TwoOfOldData,
}

/// When a window counts as used, and so may grow (RFC 9002, section 7.8).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Growth {
    /// By what is in flight once the packet is acknowledged.
    InFlightAfter,
    /// By what was in flight when the ACK came.
    InFlightBefore,
    /// If the window or the pacer is what last stopped the sender.
    WhenBlocked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pacing {
    /// A packet at a time, as RFC 9002 suggests.
    Even,
    /// The same, but faster in slow start. A server has no RTT to pace by until it measures one or
    /// finds one in a token.
    EvenOnceMeasured,
    /// It sleeps until a whole burst may go.
    Bursts,
}

const OPENSSL: Profile = Profile {
    room_to_coalesce: 0,
    pads_every_initial: true,
    buffers_early_packets: true,
    acks_only_when_due: true,
    amplification: AmplificationCheck::Frames,
    retry: AfterRetry::FirstPacket,
    probes: Probes::OnePing,
    answers_pings: true,
    first_timeout: 3,
    times_handshake_losses: false,
    server_avoids_deadlock: true,
    fits_window: false,
    growth: Growth::InFlightAfter,
    is_cubic: false,
    beta: 0.5,
    pacing: Pacing::Even,
    stream_window: WindowRule { initial: 512 << 10, max: 6 << 20, parts: 4 },
    crypto_window: WindowRule { initial: 16 << 10, max: 16 << 10, parts: 4 },
    handshake_timeouts: None,
};

const QUINN: Profile = Profile {
    room_to_coalesce: 103,
    pads_every_initial: false,
    buffers_early_packets: false,
    acks_only_when_due: false,
    amplification: AmplificationCheck::FirstByte,
    retry: AfterRetry::All,
    probes: Probes::TwoOfNewData,
    answers_pings: false,
    first_timeout: 3,
    times_handshake_losses: true,
    server_avoids_deadlock: false,
    fits_window: true,
    growth: Growth::WhenBlocked,
    is_cubic: true,
    beta: 0.7,
    pacing: Pacing::Bursts,
    stream_window: WindowRule { initial: 1_250_000, max: 1_250_000, parts: 8 },
    crypto_window: WindowRule { initial: 1 << 30, max: 1 << 30, parts: 1 },
    handshake_timeouts: None,
};

const QUIC_GO: Profile = Profile {
    room_to_coalesce: 129,
    pads_every_initial: false,
    buffers_early_packets: true,
    acks_only_when_due: false,
    amplification: AmplificationCheck::FirstByte,
    retry: AfterRetry::AllAndSample,
    probes: Probes::TwoOfOldData,
    answers_pings: false,
    first_timeout: 2,
    times_handshake_losses: true,
    server_avoids_deadlock: false,
    fits_window: false,
    growth: Growth::InFlightBefore,
    is_cubic: false,
    beta: 0.7,
    pacing: Pacing::EvenOnceMeasured,
    stream_window: WindowRule { initial: 512 << 10, max: 6 << 20, parts: 4 },
    crypto_window: WindowRule { initial: 16 << 10, max: 16 << 10, parts: u32::MAX },
    handshake_timeouts: Some([Nanos::secs(5), Nanos::secs(10)]),
};

impl Profile {
    pub(crate) fn of(stack: QuicStack) -> &'static Self {
        match stack {
            QuicStack::Openssl => &OPENSSL,
            QuicStack::Quinn => &QUINN,
            QuicStack::QuicGo => &QUIC_GO,
        }
    }
}
