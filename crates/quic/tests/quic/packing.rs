use pqshake_model::Metric;
use pqshake_model::quic::QuicStack::{Openssl, QuicGo, Quinn};

use crate::scenario::Scenario;

#[test]
fn a_small_handshake_takes_one_round_trip_in_padded_and_coalesced_datagrams() {
    let scenario = Scenario::classical(Openssl, 800);
    assert_eq!((scenario.time_ms(Metric::Connect), scenario.total_ms()), (0.0, 100.0));
    scenario.sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..300
        50 server 1200 B: Initial 0 ack 0 data 0..90, Handshake 0 data 90..800
        100 client 1200 B: Initial 1 ack 0, Handshake 0 ack 0 data 300..352
        ",
    );
}

#[test]
fn openssl_pads_its_ack_of_half_a_hello() {
    Scenario::hybrid(Openssl, 2000).sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..1158
        0 client 1200 B: Initial 1 data 1158..1400
        50 server 1200 B: Initial 0 ack 0
        50 server 1200 B: Initial 1 ack 0-1 data 0..1153
        50 server 1200 B: Initial 2 data 1153..1178, Handshake 0 data 1178..2000
        100 client 1200 B: Initial 2 ack 0-1
        100 client 1200 B: Initial 3 ack 0-2, Handshake 0 ack 0 data 1400..1452
        ",
    );
}

#[test]
fn quinn_does_not() {
    Scenario::hybrid(Quinn, 2000).sends_from(0, "
        0 client 1200 B: Initial 0 data 0..1141
        0 client 1200 B: Initial 1 data 1141..1400
        50 server 48 B: Initial 0 ack 0
        50 server 1200 B: Initial 1 ack 0-1 data 0..1148
        50 server 1200 B: Initial 2 data 1148..1178, Handshake 0 data 1178..2000, 1-RTT 0 new-ids
        100 client 1200 B: Initial 2 ack 0-1
        100 client 1200 B: Initial 3 ack 0-2, Handshake 0 ack 0 data 1400..1452, 1-RTT 0 ack 0 new-ids
        ");
}

#[test]
fn quic_gos_larger_datagram_holds_a_hybrid_server_hello_whole() {
    Scenario::hybrid(QuicGo, 2000).sends_from(
        0,
        "
        0 client 1280 B: Initial 0 data 0..1234
        0 client 1280 B: Initial 1 data 1234..1400
        50 server 37 B: Initial 0 ack 0
        50 server 1280 B: Initial 1 ack 0-1 data 0..1178
        50 server 948 B: Handshake 0 data 1178..2000, 1-RTT 0 new-ids
        100 client 1280 B: Initial 2 ack 0-1
        100 client 91 B: Handshake 0 ack 0 data 1400..1452
        125 client 29 B: 1-RTT 0 ack 0
        ",
    );
}
