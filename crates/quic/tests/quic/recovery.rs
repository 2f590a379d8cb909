use pqshake_model::quic::QuicStack::{Openssl, QuicGo, Quinn};
use pqshake_model::{Metric, Outcome, Side};

use crate::scenario::Scenario;

#[test]
fn openssl_probes_with_a_ping_and_resends_a_lost_hello_once_that_is_acknowledged() {
    Scenario::classical(Openssl, 800).with("drop=client:1").sends_from(
        0,
        "
        0 client 1200 B: Initial 0 data 0..300 LOST
        999 client 1200 B: Initial 1 ping
        1049 server 1200 B: Initial 0 ack 1 ping
        1099 client 1200 B: Initial 2 ack 0 data 0..300
        1149 server 1200 B: Initial 1 ack 1-2 data 0..90, Handshake 0 data 90..800
        1199 client 1200 B: Initial 3 ack 0-1, Handshake 0 ack 0 data 300..352
        ",
    );
}

#[test]
fn the_others_probe_with_the_hello_itself_after_their_initial_rtts() {
    let total = |stack, settings| {
        Scenario::classical(stack, 800).with("drop=client:1").with(settings).total_ms()
    };
    assert_eq!(
        [total(Quinn, ""), total(QuicGo, ""), total(Quinn, "initial-rtt=50ms")],
        [1099.0, 300.0, 250.0]
    );
}

#[test]
fn probes_back_off_until_the_idle_timeout() {
    for (stack, expected) in
        [(Quinn, [0, 999, 2997, 6993, 14_985]), (QuicGo, [0, 200, 600, 1400, 3000])]
    {
        let scenario = Scenario::classical(stack, 800).with("loss=100%");
        assert_eq!(
            Vec::from_iter(scenario.bursts(Side::Client).into_iter().map(|(ms, _)| ms)),
            expected
        );
        let (sample, _) = scenario.run(0);
        assert_eq!((sample.outcome, sample.timers.unwrap().client.probes), (Outcome::Timeout, 4));
    }
}

#[test]
fn three_later_packets_show_a_loss_at_once_and_fewer_after_an_eighth_of_a_round_trip() {
    let total = |stack, lost| {
        Scenario::classical(stack, 6000).with("validation=token").with(lost).total_ms()
    };
    assert_eq!([total(Quinn, "drop=server:2"), total(Quinn, "drop=server:4")], [200.0, 213.0]);
}

#[test]
fn a_lost_finished_is_probed_for_by_the_measured_rtt() {
    let scenario = Scenario::classical(QuicGo, 800).with("drop=client:2");
    assert_eq!((scenario.total_ms(), scenario.time_ms(Metric::ServerDone)), (100.0, 450.0));
}

#[test]
fn a_gap_that_outlasts_the_crypto_buffer_ends_the_connection() {
    let outcome =
        |stack, flight| Scenario::hybrid(stack, flight).with("drop=server:4").run(0).0.outcome;
    assert_eq!([outcome(Openssl, 30_000), outcome(QuicGo, 30_000)], [Outcome::Reset; 2]);
    assert_eq!(
        [outcome(Openssl, 17_000), outcome(QuicGo, 17_000), outcome(Quinn, 30_000)],
        [Outcome::Complete; 3]
    );
}
