use pqshake_model::{
    CongestionControl, Keyword, Loss, Metric, Nanos, Offload, Outcome, Packet, Percent, Queue,
    Rate, Side,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scenario::{FINISHED_BYTES, Scenario, segment};

fn any_scenario() -> impl Strategy<Value = Scenario> {
    let sizes = (1..12_000u32, prop::collection::vec(1..30_000u32, 1..5), 0..20_000u64);
    let path =
        (0..1500u64, 0..30u64, prop::option::of(50_000..1_000_000_000u64), 576..9000u32, 1..60u32);
    let hosts = (1..40u32, 1..40u32, any::<bool>(), 0..3usize, any::<[bool; 2]>());
    (sizes, path, hosts).prop_map(
        |((hello, writes, compute), (rtt, jitter, rate, mtu, queue), hosts)| {
            let mut scenario = Scenario::new(hello, &writes);
            for step in &mut scenario.transcript.steps.server {
                step.compute = Nanos::micros(compute);
            }
            let cell = &mut scenario.cell;
            cell.network.rtt = Nanos::millis(rtt);
            cell.network.jitter = Nanos::millis(jitter).min(cell.network.one_way_delay());
            (cell.network.down_rate, cell.network.mtu, cell.network.queue) =
                (rate.map(Rate), mtu, Queue::of(queue));
            (cell.initcwnd.client, cell.initcwnd.server, cell.nagle) = (hosts.0, hosts.1, hosts.2);
            cell.cc = CongestionControl::ALL[hosts.3];
            let [is_paced, has_gso] = hosts.4;
            cell.pacing = is_paced.then_some(true);
            cell.network.offload = if has_gso { Offload::Gso } else { Offload::None };
            cell.timeout = Nanos::LIMIT;
            scenario
        },
    )
}

fn lossy(mut scenario: Scenario, percent: f64) -> Scenario {
    scenario.cell.network.loss = Loss::Random(Percent(percent));
    scenario
}

/// How much of `from`'s stream had arrived without a gap by `time`, worked out from the packets alone.
fn in_order_by(packets: &[Packet], from: Side, time: Nanos) -> u32 {
    let arrived = packets
        .iter()
        .filter(|packet| packet.from == from && packet.arrived.is_some_and(|at| at <= time));
    let mut ranges: Vec<(u32, u32)> =
        arrived.map(|packet| (packet.payload().start, packet.payload().end)).collect();
    ranges.sort_unstable();
    ranges
        .into_iter()
        .fold(0, |have, (start, end)| if start <= have { have.max(end) } else { have })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn every_byte_arrives_once_and_in_order_under_any_loss(scenario in any_scenario(), loss in 0.0..60.0) {
        let scenario = lossy(scenario, loss);
        let (sample, packets) = scenario.run(0);
        let marks = scenario.transcript.marks;
        let mut acknowledged = pqshake_model::Sides::<u32>::default();
        for packet in packets.iter().filter(|packet| segment(packet).ack > 0) {
            // What a side acknowledges is what its application was given: never more than has
            // arrived without a gap, and never less than before.
            prop_assert!(segment(packet).ack <= in_order_by(&packets, packet.from.peer(), packet.sent));
            prop_assert!(segment(packet).ack >= acknowledged[packet.from]);
            acknowledged[packet.from] = segment(packet).ack;
        }
        if let Some(done) = sample.time(Metric::ServerDone) {
            let finished = sample.time(Metric::Total).unwrap();
            prop_assert_eq!(in_order_by(&packets, Side::Server, finished), marks.server_finished_end);
            prop_assert_eq!(in_order_by(&packets, Side::Client, done), marks.client_finished_end);
        } else {
            // It may fail only because TCP gave up after many losses, never because no timer was set.
            let last_lost = packets.iter().rev().take(8).filter(|packet| packet.arrived.is_none());
            prop_assert!(sample.outcome == Outcome::Reset || last_lost.count() >= 3);
        }
    }

    #[test]
    fn any_few_losses_are_recovered(
        mut scenario in any_scenario(),
        drops in prop::collection::vec((any::<bool>(), 1..25u32), 0..5),
    ) {
        for (from_client, number) in drops {
            scenario.cell.drops.add(if from_client { Side::Client } else { Side::Server }, number);
        }
        prop_assert_eq!(scenario.run(0).0.outcome, Outcome::Complete);
    }

    #[test]
    fn no_sample_beats_the_link(scenario in any_scenario(), loss in 0.0..20.0) {
        let scenario = lossy(scenario, loss);
        let (sample, packets) = scenario.run(0);
        let (network, marks) = (&scenario.cell.network, scenario.transcript.marks);
        let payload = marks.client_finished_end - FINISHED_BYTES + marks.server_finished_end;
        let on_the_wire = network.down_rate.map_or(Nanos::ZERO, |rate| rate.time_to_send(payload));
        let floor = (network.one_way_delay() - network.jitter) * 4 + on_the_wire;
        prop_assert!(sample.time(Metric::Total).is_none_or(|total| total >= floor));
        prop_assert!(packets.iter().all(|packet| packet.ip_bytes(network.ip) <= network.mtu));
    }

    #[test]
    fn a_sample_depends_only_on_its_inputs(scenario in any_scenario(), index in any::<u64>()) {
        let scenario = lossy(scenario, 10.0);
        prop_assert_eq!(scenario.run(index), scenario.run(index));
    }
}
