//! With every single packet lost, and a seeded sample of pairs.

use pqshake_link::Luck;
use pqshake_model::{Cell, Drops, Error, Metric, Packet, SegmentKind, Side};

use crate::trial::{Bench, Live, Trial, is_long};
use crate::verdict::{Check, Disagreement, Verdict};

pub(crate) const TOLERANCE: f64 = 0.12;
pub(crate) const TOLERANCE_MS: f64 = 15.0;
const MAX_SINGLES: usize = 160;
const MAX_DISAGREEING_PERCENT: f64 = 5.0;
/// The kernel's timers race, so a case that differs gets this many more outcomes to match.
const MORE_OUTCOMES: u64 = 4;
/// `sim` stands for its median over this many positions of the timer tick.
const TICK_POSITIONS: u64 = 9;

pub(crate) fn check(
    bench: &Bench,
    cells: &[Cell],
    clean_runs: &[Vec<Live>],
    pairs: u64,
    verdict: &mut Verdict,
) -> Result<(), Error> {
    let of_cell = |(cell, lives): (&Cell, &Vec<Live>)| cases(bench, cell, &lives[0].trial, pairs);
    let cases: Vec<Cell> = cells.iter().zip(clean_runs).flat_map(of_cell).collect();
    let doubtful = disagreements(bench, "Scripted loss", &cases, 1)?;
    let again: Vec<Cell> = doubtful.into_iter().map(|disagreement| disagreement.cell).collect();
    let disagreements = disagreements(bench, "Doubtful cases again", &again, MORE_OUTCOMES)?;

    let count = |cases: &mut dyn Iterator<Item = &Cell>, cell: &Cell| {
        cases.filter(|case| case.lossless() == *cell).count() as f64
    };
    for cell in cells {
        let differing = count(&mut disagreements.iter().map(|each| &each.cell), cell);
        let tried = count(&mut cases.iter(), cell);
        verdict
            .add(cell, Check::between("loss cases, tried and agreeing", tried, tried - differing));
    }
    let tried = cases.len() as f64;
    let overall =
        Check::between("loss cases, tried and agreeing", tried, tried - disagreements.len() as f64);
    verdict.add_overall(overall.within((tried * MAX_DISAGREEING_PERCENT / 100.0).floor()));
    verdict.disagreements = disagreements;
    Ok(())
}

fn cases(bench: &Bench, cell: &Cell, clean: &Trial, pairs: u64) -> Vec<Cell> {
    let numbered = |side: Side, extra: u32| {
        (1..=clean.sample.traffic.unwrap_or_default()[side].packets + extra)
            .map(move |number| (side, number))
    };
    let losing = |packets: &[(Side, u32)]| {
        let mut drops = Drops::default();
        packets.iter().for_each(|(side, number)| drops.add(*side, *number));
        Cell { drops, ..cell.clone() }
    };
    let singles: Vec<(Side, u32)> =
        Side::BOTH.into_iter().flat_map(|side| numbered(side, 0)).collect();
    // The second loss may also take a packet that only the first one gives rise to.
    let seconds: Vec<(Side, u32)> =
        Side::BOTH.into_iter().flat_map(|side| numbered(side, 1)).collect();
    // Of a long response, every so many.
    let step = singles.len().div_ceil(MAX_SINGLES).max(1);
    let mut cases: Vec<Cell> =
        singles.iter().step_by(step).map(|single| losing(&[*single])).collect();
    let enough = cases.len() + pairs as usize;
    let mut dice = Luck::of_cell(bench.seed, cell).clock();
    let mut pick =
        |packets: &[(Side, u32)]| packets[(dice.fraction() * packets.len() as f64) as usize];
    // A small handshake has few pairs, so the draws are bounded rather than the pairs found.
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
    bench: &Bench,
    activity: &'static str,
    cases: &[Cell],
    outcomes: u64,
) -> Result<Vec<Disagreement>, Error> {
    let runs = bench.run_live(activity, &bench.jobs(cases.iter().map(|case| (case, outcomes)))?)?;
    let judge = |(case, lives): (&Cell, Vec<Live>)| {
        let mut latest = None;
        for live in lives {
            let sim = losing_the_same(bench, case, &live);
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

/// `sim` made to lose the very bytes and ACKs that the kernel lost, whatever their numbers there.
/// It is an error, with the nearest attempt, if `sim` never sends one of them.
fn losing_the_same(bench: &Bench, case: &Cell, live: &Live) -> Result<Trial, Box<Trial>> {
    let packets = &live.trial.packets;
    let play = |index| {
        let mut cell = Cell { drops: Drops::default(), ..case.clone() };
        let mut trial = bench.simulate(&cell, live, index);
        for (place, lost) in
            packets.iter().enumerate().filter(|(_, packet)| packet.arrived.is_none())
        {
            let is_it = |packet: &Packet| {
                if is_long(case) { stands_for(packet, lost) } else { is_same(packet, lost) }
            };
            let earlier = packets[..place].iter().filter(|packet| is_it(packet)).count();
            let of_side = (1..).zip(trial.packets.iter().filter(|packet| packet.from == lost.from));
            let Some((number, _)) = of_side.filter(|(_, packet)| is_it(packet)).nth(earlier) else {
                return Err(Box::new(trial));
            };
            cell.drops.add(lost.from, number);
            trial = bench.simulate(&cell, live, index);
        }
        Ok(trial)
    };
    let last = Metric::usual_for(&case.tls).max(Metric::ServerDone);
    let (mut matched, mut unmatched) = (Vec::new(), None);
    for outcome in (0..TICK_POSITIONS).map(play) {
        outcome.map(|trial| matched.push(trial)).unwrap_or_else(|trial| unmatched = Some(trial));
    }
    matched.sort_by(|a, b| a.ms(last).total_cmp(&b.ms(last)));
    match unmatched {
        Some(trial) if matched.is_empty() => Err(trial),
        _ => Ok(matched.swap_remove(matched.len() / 2)),
    }
}

fn is_same(first: &Packet, second: &Packet) -> bool {
    let content = |Packet { from, segment, .. }: &Packet| match segment.kind {
        SegmentKind::Ack if segment.len == 0 => (*from, segment.kind, segment.ack, 0),
        kind => (*from, kind, segment.seq, segment.len),
    };
    content(first) == content(second)
}

/// In a long response, where the kernel cuts segments and which it acknowledges is a race between
/// its writer and the ACKs. So the segment with the same middle byte will do, or the next ACK.
fn stands_for(packet: &Packet, lost: &Packet) -> bool {
    let (own, other) = (&packet.segment, &lost.segment);
    (packet.from, own.kind, own.len == 0) == (lost.from, other.kind, other.len == 0)
        && match other.len {
            0 => own.ack >= other.ack,
            len => (own.seq..own.end()).contains(&(other.seq + len / 2)),
        }
}
