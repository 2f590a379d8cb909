//! The engine's samples, which it takes from its memo where it can, against each one simulated.

use pqshake_link::Seed;
use pqshake_model::quic::QuicStack;
use pqshake_model::{
    Cell, CongestionControl, Engine, Handshake, Job, Keyword, Loss, Marks, Nanos, Network, Offload,
    Percent, Queue, Rate, Recording, ResponseMarks, Sides, Step, TlsSetup, Transcript, Wire,
};
use pqshake_sim::{Sim, simulate};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const SAMPLES: u64 = 60;

/// Mostly near where a timer of Linux's may or may not fire, depending on its phase.
fn any_time() -> impl Strategy<Value = Nanos> {
    let near = (select(&[20, 40, 100, 200, 240, 500, 1000]), 0..16_000u64);
    let near = near.prop_map(|(ms, offset)| ms * 1000 + offset - 8000);
    prop_oneof![0..3000u64, 0..300_000u64, near].prop_map(Nanos::micros)
}

fn any_compute() -> impl Strategy<Value = Nanos> {
    // A pause as long as the timeout restarts the congestion window.
    let near_timeout = (196_000..212_000u64).prop_map(Nanos::micros);
    prop_oneof![6 => (0..2000u64).prop_map(Nanos::micros), 2 => any_time(), 1 => near_timeout]
}

/// A handshake whose server writes twice, and perhaps a request and its response.
fn any_transcript() -> impl Strategy<Value = Transcript> {
    let sizes = (1..5000u32, 1..3000u32, 1..20_000u32, prop::option::of(1..60_000u32));
    (sizes, prop::array::uniform6(any_compute())).prop_map(|(sizes, compute)| {
        let (hello, server_hello, rest, response) = sizes;
        let (flight, finished) = (server_hello + rest, hello + 80);
        let step = |index: usize, needs, writes| Step { needs, compute: compute[index], writes };
        let mut steps = Sides {
            client: vec![step(0, 0, hello), step(1, flight, 80)],
            server: vec![step(2, hello, server_hello), step(3, hello, rest), step(4, finished, 0)],
        };
        if let Some(bytes) = response {
            steps.client.extend([step(0, flight, 100), step(0, flight + bytes, 0)]);
            steps.server.push(step(5, finished + 100, bytes));
        }
        let marks = Marks {
            client_hello_end: hello,
            server_hello_end: server_hello,
            server_finished_end: flight,
            client_finished_end: finished,
            response: response
                .map(|bytes| ResponseMarks { header_end: flight + 1, end: flight + bytes }),
            ..Marks::default()
        };
        Transcript { steps, marks, ..Transcript::default() }
    })
}

fn any_loss() -> impl Strategy<Value = Loss> {
    let bursty = |(to_bad, to_good)| Loss::Bursty {
        to_bad: Percent(to_bad),
        to_good: Percent(to_good),
        loss_in_bad: Percent(80.0),
        loss_in_good: Percent(0.0),
    };
    prop_oneof![
        Just(Loss::NONE),
        (0.0..12.0).prop_map(|percent| Loss::Random(Percent(percent))),
        (0.0..5.0, 20.0..90.0).prop_map(bursty),
    ]
}

fn any_cell() -> impl Strategy<Value = Cell> {
    let rate = prop::option::of((5.3..9.0).prop_map(|power| 10_f64.powf(power) as u64));
    let jitter = prop_oneof![9 => Just(0.0), 1 => 0.0..0.5];
    let path = (any_time(), any_loss(), rate, jitter, select(&[4, 1000, 1000]));
    let quic = prop::option::weighted(0.2, select(QuicStack::ALL));
    let timeout = prop_oneof![Just(Nanos::secs(120)), any_time().prop_map(|time| time * 3)];
    let hosts = (quic, select(CongestionControl::ALL), 1..30u32, any::<[bool; 3]>(), timeout);
    (path, hosts).prop_map(|((rtt, loss, rate, jitter, queue), hosts)| {
        let (quic, cc, initcwnd, [nagle, is_paced, has_gso], timeout) = hosts;
        let network = Network {
            rtt,
            loss,
            down_rate: rate.map(Rate),
            jitter: rtt.scaled(jitter),
            queue: Queue::of(queue),
            offload: if has_gso { Offload::Gso } else { Offload::None },
            ..Network::ideal()
        };
        let mut cell = Cell { timeout, ..Cell::new(TlsSetup::new("g", "s"), network) };
        if let Some(stack) = quic {
            return cell.over_quic(stack);
        }
        (cell.cc, cell.initcwnd.server) = (cc, initcwnd);
        (cell.nagle, cell.pacing) = (nagle, is_paced.then_some(true));
        cell
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 15_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_memo_gives_the_samples_that_simulation_does(
        cell in any_cell(),
        transcripts in prop::collection::vec(any_transcript(), 1..3),
    ) {
        let (setup, wires) = (cell.setup(), vec![Wire::default()]);
        let recording = Recording { setup, transcripts, wires, compressed: None, operations: None };
        let (mut sampler, mut samples) = (Sim.sampler(Job::new(&cell, &recording, 7, 0..0)), Vec::new());
        // As with threads, the parts come in any order.
        for part in [SAMPLES / 2..SAMPLES, 0..SAMPLES / 2] {
            sampler(part, &mut |handshake: Handshake| samples.push(handshake.sample)).unwrap();
        }
        samples.sort_by_key(|sample| sample.index);
        let seed = Seed::of_cell(7, &cell);
        for index in 0..SAMPLES {
            let simulated = simulate(&cell, recording.transcript_for(index), seed, index, None);
            prop_assert_eq!(samples[index as usize], simulated);
        }
    }
}
