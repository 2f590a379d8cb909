use pqshake_model::quic::QuicStack::Quinn;

use crate::scenario::Scenario;

#[test]
fn every_second_packet_of_a_response_is_acknowledged_and_an_odd_one_after_25_ms() {
    Scenario::classical(Quinn, 800).with_response(2500).with("drop=server:5").sends_from(
        150,
        "
        150 server 80 B: 1-RTT 1 ack 0 done new-token
        150 server 1200 B: 1-RTT 2 ack 0-1 data 800..1965
        150 server 1200 B: 1-RTT 3 data 1965..3133
        150 server 199 B: 1-RTT 4 data 3133..3300 LOST
        200 client 31 B: 1-RTT 2 ack 0-2
        225 client 32 B: 1-RTT 3 ack 0-3
        338 server 199 B: 1-RTT 5 data 3133..3300
        338 server 199 B: 1-RTT 6 data 3133..3300
        ",
    );
}

#[test]
fn a_gap_is_reported_at_once() {
    Scenario::classical(Quinn, 800).with_response(4000).with("drop=server:4").sends_from(
        200,
        "
        200 client 31 B: 1-RTT 2 ack 0-2
        200 client 33 B: 1-RTT 3 ack 4+0-2
        225 client 34 B: 1-RTT 4 ack 4-5+0-2
        262 server 1200 B: 1-RTT 6 data 1965..3133
        ",
    );
}
