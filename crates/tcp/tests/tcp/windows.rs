use pqshake_model::{Metric, Nanos, Side};

use crate::scenario::Scenario;

const MSS: u32 = 1448;

fn round_trips(scenario: &Scenario) -> f64 {
    scenario.time_ms(Metric::Handshake) / 100.0
}

#[test]
fn slow_start_doubles_the_initial_window_each_round_trip() {
    for (segments, trips) in [(10, 1.0), (30, 2.0), (70, 3.0)] {
        assert_eq!(round_trips(&Scenario::new(300, &[segments * MSS])), trips);
        assert_eq!(round_trips(&Scenario::new(300, &[segments * MSS + 1])), trips + 1.0);
    }
}

#[test]
fn the_initial_window_counts_segments_however_short() {
    assert_eq!(round_trips(&Scenario::new(300, &[100; 10])), 1.0);
    assert_eq!(round_trips(&Scenario::new(300, &[100; 11])), 2.0);
}

#[test]
fn writes_keep_their_own_segments_unless_the_window_holds_them_back() {
    Scenario::new(300, &[1500, 100, 200]).with(|cell| cell.initcwnd.server = 2).sends_from(
        150,
        "
        150 server ack 300
        150 server data 0..1448
        150 server data 1448..1500
        200 client ack 1448
        200 client ack 1500
        250 server data 1500..1800
        300 client ack 1800
        300 client data 300..380
        ",
    );
}

#[test]
fn the_first_receive_window_caps_any_initial_window() {
    let wide = |bytes| Scenario::new(300, &[bytes]).with(|cell| cell.initcwnd.server = 100);
    assert_eq!(round_trips(&wide(64_240)), 1.0);
    assert_eq!(round_trips(&wide(64_241)), 2.0);
}

#[test]
fn two_lost_syns_leave_a_window_of_one_segment_but_one_does_not() {
    let split_hello = Scenario::new(1800, &[1000]);
    assert_eq!(round_trips(&split_hello.clone().losing("client:1")), 1.0);
    assert_eq!(round_trips(&split_hello.losing("client:1,client:2")), 2.0);
}

#[test]
fn nagle_holds_a_second_short_write_for_a_round_trip() {
    let scenario = Scenario::new(300, &[100, 900]);
    assert_eq!(round_trips(&scenario), 1.0);
    assert_eq!(round_trips(&scenario.with(|cell| cell.nagle = true)), 2.0);
}

#[test]
fn compute_time_overlaps_with_transmission() {
    // The first write takes 60 ms on the link, in which the server signs for 50.
    let mut scenario = Scenario::new(300, &[7200, 100]).over("delay 50ms rate 1mbit");
    let idle = scenario.time_ms(Metric::Total);
    scenario.transcript.steps[Side::Server][1].compute = Nanos::millis(50);
    assert_eq!(scenario.time_ms(Metric::Total), idle);
    scenario.cell.cpu_scale.server = 2.0;
    assert!((scenario.time_ms(Metric::Total) - idle - 40.0).abs() < 1.0);
}
