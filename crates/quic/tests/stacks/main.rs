//! Real QUIC stacks in virtual time, which the model's profiles are held against.

// It links the libraries that OpenSSL needs.
extern crate pqshake_pki as _;

mod agreement;
mod case;
mod credentials;
mod quic_go;
mod quinn;

use std::ops::Range;

use case::{Case, Drops, Observed, Validation};

/// Large enough for a server flight of 22.9 kB, which is that of ML-DSA-65 on the web.
const LARGE_CERTIFICATE: usize = 21_400;

#[test]
fn quinn_takes_the_known_round_trips() {
    let mut expectations = common_expectations();
    expectations.extend([
        (handshake(LARGE_CERTIFICATE, Validation::None), 3),
        (handshake(8_500, Validation::Token), 1),
        (handshake(9_500, Validation::Token), 2),
    ]);
    for (case, round_trips) in expectations {
        assert_round_trips(&case, &quinn::run(&case), round_trips);
    }
}

#[test]
fn quic_go_takes_the_known_round_trips() {
    let mut expectations = common_expectations();
    expectations.extend([
        (handshake(LARGE_CERTIFICATE, Validation::None), 2),
        (handshake(LARGE_CERTIFICATE, Validation::Token), 1),
    ]);
    let (cases, round_trips): (Vec<_>, Vec<_>) = expectations.into_iter().unzip();
    let Some(observed) = quic_go::run(&cases) else { return };
    assert_eq!(observed.len(), cases.len());
    for ((case, observed), round_trips) in cases.iter().zip(&observed).zip(round_trips) {
        assert_round_trips(case, observed, round_trips);
    }
}

#[test]
fn quinn_stalls_when_the_start_of_a_split_server_hello_is_lost() {
    let observed = quinn::run(&losing_from_server(2));
    assert_eq!(observed.total, None, "{observed}");
}

#[test]
fn quic_go_gives_up_when_a_gap_outlasts_its_crypto_buffer() {
    let Some(observed) = quic_go::run(&[losing_from_server(3)]) else { return };
    assert_eq!(observed[0].total, None, "{}", observed[0]);
    assert!(observed[0].to_string().contains("ConnectionClose"), "{}", observed[0]);
}

#[test]
fn a_response_takes_its_time_on_a_slow_link() {
    // The handshake and the request take two round trips, and the response 800 ms.
    const EXPECTED_MS: Range<u128> = 1_000..1_200;
    let case =
        Case { rate_bits: Some(1_000_000), response_bytes: Some(100_000), ..Case::default() };
    let quinn = quinn::run(&case);
    for observed in quic_go::run(&[case]).into_iter().flatten().chain([quinn]) {
        let ms = observed.last_byte.map(|time| time.as_millis());
        assert!(ms.is_some_and(|ms| EXPECTED_MS.contains(&ms)), "{observed}");
    }
}

/// The amplification limit and Retry cost both stacks the same.
fn common_expectations() -> Vec<(Case, u32)> {
    let classical = |bytes| Case { hybrid: false, ..handshake(bytes, Validation::None) };
    vec![
        (classical(2_900), 1),
        (classical(3_500), 2),
        (handshake(5_300, Validation::None), 1),
        (handshake(6_200, Validation::None), 2),
        (handshake(500, Validation::Retry), 2),
    ]
}

fn handshake(certificate_bytes: usize, validation: Validation) -> Case {
    Case { certificate_bytes, validation, ..Case::default() }
}

fn losing_from_server(datagram: usize) -> Case {
    let drops = Drops { server: vec![datagram], ..Drops::default() };
    Case { drops, ..handshake(LARGE_CERTIFICATE, Validation::None) }
}

/// Rounds down, since pacing adds a fraction of a round trip.
#[track_caller]
fn assert_round_trips(case: &Case, observed: &Observed, expected: u32) {
    let round_trips = observed.total.map(|total| total.div_duration_f64(case.rtt) as u32);
    assert_eq!(round_trips, Some(expected), "{case:?}\n{observed}");
    // Any other size would mean another group, or a HelloRetryRequest.
    assert_eq!(observed.server_hello_bytes, if case.hybrid { 1_178 } else { 90 }, "{observed}");
}
