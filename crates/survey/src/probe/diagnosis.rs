//! A few more handshakes, which tell why a server failed or stalled.

use pqshake_algorithms::{Kind, Role};
use pqshake_model::{Metric, Nanos, Outcome, Result};
use pqshake_report::{grouped, significant};
use pqshake_sockets::{DialMode, Pause};

use super::candidate::Candidate;
use super::survey::{Survey, is_cut_off};

/// A ClientHello over this may take two packets on some path: IPv6's least MTU, less the headers.
const ONE_PACKET_BYTES: u32 = 1208;
/// Linux's shortest delayed ACK is 40 ms.
const DELAYED_ACK: Nanos = Nanos::millis(35);
const INITIAL_WINDOW_BYTES: usize = 10 * ONE_PACKET_BYTES as usize;

/// Each diagnosis is made once for a server, with the first candidate that shows the sign.
pub(super) fn diagnose(survey: &mut Survey) -> Result<()> {
    for diagnosis in [failing_when_large, failing_when_split, fallback, stall] {
        for index in 0..survey.candidates.len() {
            if let Some(finding) = diagnosis(survey, &survey.candidates[index])? {
                survey.candidates[index].warnings.extend(finding);
                break;
            }
        }
    }
    Ok(())
}

/// The outer `None` if the candidate shows no sign of it, the inner if it was looked for in vain.
type Finding = Result<Option<Option<String>>>;

fn failing_when_large(survey: &Survey, candidate: &Candidate) -> Finding {
    let is_suspect = candidate.record.refusal().is_some_and(is_cut_off)
        && hello_bytes(candidate) > ONE_PACKET_BYTES;
    let is_small =
        |other: &&Candidate| other.record.works() && hello_bytes(other) <= ONE_PACKET_BYTES;
    let Some(small) = survey.candidates.iter().find(is_small).filter(|_| is_suspect) else {
        return Ok(None);
    };
    let evidence = match survey.dial(&small.client, DialMode::SplitHello).handshake {
        Ok(_) => "though a small one passes when split, so its size is at fault",
        Err(_) => "and so does a small one when it is split on purpose",
    };
    Ok(Some(Some(format!(
        "the server fails only on a large or split ClientHello: this one, of {} bytes, fails, {evidence}; \
         update the server or the middlebox before it",
        grouped(hello_bytes(candidate).into())
    ))))
}

/// On loopback, or a path with a large MTU, such a server passes every other test.
fn failing_when_split(survey: &Survey, candidate: &Candidate) -> Finding {
    if !candidate.record.works()
        || candidate.record.failure.is_some()
        || hello_bytes(candidate) <= ONE_PACKET_BYTES
    {
        return Ok(None);
    }
    let fails =
        (0..2).all(|_| survey.dial(&candidate.client, DialMode::SplitHello).handshake.is_err());
    Ok(Some(fails.then(|| {
        "the server fails only on a split ClientHello: it works when the message comes in one piece, but most \
         paths split one of this size; update the server or the middlebox before it"
            .into()
    })))
}

/// Tries what a browser would do, which offers classical groups as well.
fn fallback(survey: &Survey, candidate: &Candidate) -> Finding {
    if candidate.record.refusal() != Some(Outcome::Alert) || candidate.group.kind == Kind::Classical
    {
        return Ok(None);
    }
    let classical =
        survey.request.catalogue.all(Role::Group).filter(|group| group.kind == Kind::Classical);
    let groups: Vec<_> = std::iter::once(candidate.group).chain(classical).collect();
    let attempt = survey
        .dial(&survey.clients.offering(&groups, candidate.sig.as_slice())?, DialMode::Graceful);
    Ok(Some(attempt.handshake.ok().filter(|handshake| handshake.hello_retry).map(|handshake| {
        format!(
            "the server lacks this group, and sends a client that guesses it to {} by a HelloRetryRequest, \
             which costs a round trip; enable the group there",
            handshake.agreed.group
        )
    })))
}

fn stall(survey: &Survey, candidate: &Candidate) -> Finding {
    const FIX: &str = "set TCP_NODELAY on the server's sockets";
    let mut pauses = candidate.record.pauses.clone();
    pauses.sort_by_key(|pause| pause.length);
    let Some(&Pause { length, bytes_before }) = pauses.get(pauses.len() / 2) else {
        return Ok(None);
    };
    let samples = || candidate.record.samples.iter().map(|(sample, _)| sample);
    let rtt = samples().filter_map(|sample| sample.time(Metric::Connect)).min().unwrap_or_default();
    let flight = samples().find_map(|sample| sample.flight_bytes.server).unwrap_or(0) as usize;
    let ms = significant(length.as_ms());

    if length >= rtt + DELAYED_ACK {
        let quick = survey.dial(&candidate.client, DialMode::AckAtOnce).handshake;
        let is_cured =
            quick.is_ok_and(|handshake| handshake.pause.length + DELAYED_ACK / 2 < length);
        return Ok(Some(Some(match is_cured {
            true => format!(
                "a Nagle stall: the server's flight waits {ms} ms for a delayed ACK, and not when the client acknowledges at once; {FIX}"
            ),
            false => format!(
                "the server's flight pauses for {ms} ms; unless it is signing for that long, that is a Nagle stall behind a proxy, so {FIX}"
            ),
        })));
    }
    // Nagle's algorithm holds back only a short last segment, and a full window is another matter.
    let waits_a_round_trip =
        rtt >= Nanos::millis(5) && (rtt.scaled(0.7)..rtt.scaled(1.5)).contains(&length);
    let is_short_tail =
        bytes_before < INITIAL_WINDOW_BYTES && flight.saturating_sub(bytes_before) <= 1460;
    Ok((waits_a_round_trip && is_short_tail)
        .then(|| Some(format!("the end of the server's flight comes a round trip ({ms} ms) late, as in a Nagle stall; {FIX}"))))
}

fn hello_bytes(candidate: &Candidate) -> u32 {
    candidate.record.samples.iter().find_map(|(sample, _)| sample.flight_bytes.client).unwrap_or(0)
}
