//! Finds the limits that cost a QUIC handshake its round trips, and tries their remedies on `sim`.

use itertools::Itertools;
use pqshake_model::quic::{QuicStack, Space, Validation};
use pqshake_model::{
    Cell, Engine, Handshake, Job, Metric, Nanos, PacketKind, Part, Recording, Side, TransportKind,
};
use pqshake_results::{Cause, Diagnosis, Remedy, Timeline};
use pqshake_sim::Sim;

/// Less than this part of a round trip is not worth a change, or a mention.
const MIN_COST: f64 = 0.1;

/// `None` over TCP, and if no limit costs anything.
pub fn diagnose(cell: &Cell, recording: &Recording) -> Option<Diagnosis> {
    if cell.tls.transport != TransportKind::Quic {
        return None;
    }
    let cell = &pqshake_sim::unhindered(cell);

    let in_round_trips = |time: Nanos| time.as_ms() / cell.network.rtt.as_ms();
    let round_trips = |timeline: &Timeline| {
        timeline.times_ms.get(&Metric::Total).map(|ms| in_round_trips(Nanos::from_ms(*ms)))
    };

    let plain = timeline(cell, recording)?;
    let mut limits: Vec<(Cause, f64)> = Vec::new();
    for wait in
        plain.waits(Metric::Total, cell).into_iter().filter(|wait| wait.cause != Cause::Travel)
    {
        let cost = in_round_trips(wait.to - wait.from);
        match limits.iter_mut().find(|(cause, _)| *cause == wait.cause) {
            Some((_, sum)) => *sum += cost,
            None => limits.push((wait.cause, cost)),
        }
    }
    // A probe that goes before the first ACK can come cuts short the wait at the next limit.
    let is_early = |(cause, cost): &(Cause, f64)| *cause == Cause::ProbeTimeout && *cost < 1.0;
    if let Some(index) = limits.iter().position(is_early).filter(|index| index + 1 < limits.len()) {
        let (_, cost) = limits.remove(index);
        limits[index].1 -= 1.0 - cost;
    }
    limits.retain(|(_, cost)| *cost >= MIN_COST);
    limits.first()?;

    let (changes, mut best, mut remedies) =
        (changes(cell, &plain), round_trips(&plain)?, Vec::new());
    for count in 1..=changes.len() {
        let tried = changes.iter().cloned().combinations(count).filter_map(|settings| {
            let remedy = Remedy { settings, round_trips: 0.0 };
            let round_trips = round_trips(&timeline(&remedied(cell, &remedy), recording)?)?;
            Some(Remedy { round_trips, ..remedy })
        });
        if let Some(remedy) = tried.min_by(|a, b| a.round_trips.total_cmp(&b.round_trips))
            && remedy.round_trips <= best - MIN_COST
        {
            best = remedy.round_trips;
            remedies.push(remedy);
        }
    }
    Some(Diagnosis { round_trips: round_trips(&plain)?, limits, remedies })
}

/// The cell as its flags and the remedy's would give it.
pub fn remedied(cell: &Cell, remedy: &Remedy) -> Cell {
    let mut remedied = cell.clone();
    for axis in Cell::axes() {
        match remedy.settings.iter().find(|(name, _)| name == axis.flag.name) {
            Some((_, value)) => {
                axis.set(&mut remedied, value).expect("`changes` gives valid values")
            }
            None if axis.flag.part == Part::Cell && axis.is_default(cell) => {
                axis.reset(&mut remedied)
            }
            None => {}
        }
    }
    remedied
}

/// What lifts each limit. Of two that save the same, the earlier is chosen.
fn changes(cell: &Cell, timeline: &Timeline) -> Vec<(String, String)> {
    let window = |side: Side, flag| {
        let is_first_copy = |index: &usize| !timeline.is_retransmission(*index);
        let has_data = |index: &usize| {
            timeline.packets[*index].from == side
                && timeline.packets[*index].kind() == PacketKind::Data
        };
        // A padded ACK may be in flight too, and some stacks keep a datagram's room free.
        let datagrams =
            (0..timeline.packets.len()).filter(has_data).filter(is_first_copy).count() as u32 + 2;
        (datagrams > cell.initcwnd[side]).then(|| (flag, datagrams.to_string()))
    };
    let changes = [
        window(Side::Server, "initcwnd"),
        window(Side::Client, "client-initcwnd"),
        (cell.validation != Validation::Token)
            .then(|| ("validation", Validation::Token.to_string())),
        // quinn has the same window, and neither OpenSSL's send buffer nor its way with a Retry.
        (cell.quic == QuicStack::Openssl).then(|| ("quic", QuicStack::Quinn.to_string())),
        (cell.pacing != Some(false)).then(|| ("pacing", "off".into())),
    ];
    changes.into_iter().flatten().map(|(name, value)| (name.into(), value)).collect()
}

/// Of the handshake alone, without any response.
fn timeline(cell: &Cell, recording: &Recording) -> Option<Timeline> {
    let mut timeline = None;
    let typical = recording.typical();
    let index = recording.transcripts.iter().position(|each| std::ptr::eq(each, typical))? as u64;
    let job = Job { trace: true, ..Job::new(cell, recording, 0, index..index + 1) };
    Sim.run(&[job], &mut |handshake: Handshake| timeline = Some(Timeline::of(&handshake))).ok()?;
    let mut timeline = timeline?;
    let marks = timeline.marks;
    timeline.packets.retain(|packet| {
        packet.payload().start < Space::Handshake.positions(&marks, packet.from).end
    });
    Some(timeline)
}
