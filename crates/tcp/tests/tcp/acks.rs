use pqshake_model::Metric;

use crate::scenario::Scenario;

#[test]
fn a_lone_segment_after_the_quick_acks_waits_40_ms_for_its_ack() {
    Scenario::new(300, &[25 * 1448]).with(|cell| cell.initcwnd.server = 23).sends_from(
        201,
        "
        244 client ack 33304
        250 server data 33304..34752
        250 server data 34752..36200
        300 client ack 36200
        300 client data 300..380
        ",
    );
}

#[test]
fn a_spurious_retransmission_is_reported_with_a_d_sack() {
    let mut scenario = Scenario::small().losing("server:2");
    scenario.transcript.steps.server[0].compute = pqshake_model::Nanos::millis(500);
    scenario.sends_from(
        100,
        "
        100 client ack 0
        100 client data 0..300
        150 server ack 300 LOST
        417 client data 0..300
        467 server ack 300 sack 0..300
        650 server data 0..1000
        700 client ack 1000
        700 client data 300..380
        750 server ack 380
        ",
    );
}

#[test]
fn each_metric_spans_its_own_events() {
    let scenario = Scenario::new(300, &[20_000]);
    let expected = [
        (Metric::Connect, 100.0),
        (Metric::Handshake, 200.0),
        (Metric::Total, 300.0),
        (Metric::ServerDone, 350.0),
        (Metric::TapA, 50.0),
        (Metric::TapB, 150.0),
        (Metric::Tap, 200.0),
        (Metric::SendA, 50.0),
        (Metric::SendB, 150.0),
    ];
    assert_eq!(expected.map(|(metric, _)| (metric, scenario.time_ms(metric))), expected);
}
