use pqshake_model::{Metric, Side};

use crate::scenario::Scenario;

/// The segments in each of the server's first bursts. A link with a rate tells them apart.
fn first_bursts(scenario: Scenario) -> Vec<usize> {
    let mut packets = scenario.with_gso().run(0).1;
    packets.retain(|packet| packet.from == Side::Server && !packet.payload().is_empty());
    packets[..10].chunk_by(|a, b| a.arrived == b.arrived).map(<[_]>::len).collect()
}

#[test]
fn a_burst_is_a_millisecond_at_the_pacing_rate_but_at_least_two_segments_and_at_most_half_the_window()
 {
    for (delay, bursts) in
        [("39ms", &[2, 2, 2, 2, 2][..]), ("2.5ms", &[3, 3, 3, 1]), ("0.1ms", &[5, 5])]
    {
        let scenario = Scenario::new(300, &[21_000]).over(&format!("delay {delay} rate 1gbit"));
        assert_eq!(first_bursts(scenario), bursts, "{delay}");
    }
}

#[test]
fn a_burst_gets_one_ack_and_is_retransmitted_as_one() {
    Scenario::new(300, &[8000]).with_gso().losing("server:4").sends_from(
        150,
        "
        150 server ack 300
        150 server data 0..1448 LOST
        150 server data 1448..2896 LOST
        150 server data 2896..4344
        150 server data 4344..5792
        150 server data 5792..7240
        150 server data 7240..8000
        200 client ack 0 sack 2896..5792
        200 client ack 0 sack 2896..8000
        250 server data 0..1448
        250 server data 1448..2896
        300 client ack 8000
        300 client data 300..380
        ",
    );
}

#[test]
fn a_first_flight_that_is_lost_whole_needs_the_timeout_after_its_probe() {
    let scenario = Scenario::new(1800, &[2400]).over("delay 39ms").with_gso().losing("client:3");
    let timers = scenario.takes_as_linux_does(624.0).run(0).0.timers.unwrap().client;
    assert_eq!((timers.probes, timers.timeouts), (1, 1));
}

#[test]
fn pacing_begins_with_the_tenth_segment() {
    let scenario = |segments: u32| {
        Scenario::new(300, &[segments * 1448])
            .with(|cell| (cell.initcwnd.server, cell.pacing) = (25, Some(true)))
    };
    assert_eq!(scenario(10).time_ms(Metric::Handshake), 100.0);
    // Two windows to a round trip leave 4 ms for each burst.
    assert_eq!(scenario(20).time_ms(Metric::Handshake).round(), 120.0);
}
