use pqshake_model::quic::QuicStack::{Openssl, QuicGo, Quinn};
use pqshake_model::{Metric, Nanos, Side};

use crate::scenario::{Scenario, datagram};

fn with_token(stack: pqshake_model::quic::QuicStack, flight: u32) -> Scenario {
    Scenario::classical(stack, flight).with("validation=token")
}

#[test]
fn the_window_doubles_each_round_trip() {
    let bursts = with_token(Quinn, 70_000).with("pacing=off").bursts(Side::Server);
    assert_eq!(bursts, [(50, 9), (150, 18), (250, 34)]);
}

#[test]
fn openssl_has_at_most_16_kib_of_the_handshake_unacknowledged_whatever_the_window() {
    let bursts = with_token(Openssl, 45_000).with("initcwnd=100").bursts(Side::Server);
    assert_eq!(bursts.iter().map(|(ms, _)| *ms).collect::<Vec<_>>(), [50, 150, 250]);
    assert_eq!(with_token(Quinn, 45_000).with("initcwnd=100 pacing=off").total_ms(), 100.0);
}

#[test]
fn a_loss_cuts_the_window_and_ends_slow_start() {
    let scenario = with_token(Quinn, 70_000).with("pacing=off drop=server:2");
    assert_eq!(scenario.bursts(Side::Server)[..4], [(50, 9), (150, 9), (250, 9), (350, 10)]);
}

#[test]
fn quic_go_paces_packet_by_packet_after_a_burst_of_ten() {
    let bursts = with_token(QuicGo, 17_000).bursts(Side::Server);
    assert_eq!(bursts, [(50, 10), (52, 1), (53, 1), (55, 1), (56, 1)]);
}

#[test]
fn quinn_sleeps_until_a_whole_burst_may_go_by_its_initial_rtt() {
    let scenario = with_token(Quinn, 20_000).with("initcwnd=32");
    assert_eq!(scenario.bursts(Side::Server), [(50, 10), (133, 8)]);
    assert_eq!(scenario.with("initial-rtt=100ms").bursts(Side::Server), [(50, 10), (75, 8)]);
}

#[test]
fn a_response_never_passes_the_credit_that_has_arrived() {
    let scenario = Scenario::classical(Openssl, 800).with_response(3_000_000).with("initcwnd=5000");
    let (_, packets) = scenario.run(0);
    let credit_by = |time: Nanos| {
        let arrived = packets
            .iter()
            .filter(|packet| packet.from == Side::Client && packet.arrived <= Some(time));
        arrived
            .flat_map(|packet| datagram(packet).packets())
            .map(|packet| packet.max_data)
            .fold(800 + (512 << 10), u32::max)
    };
    for packet in packets.iter().filter(|packet| packet.from == Side::Server).step_by(20) {
        assert!(packet.payload().end <= credit_by(packet.sent), "{packet}");
    }
    // The window would hold it all, and the credit takes three round trips to grow.
    assert_eq!(scenario.time_ms(Metric::LastByte), 400.0);
}

#[test]
fn a_stack_answers_nothing_while_its_tls_computes() {
    let mut scenario = Scenario::classical(QuicGo, 800);
    scenario.transcript.steps.server[0].compute = Nanos::millis(500);
    let (_, packets) = scenario.run(0);
    let first = packets.iter().find(|packet| packet.from == Side::Server).unwrap();
    assert_eq!((first.sent, scenario.bursts(Side::Client)[1]), (Nanos::millis(550), (200, 2)));
}
