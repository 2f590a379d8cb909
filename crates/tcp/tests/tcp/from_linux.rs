//! Timelines in which `pqshake verify` showed the model to be wrong. The times are Linux 7.3's.

use pqshake_model::{CongestionControl, Metric, Nanos, Side, Wakeup};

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

#[test]
fn a_spurious_timeout_retransmits_one_segment_and_not_the_window() {
    let scenario = Scenario::new(195, &[4096, 17_801])
        .over("delay 5ms rate 64kbit")
        .takes_as_linux_does(3147.0);
    let (sample, packets) = scenario.run(0);
    let sent: usize = packets
        .iter()
        .filter(|packet| packet.from == Side::Server)
        .map(|packet| packet.payload().len())
        .sum();
    assert_eq!((sent, sample.timers.unwrap().server.timeouts), (21_897 + 1448, 1));
}

#[test]
fn a_long_signature_restarts_the_window_unless_bbr_has_it() {
    let round_trips = |signing_ms: u64, cc| {
        let mut scenario = Scenario::new(300, &[10 * 1448, 12 * 1448]).with(|cell| cell.cc = cc);
        scenario.transcript.steps.server[1].compute = Nanos::millis(signing_ms);
        ((scenario.time_ms(Metric::Handshake) - signing_ms as f64) / 100.0).floor()
    };
    assert_eq!(round_trips(200, CongestionControl::Cubic), 1.0);
    assert_eq!(round_trips(500, CongestionControl::Cubic), 2.0);
    assert_eq!(round_trips(500, CongestionControl::Bbr), 1.0);
}

#[test]
fn bbr_fills_a_link_without_filling_its_queue() {
    let scenario = Scenario::new(300, &[4 << 20]).over("delay 35ms rate 12mbit");
    let late_queueing_ms = |cc| {
        let (sample, packets) = scenario.clone().with(|cell| cell.cc = cc).run(0);
        // The bytes and their headers alone take 2,924 ms.
        assert!(
            cc != CongestionControl::Bbr
                || sample.time(Metric::Total).unwrap() < Nanos::millis(3400)
        );
        let late = packets.iter().filter(|packet| packet.sent > Nanos::secs(2));
        late.filter_map(|packet| Some((packet.arrived? - packet.sent).as_ms() - 35.0))
            .fold(0.0, f64::max)
    };
    assert!(late_queueing_ms(CongestionControl::Bbr) < 35.0);
    assert!(late_queueing_ms(CongestionControl::Reno) > 200.0);
}

#[test]
fn each_wait_for_input_costs_a_wakeup_that_grows_with_the_rtt() {
    let total_ms = |netem| {
        let mut scenario = Scenario::new(300, &[500, 500]).over(netem);
        scenario.transcript.wakeup = Wakeup { warm: Nanos::micros(10), cold: Nanos::millis(1) };
        scenario.time_ms(Metric::Total)
    };
    assert_eq!(total_ms("delay 50ms"), 200.0 + 3.0);
    assert_eq!(total_ms("delay 0"), 0.03);
}
