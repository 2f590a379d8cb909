use pqshake_model::quic::{Amplification, QuicStack, Space, Validation};
use pqshake_model::{Keyword, Loss, Metric, Nanos, Outcome, Packet, Percent, Rate, Side};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scenario::{Scenario, datagram};

fn any_scenario() -> impl Strategy<Value = Scenario> {
    let sizes = (
        1..12_000u32,
        1..12_000u32,
        1..40_000u32,
        prop::option::of((1..100_000u32, any::<bool>())),
        0..20_000u64,
    );
    let path = (0..900u64, prop::option::of(500_000..1_000_000_000u64));
    let stack =
        (0..3usize, 0..3usize, 1200..1473u32, 1..60u32, any::<Option<bool>>(), 1..10u32, 5..400u64);
    (sizes, path, stack).prop_map(
        |((client, server, rest, response, compute), (rtt, rate), stack)| {
            let mut scenario =
                Scenario::new(QuicStack::ALL[stack.0], [client, server], server + rest);
            scenario = match response {
                Some((bytes, true)) => scenario.with_early_response(bytes),
                Some((bytes, false)) => scenario.with_response(bytes),
                None => scenario,
            };
            scenario.transcript.steps.server[0].compute = Nanos::micros(compute);
            let cell = &mut scenario.cell;
            (cell.network.rtt, cell.network.down_rate) = (Nanos::millis(rtt), rate.map(Rate));
            (cell.validation, cell.datagram, cell.initcwnd.server) =
                (Validation::ALL[stack.1], stack.2, stack.3);
            (cell.pacing, cell.amplification) = (stack.4, Amplification(Some(stack.5.into())));
            cell.initial_rtt = Nanos::millis(stack.6);
            scenario
        },
    )
}

fn lossy(mut scenario: Scenario, percent: f64) -> Scenario {
    scenario.cell.network.loss = Loss::Random(Percent(percent));
    scenario
}

/// How much of `from`'s output had arrived without a gap by `time`, worked out from the packets alone.
fn in_order_by(packets: &[Packet], from: Side, time: Nanos) -> u32 {
    let arrived =
        packets.iter().filter(|it| it.from == from && it.arrived.is_some_and(|at| at <= time));
    let mut ranges = Vec::from_iter(arrived.flat_map(Packet::payloads));
    ranges.sort_by_key(|range| range.start);
    ranges.iter().fold(0, |end, range| if range.start <= end { end.max(range.end) } else { end })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn with_no_loss_it_finishes_unless_a_stack_gets_in_its_own_way(scenario in any_scenario()) {
        let (sample, packets) = scenario.run(0);
        let is_late = scenario.cell.quic == QuicStack::QuicGo && packets.last().unwrap().sent > Nanos::secs(5);
        // OpenSSL's padded ACKs of a long hello can fill its window, and then only probes get through.
        let initials = packets.iter().filter(|it| it.from == Side::Client && datagram(it).bytes >= 1200).count();
        let is_clogged = scenario.cell.quic == QuicStack::Openssl && initials as u32 > scenario.cell.initcwnd.server;
        prop_assert!(sample.outcome == Outcome::Complete || is_late || is_clogged, "{:?}", sample.outcome);
    }

    #[test]
    fn nothing_finishes_before_its_data_has_arrived(scenario in any_scenario(), loss in 0.0..30.0, index in 0..1000u64) {
        let scenario = lossy(scenario, loss);
        let ((sample, packets), marks) = (scenario.run(index), scenario.transcript.marks);
        for (metric, from, end) in [
            (Metric::Total, Side::Server, marks.server_finished_end),
            (Metric::ServerDone, Side::Client, marks.client_finished_end),
            (Metric::LastByte, Side::Server, marks.response.map_or(0, |response| response.end)),
        ] {
            prop_assert!(sample.time(metric).is_none_or(|time| in_order_by(&packets, from, time) >= end));
        }
        prop_assert_eq!(scenario.run(index).0, sample);
    }

    #[test]
    fn datagrams_keep_to_their_size_and_to_the_amplification_limit(scenario in any_scenario(), loss in 0.0..30.0, index in 0..1000u64) {
        let scenario = lossy(scenario, loss);
        let (cell, packets, mut sent) = (&scenario.cell, scenario.run(index).1, 0);
        let has = |packet: &Packet, space| datagram(packet).packets().iter().any(|it| it.space == space);
        for packet in &packets {
            let bytes = datagram(packet).bytes;
            prop_assert!(bytes <= cell.datagram);
            if packet.from == Side::Client {
                prop_assert!(!has(packet, Space::Initial) || bytes >= 1200);
                continue;
            }
            let arrived = || packets.iter().filter(|it| it.from == Side::Client && it.arrived.is_some_and(|at| at <= packet.sent));
            if cell.validation == Validation::None && !arrived().any(|it| has(it, Space::Handshake)) {
                // Real stacks pass it: by the last datagram, or by the headers that OpenSSL does not count.
                let allowed = cell.amplification.allowance(arrived().map(|it| datagram(it).bytes).sum());
                prop_assert!(sent < allowed, "{packet}");
                let headers = if cell.quic == QuicStack::Openssl { 40 * datagram(packet).packets().len() as u32 } else { 0 };
                sent += bytes.saturating_sub(headers);
            }
        }
    }
}
