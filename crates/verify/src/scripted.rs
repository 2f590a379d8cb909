//! With scripted loss: each packet in turn, and a seeded sample of pairs of packets.

use pqshake_link::Seed;
use pqshake_model::{Cell, Drops, Error, Metric, Packet, PacketKind, Side, TransportKind};

use crate::trial::{Harness, LiveTrial, Trial, affordable, is_long};
use crate::unfed::CleanRun;
use crate::verdict::{Check, Disagreement, Verdict};

pub(crate) const TOLERANCE: f64 = 0.12;
pub(crate) const TOLERANCE_MS: f64 = 15.0;
const MAX_SINGLES: usize = 160;

/// The kernel's timers race, so a case that differs is run this many more times.
const RERUNS: u64 = 4;
/// `sim`'s result is its median over this many phases of the timer tick.
const TICK_PHASES: u64 = 9;

pub(crate) fn check(
    harness: &Harness,
    cells: &[Cell],
    clean_runs: &[CleanRun],
    pairs: u64,
    verdict: &mut Verdict,
) -> Result<(), Error> {
    let mut cases = Vec::new();
    for (cell, run) in cells.iter().zip(clean_runs) {
        let all = self::cases(harness, cell, &run.live[0].trial, pairs);
        let step = all.len().div_ceil(affordable(harness.recording(cell)?) as usize);
        cases.extend(all.into_iter().step_by(step));
    }
    let differing = disagreements(harness, "Scripted loss", &cases, 1)?;
    let again: Vec<Cell> = differing.into_iter().map(|disagreement| disagreement.cell).collect();
    let disagreements = disagreements(harness, "Differing cases again", &again, RERUNS)?;

    let count = |cases: &mut dyn Iterator<Item = &Cell>, cell: &Cell| {
        cases.filter(|case| case.lossless() == *cell).count() as f64
    };
    for cell in cells {
        let differing = count(&mut disagreements.iter().map(|each| &each.cell), cell);
        let tried = count(&mut cases.iter(), cell);
        verdict
            .add(cell, Check::between("loss cases, tried and agreeing", tried, tried - differing));
    }
    for (transport, name, share) in [
        (TransportKind::Tcp, "loss cases, tried and agreeing", 0.05),
        (TransportKind::Quic, "QUIC's loss cases, tried and agreeing", 0.1),
    ] {
        let is_own = |case: &&Cell| case.tls.transport == transport;
        let tried = cases.iter().filter(is_own).count() as f64;
        let differing = disagreements.iter().map(|each| &each.cell).filter(is_own).count() as f64;
        if tried > 0.0 {
            verdict.add_overall(
                Check::between(name, tried, tried - differing).within((tried * share).floor()),
            );
        }
    }
    verdict.disagreements = disagreements;
    Ok(())
}

fn cases(harness: &Harness, cell: &Cell, clean: &Trial, pairs: u64) -> Vec<Cell> {
    let numbered = |side: Side, extra: u32| {
        (1..=clean.sample.traffic.unwrap_or_default()[side].packets + extra)
            .map(move |number| (side, number))
    };
    let losing = |packets: &[(Side, u32)]| {
        let mut drops = Drops::default();
        for (side, number) in packets {
            drops.add(*side, *number);
        }
        Cell { drops, ..cell.clone() }
    };
    let singles: Vec<(Side, u32)> =
        Side::BOTH.into_iter().flat_map(|side| numbered(side, 0)).collect();
    // The second loss may also be of a packet that is sent only because of the first.
    let seconds: Vec<(Side, u32)> =
        Side::BOTH.into_iter().flat_map(|side| numbered(side, 1)).collect();
    // A long response has too many packets to try them all, so take evenly spaced ones.
    let step = singles.len().div_ceil(MAX_SINGLES).max(1);
    let mut cases: Vec<Cell> =
        singles.iter().step_by(step).map(|single| losing(&[*single])).collect();
    let enough = cases.len() + pairs as usize;
    let mut rng = Seed::of_cell(harness.seed, cell).rng();
    let mut pick =
        |packets: &[(Side, u32)]| packets[(rng.fraction() * packets.len() as f64) as usize];
    // A small handshake may have fewer distinct pairs than are wanted, so limit the draws.
    for _ in 0..pairs * 20 {
        let case = losing(&[pick(&singles), pick(&seconds)]);
        if !cases.contains(&case) && cases.len() < enough {
            cases.push(case);
        }
    }
    cases
}

/// The cases in which `sim` matches none of the kernel's outcomes.
fn disagreements(
    harness: &Harness,
    activity: &'static str,
    cases: &[Cell],
    outcomes: u64,
) -> Result<Vec<Disagreement>, Error> {
    let runs =
        harness.run_live(activity, &harness.jobs(cases.iter().map(|case| (case, outcomes)))?)?;
    let judge = |(case, handshakes): (&Cell, Vec<LiveTrial>)| {
        let mut latest = None;
        for live in handshakes {
            let sim = simulate_same_losses(harness, case, &live);
            if sim.as_ref().is_ok_and(|sim| agree(&live.trial, sim)) {
                return None;
            }
            let (lost_the_same, sim) = (sim.is_ok(), sim.unwrap_or_else(|partly| *partly));
            latest =
                Some(Disagreement { cell: case.clone(), kernel: live.trial, sim, lost_the_same });
        }
        latest
    };
    Ok(cases.iter().zip(runs).filter_map(judge).collect())
}

fn agree(kernel: &Trial, sim: &Trial) -> bool {
    [Metric::Total, Metric::ServerDone, Metric::LastByte].into_iter().all(|metric| {
        let (kernel, sim) = (kernel.ms(metric), sim.ms(metric));
        kernel == sim
            || (kernel.is_finite()
                && (sim - kernel).abs() <= (kernel * TOLERANCE).max(TOLERANCE_MS))
    })
}

/// Makes `sim` lose the same data and ACKs as the kernel did, even where their packet numbers
/// differ. If `sim` never sends one of them, the error holds its last attempt.
fn simulate_same_losses(
    harness: &Harness,
    case: &Cell,
    live: &LiveTrial,
) -> Result<Trial, Box<Trial>> {
    let packets = &live.trial.packets;
    let play = |phase| {
        let mut cell = Cell { drops: Drops::default(), ..case.clone() };
        let mut trial = harness.simulate_at_phase(&cell, live, phase);
        for (index, lost) in
            packets.iter().enumerate().filter(|(_, packet)| packet.arrived.is_none())
        {
            let is_match = |packet: &Packet| corresponds(packet, lost, is_long(case));
            let earlier = packets[..index].iter().filter(|packet| is_match(packet)).count();
            let of_side = (1..).zip(trial.packets.iter().filter(|packet| packet.from == lost.from));
            let Some((number, _)) = of_side.filter(|(_, packet)| is_match(packet)).nth(earlier)
            else {
                // A transcript lacks how another program's client closes. The times must still agree.
                if case.client.is_process()
                    && Some(lost.sent) >= live.trial.sample.time(Metric::Total)
                {
                    continue;
                }
                return Err(Box::new(trial));
            };
            cell.drops.add(lost.from, number);
            trial = harness.simulate_at_phase(&cell, live, phase);
        }
        Ok(trial)
    };
    let last = Metric::usual_for(&case.tls).max(Metric::ServerDone);
    let (mut matched, mut unmatched) = (Vec::new(), None);
    for outcome in (0..TICK_PHASES).map(play) {
        match outcome {
            Ok(trial) => matched.push(trial),
            Err(trial) => unmatched = Some(trial),
        }
    }
    matched.sort_by(|a, b| a.ms(last).total_cmp(&b.ms(last)));
    match unmatched {
        Some(trial) if matched.is_empty() => Err(trial),
        _ => Ok(matched.swap_remove(matched.len() / 2)),
    }
}

/// Whether `packet` carries what `lost` did.
///
/// In a long response, the kernel's writer races with the ACKs, so segment boundaries and ACK
/// numbers vary. There, the segment that holds the same middle byte counts, or the next ACK. So it does
/// over QUIC, where a signature's size moves the boundaries, and ACKs are taken in order.
fn corresponds(packet: &Packet, lost: &Packet, is_long: bool) -> bool {
    let (data, acks) = (lost.payload(), packet.header.as_tcp().zip(lost.header.as_tcp()));
    (packet.from, packet.kind()) == (lost.from, lost.kind())
        && match (lost.kind(), acks) {
            (PacketKind::Ack, Some((own, other))) => {
                own.ack == other.ack || (is_long && own.ack > other.ack)
            }
            (PacketKind::Data, Some(_)) if !is_long => packet.payload() == data,
            (PacketKind::Data, _) => packet.payload().contains(&data.start.midpoint(data.end)),
            _ => true,
        }
}
