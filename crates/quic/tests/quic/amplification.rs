use pqshake_model::Side;
use pqshake_model::quic::QuicStack::{Openssl, QuicGo, Quinn};

use crate::scenario::Scenario;

#[test]
fn a_server_stops_at_three_times_the_hello_until_it_is_answered() {
    Scenario::classical(Quinn, 5000).sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..300
        50 server 1200 B: Initial 0 ack 0 data 0..90, Handshake 0 data 90..1102
        50 server 1200 B: Handshake 1 data 1102..2255
        50 server 1200 B: Handshake 2 data 2255..3408
        100 client 1200 B: Initial 1 ack 0, Handshake 0 ack 0
        100 client 47 B: Handshake 1 ack 0-1
        100 client 47 B: Handshake 2 ack 0-2
        150 server 1200 B: Handshake 3 data 3408..4561
        150 server 624 B: Handshake 4 data 4561..5000, 1-RTT 0 new-ids
        200 client 47 B: Handshake 3 ack 0-3
        200 client 245 B: Handshake 4 ack 0-4 data 300..352, 1-RTT 0 ack 0 new-ids
        ",
    );
}

#[test]
fn a_longer_hello_or_larger_datagrams_or_another_factor_allow_more() {
    let first_burst = |scenario: Scenario| scenario.bursts(Side::Server)[0];
    assert_eq!(first_burst(Scenario::classical(Quinn, 10_000)), (50, 3));
    assert_eq!(first_burst(Scenario::hybrid(Quinn, 10_000)), (50, 6));
    assert_eq!(first_burst(Scenario::classical(Quinn, 10_000).with("amplification=5")), (50, 5));
    assert_eq!(
        Scenario::classical(Quinn, 10_000).with("amplification=unlimited").total_ms(),
        100.0
    );
    assert_eq!(Scenario::classical(Quinn, 3900).total_ms(), 200.0);
    assert_eq!(Scenario::classical(Quinn, 3900).with("datagram=1400").total_ms(), 100.0);
}

#[test]
fn the_client_probes_when_its_acks_are_lost_and_the_server_may_send_nothing() {
    Scenario::classical(Quinn, 5000).with("drop=client:2,client:3,client:4").sends_from(
        100,
        "
        100 client 1200 B: Initial 1 ack 0, Handshake 0 ack 0 LOST
        100 client 47 B: Handshake 1 ack 0-1 LOST
        100 client 47 B: Handshake 2 ack 0-2 LOST
        400 client 43 B: Handshake 3 ping
        450 server 1200 B: Handshake 3 ack 3 data 3408..4556
        450 server 629 B: Handshake 4 data 4556..5000, 1-RTT 0 new-ids
        500 client 47 B: Handshake 4 ack 0-3
        500 client 245 B: Handshake 5 ack 0-4 data 300..352, 1-RTT 0 ack 0 new-ids
        ",
    );
}

#[test]
fn a_lost_flight_waits_for_the_clients_probe_while_the_server_is_at_its_limit() {
    for (stack, probe_ms) in [(Openssl, 999), (Quinn, 999), (QuicGo, 200)] {
        let scenario = Scenario::classical(stack, 5000).with("drop=server:1,server:2,server:3");
        let (_, packets) = scenario.run(0);
        let next = packets
            .iter()
            .find(|packet| packet.sent.as_ms() > 51.0 && packet.from == Side::Client)
            .unwrap();
        assert_eq!(next.sent.as_ms(), f64::from(probe_ms), "{stack}");
        assert!(scenario.total_ms().is_finite(), "{stack}");
    }
}
