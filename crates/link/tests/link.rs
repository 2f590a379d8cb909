use pqshake_link::{Link, Seed};
use pqshake_model::{Cell, Chain, Flush, Nanos, Queue, Side, TlsSetup, Trace, parse_netem};

fn cell(netem: &str) -> Cell {
    let tls = TlsSetup { chain: Chain::Leaf, flush: Flush::Flight, ..TlsSetup::new("g", "s") };
    Cell::new(tls, parse_netem(netem).unwrap())
}

fn link(cell: &Cell, sample: u64) -> Link {
    Link::new(cell, Side::Client, Seed::of_cell(1, cell).of_sample(sample), Nanos::ZERO)
}

/// The arrival times of packets that are all sent at once and take 1 ms each at 8 Mbit/s.
fn burst(cell: &Cell, packets: usize) -> Vec<Option<f64>> {
    let mut link = link(cell, 0);
    (0..packets).map(|_| link.send(Nanos::ZERO, 1, 986).map(Nanos::as_ms)).collect()
}

fn share_lost(fates: &[Option<f64>]) -> f64 {
    fates.iter().filter(|fate| fate.is_none()).count() as f64 / fates.len() as f64
}

#[test]
fn the_rate_counts_the_ethernet_header_and_packets_wait_their_turn() {
    assert_eq!(burst(&cell("delay 10ms rate 8mbit"), 3), [Some(11.0), Some(12.0), Some(13.0)]);
}

#[test]
fn a_full_queue_behind_the_packet_being_sent_drops_until_it_drains() {
    let mut cell = cell("delay 10ms rate 8mbit");
    cell.network.queue = Queue::of(1);
    assert_eq!(burst(&cell, 3), [Some(11.0), Some(12.0), None]);
    let mut link = link(&cell, 0);
    link.send(Nanos::ZERO, 1, 986);
    link.send(Nanos::ZERO, 1, 986);
    assert_eq!(link.send(Nanos::millis(1), 1, 986), Some(Nanos::millis(13)));
}

#[test]
fn only_netems_limit_counts_packets_that_sit_out_the_delay() {
    let mut cell = cell("delay 10ms limit 1");
    assert_eq!(burst(&cell, 2), [Some(10.0), None]);
    cell.network.queue = Queue::of(1);
    assert_eq!(burst(&cell, 2), [Some(10.0), Some(10.0)]);
}

#[test]
fn scripted_drops_lose_exactly_the_named_packets_of_their_side() {
    let mut cell = cell("delay 1ms");
    cell.drops = "client:2,server:1".parse().unwrap();
    assert_eq!(burst(&cell, 3), [Some(1.0), None, Some(1.0)]);
}

#[test]
fn random_loss_has_the_set_rate_along_a_link_and_across_samples() {
    let cell = cell("loss 10%");
    let first_packets: Vec<_> =
        (0..100_000).map(|i| link(&cell, i).send(Nanos::ZERO, 1, 60).map(Nanos::as_ms)).collect();
    for fates in [burst(&cell, 100_000), first_packets] {
        assert!((share_lost(&fates) - 0.1).abs() < 0.003);
    }
}

#[test]
fn bursty_loss_has_the_models_rate_and_burst_length_from_the_first_packet() {
    let cell = cell("loss gemodel 2% 18%");
    let fates = burst(&cell, 400_000);
    assert!((share_lost(&fates) - 0.1).abs() < 0.005);
    let bursts = fates.split(Option::is_some).filter(|run| !run.is_empty()).count();
    let mean_burst = share_lost(&fates) * fates.len() as f64 / bursts as f64;
    assert!((mean_burst - 1.0 / 0.18).abs() < 0.2, "{mean_burst}");
    let lost_first = (0..50_000).filter(|i| link(&cell, *i).send(Nanos::ZERO, 1, 60).is_none());
    assert!((4_700..5_300).contains(&lost_first.count()));
}

#[test]
fn jitter_spreads_evenly_around_the_delay_and_keeps_order() {
    let cell = cell("delay 10ms 4ms");
    assert!(burst(&cell, 1000).is_sorted());
    let delays: Vec<f64> =
        (0..20_000).map(|i| link(&cell, i).send(Nanos::ZERO, 1, 60).unwrap().as_ms()).collect();
    assert!(delays.iter().all(|delay| (6.0..=14.0).contains(delay)));
    let lowest_quarter = delays.iter().filter(|delay| **delay < 8.0).count();
    assert!((4_750..5_250).contains(&lowest_quarter));
}

#[test]
fn a_burst_meets_loss_once_takes_one_place_and_arrives_with_its_last_byte() {
    let mut short_queue = link(&cell("delay 10ms rate 8mbit limit 2"), 0);
    let arrivals = [(); 3].map(|()| short_queue.send(Nanos::ZERO, 3, 3 * 986).map(Nanos::as_ms));
    assert_eq!(arrivals, [Some(13.0), Some(16.0), None]);
    let mut lossy = link(&cell("loss 10%"), 0);
    let fates: Vec<_> =
        (0..20_000).map(|_| lossy.send(Nanos::ZERO, 5, 5000).map(Nanos::as_ms)).collect();
    assert!((share_lost(&fates) - 0.1).abs() < 0.01);
}

fn traced(text: &str) -> Cell {
    let mut cell = cell("delay 0");
    cell.network.traces.client = Some(Trace::parse("trace", text).unwrap());
    cell
}

#[test]
fn small_packets_share_an_opportunity_and_unused_ones_are_wasted() {
    let mut link = link(&traced("10"), 0);
    let mut send = |now, bytes| link.send(now, 1, bytes).unwrap();
    // A packet that is sent between two opportunities ends with the second.
    let first = send(Nanos::ZERO, 1500);
    let first = send(first + Nanos::millis(5), 1500);
    let after = |ms| first + Nanos::from_ms(ms);
    assert_eq!([748, 748, 3004].map(|bytes| send(first, bytes)), [9.5, 10.0, 30.0].map(after));
    assert_eq!([1500, 1500].map(|bytes| send(after(95.0), bytes)), [100.0, 110.0].map(after));
}

#[test]
fn samples_start_evenly_over_a_trace() {
    let times: Vec<String> = (1..=750).chain([1000]).map(|time| time.to_string()).collect();
    let cell = traced(&times.join("\n"));
    let waits: Vec<f64> = (0..4000)
        .map(|sample| link(&cell, sample).send(Nanos::ZERO, 1, 60).unwrap().as_ms())
        .collect();
    let stalled = waits.iter().filter(|wait| **wait > 1.0).count() as f64 / 4000.0;
    assert!((stalled - 0.25).abs() < 0.02, "{stalled}");
    assert!((248.0..250.0).contains(&waits.into_iter().fold(0.0, f64::max)));
}
