//! Stalls from Nagle's algorithm: the server holds back a short segment until the one before is
//! acknowledged, and the client delays that ACK.

use pqshake_model::{Metric, Nanos};
use pqshake_report::significant;
use pqshake_results::Finding;
use pqshake_sockets::{DialMode, Pause};
use pqshake_tls::Client;

use super::candidate::Candidate;
use super::dialer::Dialer;

/// Linux's shortest delayed ACK is 40 ms.
const DELAYED_ACK: Nanos = Nanos::millis(35);
/// Ten segments on IPv6's least MTU.
const INITIAL_WINDOW_BYTES: usize = 10 * 1208;
const REMEDY: &str = "set TCP_NODELAY on the server's sockets";

/// Looks for a stall between the server's tickets and its first response.
pub(super) fn after_finished(dialer: &Dialer, client: &Client) -> Option<Finding> {
    const TRIALS: usize = 5;
    let pause = |delays_acks| {
        let handshake = dialer.dial(client, DialMode::Listen { delays_acks }).handshake;
        Some(
            handshake.ok().filter(|_| !dialer.prober.observer.is_cancelled())?.pause_after_finished,
        )
    };
    if pause(true)? < DELAYED_ACK && pause(true)? < DELAYED_ACK {
        return None;
    }
    let trials = (0..TRIALS).map(|_| pause(true).zip(pause(false)));
    let (mut delayed, mut quick): (Vec<Nanos>, Vec<Nanos>) = trials.collect::<Option<_>>()?;
    delayed.sort();
    quick.sort();
    // A slow application pauses whatever the ACKs do. The one extreme of each kind may be noise.
    let is_cured = delayed[1] >= DELAYED_ACK && delayed[1] >= quick[TRIALS - 2] + DELAYED_ACK / 2;
    let ms =
        significant((delayed[TRIALS / 2] - quick[TRIALS / 2].min(delayed[TRIALS / 2])).as_ms());
    let detail = format!(
        "a Nagle stall: after Finished, its tickets and first response wait {ms} ms for a delayed ACK, and not when the client acknowledges at once"
    );
    is_cured.then(|| Finding::new("nagle-stall", None, detail, REMEDY))
}

/// A sign of a stall within the server's flight, which is part of the candidate's times.
pub(super) enum FlightStall {
    Shown(Finding),
    /// A warning.
    Suspected(String),
}

pub(super) fn in_flight(dialer: &Dialer, candidate: &Candidate) -> Option<FlightStall> {
    let mut pauses = candidate.record.pauses.clone();
    pauses.sort_by_key(|pause| pause.length);
    let Pause { length, bytes_before } = *pauses.get(pauses.len() / 2)?;
    let samples = || candidate.record.samples.iter().map(|(sample, _)| sample);
    let rtt = samples().filter_map(|sample| sample.time(Metric::Connect)).min().unwrap_or_default();
    let flight = samples().find_map(|sample| sample.flight_bytes.server).unwrap_or(0) as usize;
    let ms = significant(length.as_ms());

    if length >= rtt + DELAYED_ACK {
        let quick =
            dialer.dial(&candidate.client, DialMode::Listen { delays_acks: false }).handshake;
        let is_cured =
            quick.is_ok_and(|handshake| handshake.pause.length + DELAYED_ACK / 2 < length);
        let detail = format!(
            "a Nagle stall: the server's flight waits {ms} ms for a delayed ACK, and not when the client acknowledges at once"
        );
        return Some(match is_cured {
            true => FlightStall::Shown(Finding::new("nagle-stall", None, detail, REMEDY)),
            false => FlightStall::Suspected(format!(
                "the server's flight pauses for {ms} ms; unless it is signing for that long, that is a Nagle stall behind a proxy, so {REMEDY}"
            )),
        });
    }
    // Nagle's algorithm holds back only a short last segment, and a full window is another matter.
    let waits_a_round_trip =
        rtt >= Nanos::millis(5) && (rtt.scaled(0.7)..rtt.scaled(1.5)).contains(&length);
    let is_short_tail =
        bytes_before < INITIAL_WINDOW_BYTES && flight.saturating_sub(bytes_before) <= 1460;
    (waits_a_round_trip && is_short_tail).then(|| {
        FlightStall::Suspected(format!("the end of the server's flight comes a round trip ({ms} ms) late, as in a Nagle stall; {REMEDY}"))
    })
}
