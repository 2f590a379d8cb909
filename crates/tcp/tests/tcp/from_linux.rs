//! Timelines in which `pqshake verify` showed the model to be wrong. The times are Linux 7.3's.

use pqshake_model::{Metric, Nanos, Side};

use crate::scenario::{Scenario, segment};

#[test]
fn a_probe_that_cannot_be_sent_does_not_delay_the_timeout() {
    // The ClientHello's probe is still outstanding when Finished is lost.
    let scenario = Scenario::small().losing("client:3,client:6");
    assert!((scenario.time_ms(Metric::ServerDone) / 909.0 - 1.0).abs() < 0.05);
    scenario.sends_from(
        460,
        "
        467 server ack 300
        467 server data 0..1000
        517 client ack 1000
        517 client data 300..380 LOST
        841 client data 300..380
        ",
    );
}

#[test]
fn a_growing_receive_window_adds_six_quick_acks_to_the_sixteen() {
    let packets = Scenario::new(300, &[30 * 1448]).run(0).1;
    let acks = packets
        .iter()
        .filter(|packet| packet.from == Side::Client)
        .map(segment)
        .filter(|segment| segment.len == 0);
    let segments_acked: Vec<u32> =
        acks.map(|segment| segment.ack / 1448).filter(|count| *count > 0).collect();
    assert_eq!(segments_acked, (1..=22).chain((24..=30).step_by(2)).collect::<Vec<_>>());
}

#[test]
fn a_certificate_that_overfills_the_send_buffer_delays_the_signature() {
    let signed_at = |certificate| {
        let mut scenario = Scenario::new(300, &[certificate, 100]);
        scenario.transcript.steps.server[1].compute = Nanos::secs(1);
        scenario.time_ms(Metric::Total) - 50.0
    };
    assert_eq!(signed_at(70_000), 150.0 + 1000.0);
    // The write ends when the ACKs of the second window have made room.
    assert_eq!(signed_at(100_000), 350.0 + 1000.0);
}
