//! The model against the real stacks, on the same sizes and the same link.

use std::time::Duration;

use pqshake_link::Seed;
use pqshake_model::quic::{self, QuicStack};
use pqshake_model::{
    Cell, Marks, Metric, Nanos, Packet, Rate, ResponseMarks, Sample, Side, Sides, Step, Transcript,
};

use crate::case::{Case, Drops, Observed, REQUEST_BYTES, Validation};
use crate::{quic_go, quinn};

const STACKS: [QuicStack; 2] = [QuicStack::Quinn, QuicStack::QuicGo];

#[test]
fn flights_of_1_to_60_kb_take_the_same_round_trips_and_times() {
    let mut cases = Vec::new();
    for certificate_bytes in (1_000..=60_000).step_by(1_000) {
        let plain = Case { certificate_bytes, ..Case::default() };
        cases.extend([
            Case { hybrid: false, ..plain.clone() },
            Case { validation: Validation::Retry, ..plain.clone() },
            Case { validation: Validation::Token, ..plain.clone() },
            Case { rtt: Duration::from_millis(10), ..plain.clone() },
            Case { rate_bits: Some(5_000_000), ..plain.clone() },
            plain,
        ]);
    }
    for stack in STACKS {
        let differing = differences(stack, &cases, Metric::Total, |case, real, model| {
            let round_trips = |ms: f64| (ms / case.rtt.as_secs_f64() / 1e3 + 1e-6) as u32;
            let is_counted = case.rate_bits.is_none();
            (!is_counted || round_trips(real) == round_trips(model))
                && (real - model).abs() <= (real * 0.03).max(0.5)
        });
        assert!(
            differing.is_empty(),
            "{} differ for {stack}:\n{}",
            differing.len(),
            differing.concat()
        );
    }
}

#[test]
fn responses_take_about_as_long() {
    let mut cases = Vec::new();
    for bytes in [1_000, 30_000, 100_000, 1_000_000, 4_000_000] {
        for (certificate_bytes, rate_bits) in [(500, None), (20_000, None), (500, Some(20_000_000))]
        {
            cases.push(Case {
                response_bytes: Some(bytes),
                certificate_bytes,
                rate_bits,
                ..Case::default()
            });
        }
    }
    for stack in STACKS {
        let differing = differences(stack, &cases, Metric::LastByte, |_, real, model| {
            (real - model).abs() <= real * 0.12
        });
        assert!(
            differing.is_empty(),
            "{} differ for {stack}:\n{}",
            differing.len(),
            differing.concat()
        );
    }
}

#[test]
fn single_losses_cost_about_the_same() {
    let mut cases = Vec::new();
    for (certificate_bytes, datagrams) in [(500, 3), (9_000, 10), (15_000, 15), (22_000, 20)] {
        let losing = |drops| Case { certificate_bytes, drops, ..Case::default() };
        cases.extend(
            (1..=datagrams)
                .map(|number| losing(Drops { server: vec![number], client: Vec::new() })),
        );
        cases.extend(
            (1..=datagrams)
                .map(|number| losing(Drops { client: vec![number], server: Vec::new() })),
        );
    }
    for stack in STACKS {
        let differing = differences(stack, &cases, Metric::Total, |_, real, model| {
            // Where quinn stalls for good, the model recovers.
            (real.is_infinite() && stack == QuicStack::Quinn)
                || real == model
                || (real.is_finite() && (real - model).abs() <= (real * 0.12).max(15.0))
        });
        assert!(differing.is_empty(), "{stack}:\n{}", differing.concat());
    }
}

#[test]
fn an_early_request_is_answered_about_as_soon() {
    let mut cases = Vec::new();
    let early = Case { early: true, response_bytes: Some(1_000), ..Case::default() };
    for validation in [Validation::None, Validation::Retry, Validation::Token] {
        for (hybrid, bytes) in
            [(true, 1_000), (false, 1_000), (true, 10_000), (true, 30_000), (true, 1_000_000)]
        {
            cases.push(Case { validation, hybrid, response_bytes: Some(bytes), ..early.clone() });
        }
    }
    for number in 1..=6 {
        let [client, server] = [(vec![number], Vec::new()), (Vec::new(), vec![number])]
            .map(|(client, server)| Case { drops: Drops { client, server }, ..early.clone() });
        cases.extend([client, server]);
    }
    for stack in STACKS {
        let differing = differences(stack, &cases, Metric::LastByte, |case, real, model| {
            match (stack, &case.drops.client[..], &case.drops.server[..]) {
                // quinn gives its new IDs a datagram of their own, so its response is the fifth and not the fourth.
                (QuicStack::Quinn, _, [4 | 5]) => (real + model).round() == 400.0,
                // quic-go retires an ID, which the model does not, and the ACK of that shows the loss.
                (QuicStack::QuicGo, [3], _) => (model - real).round() == 75.0,
                _ => (real - model).abs() <= real * 0.12,
            }
        });
        assert!(differing.is_empty(), "{stack}:\n{}", differing.concat());
    }
}

/// Describes each case whose times in milliseconds do not agree.
fn differences(
    stack: QuicStack,
    cases: &[Case],
    metric: Metric,
    agree: impl Fn(&Case, f64, f64) -> bool,
) -> Vec<String> {
    let observed = match stack {
        QuicStack::Quinn => cases.iter().map(quinn::run).collect(),
        _ => quic_go::run(cases).unwrap_or_default(),
    };
    let mut differing = Vec::new();
    for (case, observed) in cases.iter().zip(&observed) {
        let real = if metric == Metric::Total { observed.total } else { observed.last_byte };
        let real = real.map_or(f64::INFINITY, |time| Nanos::from(time).as_ms());
        let (sample, packets) = simulate(stack, case, observed);
        let model = sample.time(metric).map_or(f64::INFINITY, Nanos::as_ms);
        if !agree(case, real, model) {
            let timeline: String = packets.iter().map(|packet| format!("{packet}\n")).collect();
            let details = if differing.is_empty() && packets.len() < 200 {
                format!("{observed}{timeline}")
            } else {
                String::new()
            };
            differing
                .push(format!("{real:.1} ms, and {model:.1} in the model: {case:?}\n{details}"));
        }
    }
    differing
}

fn simulate(stack: QuicStack, case: &Case, observed: &Observed) -> (Sample, Vec<Packet>) {
    let mut cell = Cell::default().over_quic(stack);
    cell.network.rtt = case.rtt.into();
    cell.network.down_rate = case.rate_bits.map(Rate);
    cell.network.queue.packets = 1_000_000;
    cell.validation = match case.validation {
        Validation::None => quic::Validation::None,
        Validation::Retry => quic::Validation::Retry,
        Validation::Token => quic::Validation::Token,
    };
    for (side, numbers) in [(Side::Client, &case.drops.client), (Side::Server, &case.drops.server)]
    {
        numbers.iter().for_each(|number| cell.drops.add(side, *number as u32));
    }
    let mut packets = Vec::new();
    let sample = pqshake_sim::simulate(
        &cell,
        &transcript(case, observed),
        Seed::of_cell(1, &cell),
        0,
        Some(&mut packets),
    );
    (sample, packets)
}

fn transcript(case: &Case, observed: &Observed) -> Transcript {
    let step = |needs, writes| Step { needs, compute: Nanos::ZERO, writes };
    let (hello, finished) =
        (observed.client_hello_bytes as u32, observed.client_finished_bytes.max(36) as u32);
    // A handshake that failed may not have sent all of its flight.
    let least = if case.early { 0 } else { case.certificate_bytes + 264 };
    let handshake = observed.server_handshake_bytes.max(least);
    let flight = (observed.server_hello_bytes + handshake) as u32;
    let mut steps = Sides {
        client: vec![step(0, hello), step(flight, finished)],
        server: vec![step(hello, flight), step(hello + finished, 0)],
    };
    let response = case.response_bytes.map(|bytes| bytes as u32);
    let request = REQUEST_BYTES as u32;
    let early_data_end = if case.early { hello + request } else { 0 };
    let client_finished_end = hello.max(early_data_end) + finished;
    if let Some(bytes) = response.filter(|_| case.early) {
        steps.client.insert(1, step(0, request));
        steps.client.push(step(flight + bytes, 0));
        steps.server.splice(1.., [step(early_data_end, bytes), step(client_finished_end, 0)]);
    } else if let Some(bytes) = response {
        steps.client.extend([step(flight, request), step(flight + bytes, 0)]);
        steps.server.push(step(client_finished_end + request, bytes));
    }
    let marks = Marks {
        client_hello_end: hello,
        server_hello_end: observed.server_hello_bytes as u32,
        server_finished_end: flight,
        client_finished_end,
        early_data_end,
        response: response
            .map(|bytes| ResponseMarks { header_end: flight + 1, end: flight + bytes }),
        ..Marks::default()
    };
    Transcript { steps, marks, ..Transcript::default() }
}
