//! With random loss: the share of handshakes that have finished by any given time.

use pqshake_model::{Cell, Error, Metric, Nanos, Sides};

use crate::scripted::{TOLERANCE, TOLERANCE_MS};
use crate::trial::{Harness, LiveTrial, Trial, bursts, median};
use crate::verdict::{Check, Verdict};

const SHARE_TOLERANCE: f64 = 0.03;
const RESPONSE_TOLERANCE: f64 = 0.15;
/// Too few handshakes take longer than this to change a share, so they are not waited for.
const TIMEOUT: Nanos = Nanos::secs(30);
/// `sim` plays each live handshake this often, each time with another seed.
const PLAYS: u64 = 20;

pub(crate) fn check(
    harness: &Harness,
    cells: &[(&Cell, u64)],
    verdict: &mut Verdict,
) -> Result<(), Error> {
    let limited: Vec<(Cell, u64)> = cells
        .iter()
        .map(|(cell, samples)| (Cell { timeout: TIMEOUT, ..(*cell).clone() }, *samples))
        .collect();
    let runs = harness.run_live(
        "Random loss",
        &harness.jobs(limited.iter().map(|(cell, samples)| (cell, *samples)))?,
    )?;
    let mut timers = [TimerCounts::default(); 2];
    for ((cell, samples), handshakes) in limited.iter().zip(&runs) {
        let mut add = |check| verdict.add(&cell.lossless(), check);
        let metric = Metric::usual_for(&cell.tls);
        let kernel = sorted(handshakes.iter().map(|live| live.trial.ms(metric)));
        let plays = handshakes.iter().flat_map(|live| {
            (0..PLAYS).map(move |play| (live, live.trial.sample.index + play * samples))
        });
        let sim = plays.map(|(live, index)| Trial {
            packets: Vec::new(),
            ..harness.simulate(cell, live, index)
        });
        let sim: Vec<Trial> = sim.collect();
        // Live QUIC has no such counts.
        if handshakes.iter().all(|live| live.trial.sample.timers.is_some()) {
            timers[0].add(handshakes.iter().map(|live| &live.trial));
            timers[1].add(sim.iter());
        }
        let sim = sorted(sim.iter().map(|trial| trial.ms(metric)));
        if metric.needs_response() {
            let [kernel, sim] = [&kernel, &sim].map(|times| median(times.iter().copied()));
            let name = format!("median {metric} at {} loss", cell.network.loss);
            add(Check::between(&name, kernel, sim).within(kernel * RESPONSE_TOLERANCE));
        }
        let (kernel_share, sim_share) = widest_gap(&kernel, &sim);
        let name = format!("share done at {} loss", cell.network.loss);
        let tolerance = SHARE_TOLERANCE + sampling_error(kernel.len(), sim.len());
        add(Check::between(&name, kernel_share, sim_share).within(tolerance));
    }
    if timers[0].handshakes > 0.0 {
        let [kernel, sim] = timers;
        verdict.add_overall(Check::between(
            "timeouts a handshake",
            kernel.timeouts / kernel.handshakes,
            sim.timeouts / sim.handshakes,
        ));
        verdict.add_overall(Check::between(
            "loss probes a handshake",
            kernel.probes / kernel.handshakes,
            sim.probes / sim.handshakes,
        ));
    }
    let mut rates: Vec<f64> = limited.iter().map(|(cell, _)| cell.network.loss.mean().0).collect();
    rates.sort_by(f64::total_cmp);
    rates.dedup();
    for percent in rates {
        let at_rate = limited
            .iter()
            .zip(&runs)
            .filter(|((cell, _), _)| cell.network.loss.mean().0 == percent);
        verdict.add_overall(achieved_loss(percent, at_rate.flat_map(|(_, handshakes)| handshakes)));
    }
    Ok(())
}

/// Of both sides of an engine's handshakes.
#[derive(Default, Clone, Copy)]
struct TimerCounts {
    handshakes: f64,
    timeouts: f64,
    probes: f64,
}

impl TimerCounts {
    fn add<'a>(&mut self, trials: impl Iterator<Item = &'a Trial>) {
        for Sides { client, server } in trials.filter_map(|trial| trial.sample.timers) {
            self.handshakes += 1.0;
            self.timeouts += f64::from(client.timeouts + server.timeouts);
            self.probes += f64::from(client.probes + server.probes);
        }
    }
}

/// The loss rate that the relay achieved must be within four standard errors of the setting.
fn achieved_loss<'a>(percent: f64, handshakes: impl Iterator<Item = &'a LiveTrial>) -> Check {
    let packets = handshakes.flat_map(|live| bursts(&live.trial.packets)).map(|burst| burst[0]);
    let (sent, lost) = packets.fold((0.0, 0.0), |(sent, lost), packet| {
        (sent + 1.0, lost + f64::from(packet.arrived.is_none()))
    });
    let error = (percent * (100.0 - percent) / sent).sqrt();
    Check::between("loss %, achieved and set", 100.0 * lost / sent, percent).within(4.0 * error)
}

/// Each engine's share of finished handshakes, at the time when one leads the other by the most.
/// The one behind is allowed the tolerance in time.
fn widest_gap(kernel: &[f64], sim: &[f64]) -> (f64, f64) {
    let share = |times: &[f64], by: f64| {
        times.partition_point(|time| *time <= by) as f64 / times.len() as f64
    };
    let lead =
        |ahead: &[f64], behind: &[f64]| {
            let finite = ahead.iter().filter(|time| time.is_finite());
            let shares = finite.map(|time| {
                (share(ahead, *time), share(behind, time + (time * TOLERANCE).max(TOLERANCE_MS)))
            });
            shares.fold((1.0, 1.0), |widest: (f64, f64), pair| {
                if pair.0 - pair.1 > widest.0 - widest.1 { pair } else { widest }
            })
        };
    let (kernel_ahead, sim_ahead) = (lead(kernel, sim), lead(sim, kernel));
    if kernel_ahead.0 - kernel_ahead.1 >= sim_ahead.0 - sim_ahead.1 {
        kernel_ahead
    } else {
        (sim_ahead.1, sim_ahead.0)
    }
}

/// The two-sample Kolmogorov-Smirnov bound at 95%.
fn sampling_error(first: usize, second: usize) -> f64 {
    1.358 * (1.0 / first as f64 + 1.0 / second as f64).sqrt()
}

fn sorted(times: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut times: Vec<f64> = times.collect();
    times.sort_by(f64::total_cmp);
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_within_the_slack_make_no_gap() {
        let (kernel, sim) =
            widest_gap(&[100.0, 100.0, 1000.0, 1000.0], &[114.0, 114.0, 900.0, 1110.0]);
        assert_eq!(kernel - sim, 0.0);
    }

    #[test]
    fn a_tail_that_one_engine_lacks_is_a_gap_either_way_round() {
        let (short, long) = ([100.0, 100.0, 100.0, 300.0], [100.0, 100.0, 500.0, f64::INFINITY]);
        assert_eq!(widest_gap(&short, &long), (1.0, 0.5));
        assert_eq!(widest_gap(&long, &short), (0.5, 1.0));
    }
}
