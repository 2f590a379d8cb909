use pqshake_model::Side;
use pqshake_model::quic::QuicStack::{Openssl, QuicGo, Quinn};

use crate::scenario::Scenario;

#[test]
fn a_retry_costs_a_round_trip_and_lifts_the_limit() {
    Scenario::classical(Openssl, 4500).with("validation=retry").sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..300
        50 server 91 B: Retry
        100 client 1200 B: Initial 1 data 0..300 token
        150 server 1200 B: Initial 0 ack 1 data 0..90, Handshake 0 data 90..1112
        150 server 1200 B: Handshake 1 data 1112..2270
        150 server 1200 B: Handshake 2 data 2270..3428
        150 server 1114 B: Handshake 3 data 3428..4500
        200 client 1200 B: Initial 2 ack 0 token, Handshake 0 ack 0
        200 client 42 B: Handshake 1 ack 0-1
        200 client 42 B: Handshake 2 ack 0-2
        200 client 97 B: Handshake 3 ack 0-3 data 300..352
        ",
    );
    for stack in [Quinn, QuicGo] {
        assert_eq!(Scenario::hybrid(stack, 10_000).with("validation=retry").total_ms(), 200.0);
    }
}

#[test]
fn openssl_resends_only_the_first_datagram_of_its_hello_and_takes_another() {
    Scenario::hybrid(Openssl, 2000).with("validation=retry").sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..1158
        0 client 1200 B: Initial 1 data 1158..1400
        50 server 91 B: Retry
        50 server 91 B: Retry
        100 client 1200 B: Initial 2 data 0..1098 token
        100 client 1200 B: Initial 3 data 1098..1158 token
        150 server 1200 B: Initial 0 ack 2
        150 server 1200 B: Initial 1 ack 2-3
        200 client 1200 B: Initial 4 data 1158..1400 token
        250 server 1200 B: Initial 2 ack 2-4 data 0..1153
        250 server 1200 B: Initial 3 data 1153..1178, Handshake 0 data 1178..2000
        300 client 1200 B: Initial 5 ack 0-2 token
        300 client 1200 B: Initial 6 ack 0-3 token, Handshake 0 ack 0 data 1400..1452
        ",
    );
}

#[test]
fn what_openssl_sent_before_a_retry_keeps_its_room_in_the_window() {
    let after_retry = |stack| {
        let scenario = Scenario::new(stack, [11_000, 90], 600).with("validation=retry pacing=off");
        scenario.bursts(Side::Client)[1]
    };
    assert_eq!(after_retry(Quinn), (100, 9));
    // Its ten datagrams still fill the window, so only a probe timeout sends more.
    assert_eq!(after_retry(Openssl), (999, 1));
}

#[test]
fn a_token_lifts_the_limit_at_no_cost() {
    for stack in [Openssl, Quinn, QuicGo] {
        assert_eq!(Scenario::hybrid(stack, 10_000).total_ms(), 200.0);
        assert_eq!(Scenario::hybrid(stack, 10_000).with("validation=token").total_ms(), 100.0);
    }
}
